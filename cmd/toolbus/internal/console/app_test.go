package console

import (
	"context"
	"encoding/json"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// appServer has a page, and answers each call with its own name and the tool's.
func appServer(name string) mcp.Handler {
	return mcp.HandlerFunc(func(_ context.Context, req *mcp.Request) (*mcp.Result, error) {
		answer, ok := map[string]string{
			mcp.MethodDiscover: `{"capabilities":{"tools":{},"resources":{}}}`,
			mcp.MethodListTools: `{"tools":[
				{"name":"show","inputSchema":{"type":"object"},"_meta":{"ui":{"resourceUri":"ui://page"}}},
				{"name":"refresh","inputSchema":{"type":"object"},"_meta":{"ui":{"visibility":["app"]}}},
				{"name":"think","inputSchema":{"type":"object"},"_meta":{"ui":{"visibility":["model"]}}},
				{"name":"only_` + name + `","inputSchema":{"type":"object"}}]}`,
			mcp.MethodListResources: `{"resources":[{"name":"page","uri":"ui://page","_meta":{"ui":{"csp":{"connectDomains":["https://` + name + `.example"]}}}}]}`,
			mcp.MethodListTemplates: `{"resourceTemplates":[]}`,
			mcp.MethodReadResource:  `{"contents":[{"uri":"ui://page","mimeType":"text/html;profile=mcp-app","text":"<p>` + name + `"}]}`,
			mcp.MethodCallTool:      `{"content":[{"type":"text","text":"` + name + " ran " + req.Name + `"}]}`,
		}[req.Method]
		if !ok {
			return nil, mcp.Errorf(mcp.CodeMethodNotFound, "no such method")
		}
		return &mcp.Result{Fields: mcp.Split([]byte(answer))}, nil
	})
}

// openSecondApp opens the page of the second of two servers that use the same names.
func openSecondApp(t *testing.T) (*console, *openedPage) {
	logger := slog.New(slog.DiscardHandler)
	g := gateway.New(gateway.Config{Logger: logger})
	t.Cleanup(func() { g.Close() })
	for _, name := range []string{"first", "second"} {
		g.Mount(gateway.Server{Name: name, Handler: appServer(name), FormerNames: map[string]string{"only_" + name: "former"}})
	}
	c := &console{Config: Config{Gateway: g, Logger: logger}}
	page, err := c.openPage(t.Context(), pageRequest{Server: "second", Tool: "show"})
	if err != nil {
		t.Fatal(err)
	}
	return c, page
}

func TestAPageReachesOnlyWhatItsServerOffersToPages(t *testing.T) {
	c, page := openSecondApp(t)
	if page.HTML != "<p>second" || !strings.Contains(page.Header, "connect-src https://second.example;") {
		t.Errorf("the page is %+v", page)
	}
	for _, test := range []struct{ method, name, want string }{
		{mcp.MethodCallTool, "show", "second ran show"},
		{mcp.MethodCallTool, "refresh", "second ran refresh"},
		{mcp.MethodCallTool, "former", "second ran only_second"},
		{mcp.MethodCallTool, "think", "pages may not call"},
		{mcp.MethodCallTool, "only_first", "has no tool"},
		{mcp.MethodCallTool, "first__show", "has no tool"},
		{mcp.MethodCallTool, "call_tool", "has no tool"},
		{mcp.MethodReadResource, "ui://page", "second"},
		{mcp.MethodReadResource, "admin__x", "is not a URI"},
		{mcp.MethodGetPrompt, "any", "can only call tools"},
		{mcp.MethodListResources, "", "https://second.example"},
		{mcp.MethodListTools, "", "can only call tools"},
	} {
		req := &mcp.Request{Method: test.method, Name: test.name}
		handler, err := c.confine(t.Context(), page.Sandbox, req)
		var got string
		if err == nil {
			person := client.New(handler)
			person.Extensions = drawsPages
			var res *mcp.Result
			if res, err = person.Do(operator(t.Context()), req); err == nil {
				got = string(res.Fields.JSON())
			}
		}
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, test.want) {
			t.Errorf("%s %s: %s, want %s", test.method, test.name, got, test.want)
		}
	}
	othersTool, _ := c.findTool(operator(t.Context()), "first", "show")
	othersPage := uiOf(othersTool).Page // The gateway has put the server's name into it.
	if _, err := c.clientOf("second").ReadResource(operator(t.Context()), othersPage); !strings.Contains(othersPage, "first") || err == nil {
		t.Errorf("%s can be read through the second server", othersPage)
	}
	if _, err := c.confine(t.Context(), "unknown", &mcp.Request{Method: mcp.MethodCallTool, Name: "show"}); err == nil {
		t.Error("an unknown sandbox may call a tool")
	}
}

