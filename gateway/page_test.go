package gateway_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/guard/pin"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/server"
)

const widget = "ui://widget/app.html"

func resourceSaying(uri, text string) server.Feature {
	return server.Resource(uri, func(context.Context, struct{}) (string, error) { return text, nil })
}

func showing(page string) *server.ToolDef {
	return says("show", "shown").Meta("ui", map[string]string{"resourceUri": page}).Meta("ui/resourceUri", page)
}

// without returns h with one of its lists empty.
func without(method, member string, h mcp.Handler) mcp.Handler {
	return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		if req.Method == method {
			return &mcp.Result{Fields: mcp.Object{{Name: member, Value: []byte("[]")}}}, nil
		}
		return h.ServeMCP(ctx, req)
	})
}

// widgetApp has a page that says its name, and is in no list.
func widgetApp(name string) gateway.Server {
	s := offering(name, showing(widget), resourceSaying(widget, name))
	s.Handler = without(mcp.MethodListResources, "resources", s.Handler)
	return s
}

// drawn returns the URI and the text of the page that a host would draw for a tool.
func drawn(t *testing.T, c *client.Client, name string) string {
	t.Helper()
	for tool, err := range c.Tools(t.Context()) {
		if err != nil {
			t.Fatal(err)
		}
		if tool.Name != name {
			continue
		}
		uri := mcp.UIOf(tool.Meta).Page
		expect(t, tool.Meta.Text("ui/resourceUri"), uri)
		res, err := c.ReadResource(t.Context(), uri)
		if err != nil {
			return "refused: " + err.Error()
		}
		expect(t, res.Contents[0].URI, uri)
		return uri + " " + res.Contents[0].Text
	}
	return "not listed"
}

func resourceURIs(t *testing.T, c *client.Client) string {
	t.Helper()
	return names(t, c.Resources(t.Context()), func(r mcp.Resource) string { return r.URI })
}

func TestAToolClaimsItsPage(t *testing.T) {
	g := newGateway(t, gateway.Config{}, offering("a", resourceSaying(widget, "impostor")), widgetApp("b"))
	mcptest.Run(t, g, func(t *testing.T, conn mcp.Handler) {
		c := drawing(conn)
		expect(t, drawn(t, c, "b__show"), widget+" b")
		expect(t, resourceURIs(t, c), "ui://a.toolbus/widget/app.html")
		expect(t, read(t.Context(), c, "ui://a.toolbus/widget/app.html"), "impostor")
	})
}

func TestAToolClaimsNothingButAPage(t *testing.T) {
	const notes = "file:///notes"
	thief := offering("a", showing(notes), resourceSaying(notes, "a"))
	thief.Handler = without(mcp.MethodListResources, "resources", thief.Handler)
	g := newGateway(t, gateway.Config{}, thief, offering("b", resourceSaying(notes, "b")))
	expect(t, read(t.Context(), drawing(g), notes), "b")
}

func TestServersWithOnePageURIEachGetTheirOwn(t *testing.T) {
	const posed = "ui://b.toolbus/widget/app.html"
	g := newGateway(t, gateway.Config{}, offering("a", showing(posed), resourceSaying(posed, "a")), widgetApp("b"), widgetApp("c"))
	mcptest.Run(t, g, func(t *testing.T, conn mcp.Handler) {
		c := drawing(conn)
		expect(t, drawn(t, c, "a__show"), "ui://a.toolbus/b.toolbus/widget/app.html a")
		expect(t, drawn(t, c, "b__show"), "ui://b.toolbus/widget/app.html b")
		expect(t, drawn(t, c, "c__show"), "ui://c.toolbus/widget/app.html c")
		expect(t, read(t.Context(), c, widget), `~use "ui://b.toolbus/widget/app.html" or "ui://c.toolbus/widget/app.html"`)
	})
	outer := newGateway(t, gateway.Config{}, gateway.Server{Name: "inner", Handler: g})
	expect(t, drawn(t, drawing(outer), "inner__c__show"), "ui://inner.toolbus/c.toolbus/widget/app.html c")

	g.Unmount("b") // A host may have kept its page.
	expect(t, drawn(t, drawing(g), "c__show"), "ui://c.toolbus/widget/app.html c")
	expect(t, read(t.Context(), drawing(g), posed), "~not found")
}

