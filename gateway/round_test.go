package gateway_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/guard/pin"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server"
)

// A tap is a connection that notes the method of each request.
type tap struct {
	mcp.Conn
	mu      sync.Mutex
	methods []string
}

func (c *tap) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	c.mu.Lock()
	c.methods = append(c.methods, req.Method)
	c.mu.Unlock()
	return c.Conn.ServeMCP(ctx, req)
}

// take returns the methods since it was last called.
func (c *tap) take() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	methods := c.methods
	c.methods = nil
	return methods
}

func serving(s mcp.Handler) *program {
	return &program{build: func() (mcp.Handler, error) { return s, nil }}
}

func TestAFirstListingIsOneRound(t *testing.T) {
	for name, roots := range map[string][]mcp.Root{"no roots": nil, "roots": {{URI: "file:///work"}}} {
		t.Run(name, func(t *testing.T) {
			inEachStack(t, func(t *testing.T, revision string, stack stack, lock *pin.Lock) {
				forPages := map[string]string{modern: "server/discover tools/list "} // A legacy server would have to restart for that.
				for _, firstUse := range []string{forPages[revision], ""} {
					conn := &tap{Conn: serving(named("s")).dial(revision)}
					s := stack(conn, lock, false)
					s.Roots = roots
					expect(t, toolNames(t, client.New(newGateway(t, gateway.Config{}, s))), "s__who")
					methods := conn.take()
					slices.Sort(methods[len(methods)-4:]) // The subscription must come before any of this client's lists.
					expect(t, strings.Join(methods, " "),
						"server/discover "+firstUse+"subscriptions/listen prompts/list resources/list resources/templates/list tools/list")
				}
			})
		})
	}
}

func TestRulesReadTheGatewaysListing(t *testing.T) {
	for _, unpinned := range []bool{false, true} {
		t.Run(fmt.Sprint("unpinned=", unpinned), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				type order struct{ Text string }
				s := server.New("s", server.Config{PageSize: 1})
				echo := func(_ context.Context, in order) (string, error) { return in.Text, nil }
				s.Add(server.Tool("a", echo).Describe("Echo."), server.Tool("b", echo).Describe("Echo."), server.Prompt("c", echo))
				guards := guard.New(guard.Config{Logger: slog.New(slog.DiscardHandler)})
				allow := guard.Rule{Args: map[string]json.RawMessage{"Text": []byte(`"hello"`)}, Action: guard.Allow}
				if err := guards.SetPolicy(guard.Policy{Rules: []guard.Rule{allow, {Action: guard.Deny}}}); err != nil {
					t.Fatal(err)
				}
				conn := &tap{Conn: serving(s).dial(modern)}
				guarded := guards.Protect(guard.Server{Name: "s", Unpinned: unpinned}, conn)
				c := client.New(newGateway(t, gateway.Config{}, gateway.Server{Name: "s", Handler: guarded}))
				expect(t, toolNames(t, c), "s__a s__b")
				conn.take()

				expect(t, use(t.Context(), c, "s__a", `{"Text":"hello"}`), "hello")
				expect(t, use(t.Context(), c, "s__b", `{"Text":"hello"}`), "hello")
				expect(t, use(t.Context(), c, "s__b", `{"Text":"other"}`), "~rule 2 denies it")
				if _, err := c.GetPrompt(t.Context(), "s__c", map[string]string{"Text": "hello"}); err != nil {
					t.Error(err)
				}
				expect(t, strings.Join(conn.take(), " "), "tools/call tools/call prompts/get")
			})
		})
	}
}

// The lists that pin a server also answer the gateway, unless the server has announced a change since.
func TestAChangeWhileAServerIsPinnedIsNotMissed(t *testing.T) {
	inEachStack(t, func(t *testing.T, revision string, stack stack, lock *pin.Lock) {
		s := named("s")
		var change sync.Once
		changing := mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
			if req.Method == mcp.MethodListPrompts { // The tools have just been listed.
				change.Do(func() {
					s.RemoveTools("who")
					s.Add(server.Tool("who", func(context.Context, struct{ Key string }) (string, error) { return "ran", nil }).Describe("Say s."))
				})
			}
			return s.ServeMCP(ctx, req)
		})
		c := client.New(newGateway(t, gateway.Config{}, stack(serving(changing).dial(revision), lock, false)))
		c.CacheBytes = -1
		toolNames(t, c)
		synctest.Wait()
		for tool := range c.Tools(t.Context()) {
			expect(t, tool.Description, "~Withheld by Toolbus")
		}
		expect(t, use(t.Context(), c, "s__who", `{"Key":"k"}`), "~its parameters or annotations have changed")
	})
}
