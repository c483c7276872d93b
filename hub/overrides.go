package hub

import (
	"context"
	"io"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// activeOverrides returns the overrides of s, less those of the tools that its filter hides.
func activeOverrides(s config.Server) guard.Overrides {
	active := maps.Clone(s.Overrides)
	maps.DeleteFunc(active, func(own string, _ guard.Override) bool { return !s.Tools.Shows(own) })
	return active
}

// fixesArguments reports whether any tool of s has a fixed argument.
func fixesArguments(s config.Server) bool {
	for _, o := range s.Overrides {
		if len(o.Args) > 0 {
			return true
		}
	}
	return false
}

// formerNames returns the server's own name for each renamed tool, by its new name.
func formerNames(s config.Server) map[string]string {
	former := map[string]string{}
	for own, o := range activeOverrides(s) {
		if o.Name != "" {
			former[o.Name] = own
		}
	}
	return former
}

// overrideMistakes returns where the overrides of s do not fit the pages of its lists.
func overrideMistakes(s config.Server, pages []mcp.Object) []error {
	var tools []mcp.Tool
	for _, page := range pages {
		for tool := range rawjson.Elements(page.Get("tools")) {
			tools = append(tools, mcp.Tool{Name: rawjson.String(rawjson.Get(tool, "name")), InputSchema: rawjson.Get(tool, "inputSchema")})
		}
	}
	return activeOverrides(s).Check(tools)
}

// A reguardedConn is a server that is served alone, behind guards that a reload can replace while the server runs on.
type reguardedConn struct {
	hub     *Hub
	server  mcp.Conn // unguarded
	current atomic.Pointer[mcp.Conn]

	mu     sync.Mutex
	entry  config.Server
	layers []mcp.Conn // every guard so far, since each may have calls that were left at a question
}

func (h *Hub) newReguardedConn(s config.Server, conn mcp.Conn) *reguardedConn {
	c := &reguardedConn{hub: h, server: h.withInner(s, conn), entry: s}
	c.guard(c.server)
	return c
}

// guard puts new guards for c.entry before server. The caller holds c.mu, or is alone with c.
func (c *reguardedConn) guard(server mcp.Conn) {
	watched := c.hub.guards.rules.Watch(c.entry, wrappedConn{server, io.NopCloser(nil)})
	guarded := c.hub.protect(c.hub.guards.Guard, c.entry, watched)
	c.layers = append(c.layers, guarded)
	c.current.Store(&guarded)
}

// adopt takes the overrides of a newer entry, with its labels and filter, which may use the new names.
func (c *reguardedConn) adopt(next config.Server) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entry.Overrides = next.Overrides
	c.entry.Labels = next.Labels
	c.entry.Tools = next.Tools
	c.guard(filterTools(c.server, next.Tools))
}

func (c *reguardedConn) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	return (*c.current.Load()).ServeMCP(ctx, req)
}

func (c *reguardedConn) Close() error {
	c.mu.Lock()
	layers := slices.Clone(c.layers)
	c.mu.Unlock()
	for _, layer := range layers {
		layer.Close() // It closes nothing below it, and so cannot fail.
	}
	return c.server.Close()
}

// reloadOverrides applies changed overrides to the servers that are served alone, and tells their clients.
func (h *Hub) reloadOverrides(next *config.Config) {
	h.mirrors.mu.Lock()
	open := maps.Clone(h.mirrors.open)
	h.mirrors.mu.Unlock()
	for m, name := range open {
		s, ok := next.Server(name)
		if !ok || m.guarded.has(s.Overrides) {
			continue
		}
		if s.Problem != nil { // A fixed value may still hold the name of its variable.
			h.report("the overrides of %q were not reloaded, and the old ones stay: %v", name, s.Problem)
			continue
		}
		h.options.Secrets.AddServer(s)
		m.guarded.adopt(s)
		m.Refresh()
	}
}

// has reports whether some overrides are those in force.
func (c *reguardedConn) has(overrides guard.Overrides) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return reflect.DeepEqual(c.entry.Overrides, overrides)
}