func TestASandboxServesItsProxyOnceAndNothingElse(t *testing.T) {
	c, page := openSecondApp(t)
	web := c.sandboxes.serve(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the console answered at a sandbox's host") }))
	for _, step := range []struct {
		host, policy string
		status       int
	}{
		{"other", "default-src 'none'; sandbox", 403},
		{page.Sandbox, page.Header, 200},
		{page.Sandbox, "default-src 'none'; sandbox", 403},
	} {
		w := httptest.NewRecorder()
		web.ServeHTTP(w, httptest.NewRequest("GET", "http://"+step.host+".localhost:7070/", nil))
		if policy := w.Header().Get("Content-Security-Policy"); w.Code != step.status || policy != step.policy {
			t.Errorf("%s: %d with %s", step.host, w.Code, policy)
		}
	}
}

func TestNoPageIsDrawnIfAnotherProgramHasTheSandboxesAddress(t *testing.T) {
	other, err := net.Listen("tcp", "[::1]:0")
	if err != nil {
		t.Skip("there is no IPv6 loopback")
	}
	defer other.Close()
	_, port, _ := net.SplitHostPort(other.Addr().String())
	l, err := Listen(":" + port)
	if err != nil {
		t.Skip("the port is in use for IPv4")
	}
	defer l.Close()
	var c console
	c.sandboxes.listen(l)
	if _, err := c.openPage(t.Context(), pageRequest{}); err == nil || !strings.Contains(err.Error(), "another port") {
		t.Errorf("got %v", err)
	}
}

func policyWith(domain string) (pagePolicy, []string) {
	list := rawjson.MustMarshal([]string{domain})
	var csp mcp.Object
	for _, name := range []string{"connectDomains", "resourceDomains", "frameDomains", "baseUriDomains"} {
		csp = csp.With(name, json.RawMessage(list))
	}
	return readPolicy(csp)
}

func TestOnlyOriginsEnterAPolicy(t *testing.T) {
	for domain, valid := range map[string]bool{
		"https://api.example.com": true, "wss://example.com:8443": true, "https://*.example.com": true,
		"cdn.example.com": true, "http://localhost:3000": true, "https://example.com/lib/": true,
		"": false, "*": false, "https:": false, "https://*": false, "data:": false, "'unsafe-eval'": false, "http://*.LocalHost:*": false,
		"https://a.example; script-src *": false, "https://a.example *": false, "https://a.example,b": false, "https://a.example\n": false,
	} {
		policy, warnings := policyWith(domain)
		if changed := policy.header() != (pagePolicy{}).header(); changed != valid || (len(warnings) == 0) != valid {
			t.Errorf("%q gives %s, and the warnings %q", domain, policy.header(), warnings)
		}
	}
}

func FuzzADomainAddsOneSource(f *testing.F) {
	f.Add("https://*.example.com:443/lib/")
	f.Fuzz(func(t *testing.T, domain string) {
		if policy, _ := policyWith(domain); len(policy.Connect) > 0 && strings.ContainsAny(policy.Connect[0], " \t\r\n\f;,'") {
			t.Errorf("%q gives %s", domain, policy.header())
		}
	})
}
