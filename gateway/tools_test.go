package gateway_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// shortcut returns a tool that calls another through its endpoint.
func shortcut(name, target string, always bool) gateway.Tool {
	return gateway.Tool{
		Definition: mcp.Tool{Name: name, InputSchema: []byte(`{"type":"object"}`)},
		Always:     always,
		Call: func(ctx context.Context, endpoint mcp.Handler, req *mcp.Request) (*mcp.Result, error) {
			return endpoint.ServeMCP(ctx, &mcp.Request{Method: mcp.MethodCallTool, Name: target, Meta: req.Meta})
		},
	}
}

func TestAddedToolsComeWithSearchOrAlways(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, g := t.Context(), newGateway(t, gateway.Config{}, offering("a", says("x", "ran")))
		changes := listen(t, g, toolChanges)
		if err := g.SetTools(shortcut("sometimes", "a__x", false), shortcut("always", "a__x", true)); err != nil {
			t.Fatal(err)
		}
		expect(t, <-changes, mcp.NotifyToolsChanged)
		expect(t, toolNames(t, client.New(g)), "read_result always a__x")
		expect(t, call(ctx, client.New(g), "always"), "ran")
		expect(t, call(ctx, client.New(g), "sometimes"), "~unknown tool")

		g.SetSearch(gateway.Search{Mode: gateway.SearchAuto, MaxTools: 1})
		expect(t, toolNames(t, client.New(g)), "find_tools call_read_tool call_tool read_result sometimes always")
		expect(t, call(ctx, client.New(g), "sometimes"), "ran")

		g.SetTools()
		expect(t, toolNames(t, client.New(g)), "a__x")
	})
}

func TestAnAddedToolStaysInsideItsProfile(t *testing.T) {
	g := newGateway(t, gateway.Config{}, offering("a", says("x", "ran")), offering("b", says("y", "ran")))
	g.SetTools(shortcut("short", "a__x", true))
	expect(t, call(t.Context(), client.New(g.Profile("a__*")), "short"), "ran")
	expect(t, call(t.Context(), client.New(g.Profile("b__*")), "short"), "~unknown tool")
}

func TestAToolThatCannotBeAddedChangesNothing(t *testing.T) {
	g := newGateway(t, gateway.Config{})
	g.SetTools(shortcut("kept", "", true))
	schemaless := shortcut("bare", "", true)
	schemaless.Definition.InputSchema = []byte("true")
	expect(t, fmt.Sprint(g.SetTools(schemaless)), "~InputSchema")
	expect(t, fmt.Sprint(g.SetTools(gateway.Tool{})), "~needs a name")
	expect(t, fmt.Sprint(g.SetTools(shortcut("a__x", "", true))), "~could hide a server's")
	expect(t, fmt.Sprint(g.SetTools(shortcut(gateway.CallTool, "", true))), "~already")
	expect(t, toolNames(t, client.New(g)), "read_result kept")
}
