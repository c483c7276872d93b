package host

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/guard/audit"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// maxListedArguments bounds each call's arguments in the list of what a script has done.
const maxListedArguments = 200

// mayRunScript reports whether a tool is one that was added to the gateway's own, and so can call any server.
func mayRunScript(tool string) bool {
	builtIn := []string{gateway.FindTools, gateway.CallReadTool, gateway.CallTool, ReadResultTool}
	return !strings.Contains(tool, names.Separator) && !slices.Contains(builtIn, tool)
}

// scriptCalls is what the guards have told of the calls of one script.
type scriptCalls struct {
	event Event // the script's own EventCall

	mu   sync.Mutex
	open map[string]int // by server; a call that asks questions is counted for each round, and ends once
	ran  []string
}

func (s *scriptCalls) begin(server string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open[server]++
}

// end returns the event of a call that has ended.
func (s *scriptCalls) end(r audit.Record) Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open[r.Server]--
	if s.open[r.Server] <= 0 {
		delete(s.open, r.Server)
	}
	ending := r.Outcome
	if r.Outcome == audit.None {
		ending = r.Decision
	} else {
		s.ran = append(s.ran, fmt.Sprintf("%s %s: %s", r.Tool, safetext.Clip(string(r.Arguments), maxListedArguments), r.Outcome))
	}
	return Event{
		Kind: EventScriptCall, ID: s.event.ID, Tool: r.Tool, Arguments: r.Arguments,
		Text: ending, IsError: r.Outcome != audit.OK && r.Outcome != audit.Task, Duration: r.Duration,
	}
}

// openServers names every server that may have a call open, since a question does not say which of them asks it.
func (s *scriptCalls) openServers() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(slices.Sorted(maps.Keys(s.open)), " or ")
}

// failure returns the result of a script that gave none, or nil if no call of it is known to have begun.
func (s *scriptCalls) failure(cause error) *mcp.ToolResult {
	open := s.openServers()
	s.mu.Lock()
	defer s.mu.Unlock()
	if open == "" && len(s.ran) == 0 {
		return nil
	}
	text := fmt.Sprintf("The script did not finish: %v.", cause)
	if len(s.ran) > 0 {
		text += "\nThese calls reached their servers:\n" + strings.Join(s.ran, "\n")
	}
	if open != "" {
		text += "\nOther calls to " + open + " may have run."
	}
	return &mcp.ToolResult{Content: []mcp.Content{mcp.Text(text)}, IsError: true}
}

// checkScriptsStayIn returns an error if a script could reach a server that is switched off,
// because it would run in another process, whose guards know nothing of this conversation.
func (c *Conversation) checkScriptsStayIn(ctx context.Context) error {
	off := c.snapshot().Off
	if len(off) == 0 || c.host.gateway != nil {
		return nil
	}
	_, applied, err := c.discover(ctx, off)
	if err == nil && !applied {
		return noticef("not run: the user has switched off the server %q, and this gateway cannot keep a script from it; call the tools one by one", off[0])
	}
	return err
}
