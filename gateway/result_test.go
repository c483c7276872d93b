package gateway_test

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"runtime/debug"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/internal/budget"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/server"
)

type order struct {
	ID   int    `json:"id"`
	Item string `json:"item"`
}

type orderList struct {
	Orders []order `json:"orders"`
}

func listOrders(context.Context, struct{}) (list orderList, _ error) {
	for i := range 3000 {
		list.Orders = append(list.Orders, order{i, fmt.Sprint("pear ", i)})
	}
	return list, nil
}

// giving returns a tool with a fixed result. Meta is the JSON of its _meta.
func giving(name, meta string, result mcp.ToolResult) *server.ToolDef {
	definition := mcp.Tool{Name: name, Description: "Give.", InputSchema: []byte(`{"type":"object"}`), Meta: mcp.Split([]byte(meta))}
	return server.RawTool(definition, func(context.Context, json.RawMessage) (*mcp.ToolResult, error) { return &result, nil })
}

var handlePattern = regexp.MustCompile(`handle "([^"]+)"`)

// handleOf calls a tool through call_tool, and returns the handle of its result.
func handleOf(t *testing.T, ctx context.Context, c *client.Client, tool string) string {
	t.Helper()
	summary := use(ctx, c, gateway.CallTool, `{"name":"`+tool+`"}`)
	match := handlePattern.FindStringSubmatch(summary)
	if match == nil {
		t.Fatalf("no handle in %.300s", summary)
	}
	return match[1]
}

func readPath(ctx context.Context, c *client.Client, handle, path string) string {
	return use(ctx, c, gateway.ReadResult, fmt.Sprintf(`{"handle":%q,"path":%q}`, handle, path))
}

// loader returns a tool that loads a result in detached work, and says how large it is.
func loader() gateway.Tool {
	tool := shortcut("load", "", true)
	tool.Call = func(ctx context.Context, _ mcp.Handler, req *mcp.Request) (*mcp.Result, error) {
		text, err := gateway.LoadResult(mcp.Detach(ctx), mcp.Split(req.Arguments()).Text("handle"))
		return mcp.NewResult(mcp.ToolResult{Content: []mcp.Content{mcp.Text(fmt.Sprint(len(text), " ", err))}})
	}
	return tool
}

func TestTheHandleOfAnInnerGatewayLeadsToItsReader(t *testing.T) {
	inner := newGateway(t, searching, offering("s", server.Tool("orders", listOrders).Describe("List orders.")))
	c := client.New(newGateway(t, searching, gateway.Server{Name: "inner", Handler: mcptest.Stdio(t, inner, mcp.Versions()[0])}))
	summary := use(t.Context(), c, gateway.CallTool, `{"name":"inner__call_tool","arguments":{"name":"s__orders"}}`)
	handle := handlePattern.FindStringSubmatch(summary)[1]
	if got := readPath(t.Context(), c, handle, "orders[7].item"); !strings.Contains(got, "call inner__read_result with the same arguments") {
		t.Errorf("the outer gateway said %s", got)
	}
	got := use(t.Context(), c, gateway.CallTool, `{"name":"inner__read_result","arguments":{"handle":"`+handle+`","path":"orders[7].item"}}`)
	if !strings.Contains(got, "pear 7") {
		t.Errorf("the inner gateway said %s", got)
	}
}

func TestALargeResultIsStoredAndRead(t *testing.T) {
	g := newGateway(t, searching, offering("s", server.Tool("orders", listOrders).Describe("List orders.")))
	g.SetTools(loader(), shortcut("short", "s__orders", true))
	mcptest.Run(t, g, func(t *testing.T, conn mcp.Handler) {
		ctx, c := t.Context(), client.New(conn)
		whole := call(ctx, c, "s__orders")
		expect(t, whole[len(whole)-20:], "~pear 2999")

		res, err := c.CallTool(ctx, gateway.CallTool, map[string]string{"name": "s__orders"})
		if err != nil || res.StructuredContent != nil || len(res.Text()) > 1000 {
			t.Fatalf("got %.300v, %v", res, err)
		}
		expect(t, res.Text(), "~{orders: array(3000) of {id: number, item: string}}")
		expect(t, res.Text(), fmt.Sprintf("~%d bytes", len(whole)))
		expect(t, call(ctx, c, "short"), "~array(3000)")

		handle := handleOf(t, ctx, c, "s__orders")
		expect(t, readPath(ctx, c, handle, "orders[-1].item"), "~pear 2999")
		expect(t, readPath(ctx, c, handle, "order"), "~failed: {orders: ")
		expect(t, use(ctx, c, gateway.ReadResult, `{"handle":"`+handle+`","search":"PEAR 1234"}`), `~"id":1234`)
		if page := readPath(ctx, c, handle, ""); len(page) > 32<<10 || !strings.HasPrefix(page, whole[:30_000]) {
			t.Errorf("the first page has %d bytes: %.100s", len(page), page)
		}
		expect(t, use(ctx, c, "load", `{"handle":"`+handle+`"}`), fmt.Sprint(len(whole), " <nil>"))
		expect(t, use(ctx, c, gateway.CallTool, `{"name":"short"}`), "~call short directly")
	})
}

