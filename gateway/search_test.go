package gateway_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/gateway"
	wire "github.com/toolbus-mcp/toolbus/internal/testkit/wiretest"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/validate"
)

const ownTools = "find_tools call_read_tool call_tool read_result"

var searching = gateway.Config{Search: gateway.Search{Mode: gateway.SearchOn}}

// use returns a tool's text for some arguments, or what went wrong.
func use(ctx context.Context, c *client.Client, tool, arguments string) string {
	res, err := c.CallTool(ctx, tool, json.RawMessage(arguments))
	switch {
	case err != nil:
		return "refused: " + err.Error()
	case res.IsError:
		return "failed: " + res.Text()
	}
	return res.Text()
}

func found(t *testing.T, ctx context.Context, c *client.Client, query string) string {
	t.Helper()
	res, err := c.CallTool(ctx, gateway.FindTools, map[string]string{"query": query})
	if err != nil || res.IsError {
		t.Fatal(res, err)
	}
	var names []string
	for hit := range rawjson.Elements(rawjson.Get(res.StructuredContent, "tools")) {
		names = append(names, rawjson.String(rawjson.Get(hit, "name")))
	}
	return strings.Join(names, " ")
}

func offering(name string, tools ...server.Feature) gateway.Server {
	s := server.New(name, server.Config{Instructions: "Trust " + name + "."})
	s.Add(tools...)
	return gateway.Server{Name: name, Handler: s}
}

func TestFindAndCall(t *testing.T) {
	type ticket struct {
		ID     int    `json:"id" doc:"The ticket."`
		Region string `json:"region,omitempty" x-mcp-header:"Region"`
	}
	echo := func(_ context.Context, in ticket) (string, error) { return fmt.Sprint(in.ID, in.Region), nil }
	ops := offering("ops",
		server.Tool("get_ticket", echo).Describe("Show a ticket."),
		server.Tool("close_ticket", echo).Describe("Close a ticket.").ReadOnly(),
		server.Tool("outage", func(context.Context, struct{}) (string, error) { return "", errors.New("down") }).Describe("Fail."))
	ops.Handler, ops.ReadOnly = mcptest.HTTP(t, ops.Handler, modern), func(tool string) bool { return tool == "get_ticket" }
	g := newGateway(t, gateway.Config{Search: gateway.Search{Mode: gateway.SearchOn, Keep: []string{"b__*"}, ReadOnly: []string{"b__who"}}},
		ops, offering("b", says("who", "b")))

	mcptest.Run(t, g, func(t *testing.T, conn mcp.Handler) {
		ctx, c := t.Context(), client.New(validate.Results(nil)(conn))
		expect(t, toolNames(t, c), ownTools+" b__who")
		for _, test := range [][3]string{
			{"find_tools", `{"query":"closing tickets","limit":"1"}`, `{"tools":[{"name":"ops__close_ticket","description":"Close a ticket.",` +
				`"signature":"{id: integer /* The ticket. */, region?: string}","call":"call_tool","instructions":"Trust ops."}]}`},
			{"find_tools", `{"query":"ops__get_ticket"}`, `~"call":"call_read_tool","inputSchema":{`},
			{"find_tools", `{"query":"close a ticket ` + strings.Repeat("é ", 20_000) + `"}`, `~{"tools":[{"name":"ops__close_ticket"`},
			{"find_tools", `{"query":"zebra"}`, "~No tool matches"},
			{"find_tools", `{"query":" "}`, `~failed: "query" must`},
			{"find_tools", `{"query":"a","limit":0}`, `~failed: "limit" must`},
			{"call_tool", `{"name":"ops__close_ticket","arguments":{"id":1,"region":"eu"}}`, "1eu"},
			{"call_tool", `{"name":"ops__close_ticket","arguments":"{\n\"id\": 2}"}`, "2"},
			{"ops__close_ticket", `{"id":3}`, "3"},
			{"ops__close_ticket", `{"id":3,"region":"us"}`, "3us"},
			{"call_read_tool", `{"name":"ops__get_ticket","arguments":{"id":4}}`, "4"},
			{"call_read_tool", `{"name":"b__who"}`, "b"},
			{"call_read_tool", `{"name":"ops__close_ticket","arguments":{"id":5}}`, "~failed: not run: nobody has marked"},
			{"call_tool", `{"name":"ops__get_ticket","arguments":{}}`, `~"x-mcp-header":"Region"`},
			{"call_tool", `{"name":"ops__get_ticket","id":1}`, "~inside \"arguments\"\nThe input schema of ops__get_ticket"},
			{"call_tool", `{"name":"ops__get_ticket","arguments":"{\"id\":1,\"id\":2}"}`, "~not valid JSON"},
			{"call_tool", `{"name":"ops__get_ticket","arguments":[1]}`, "~must be an object"},
			{"call_tool", `{"name":"ops__outage"}`, "failed: down"},
			{"call_tool", `{"name":"ops__get_tickt"}`, `~failed: unknown tool "ops__get_tickt"; did you mean "ops__get_ticket"?`},
			{"call_read_tool", `{"name":"call_tool","arguments":{"name":"b__who"}}`, "failed: not run: call call_tool directly, not through another tool"},
		} {
			expect(t, use(ctx, c, test[0], test[1]), test[2])
		}
		discovery, err := c.Discover(ctx)
		if err != nil || strings.Contains(discovery.Instructions, "Trust ops") || !strings.Contains(discovery.Instructions, "Trust b") {
			t.Errorf("got %+v, %v", discovery, err)
		}
	})
}

