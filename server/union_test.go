package server_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/server"
)

// A typedTool is a server's only tool, which is named t.
type typedTool struct {
	t             *testing.T
	h             mcp.Handler
	input, output []byte
}

func listTypedTool(t *testing.T, h mcp.Handler) typedTool {
	t.Helper()
	res, err := h.ServeMCP(t.Context(), &mcp.Request{Method: mcp.MethodListTools})
	if err != nil {
		t.Fatal(err)
	}
	var tools []json.RawMessage
	if err := json.Unmarshal(res.Fields.Get("tools"), &tools); err != nil || len(tools) != 1 {
		t.Fatalf("got %d tools, %v", len(tools), err)
	}
	return typedTool{t, h, rawjson.Get(tools[0], "inputSchema"), rawjson.Get(tools[0], "outputSchema")}
}

func serveTypedTool(t *testing.T, def *server.ToolDef, options ...server.Option) typedTool {
	t.Helper()
	s := server.New("test", options...)
	if err := s.Add(def); err != nil {
		t.Fatal(err)
	}
	return listTypedTool(t, s)
}

// fits asks an independent validator.
func (tt typedTool) fits(schema, value []byte) bool {
	tt.t.Helper()
	document, _ := jsonschema.UnmarshalJSON(bytes.NewReader(schema))
	compiler := jsonschema.NewCompiler()
	compiler.AddResource("mem://schema", document)
	compiled, err := compiler.Compile("mem://schema")
	if err != nil {
		tt.t.Fatalf("%s: %v", schema, err)
	}
	instance, _ := jsonschema.UnmarshalJSON(bytes.NewReader(value))
	return compiled.Validate(instance) == nil
}

// call returns the text of the result or the error, and holds a structured result to the output schema.
func (tt typedTool) call(arguments string) string {
	tt.t.Helper()
	res, err := tt.h.ServeMCP(tt.t.Context(), callRequest("t", arguments))
	if err != nil {
		return err.Error()
	}
	if out := res.Fields.Get("structuredContent"); out != nil && !tt.fits(tt.output, out) {
		tt.t.Errorf("%s does not fit %s", out, tt.output)
	}
	var content []struct{ Text string }
	if err := json.Unmarshal(res.Fields.Get("content"), &content); err != nil {
		tt.t.Fatal(err)
	}
	return content[0].Text
}

// check calls with each key, and wants the input schema to take just what the server does.
func (tt typedTool) check(cases map[string]string) {
	tt.t.Helper()
	for arguments, want := range cases {
		if got := tt.call(arguments); got != want {
			tt.t.Errorf("%s:\n got %s\nwant %s", arguments, got, want)
		}
		if accepted := want[0] == '{'; tt.fits(tt.input, []byte(arguments)) != accepted {
			tt.t.Errorf("%s: the server accepts it: %v; the schema differs: %s", arguments, accepted, tt.input)
		}
	}
}

type filter interface{ isFilter() }

type (
	matchFilter struct {
		Word string `json:"word" minLength:"2"`
		Max  int    `json:"max" default:"3"`
	}
	groupFilter struct {
		Op string   `json:"op"`
		Of []filter `json:"of"`
	}
	maskedFilter struct {
		Secret string `json:"secret"`
	}
	strayFilter struct{}
	filtered    struct {
		Filter filter                  `json:"filter"`
		Spare  filter                  `json:"spare,omitempty"`
		Maybe  server.Optional[filter] `json:"maybe,omitzero"`
	}
)

func (matchFilter) isFilter()  {}
func (*groupFilter) isFilter() {}
func (maskedFilter) isFilter() {}
func (strayFilter) isFilter()  {}

func (maskedFilter) MarshalJSON() ([]byte, error) { return []byte(`{"masked":true}`), nil }

var filters = server.Union("op", map[string]filter{
	"match": matchFilter{}, "and": &groupFilter{}, "or": &groupFilter{}, "masked": maskedFilter{},
})

