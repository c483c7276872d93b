package input_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/testkit/spectest"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/openapi/internal/input"
	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
	"github.com/toolbus-mcp/toolbus/validate"
)

func compile(t testing.TB, schema []byte, maxBytes int) *validate.Schema {
	t.Helper()
	compiled, err := validate.Compile(schema)
	if err != nil || len(schema) > maxBytes {
		t.Fatalf("%d bytes of %d, %v: %.2000s", len(schema), maxBytes, err, schema)
	}
	return compiled
}

func TestDialects(t *testing.T) {
	for _, test := range []struct{ written, want string }{
		{`{"type":"string","nullable":true,"enum":["a"]}`, `{"type":["string","null"],"enum":["a",null]}`},
		{`{"x-nullable":true,"oneOf":[{"type":"integer"}],"discriminator":{}}`, `{"anyOf":[{"type":"integer"},{"type":"null"}]}`},
		{`{"minimum":1,"exclusiveMinimum":true,"maximum":9,"exclusiveMaximum":false}`, `{"exclusiveMinimum":1,"maximum":9}`},
		{`{"type":"String","enum":[],"xml":{},"x-go":1,"minLength":-1,"example":{"a":1}}`, `{"type":"string"}`},
		{`{"type":"string","enum":[1,2],"example":1}`, `{"type":"integer","enum":[1,2],"examples":[1]}`},
		{`{"type":"array","enum":["a"]}`, `{"type":"array","items":{"enum":["a"]}}`},
		{`{"type":"array"}`, `{"type":"array","items":{}}`},
		{`{"properties":{"id":{"$ref":"@Id"},"a":{"required":true}},"required":["id","a"]}`, `{"properties":{"a":{}},"required":["a"]}`},
		{`{"allOf":[{"properties":{"a":{"type":"number"}}},{"properties":{"a":{"type":"integer"},"b":{}}}],"description":"D"}`,
			`{"description":"D","properties":{"a":{"type":"integer"},"b":{}}}`},
		{`{"$ref":"@Tree"}`, `{"type":"object","properties":{"name":{"type":"string"},"kids":{"type":"array","items":{"description":"(object, schema cut)"}}}}`},
	} {
		schemas, op := operation(t, body(test.written))
		listed, isCut, err := schemas.Listed(op, 1000)
		if got := rawjson.Get(listed, "properties", "body"); err != nil || string(got) != test.want || isCut != strings.Contains(test.want, "cut") {
			t.Errorf("%s\ngives %s, %v, %v\nwant  %s", test.written, got, isCut, err, test.want)
		}
		compile(t, listed, 1000)
	}
}

// wide returns an object with count described properties, of which the last is required.
func wide(count int, property string) string {
	var properties []string
	for i := range count {
		properties = append(properties, fmt.Sprintf(`"p%d":{"description":"%s","allOf":[%s]}`, i, strings.Repeat("Wörd ", 1+i%9*10), property))
	}
	return fmt.Sprintf(`{"type":"object","additionalProperties":false,"required":["p%d"],"properties":{%s}}`, count-1, strings.Join(properties, ","))
}

func TestEverySizeKeepsTheArgumentsAndAcceptsGoodCalls(t *testing.T) {
	schemas, op := operation(t, search+","+body(wide(12, wide(4, `{"type":"string"}`))))
	for maxBytes := 450; ; maxBytes += maxBytes / 8 {
		listed, isCut, err := schemas.Listed(op, maxBytes)
		if err != nil {
			t.Fatal(err)
		}
		if err := compile(t, listed, maxBytes).Check([]byte(`{"query":"a","body":{"p9":{"p3":"a"},"p11":{"p3":"a"}}}`)); err != nil {
			t.Errorf("%d bytes: %v", maxBytes, err)
		}
		if rawjson.Get(listed, "properties", "tags") == nil || maxBytes > 1100 && rawjson.Get(listed, "properties", "body", "properties", "p10") == nil {
			t.Errorf("%d bytes: %s", maxBytes, listed)
		}
		if whole, _ := schemas.Whole(op, ""); isCut == bytes.Equal(listed, whole) {
			t.Fatalf("%d bytes: isCut is %v", maxBytes, isCut)
		}
		if !isCut {
			break
		}
	}
	if _, _, err := schemas.Listed(op, 100); err == nil {
		t.Error("arguments were dropped without an error")
	}
}

func TestWhole(t *testing.T) {
	schemas, op := operation(t, body(`{"properties":{"a.b":{"$ref":"@Tree"},"pet":{"$ref":"@Pet"},"map":{"additionalProperties":{"type":"integer"}}}}`))
	for path, want := range map[string]string{
		"body.a.b.kids[0].kids.name": `{"type":"string"}`,
		"body.pet.bark":              `{"type":"boolean"}`,
		"body.map.any":               `{"type":"integer"}`,
		"body.pte.bark":              `body.pte: is not a known name; did you mean "pet"?`,
	} {
		got, err := schemas.Whole(op, path)
		if err != nil {
			got = []byte(err.Error())
		}
		if string(got) != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}

func TestOutputAcceptsSloppyAnswers(t *testing.T) {
	schemas, op := operation(t, `"responses":{"200":{"content":{"application/json":{"schema":`+issue+`}}}}`)
	output := schemas.Output(op, 1000)
	if err := compile(t, output, 1000).Check([]byte(`{"title":null,"owner":"you","size":null}`)); err != nil || rawjson.Get(output, "properties", "id") == nil {
		t.Errorf("%v: %s", err, output)
	}
}

var realDocuments = []string{"stripe.yaml.gz", "discord.json.gz", "slack.json.gz"}

func realDocument(t testing.TB, name string) *spec.Document {
	t.Helper()
	packed, err := os.ReadFile(spectest.Shared(t, "data", "openapi", name))
	if err != nil {
		t.Fatal(err)
	}
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	data, err := io.ReadAll(reader)
	if err != nil {
		t.Fatal(err)
	}
	doc, err := spec.Parse(t.Context(), spec.Source{Data: data})
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

func TestRealDocuments(t *testing.T) {
	const maxBytes = 14_000
	for _, name := range realDocuments {
		t.Run(name, func(t *testing.T) {
			doc := realDocument(t, name)
			forwards, backwards := input.New(doc), input.New(doc)
			first := map[*spec.Operation][]byte{}
			for _, op := range doc.Operations {
				listed, _, err := forwards.Listed(op, maxBytes)
				if err != nil {
					t.Fatalf("%s: %v", op.ID, err)
				}
				compile(t, listed, maxBytes)
				first[op] = listed
			}
			for _, op := range slices.Backward(doc.Operations) {
				if listed, _, _ := backwards.Listed(op, maxBytes); !bytes.Equal(listed, first[op]) {
					t.Errorf("the schema of %s depends on what was listed before", op.ID)
				}
			}
		})
	}
}

func BenchmarkListed(b *testing.B) {
	for _, name := range realDocuments {
		b.Run(name, func(b *testing.B) {
			doc := realDocument(b, name)
			b.ReportAllocs()
			for b.Loop() {
				schemas := input.New(doc)
				for _, op := range doc.Operations {
					if _, _, err := schemas.Listed(op, 14_000); err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
