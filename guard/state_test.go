package guard

import (
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// FuzzKeyPart holds the keys to the form in which they are stored.
func FuzzKeyPart(f *testing.F) {
	f.Add("https://id.example\x00ann", "<\"é\u2028\xff\\&>"+strings.Repeat("x", 300))
	f.Add("0", "\x91\xa8")
	f.Fuzz(func(t *testing.T, a, b string) {
		if got, want := keyPart(a, b), names.Digest(string(rawjson.MustMarshal([]string{a, b}))); got != want {
			t.Errorf("keyPart(%q, %q) = %s, want %s", a, b, got, want)
		}
	})
}