func TestTheResultOfAFoundTaskIsStored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx := t.Context()
		c := client.New(newGateway(t, searching, offering("s", server.Tool("job", listOrders).Describe("List.").Task(server.TaskRequired))))
		expect(t, readPath(ctx, c, handleOf(t, ctx, c, "s__job"), "orders.length"), "~3000")
		if whole := call(ctx, c, "s__job"); !json.Valid([]byte(whole)) {
			t.Errorf("by its own name: %.200s", whole)
		}
	})
}

func TestWhatIsStoredAndWhatPassesWhole(t *testing.T) {
	ctx := t.Context()
	long := strings.Repeat("word ", 10_000)
	text := []mcp.Content{mcp.Text(long)}
	const hidden = "\U000E0068\U000E0069" // "hi" in tag characters, which a guard reveals
	s := offering("s",
		giving("app", `{"ui":{"resourceUri":"ui://a"}}`, mcp.ToolResult{Content: text}),
		giving("old_app", `{"ui/resourceUri":"ui://a"}`, mcp.ToolResult{Content: text}),
		giving("fails", "", mcp.ToolResult{Content: text, IsError: true}),
		giving("hides", "", mcp.ToolResult{Content: []mcp.Content{mcp.Text(`{"text":"` + long + `","key":"` + hidden + `"}`)}}),
	)
	s.Handler = guard.New(guard.Config{}).Server(guard.Server{Name: "s"})(s.Handler)
	c := client.New(newGateway(t, searching, s))
	for _, tool := range []string{"s__app", "s__old_app"} {
		if got := use(ctx, c, gateway.CallTool, `{"name":"`+tool+`"}`); got != long {
			t.Errorf("%s gave %d bytes", tool, len(got))
		}
	}
	if got := use(ctx, c, gateway.CallTool, `{"name":"s__fails"}`); !strings.HasPrefix(got, "failed: word") || !strings.Contains(got, "of 50000") {
		t.Errorf("got %.100s", got)
	}
	expect(t, readPath(ctx, c, handleOf(t, ctx, c, "s__hides"), "key"), "~[hidden text: hi")
}

func TestAHandleIsItsCallersAndExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ann, bob := asCaller(t.Context(), "ann"), asCaller(t.Context(), "bob")
		c := client.New(newGateway(t, searching, offering("s", server.Tool("orders", listOrders).Describe("List."))))
		handle := handleOf(t, ann, c, "s__orders")
		expect(t, readPath(bob, c, handle, "orders[0]"), "~failed: no result has this handle")
		for range 2 {
			time.Sleep(59 * time.Minute)
			expect(t, readPath(ann, c, handle, "orders[0]"), "~pear 0")
		}
		time.Sleep(61 * time.Minute)
		expect(t, readPath(ann, c, handle, "orders[0]"), "~has expired")
	})
}

func TestStoredResultsShareTheBudget(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(8 * budget.MinSize)) // A caller then stores 4 MiB, and all store 8.
	c := client.New(newGateway(t, searching, offering("s",
		giving("some", "", mcp.ToolResult{Content: []mcp.Content{mcp.Text(strings.Repeat("x", 1<<20))}}),
		giving("huge", "", mcp.ToolResult{Content: []mcp.Content{mcp.Text(strings.Repeat("x", 5<<20))}}))))
	handles := map[string][]string{}
	store := func(caller string, n int) {
		for range n {
			handles[caller] = append(handles[caller], handleOf(t, asCaller(t.Context(), caller), c, "s__some"))
		}
	}
	kept := func(caller string) (marks string) {
		for _, handle := range handles[caller] {
			marks += readPath(asCaller(t.Context(), caller), c, handle, "")[:1] // x, or the f of a failure
		}
		return marks
	}
	store("ann", 1)
	store("bob", 6)
	expect(t, kept("ann")+" "+kept("bob"), "x ffxxxx")
	store("cat", 3)
	store("dan", 1)
	expect(t, kept("ann")+" "+kept("bob")+" "+kept("cat")+" "+kept("dan"), "x fffxxx xxx x")

	bob := asCaller(t.Context(), "bob")
	if got := use(bob, c, gateway.CallTool, `{"name":"s__huge"}`); len(got) != 5<<20 {
		t.Errorf("a result that cannot be stored has %d bytes", len(got))
	}
	expect(t, kept("bob"), "fffxxx")
	for _, kind := range []budget.Kind{budget.Request, budget.Result, budget.Stored} {
		hold, err := budget.Take(bob, kind, 2<<20)
		if err != nil {
			t.Errorf("no room is left for kind %d", kind)
		}
		hold.Release()
	}
}

