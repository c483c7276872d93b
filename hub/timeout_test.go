package hub_test

import (
	"strings"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/hub"
)

func TestAnEntrysTimeoutEndsACall(t *testing.T) {
	const want = `within 500ms, the "timeout" in the config's entry "desk"`
	for _, revision := range bothEras {
		entry := `{"mcpServers": {"desk": {"command": "desk", "protocol": "` + revision + `"`
		f := open(t, entry+`}}}`, hub.Options{})
		merged := f.Handler("")
		wantIn(t, call(t, merged, "desk__greet"), "hello")
		f.mustReload(entry + `, "timeout": "500ms"}}}`)
		wantIn(t, unquoted(call(t, merged, "desk__hang")), want)
		wantIn(t, unquoted(call(t, f.server("desk"), "hang")), want)
	}
}

// unquoted takes JSON's escapes out of a result.
func unquoted(text string) string { return strings.ReplaceAll(text, `\"`, `"`) }

func TestARateLimitsPeriodReadsAsInTheConfig(t *testing.T) {
	err := &hub.RateLimitError{Limit: guard.Limit{Tool: "desk__*", Calls: 2, Per: time.Hour}}
	wantIn(t, err.Error(), "2 in 1h, is used up")
}
