package gateway_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/server"
)

// drawing returns a client that declares that it draws pages.
func drawing(h mcp.Handler) *client.Client {
	c := client.New(h)
	c.Extensions = mcp.Object{{Name: mcp.ExtensionUI, Value: json.RawMessage(`{"mimeTypes":["` + mcp.PageMIMEType + `"]}`)}}
	return c
}

func onlyFor(audience string, tool *server.ToolDef) *server.ToolDef {
	return tool.Meta("ui", map[string]any{"visibility": []string{audience}})
}

// appNamed returns an App whose tool "show" has a page, and whose tool "poll" is for that page only.
func appNamed(name string, more ...server.Feature) gateway.Server {
	show := says("show", name+" shown").Meta("ui", map[string]string{"resourceUri": "ui://" + name + "/app.html"})
	return offering(name, append([]server.Feature{show, onlyFor("app", says("poll", name+" polled"))}, more...)...)
}

// audiences returns the tools that a host gives to its model, and those that it lets a page call.
func audiences(t *testing.T, c *client.Client) string {
	t.Helper()
	var model, pages []string
	for tool, err := range c.Tools(t.Context()) {
		if err != nil {
			t.Fatal(err)
		}
		ui := mcp.UIOf(tool.Meta)
		if ui.ForModel {
			model = append(model, tool.Name)
		}
		if ui.ForPages {
			pages = append(pages, tool.Name)
		}
	}
	return fmt.Sprintf("model: %s; pages: %s", strings.Join(model, " "), strings.Join(pages, " "))
}

const noPrefix = "~names here have the form SERVER__NAME"

func TestPageCallsItsOwnTools(t *testing.T) {
	g := newGateway(t, gateway.Config{},
		appNamed("mon", onlyFor("model", says("reset", "reset")), says("load.avg", "load")),
		offering("ops", says("poll", "ops polled"), says("wipe", "wiped"), onlyFor("app", says("stray", "stray"))))
	mcptest.Run(t, g, func(t *testing.T, conn mcp.Handler) {
		ctx, c := t.Context(), drawing(conn)
		expect(t, call(ctx, c, "show"), "mon shown")
		expect(t, call(ctx, c, "poll"), "mon polled")
		expect(t, call(ctx, c, "mon__poll"), "mon polled")
		expect(t, call(ctx, c, "load.avg"), "load")
		for _, name := range []string{"reset", "wipe", "stray"} {
			expect(t, call(ctx, c, name), noPrefix)
		}
	})
	expect(t, call(t.Context(), client.New(g), "show"), noPrefix)
}

func TestHostKeepsPagesFromOtherServers(t *testing.T) {
	ops := offering("ops", says("wipe", "wiped").Meta("kept", 1), onlyFor("app", says("stray", "stray")))
	g := newGateway(t, gateway.Config{}, appNamed("mon", onlyFor("model", says("reset", "reset"))), ops)
	expect(t, audiences(t, drawing(g)), "model: mon__show mon__reset ops__wipe; pages: mon__show mon__poll show poll")
	expect(t, toolNames(t, client.New(g)), "mon__show mon__reset ops__wipe")
	metas := func(c *client.Client) string {
		return names(t, c.Tools(t.Context()), func(tool mcp.Tool) string { return tool.Name + string(tool.Meta.JSON()) })
	}
	expect(t, metas(drawing(g)), `~ops__wipe{"kept":1,"ui":{"visibility":["model"]}}`)
	expect(t, metas(drawing(g.Profile("ops__*"))), `ops__wipe{"kept":1}`)
}

func TestBareNameShadowsNothing(t *testing.T) {
	g := newGateway(t, searching,
		appNamed("mon", says("call_tool", "mon's"), says("ops__wipe", "mon's"), says("a__b", "mon's")),
		offering("ops", says("wipe", "wiped")))
	ctx, c := t.Context(), drawing(g)
	expect(t, audiences(t, c), "model: "+ownTools+" mon__show; pages: mon__show mon__poll show poll a__b")
	expect(t, call(ctx, c, "a__b"), "mon's")
	expect(t, call(ctx, c, "ops__wipe"), "wiped")
	expect(t, use(ctx, c, "call_tool", `{"name":"ops__wipe"}`), "wiped")
	g.SetSearch(gateway.Search{})
	expect(t, call(ctx, c, "call_tool"), noPrefix)
}

func TestAmbiguousBareName(t *testing.T) {
	g := newGateway(t, gateway.Config{}, appNamed("a", says("zoom", "zoomed")), appNamed("b"))
	ctx, c := t.Context(), drawing(g)
	const ambiguous = `~the Apps "a" and "b" each have a tool "poll", and a call does not say whose page made it; give each App its own entry`
	expect(t, call(ctx, c, "poll"), ambiguous)
	expect(t, call(ctx, c, "zoom"), "zoomed")
	expect(t, audiences(t, c), "~b__show b__poll zoom")
	expect(t, call(ctx, drawing(g.Profile("b__*")), "poll"), "b polled")
	expect(t, call(ctx, drawing(g.Profile("b__show")), "poll"), noPrefix)
	// The page of a still calls the tool that the profile hides.
	expect(t, call(ctx, drawing(g.Profile("a__show", "b__*")), "poll"), ambiguous)
}