func TestAScopeCanKeepItsOwnResults(t *testing.T) {
	g := newGateway(t, gateway.Config{Search: gateway.Search{Mode: gateway.SearchAuto}}, manyTools(10),
		offering("o", server.Tool("orders", listOrders).Describe("List.")))
	g.SetTools(loader())
	c := client.New(g)
	listed := func(ctx context.Context) string {
		return names(t, c.Tools(ctx), func(tool mcp.Tool) string { return tool.Name })
	}
	isWhole := func(ctx context.Context) bool {
		return json.Valid([]byte(use(ctx, c, gateway.CallTool, `{"name":"o__orders"}`)))
	}
	keeping := gateway.WithScope(t.Context(), gateway.Scope{MaxTools: 4, Results: func(handle string) (string, bool) { return "abc", handle == "r1" }})
	expect(t, listed(keeping), "find_tools call_read_tool call_tool load")
	expect(t, use(keeping, c, "load", `{"handle":"r1"}`), "3 <nil>")
	expect(t, use(keeping, c, "load", `{"handle":"r2"}`), "~no result")

	narrow := gateway.WithScope(t.Context(), gateway.Scope{MaxTools: 3})
	expect(t, listed(narrow), "find_tools call_read_tool call_tool")
	if !isWhole(keeping) || !isWhole(narrow) {
		t.Error("a result was stored that the model cannot read")
	}
}

func TestAHandleWorksOnAnyReplica(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, ann := newFleet(t, nil), asCaller(t.Context(), "ann")
		f.b.SetTools(loader())
		a, b := agreeing(f.a), client.New(f.b)
		handle := handleOf(t, ann, a, "shop__large")
		expect(t, use(ann, b, gateway.ReadResult, fmt.Sprintf(`{"handle":%q,"offset":%d}`, handle, 17<<20-3)), "~xxx\nThese are bytes")
		expect(t, use(ann, b, "load", `{"handle":"`+handle+`"}`), fmt.Sprint(17<<20, " <nil>"))
		expect(t, readPath(asCaller(ann, "bob"), b, handle, ""), "~no result has this handle")
		time.Sleep(2 * time.Hour)
		expect(t, readPath(ann, b, handle, ""), "~has expired")
		f.a.Close()
		expect(t, readPath(ann, b, handle, ""), "~has stopped")
	})
}

func TestADrainingReplicaWaitsForAnAddedToolsAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, ctx := newFleet(t, nil), t.Context()
		for name, g := range map[string]*gateway.Gateway{"a": f.a, "b": f.b} {
			tool := shortcut("ask", "", true)
			tool.Call = func(_ context.Context, _ mcp.Handler, req *mcp.Request) (*mcp.Result, error) {
				if req.State == "" {
					return &mcp.Result{Type: mcp.InputRequired, State: "parked"}, nil
				}
				return mcp.NewResult(mcp.ToolResult{Content: []mcp.Content{mcp.Text(name + " had " + req.State)}})
			}
			g.SetTools(tool)
		}
		asked, err := f.a.ServeMCP(ctx, &mcp.Request{Method: mcp.MethodCallTool, Name: "ask"})
		if err != nil {
			t.Fatal(err)
		}
		start := time.Now()
		drained := make(chan time.Duration)
		go func() {
			f.a.Drain(ctx)
			drained <- time.Since(start).Truncate(time.Minute)
		}()
		time.Sleep(2 * time.Minute)
		res, err := f.b.ServeMCP(ctx, &mcp.Request{Method: mcp.MethodCallTool, Name: "ask", State: asked.State})
		if err != nil {
			t.Fatal(err)
		}
		expect(t, string(res.Fields.Get("content")), "~a had parked")
		expect(t, fmt.Sprint(<-drained), "2m0s")
	})
}

func TestAModelIsToldOfResultTypesAndScripts(t *testing.T) {
	ctx := t.Context()
	g := newGateway(t, searching, offering("s", server.Tool("orders", listOrders).Describe("List."), says("hello", "hi")))
	c := client.New(g)
	expect(t, use(ctx, c, gateway.FindTools, `{"query":"orders"}`), `~"returns":"{orders: {id: integer, item: string}[]}"`)
	if got := use(ctx, c, gateway.FindTools, `{"query":"s__hello"}`); strings.Contains(got, "returns") {
		t.Errorf("got %s", got)
	}
	mentionsScripts := func() bool {
		found, err := c.Discover(ctx)
		return err == nil && strings.Contains(found.Instructions, "run_script")
	}
	without := mentionsScripts()
	g.SetTools(shortcut("run_script", "", false))
	offered := mentionsScripts()
	g.SetSearch(gateway.Search{})
	expect(t, fmt.Sprint(without, offered, mentionsScripts()), "false true false")
}
