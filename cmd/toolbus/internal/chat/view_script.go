package chat

import (
	"fmt"
	"strings"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/host"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/script"
)

// A script can be long and make thousands of calls, which would push the conversation off the screen.
const (
	maxCodeLines   = 40
	maxScriptCalls = 20
)

// scriptCode returns the code that a call runs, or "" if it runs none.
func scriptCode(e host.Event) string {
	if e.Tool != script.RunScript {
		return ""
	}
	return strings.TrimSpace(rawjson.String(rawjson.Get(e.Arguments, "code")))
}

// showCode marks each line, so that none can pass for one of ours.
func (v *view) showCode(code string) {
	lines := strings.Split(v.screen.Secrets.Replace(code), "\n")
	for _, line := range lines[:min(len(lines), maxCodeLines)] {
		v.note("   | " + strings.ReplaceAll(strings.TrimSuffix(line, "\r"), "\t", "  "))
	}
	if len(lines) > maxCodeLines {
		v.note(fmt.Sprintf("   lines not shown: %d", len(lines)-maxCodeLines))
	}
}

func (v *view) showScriptCall(e host.Event) {
	v.scriptCalls[e.ID]++
	if v.scriptCalls[e.ID] <= maxScriptCalls {
		v.note(fmt.Sprintf("   %s (%v) %s %s", e.Tool, e.Duration.Round(shownPrecision), e.Text, terminal.FormatJSON(e.Arguments, false)))
	}
}

func (v *view) endScript(id string) {
	if hidden := v.scriptCalls[id] - maxScriptCalls; hidden > 0 {
		v.note(fmt.Sprintf("   calls not shown: %d", hidden))
	}
	delete(v.scriptCalls, id)
}