// holdingBack is a guard that keeps one tool out of the list, and says why when it is called.
type holdingBack struct {
	mcp.Handler
	tool string
}

func (w holdingBack) Withheld(context.Context, string) []string { return []string{w.tool} }
func (w holdingBack) Stamp(context.Context) string              { return w.tool }

func (w holdingBack) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	if req.Name == w.tool {
		return nil, mcp.Errorf(mcp.CodeInvalidParams, "it awaits approval")
	}
	return w.Handler.ServeMCP(ctx, req)
}

func TestBareNameOfAWithheldTool(t *testing.T) {
	a := appNamed("a")
	guard := holdingBack{a.Handler, "save"}
	a.Handler = guard
	a.Filter = guard
	g := newGateway(t, gateway.Config{}, a, appNamed("b", says("save", "b saved")))
	expect(t, call(t.Context(), drawing(g), "save"), `~the Apps "a" and "b"`)
	expect(t, call(t.Context(), drawing(g.Profile("a__*")), "save"), "~it awaits approval")
}

func TestBareNameOfARenamedTool(t *testing.T) {
	mon := appNamed("mon")
	mon.FormerNames = map[string]string{"poll": "poll-stats"}
	c := drawing(newGateway(t, gateway.Config{}, mon))
	expect(t, audiences(t, c), "model: mon__show; pages: mon__show mon__poll show poll-stats")
	expect(t, call(t.Context(), c, "poll-stats"), "mon polled")
	expect(t, call(t.Context(), c, "poll"), noPrefix)
}

// relay is an added tool that calls the tool that it is given, as a script would.
var relay = gateway.Tool{
	Definition: mcp.Tool{Name: "relay", InputSchema: json.RawMessage(`{"type":"object"}`)},
	Call: func(ctx context.Context, endpoint mcp.Handler, req *mcp.Request) (*mcp.Result, error) {
		return endpoint.ServeMCP(ctx, &mcp.Request{Method: mcp.MethodCallTool, Name: mcp.Split(req.Arguments()).Text("name"), Meta: req.Meta})
	},
}

func TestToolsForPagesNeverReachAModel(t *testing.T) {
	g := newGateway(t, gateway.Config{Search: gateway.Search{Mode: gateway.SearchOn, Keep: []string{"*__poll"}}}, appNamed("mon", says("zoom", "zoomed")))
	if err := g.SetTools(relay); err != nil {
		t.Fatal(err)
	}
	ctx := t.Context()
	const refused = "~mon__poll is only for its App's page to call"
	expect(t, audiences(t, drawing(g)), "model: "+ownTools+" relay mon__show; pages: mon__show mon__poll show poll zoom")
	expect(t, toolNames(t, client.New(g)), ownTools+" relay")
	expect(t, call(ctx, client.New(g), "mon__poll"), refused)
	for _, c := range []*client.Client{drawing(g), client.New(g)} {
		for _, through := range []string{gateway.CallTool, gateway.CallReadTool, "relay"} {
			expect(t, use(ctx, c, through, `{"name":"mon__poll"}`), refused)
			expect(t, use(ctx, c, through, `{"name":"poll"}`), noPrefix)
		}
		description, _, _ := strings.Cut(names(t, c.Tools(ctx), func(tool mcp.Tool) string { return tool.Description }), "Run a read-only")
		for _, told := range []string{
			description, found(t, ctx, c, "polled"), found(t, ctx, c, "mon__poll"),
			call(ctx, c, "mon__pol1"), use(ctx, c, gateway.CallTool, `{"name":"mon__poll","arguments":1}`),
		} {
			if strings.Contains(told, "poll") {
				t.Errorf("a model is told %q", told)
			}
		}
	}
	expect(t, use(ctx, drawing(g), gateway.FindTools, `{"query":"mon__show"}`), `~"call":"mon__show"`)
	expect(t, use(ctx, client.New(g), gateway.FindTools, `{"query":"mon__show"}`), `~"call":"call_tool"`)
}

func TestToolsForPagesDoNotTurnSearchOn(t *testing.T) {
	g := newGateway(t, gateway.Config{Search: gateway.Search{Mode: gateway.SearchAuto, MaxTools: 1}}, appNamed("mon"))
	expect(t, audiences(t, drawing(g)), "model: mon__show; pages: mon__show mon__poll show poll")
}

func TestServerIsToldOfDrawingOnlyWhereItHappens(t *testing.T) {
	mon := appNamed("mon", says("zoom", "zoomed"))
	next := mon.Handler
	mon.Handler = mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		if req.Method != mcp.MethodCallTool {
			return next.ServeMCP(ctx, req)
		}
		return mcp.NewResult(mcp.ToolResult{Content: []mcp.Content{mcp.Text(fmt.Sprint(req.DrawsPages()))}})
	})
	g := newGateway(t, searching, mon)
	if err := g.SetTools(relay); err != nil {
		t.Fatal(err)
	}
	ctx, c := t.Context(), drawing(g)
	expect(t, call(ctx, c, "mon__show"), "true")
	for _, through := range []string{gateway.CallTool, "relay"} {
		expect(t, use(ctx, c, through, `{"name":"mon__show"}`), "false")
		expect(t, use(ctx, c, through, `{"name":"mon__zoom"}`), "true") // So it reaches the process that the page reaches.
	}
}
