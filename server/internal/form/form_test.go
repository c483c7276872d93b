package form_test

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/schema"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server/internal/form"
)

func FuzzWrittenForm(f *testing.F) {
	f.Add(`{"type":"object","required":["a"],"properties":{"a":{"type":"string","enum":["x",{}]}}}`, `{"a":"x"}`)
	f.Add(`{"type":"object","properties":{"a":{"type":"array","items":{"anyOf":[{"const":[]}]}}}}`, `{"a":[[]],"b":1}`)
	f.Fuzz(func(t *testing.T, text, content string) {
		written, err := form.New(new(schema.Set), reflect.TypeFor[map[string]any](), []byte(text), nil)
		if err != nil || !json.Valid([]byte(content)) {
			return
		}
		var filled map[string]any
		if written.Decode(mcp.Split([]byte(content)), &filled) != nil {
			return
		}
		for name := range filled {
			if mcp.Split(mcp.Split([]byte(text)).Get("properties")).Get(name) == nil {
				t.Errorf("the answer kept %q, which the form lacks", name)
			}
		}
	})
}
