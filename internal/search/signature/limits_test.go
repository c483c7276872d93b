package signature_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/search/signature"
)

func TestLongSignaturesAreShortened(t *testing.T) {
	join := func(n int, format, separator string) string {
		parts := make([]string, n)
		for i := range parts {
			parts[i] = fmt.Sprintf(format, i)
		}
		return strings.Join(parts, separator)
	}
	for values, rest := range map[int]string{40: "", 41: "|…"} {
		if got := signature.Of([]byte(`{"enum":[`+join(values, "%d", ",")+`]}`), 300); got != join(40, "%d", "|")+rest {
			t.Errorf("%d values: got %s", values, got)
		}
	}
	got := signature.Of([]byte(`{"properties":{`+join(500, `"argument%d":{"type":"string"}`, ",")+`}}`), 300)
	if len(got) > 6000 || len(got) < 5900 || !strings.HasSuffix(got, "…") {
		t.Errorf("got %d bytes: %s", len(got), got)
	}
}
