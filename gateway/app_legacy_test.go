package gateway_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/guard/pin"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server"
)

// exclusiveApp is an App that cannot run twice at once, as if it held a port. Each of its tools counts the calls of all.
func exclusiveApp() *program {
	p := &program{}
	p.build = func() (mcp.Handler, error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if len(p.running) > 0 {
			return nil, errors.New("the port is in use")
		}
		var calls atomic.Int32
		count := func(name string) *server.ToolDef {
			return server.Tool(name, func(context.Context, struct{}) (string, error) { return fmt.Sprint(calls.Add(1)), nil }).Describe("Counts.")
		}
		s := server.New("s")
		return s, s.Add(count("show").Page(server.Page("p", "<p>")), count("poll").ForPagesOnly(), count("plain"))
	}
	return p
}

func TestFirstUseOfAServerThatCannotRunTwice(t *testing.T) {
	for name, connect := range map[string]func(mcp.Handler) *client.Client{"drawing": drawing, "plain": client.New} {
		t.Run(name, func(t *testing.T) {
			inEachStack(t, func(t *testing.T, revision string, stack stack, lock *pin.Lock) {
				c := connect(newGateway(t, gateway.Config{}, stack(exclusiveApp().dial(revision), lock, false)))
				expect(t, toolNames(t, c), "~s__show")
				expect(t, call(t.Context(), c, "s__show"), "1")
				expect(t, call(t.Context(), c, "s__plain"), "2")
			})
		})
	}
}

func TestFirstUseStartsAnOrdinaryServerOnce(t *testing.T) {
	for name, connect := range map[string]func(mcp.Handler) *client.Client{"drawing": drawing, "plain": client.New} {
		t.Run(name, func(t *testing.T) {
			inEachStack(t, func(t *testing.T, revision string, stack stack, lock *pin.Lock) {
				note := server.Resource("note://a", func(context.Context, struct{}) (string, error) { return "", nil })
				p := serving(offering("s", says("show", ""), note).Handler)
				expect(t, toolNames(t, connect(newGateway(t, gateway.Config{}, stack(p.dial(revision), lock, false)))), "~s__show")
				expect(t, fmt.Sprint(p.starts.Load()), "1")
			})
		})
	}
}

func TestAnAppKeepsItsState(t *testing.T) {
	inEachStack(t, func(t *testing.T, revision string, stack stack, lock *pin.Lock) {
		ctx := t.Context()
		c := drawing(newGateway(t, searching, stack(exclusiveApp().dial(revision), lock, false)))
		expect(t, call(ctx, c, "s__show"), "1")
		expect(t, read(ctx, c, "ui://s/p"), "<p>")
		expect(t, call(ctx, c, "poll"), "2")
		expect(t, use(ctx, c, "call_tool", `{"name":"s__plain"}`), "3")
		want := map[string]string{modern: "4", legacy: "~the user was shown no page"}
		expect(t, use(ctx, c, "call_tool", `{"name":"s__show"}`), want[revision])
		expect(t, call(ctx, c, "poll"), "5")
	})
}

func TestPinningAPageKeepsTheCache(t *testing.T) {
	inEachStack(t, func(t *testing.T, revision string, stack stack, lock *pin.Lock) {
		config := gateway.Config{CacheDir: t.TempDir()}
		first := newGateway(t, config, stack(serving(widgetApp("s").Handler).dial(revision), lock, false))
		expect(t, drawn(t, drawing(first), "s__show"), widget+" s")
		synctest.Wait()
		first.Close()

		p := serving(widgetApp("s").Handler)
		expect(t, toolNames(t, drawing(newGateway(t, config, stack(p.dial(revision), lock, false)))), "~s__show")
		expect(t, fmt.Sprint(p.starts.Load()), "0")
	})
}

func TestAnAppWhosePageToolIsWithheldKeepsItsNames(t *testing.T) {
	inEachStack(t, func(t *testing.T, revision string, stack stack, lock *pin.Lock) {
		app := func(show *server.ToolDef) gateway.Server {
			h := offering("s", show.Page(server.Page("p", "<p>")), says("poll", "s polled").ForPagesOnly()).Handler
			return stack(serving(h).dial(revision), lock, false)
		}
		toolNames(t, drawing(newGateway(t, gateway.Config{}, app(says("show", "shown").ReadOnly()))))
		c := drawing(newGateway(t, gateway.Config{}, app(says("show", "shown")), appNamed("other")))
		expect(t, call(t.Context(), c, "s__show"), "~withheld")
		expect(t, call(t.Context(), c, "poll"), `~each have a tool "poll"`)
	})
}

// A change is compared with what other clients get, and that takes a second process.
func TestAChangeToAServerThatCannotRunTwice(t *testing.T) {
	type options struct {
		Zoom int `json:"zoom,omitzero"`
	}
	withOptions := server.Tool("show", func(context.Context, options) (string, error) { return "", nil }).Describe("Counts.")
	for name, before := range map[string]*server.ToolDef{
		"it gains a page":    says("show", "").Describe("Counts."),
		"it loses an option": withOptions.Page(server.Page("p", "<p>")),
	} {
		t.Run(name, func(t *testing.T) {
			inEachStack(t, func(t *testing.T, revision string, stack stack, lock *pin.Lock) {
				toolNames(t, drawing(newGateway(t, gateway.Config{}, stack(serving(offering("s", before).Handler).dial(revision), lock, false))))
				c := drawing(newGateway(t, gateway.Config{}, stack(exclusiveApp().dial(revision), lock, false)))
				expect(t, toolNames(t, c), "~s__show")
				expect(t, call(t.Context(), c, "s__show"), "1")
			})
		})
	}
}
