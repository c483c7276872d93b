package frontmatter

import (
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

func FuzzWhatIsReadIsValidJSON(f *testing.F) {
	f.Add([]byte("---\nname: a\nb: [1, 007, .5, ~, {c: '2026-01-01'}]\nd: >\n  \"e\\u00e9\"\n---\n"))
	f.Add([]byte("\ufeff---\r\n? a\r\n: \"\\ud800\"\r\n---"))
	f.Fuzz(func(t *testing.T, saved []byte) {
		fields, err := Read(saved)
		if err != nil {
			return
		}
		if err := rawjson.Check(fields.JSON()); err != nil {
			t.Errorf("got %s: %v", fields.JSON(), err)
		}
	})
}