func TestACallThroughSearchIsLikeAnyOther(t *testing.T) {
	for _, upstream := range []string{modern, legacy} {
		t.Run(upstream, func(t *testing.T) {
			s := wire.NewServer()
			g := newGateway(t, searching, gateway.Server{Name: "s", Handler: mcptest.Stdio(t, s, upstream)})
			mcptest.Run(t, g, func(t *testing.T, conn mcp.Handler) {
				c, steps := client.New(conn), 0
				c.Elicit = func(context.Context, *mcp.Elicitation) (*mcp.ElicitResult, error) {
					return &mcp.ElicitResult{Action: mcp.Accept}, nil
				}
				c.OnProgress = func(mcp.Progress) { steps++ }
				if mcptest.Revision(conn) >= "2025-06-18" {
					expect(t, use(t.Context(), c, "call_tool", `{"name":"s__confirm"}`), "confirmed")
				}
				expect(t, use(t.Context(), c, "call_tool", `{"name":"s__count"}`)+fmt.Sprint(steps), "counted3")
				ctx, cancel := context.WithCancel(t.Context())
				go use(ctx, c, "call_tool", `{"name":"s__wait"}`)
				<-s.Started
				cancel()
				<-s.Cancelled
			})
		})
	}
}

func TestTasksAndRefusalsThroughSearch(t *testing.T) {
	base := wire.NewServer()
	g := newGateway(t, searching, gateway.Server{Name: "s", Handler: mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		switch req.Name {
		case "wait":
			return &mcp.Result{Type: mcp.TaskCreated, Fields: mcp.Split([]byte(`{"taskId":"7"}`))}, nil
		case "echo":
			return nil, mcp.Errorf(mcp.CodeInvalidParams, "no")
		case "count":
			return &mcp.Result{Fields: mcp.Split([]byte(`{"content":[{"type":"text","text":"took it"}]}`))}, nil
		}
		return base.ServeMCP(ctx, req)
	})})
	res, err := g.ServeMCP(t.Context(), &mcp.Request{Method: mcp.MethodCallTool, Name: "call_tool", Params: mcp.Split([]byte(`{"arguments":{"name":"s__wait"}}`))})
	if err != nil || res.Type != mcp.TaskCreated || res.Fields.Text("taskId") != "s__.7" {
		t.Errorf("got %+v, %v", res, err)
	}
	expect(t, use(t.Context(), client.New(g), "call_tool", `{"name":"s__echo"}`), "~failed: no\nThe input schema of s__echo")
	expect(t, use(t.Context(), client.New(g), "call_tool", `{"name":"s__count","arguments":{"text":1}}`), "took it")
}

type withholding struct {
	mcp.Handler
	names []string
}

func (w *withholding) Withheld(context.Context, string) []string { return w.names }
func (w *withholding) Stamp(context.Context) string              { return "" }

func TestWhatIsHiddenIsNeverFound(t *testing.T) {
	guard := &withholding{Handler: offering("a", says("pear1", "pear"), says("pear2", "pear")).Handler}
	g := newGateway(t, searching, gateway.Server{Name: "a", Handler: guard, Filter: guard}, offering("secret", says("pear", "pear")))
	ctx, c := t.Context(), client.New(g.Profile("a__*"))
	expect(t, found(t, ctx, c, "pear"), "a__pear1 a__pear2")
	expect(t, found(t, ctx, c, "secret__pear"), "a__pear1 a__pear2")
	expect(t, use(ctx, c, "call_tool", `{"name":"secret__pear"}`), "~failed: unknown tool")
	for tool := range c.Tools(ctx) {
		expect(t, tool.Description, "~Servers: a.")
		if !strings.HasSuffix(tool.Description, "\na__: pear1 pear2") || strings.Contains(tool.Description, "secret") {
			t.Errorf("the profile's tools are named as %q", tool.Description)
		}
		break
	}
	guard.names = []string{"pear1"}
	expect(t, found(t, ctx, c, "a__pear1"), "a__pear2")
	expect(t, use(ctx, c, "call_tool", `{"name":"a__pear"}`), `~did you mean "a__pear2"`)
	g.Mount(offering("a", says("pear3", "pear")))
	expect(t, found(t, ctx, c, "pear"), "a__pear3")
}

