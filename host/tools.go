package host

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/results"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A LeftOut is a tool that the model is not offered.
type LeftOut struct {
	Tool   string `json:"tool"` // SERVER__NAME
	Reason string `json:"reason"`
}

// LeftOut returns the tools that could not be adapted to the model, or are more than it takes.
func (c *Conversation) LeftOut() []LeftOut { return slices.Clone(c.snapshot().LeftOut) }

// BuiltIn returns the names of the tools that the model is offered and that belong to no server, such as [ReadResultTool].
func (c *Conversation) BuiltIn() (tools []string) {
	for _, t := range c.snapshot().Tools {
		if !strings.Contains(t.Source.Name, names.Separator) {
			tools = append(tools, t.Source.Name)
		}
	}
	return tools
}

// A listedTool is a tool as the gateway listed it, and as the model is offered it.
type listedTool struct {
	Source  mcp.Tool `json:"source"`
	Offered Tool     `json:"offered"`
}

// An offer is a conversation's tools, arranged for its turns.
type offer struct {
	tools    []Tool
	byName   map[string]*listedTool // by the name that the model knows
	searches bool                   // the model finds tools, and is not offered them all
}

func newOffer(listed []listedTool) *offer {
	o := &offer{byName: make(map[string]*listedTool, len(listed))}
	for i, t := range listed {
		o.tools, o.byName[t.Offered.Name] = append(o.tools, t.Offered), &listed[i]
		o.searches = o.searches || t.Source.Name == gateway.FindTools
	}
	return o
}

// belongs reports whether a gateway's name for a tool or prompt is one of server's.
func belongs(name, server string) bool {
	prefix, _, found := strings.Cut(name, names.Separator)
	return found && (prefix == server || prefix == names.Short(server))
}

// owner returns the one of servers that a tool or prompt belongs to, or "".
func owner(name string, servers []string) string {
	if i := slices.IndexFunc(servers, func(s string) bool { return belongs(name, s) }); i >= 0 {
		return servers[i]
	}
	return ""
}

// list sets the tools and the system prompt from what the servers offer now.
func (c *Conversation) list(ctx context.Context, off []string) error {
	var findable []string
	tools, err := collect(c.host.client.Tools(gateway.WithScope(ctx, c.scope(off, &findable))))
	if err != nil {
		return fmt.Errorf("listing tools: %w", err)
	}
	tools = slices.DeleteFunc(tools, func(t mcp.Tool) bool {
		return t.Name == ReadResultTool || owner(t.Name, off) != "" || !mcp.UIOf(t.Meta).ForModel
	})
	instructions, _, err := c.discover(ctx, off)
	if err != nil {
		return fmt.Errorf("reading the servers' instructions: %w", err)
	}
	listed, leftOut := c.host.adapt(append([]mcp.Tool{results.Tool()}, tools...))
	c.update(func(s *state) {
		s.System, s.Off = systemPrompt(c.host.config.System, instructions), off
		s.Tools, s.Findable, s.LeftOut, c.offer = listed, findable, leftOut, newOffer(listed)
	})
	return nil
}

// discover returns the instructions of the servers that are on. Applied reports whether
// the gateway knew to leave out those that are off; if not, there are none.
func (c *Conversation) discover(ctx context.Context, off []string) (instructions string, applied bool, err error) {
	var heard atomic.Bool
	scope := c.scope(off, nil)
	scope.Applied = func() { heard.Store(true) }
	found, err := c.host.client.Discover(gateway.WithScope(ctx, scope))
	if err != nil || len(off) > 0 && !heard.Load() {
		return "", false, err
	}
	return found.Instructions, true, nil
}

// adapt returns the tools that the model can be offered, and the rest.
func (h *Host) adapt(tools []mcp.Tool) (listed []listedTool, leftOut []LeftOut) {
	info, taken := h.config.Model.Info(), map[string]bool{}
	for _, t := range tools {
		offered, err := h.config.Model.Adapt(t)
		switch {
		case err != nil:
		case taken[offered.Name]:
			err = fmt.Errorf("another tool has the name %s", offered.Name)
		case info.MaxTools > 0 && len(listed) >= info.MaxTools:
			err = fmt.Errorf("%s takes %d tools and there are %d; switch off a server to make room", info.Name, info.MaxTools, len(tools))
		}
		if err != nil {
			h.config.Logger.Warn("a tool is left out", "tool", t.Name, "reason", err)
			leftOut = append(leftOut, LeftOut{t.Name, err.Error()})
			continue
		}
		taken[offered.Name] = true
		listed = append(listed, listedTool{mcp.Tool{Name: t.Name, Title: t.Title, Description: t.Description, InputSchema: t.InputSchema}, offered})
	}
	return listed, leftOut
}
