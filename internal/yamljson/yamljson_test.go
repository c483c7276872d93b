package yamljson_test

import (
	"encoding/json"
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/yamljson"
)

func FuzzConvert(f *testing.F) {
	f.Add([]byte("%YAML 1.2\n---\na: &x {200: [0x1F, 0o7, +1., .5e3, 007, ~]}\nb: {<<: [*x], c: !!str 1}\n"))
	f.Add([]byte("- &a [*a]\n- ? [k]\n  : |\n    text\n- !!int \"1\"\n- !!float .inf\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		if converted, err := yamljson.Convert(text, 1<<20, 32); err == nil && !json.Valid(converted) {
			t.Errorf("%q became %s", text, converted)
		}
	})
}