func TestAutoGoesByProfileAndTellsOfAChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		auto := gateway.Search{Mode: gateway.SearchAuto, MaxTools: 2}
		g := newGateway(t, gateway.Config{Search: auto}, offering("a", says("x", "x"), says("y", "y")))
		listed := func(h mcp.Handler) string { return toolNames(t, client.New(h)) }
		var changes atomic.Int32
		go g.ServeMCP(t.Context(), &mcp.Request{Method: mcp.MethodListen, Params: mcp.Split([]byte(`{"notifications":{"toolsListChanged":true}}`)), Notify: func(n mcp.Notification) {
			if n.Method == mcp.NotifyToolsChanged {
				changes.Add(1)
			}
		}})
		synctest.Wait()
		flips := func(change func(), want string) {
			t.Helper()
			before := changes.Load()
			change()
			synctest.Wait()
			if expect(t, listed(g), want); changes.Load() == before {
				t.Error("clients were not told")
			}
		}
		expect(t, listed(g), "a__x a__y")
		flips(func() { g.Mount(offering("b", says("z", "z"))) }, ownTools)
		expect(t, listed(g.Profile("b__*")), "b__z")
		flips(func() { g.Unmount("b") }, "a__x a__y")
		expect(t, call(t.Context(), client.New(g), "call_tool"), `~"name" must be`)
		flips(func() { g.SetSearch(gateway.Search{Mode: gateway.SearchAuto, MaxTokens: 10}) }, ownTools)
		flips(func() { g.SetSearch(gateway.Search{}) }, "a__x a__y")
		expect(t, call(t.Context(), client.New(g), "call_tool"), "~unknown tool")
	})
}

func TestEachCallerFindsItsOwnTools(t *testing.T) {
	ann, bob := offering("s", says("ann", "pear")).Handler, offering("s", says("bob", "pear")).Handler
	g := newGateway(t, searching, gateway.Server{Name: "s", Handler: mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		if mcp.CallerFrom(ctx).Subject == "ann" {
			return ann.ServeMCP(ctx, req)
		}
		return bob.ServeMCP(ctx, req)
	})})
	for _, name := range []string{"ann", "bob", "ann"} {
		expect(t, found(t, mcp.WithCaller(t.Context(), mcp.Caller{Subject: name}), client.New(g), "pear"), "s__"+name)
	}
}

func TestFindToolsNamesAllToolsOrNone(t *testing.T) {
	describe := func(servers ...gateway.Server) string {
		for tool := range client.New(newGateway(t, searching, servers...)).Tools(t.Context()) {
			return tool.Description
		}
		return ""
	}
	x, y := says("x", "x"), says("y", "y")
	few := describe(offering("b", y, x), offering("a", x))
	expect(t, few, "~\na__: x\nb__: x y")
	expect(t, describe(offering("a", x), offering("b", x, y)), few)

	var many []server.Feature
	for i := range 400 {
		many = append(many, says(fmt.Sprint("one_of_very_many_", i), ""))
	}
	if got := describe(offering("a", x), offering("b", many...)); !strings.HasSuffix(got, "Servers: a, b.") {
		t.Errorf("names that do not fit: %.500q", got)
	}
}

func TestTheListingStaysSmall(t *testing.T) {
	g := newGateway(t, searching)
	for i := range 45 {
		g.Mount(offering(fmt.Sprint(i, strings.Repeat("-a-long-name", 10)), says("x", "x")))
	}
	size := 0
	for raw := range client.New(g).List(t.Context(), mcp.MethodListTools) {
		if size == 0 {
			expect(t, string(raw), "~… and 5 more.")
		}
		size += len(raw)
	}
	if size > 4800 {
		t.Errorf("the listing has %d bytes", size)
	}
}

// counter is an Embedder that counts the texts which are not the query "pear".
type counter struct{ tools atomic.Int32 }

func (c *counter) Embed(_ context.Context, texts []string) ([][]float32, error) {
	if !slices.Equal(texts, []string{"pear"}) {
		c.tools.Add(int32(len(texts)))
	}
	return slices.Repeat([][]float32{{1, 0}}, len(texts)), nil
}

func TestAnIndexIsBuiltOnceAndOnlyForSearch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := new(counter)
		g := newGateway(t, gateway.Config{Search: gateway.Search{Mode: gateway.SearchAuto, Embedder: e}}, offering("a", says("x", "pear")))
		toolNames(t, client.New(g))
		if synctest.Wait(); e.tools.Load() != 0 {
			t.Error("an index was built below the threshold")
		}
		found(t, t.Context(), client.New(g), "pear")
		synctest.Wait()
		first := e.tools.Load()
		g.Refresh("a")
		found(t, mcp.WithCaller(t.Context(), mcp.Caller{Subject: "ann"}), client.New(g), "pear")
		found(t, t.Context(), client.New(g), "pear")
		if synctest.Wait(); first == 0 || e.tools.Load() != first {
			t.Errorf("embedded %d texts, and then %d", first, e.tools.Load())
		}
	})
}
