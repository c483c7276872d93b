package script

import (
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// Whatever a server or a script sends, what is made of it is JSON.
func FuzzValues(f *testing.F) {
	f.Add(`{"structuredContent":{"result":["a"]},"content":[{"type":"text","text":"a"},{"type":"text","text":"Toolbus: b"}]}`)
	f.Add(`{"structuredContent":{"result":" [1]"},"content":[]}`)
	f.Add(`{"content":[{"type":"text","text":"{}"},{"type":"text","text":"1"},{"type":"image","data":"AAAA","mimeType":"image/png"}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		data, ok := asJSON(text)
		if !ok {
			return
		}
		value, _ := readResult(mcp.Split(data)).value()
		for _, made := range [][]byte{value, abridge(data), rawjson.MustMarshal(contentOf(data))} {
			if _, ok := asJSON(string(made)); !ok && rawjson.Depth(data) < 100 {
				t.Errorf("%s gave %s", data, made)
			}
		}
	})
}