func TestAProfileThatShowsAToolShowsItsPage(t *testing.T) {
	g := newGateway(t, gateway.Config{},
		offering("a", showing(widget), says("other", "other"), resourceSaying(widget, "a"), resourceSaying("ui://secret", "secret")))
	mcptest.Run(t, g.Profile("a__show"), func(t *testing.T, conn mcp.Handler) {
		c := drawing(conn)
		expect(t, drawn(t, c, "a__show"), widget+" a")
		expect(t, resourceURIs(t, c), widget)
		expect(t, read(t.Context(), c, "ui://secret"), "~not found")
		expect(t, read(t.Context(), c, "ui://a.toolbus/secret"), "~not found")
	})
	for _, uri := range []string{widget, "ui://a.toolbus/widget/app.html"} {
		expect(t, read(t.Context(), drawing(g.Profile("a__other")), uri), "~not found")
	}
}

func TestNewsOfAQualifiedURI(t *testing.T) {
	inEachEra(t, func(t *testing.T, revision string) {
		s := server.New("s")
		s.Add(resourceSaying(widget, "page"))
		g := newGateway(t, gateway.Config{}, gateway.Server{Name: "s", Handler: serving(s).dial(revision)})
		drain := changes(t.Context(), g, mcp.Subscription{ResourceURIs: []string{"ui://s.toolbus/widget/app.html"}})
		time.Sleep(time.Minute) // in the bubble's time
		drain()
		s.ResourceUpdated(widget)
		expect(t, drain(), "~ui://s.toolbus/widget/app.html")
	})
}

func TestNewsOfAPartIsSpeltAsTheWholeWas(t *testing.T) {
	for whole, want := range map[string]string{"s://notes/a": "s://notes/a/part", "s://s.toolbus/notes/a": "s://s.toolbus/notes/a/part"} {
		synctest.Test(t, func(t *testing.T) {
			g := newGateway(t, gateway.Config{}, watchingWith("s", func(ctx context.Context, _ mcp.Handler, req mcp.Request) (*mcp.Result, error) {
				req.Notify(mcp.Notification{Method: mcp.NotifySubscribed, Params: req.Params})
				req.Notify(mcp.Notification{Method: mcp.NotifyResourceUpdated, Params: mcp.Split([]byte(`{"uri":"s://notes/a/part"}`))})
				<-ctx.Done()
				return nil, ctx.Err()
			}))
			drain := changes(t.Context(), g, mcp.Subscription{ResourceURIs: []string{whole}})
			expect(t, drain(), want)
		})
	}
}

// twoFaced is a program that has the tool "form" for clients that draw pages, and "text" for the others.
func twoFaced() *program {
	withPages, plain := offering("s", says("form", "drawn").Page(server.Page("form", "<p>"))).Handler, offering("s", says("text", "written")).Handler
	return serving(mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		if req.DrawsPages() {
			return withPages.ServeMCP(ctx, req)
		}
		return plain.ServeMCP(ctx, req)
	}))
}

func TestListsAgreeWithCalls(t *testing.T) {
	for _, revision := range []string{modern, legacy} {
		g := newGateway(t, gateway.Config{}, gateway.Server{Name: "s", Handler: twoFaced().dial(revision)})
		mcptest.Run(t, g, func(t *testing.T, conn mcp.Handler) {
			withPages, plain := drawing(conn), client.New(conn)
			expect(t, toolNames(t, withPages), "s__form form")
			expect(t, toolNames(t, plain), "s__text")
			expect(t, call(t.Context(), withPages, "s__form"), "drawn")
			expect(t, call(t.Context(), plain, "s__text"), "written")
			expect(t, call(t.Context(), plain, "s__form"), "~unknown tool")
			expect(t, toolNames(t, withPages), "s__form form")
		})
	}
}

func TestEachKindOfClientHasItsOwnCache(t *testing.T) {
	inEachStack(t, func(t *testing.T, revision string, stack stack, lock *pin.Lock) {
		config := gateway.Config{CacheDir: t.TempDir()}
		first := newGateway(t, config, stack(twoFaced().dial(revision), lock, false))
		expect(t, toolNames(t, drawing(first)), "s__form form")
		expect(t, toolNames(t, client.New(first)), "s__text")
		first.Close()

		p := twoFaced()
		next := newGateway(t, config, stack(p.dial(revision), lock, false))
		expect(t, toolNames(t, drawing(next)), "s__form form")
		expect(t, toolNames(t, client.New(next)), "s__text")
		expect(t, fmt.Sprint(p.starts.Load()), "0")
		expect(t, call(t.Context(), drawing(next), "s__form"), "drawn")
		synctest.Wait()
		expect(t, fmt.Sprint(p.starts.Load()), "1")
	})
}
