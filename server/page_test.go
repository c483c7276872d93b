package server_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/server"
)

const drawsPages = `{"` + mcp.ExtensionUI + `":{"mimeTypes":["` + mcp.PageMIMEType + `"]}}`

func drawing(conn mcp.Handler) *client.Client {
	c := client.New(conn)
	c.Extensions = mcp.Split([]byte(drawsPages))
	return c
}

func withPage(name string, page *server.PageDef) *server.ToolDef {
	return tool(name, returns("text", nil)).Page(page)
}

func toolsListedTo(t *testing.T, c *client.Client) string {
	var names []string
	for _, listed := range collect(t, c.Tools(t.Context())) {
		names = append(names, listed.Name)
	}
	return strings.Join(names, " ")
}

// wantPage checks the HTML at a URI, where "" means that there is none.
func wantPage(t *testing.T, ctx context.Context, s *server.Server, uri, want string) {
	t.Helper()
	res, err := client.New(s).ReadResource(ctx, uri)
	if want == "" {
		wantError(t, err, mcp.CodeInvalidParams, "not found")
	} else if err != nil || res.Contents[0].Text != want {
		t.Errorf("%s: got %v, %v; want %s", uri, res, err, want)
	}
}

func TestAPageComesWithItsTools(t *testing.T) {
	page := server.Page("Map", "\uFEFF<p>map").
		CSP(server.CSP{Connect: []string{"wss://example.com:8443"}, Resources: []string{"https://*.example.com"}, WebAssembly: true}).
		Permissions(server.Permissions{Geolocation: true, ClipboardWrite: true}).Border(false).Domain("maps.example")
	s := server.New("City Maps")
	s.Add(withPage("a", page), withPage("b", page).Meta("ui", map[string]int{"own": 1}), withPage("c", server.Page("bare", "<p>")))
	mcptest.Run(t, s, func(t *testing.T, conn mcp.Handler) {
		c := drawing(conn)
		tools := collect(t, c.Tools(t.Context()))
		wantJSON(t, tools[0].Meta, `{"ui":{"resourceUri":"ui://city-maps/Map"}}`)
		wantJSON(t, tools[1].Meta, `{"ui":{"own":1,"resourceUri":"ui://city-maps/Map"}}`)
		for uri, want := range map[string]string{
			"ui://city-maps/bare": `"text":"<p>"`,
			"ui://city-maps/Map": `"text":"<p>map","_meta":{"ui":{` +
				`"csp":{"connectDomains":["wss://example.com:8443"],"resourceDomains":["https://*.example.com"],"wasmUnsafeEval":true},` +
				`"permissions":{"geolocation":{},"clipboardWrite":{}},"domain":"maps.example","prefersBorder":false}}`,
		} {
			res, err := c.ReadResource(t.Context(), uri)
			if err != nil {
				t.Fatal(err)
			}
			wantJSON(t, res.Contents, `[{"uri":"`+uri+`","mimeType":"text/html;profile=mcp-app",`+want+`}]`)
		}
		if listed := collect(t, c.Resources(t.Context())); len(listed) > 0 {
			t.Errorf("listed %v", listed)
		}
		res, err := conn.ServeMCP(t.Context(), &mcp.Request{Method: mcp.MethodDiscover})
		if err != nil {
			t.Fatal(err)
		}
		wantText(t, string(res.Fields.Get("capabilities")), mcp.ExtensionUI)
	})
}

func TestToolsForPagesOnly(t *testing.T) {
	draws := func(ctx context.Context, _ none) (bool, error) { return server.DrawsPages(ctx), nil }
	never := func(context.Context) bool { return false }
	for name, extra := range map[string][]server.Feature{
		"alone":          nil,
		"with VisibleIf": {tool("secret", draws).ForPagesOnly().VisibleIf(never)},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, server.Config{}, append(extra, tool("show", draws), tool("refresh", draws).ForPagesOnly().Alias("reload"))...)
			for isDrawing, want := range map[bool]string{true: "show refresh", false: "show"} {
				mcptest.Run(t, s, func(t *testing.T, conn mcp.Handler) {
					c := client.New(conn)
					if isDrawing {
						c = drawing(conn)
					}
					if got := toolsListedTo(t, c); got != want {
						t.Errorf("listed %q; want %q", got, want)
					}
					for _, name := range []string{"show", "refresh", "reload"} {
						res, err := c.CallTool(t.Context(), name, nil)
						if !isDrawing && name != "show" {
							wantError(t, err, mcp.CodeInvalidParams, "for pages only")
						} else if err != nil || strings.Contains(res.Text(), "true") != isDrawing {
							t.Errorf("%s: got %v, %v", name, res, err)
						}
					}
					if _, err := c.CallTool(t.Context(), "refrash", nil); err == nil || strings.Contains(err.Error(), "refresh") != isDrawing {
						t.Errorf("a misspelled name: got %v", err)
					}
					if _, err := c.CallTool(t.Context(), "secret", nil); err == nil || strings.Contains(err.Error(), "pages") {
						t.Errorf("a hidden tool: got %v", err)
					}
				})
			}
		})
	}
}

