package server_test

import (
	"reflect"
	"testing"
	"testing/fstest"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/server/doccomment"
)

type (
	hue      string
	urgency  int
	loudness int
)

func (l loudness) MarshalText() ([]byte, error) { return []byte([]string{"soft", "loud"}[l]), nil }
func (l *loudness) UnmarshalText([]byte) error  { return nil }

func TestConstantsAreListedButNotEnforced(t *testing.T) {
	type input struct {
		Hues     []hue    `json:"hues,omitempty"`
		Other    hue      `json:"other" default:"teal"`
		Urgency  urgency  `json:"urgency,omitempty"`
		Loudness loudness `json:"loudness,omitempty"`
	}
	const hues = `const (Red hue = "red"; Blue hue = "blue");`
	for _, c := range []struct{ source, field, want string }{
		{hues, "hues", `{"type":"array","items":{"type":"string","enum":["red","blue"]}}`},
		{hues, "other", `{"type":"string","default":"teal"}`},
		{hues + "\n// hue is a name such as red.\ntype hue string", "hues", `{"type":"array","items":{"type":"string"}}`},
		{hues + `var green = hue("green")`, "hues", `{"type":"array","items":{"type":"string"}}`},
		{`const (Low urgency = iota + 1; High; count)`, "urgency", `{"type":"integer","description":"(1 = Low, 2 = High)","enum":[1,2]}`},
		{`const (Read urgency = 1 << iota; Write)`, "urgency", `{"type":"integer"}`},
		{`const (KB urgency = 1000; MB urgency = 1000000)`, "urgency", `{"type":"integer"}`},
		{`const (Soft loudness = iota; Loud)`, "loudness", `{"type":"string","enum":["soft","loud"]}`},
		{`const (Soft loudness = iota; Loud; Beyond)`, "loudness", `{"type":"string"}`},
	} {
		docs := doccomment.From(fstest.MapFS{"a.go": {Data: []byte("package server_test;" + c.source)}})
		tt := serveTypedTool(t, tool("t", mirror[input]), docs)
		if got := rawjson.Get(tt.input, "properties", c.field); string(got) != c.want {
			t.Errorf("%s: got %s", c.source, got)
		}
		if same := `{"hues":["pink"],"other":"pink","urgency":9}`; tt.call(same) != same {
			t.Errorf("%s: got %s", c.source, tt.call(same))
		}
	}
}

func TestDocsMerge(t *testing.T) {
	fields := func(texts map[string]string) server.Docs {
		return server.Docs{Field: func(_ reflect.Type, name string) string { return texts[name] }}
	}
	first, last := fields(map[string]string{"Limit": "First.", "Tags": "First."}), fields(map[string]string{"Tags": "Last."})
	tt := serveTypedTool(t, tool("t", mirror[query]), first, last, server.Docs{})
	for name, want := range map[string]string{"limit": `"First."`, "tags": `"Last."`} {
		if got := rawjson.Get(tt.input, "properties", name, "description"); string(got) != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