func TestUnionInAndOut(t *testing.T) {
	s := server.New("test", filters)
	s.Add(tool("t", mirror[filtered]))
	const all = `"and", "masked", "match", "or"`
	mcptest.Run(t, s, func(t *testing.T, conn mcp.Handler) {
		listTypedTool(t, conn).check(map[string]string{
			`{"filter":{"word":"go","op":"match"}}`:                         `{"filter":{"op":"match","word":"go","max":3}}`,
			`{"filter":{"of":[{"op":"and","of":[]}],"op":"or"}}`:            `{"filter":{"op":"or","of":[{"op":"and","of":[]}]}}`,
			`{"filter":{"op":"masked","secret":"s"},"maybe":null}`:          `{"filter":{"masked":true,"op":"masked"},"maybe":null}`,
			`{"filter":{"op":"or","of":[]},"maybe":{"op":"and","of":[]}}`:   `{"filter":{"op":"or","of":[]},"maybe":{"op":"and","of":[]}}`,
			`{"filter":{"op":"or","of":[{"op":"match","word":"g"},{}]}}`:    "filter.of[0].word: must have at least 2 characters, got 1\nfilter.of[1].op: is required; send one of " + all,
			`{"filter":{"op":"mtach"}}`:                                     `filter.op: must be one of ` + all + `, got "mtach"; did you mean "match"?`,
			`{"filter":{"op":7}}`:                                           `filter.op: must be one of ` + all + `, got 7`,
			`{"filter":{"op":"match","word":"go","children":[{"op":"x"}]}}`: `filter.children: is not a known name; the names are "op", "word", "max"`,
			`{"filter":null}`: `filter: must be an object whose "op" is one of ` + all + `, got null`,
			`{}`:              `filter: is required; send an object whose "op" is one of ` + all,
		})
	})
}

func TestUnionForgivesAndLimits(t *testing.T) {
	tt := serveTypedTool(t, tool("t", mirror[filtered]), filters)
	if got := tt.call(`{"filter":"{\"op\":\"or\",\"of\":[]}","spare":null}`); got != `{"filter":{"op":"or","of":[]}}` {
		t.Errorf("got %s", got)
	}
	// With any variant but the first, the validator would take exponential time.
	nested := func(depth int) string {
		return `{"filter":` + strings.Repeat(`{"of":[`, depth) + strings.Repeat(`],"op":"and"}`, depth) + `}`
	}
	if got := tt.call(nested(100)); got[0] != '{' {
		t.Errorf("got %s", got)
	}
	if got := tt.call(nested(101)); !strings.HasSuffix(got, "is nested more than 100 deep") {
		t.Errorf("got %s", got)
	}
}

func TestUnionEnteredThroughAVariant(t *testing.T) {
	serveTypedTool(t, tool("t", mirror[groupFilter]), filters).check(map[string]string{
		`{"op":"any","of":[{"op":"or","of":[]}]}`: `{"op":"any","of":[{"op":"or","of":[]}]}`,
	})
}

func TestUnionSchema(t *testing.T) {
	shapes := server.Union("kind", map[string]Shape{"square": Square{}, "circle": Circle{}})
	got := rawjson.Get(serveTypedTool(t, tool("t", mirror[Drawing]), shapes).input, "properties", "shapes", "items")
	const want = `{"anyOf":[` +
		`{"type":"object","properties":{"kind":{"type":"string","enum":["circle"]},"radius":{"type":"number","minimum":0}},"required":["kind","radius"],"additionalProperties":false},` +
		`{"type":"object","properties":{"kind":{"type":"string","enum":["square"]},"side":{"type":"number","default":1}},"required":["kind"],"additionalProperties":false}]}`
	if string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestUnionResults(t *testing.T) {
	cycle := &groupFilter{Op: "or"}
	cycle.Of = []filter{cycle}
	for def, want := range map[*server.ToolDef]string{
		tool("t", returns[filter](&matchFilter{Word: "go"}, nil)):   `{"op":"match","word":"go","max":0}`,
		tool("t", returns([]filter{nil, (*groupFilter)(nil)}, nil)): `[null,null]`,
		tool("t", returns[filter](nil, nil)):                        "a nil server_test.filter",
		tool("t", returns([]filter{strayFilter{}}, nil)):            "[0]: a server_test.strayFilter is not a variant",
		tool("t", returns[filter](&groupFilter{}, nil)):             "set its field Op",
		tool("t", returns[filter](cycle, nil)):                      "holds itself",
	} {
		if got := serveTypedTool(t, def, filters).call(`{}`); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestUnionMistakes(t *testing.T) {
	union := func(tag string, variants map[string]filter) []server.Option {
		return []server.Option{server.Union(tag, variants)}
	}
	for want, options := range map[string][]server.Option{
		"declared twice":        {filters, filters},
		"not a named interface": {filters, server.Union("op", map[string]any{"a": matchFilter{}})},
		"tag has no name":       union("", map[string]filter{"a": matchFilter{}}),
		"no variants":           union("op", nil),
		"use a struct":          union("op", map[string]filter{"a": nil}),
		"must be a string":      union("max", map[string]filter{"a": matchFilter{}}),
		`both "a" and "b"`:      union("op", map[string]filter{"a": matchFilter{}, "b": &matchFilter{}}),
	} {
		s := server.New("test", options...)
		s.Add(tool("t", mirror[filtered]))
		if _, err := s.ServeMCP(t.Context(), callRequest("t", `{}`)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if err := server.New("test", filters).Add(tool("t", mirror[filter])); err == nil || !strings.Contains(err.Error(), "use a struct with a field") {
		t.Errorf("a union as the whole input: got %v", err)
	}
}