func TestCacheHintsOfAnApp(t *testing.T) {
	s := serve(t, server.Config{ListCache: server.Cache{TTL: time.Minute, Public: true}}, withPage("show", server.Page("p", "<p>")))
	wantScope := func(method, name, scope string) {
		t.Helper()
		res, err := s.ServeMCP(t.Context(), &mcp.Request{Method: method, Name: name})
		if err != nil {
			t.Fatal(err)
		}
		wantText(t, string(res.Fields.JSON()), `"ttlMs":60000`, `"cacheScope":"`+scope+`"`)
	}
	uri := mcp.UIOf(collect(t, client.New(s).Tools(t.Context()))[0].Meta).Page
	wantScope(mcp.MethodListTools, "", "public")
	wantScope(mcp.MethodReadResource, uri, "public")
	s.Add(tool("refresh", returns("", nil)).ForPagesOnly())
	wantScope(mcp.MethodListTools, "", "private")
	s.Replace(withPage("show", server.Page("p", "<p>")).VisibleIf(func(context.Context) bool { return true }))
	wantScope(mcp.MethodReadResource, uri, "private")
}

func TestAPageFollowsItsTools(t *testing.T) {
	const uri = "ui://s/p"
	ctx := t.Context()
	version := func(html string) *server.PageDef { return server.Page("p", html) }
	isAdmin := func(ctx context.Context) bool { return mcp.CallerFrom(ctx).Subject == "admin" }
	s := server.New("s")
	s.Add(withPage("a", version("<p>1")), withPage("b", version("<p>1")).VisibleIf(isAdmin))
	wantPage(t, ctx, s, uri, "<p>1")

	s.Replace(withPage("a", version("<p>2")))
	wantPage(t, ctx, s, uri, "<p>2")

	s.RemoveTools("a")
	wantPage(t, ctx, s, uri, "")
	admin := mcp.WithCaller(ctx, mcp.Caller{Subject: "admin"})
	wantPage(t, admin, s, uri, "<p>2")

	s.Replace(tool("b", returns("", nil)))
	wantPage(t, admin, s, uri, "")
	s.Add(withPage("c", version("<p>3")))
	wantPage(t, ctx, s, uri, "<p>3")

	s.RemoveTools("c")
	s.Add(server.Resource(uri, returns("free again", nil)))
	wantPage(t, ctx, s, uri, "free again")
}

func TestMistakesInPages(t *testing.T) {
	page := func() *server.PageDef { return server.Page("p", "<p>") }
	resource := server.Resource("ui://s/p", returns("", nil))
	check := func(want string, features ...server.Feature) {
		t.Helper()
		if err := server.New("s").Add(features...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %q", err, want)
		}
	}
	check(`tool "a": its page is nil`, withPage("a", nil))
	check(`its page "ui://s/p": a name is`, withPage("a", server.Page("ui://s/p", "<p>")))
	check("more than dots", withPage("a", server.Page("..", "<p>")))
	check("not its path", withPage("a", server.Page("p", "chart.html")))
	check("not UTF-8", withPage("a", server.Page("p", "\xff\xfe<\x00p\x00")))
	check("return text too", tool("a", returns(struct{}{}, nil)).Page(page()))
	check("a different page", withPage("a", page()), withPage("b", page().Border(true)))
	check("a resource has the URI", resource, withPage("a", page()))
	check("a tool's page has that URI", withPage("a", page()), resource)
	check("ui.visibility already", tool("a", returns("", nil)).ForPagesOnly().Meta("ui", map[string][]string{"visibility": {"model"}}))
	for _, origin := range []string{"", "*", "example.com", "https://*", "https://a.example/", "https://a.example;b", "https://a.example 'unsafe-eval'", "https://u@a.example", "data:"} {
		check("is no origin", withPage("a", page().CSP(server.CSP{Frames: []string{origin}})))
	}
}

func BenchmarkList1000WithAToolForPages(b *testing.B) {
	s := withTools(b, 1000)
	s.Add(tool("refresh", find).ForPagesOnly())
	meta := mcp.Object{{Name: mcp.MetaClientCapabilities, Value: []byte(`{"extensions":` + drawsPages + `}`)}}
	repeat(b, s, &mcp.Request{Method: mcp.MethodListTools, Meta: meta})
}
