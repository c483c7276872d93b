package mcphttp_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolbus-mcp/toolbus/client"
	wire "github.com/toolbus-mcp/toolbus/internal/testkit/wiretest"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
)

// dial returns a client whose every request, to whatever URL, reaches h.
func dial(t *testing.T, url, revision string, h http.Handler) *client.Client {
	d := mcphttp.Dialer{Client: serveWeb(t, &http.Server{Handler: h})}
	d.Protocol, d.Logger = revision, slog.New(slog.DiscardHandler)
	c := client.New(d.Dial(url))
	t.Cleanup(func() { c.Close() })
	return c
}

func endpoint(t *testing.T, h mcp.Handler) *mcphttp.Server {
	s := &mcphttp.Server{Handler: h}
	t.Cleanup(func() { s.Close() })
	return s
}

// intercept lets f answer a request, given its body. If f returns false, next does.
func intercept(next http.Handler, f func(w http.ResponseWriter, r *http.Request, body string) bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if !f(w, r, string(body)) {
			r.Body = io.NopCloser(strings.NewReader(string(body)))
			next.ServeHTTP(w, r)
		}
	})
}

func isCall(body string) bool { return wire.Get(body, "method") == `"tools/call"` }

func expectEcho(t *testing.T, c *client.Client) {
	t.Helper()
	if res, err := c.CallTool(t.Context(), "echo", wire.Text{Text: "hi"}); err != nil || res.Text() != "hi" {
		t.Errorf("got %+v, %v", res, err)
	}
}

func expectRevision(t *testing.T, c *client.Client, want string) {
	t.Helper()
	if found, err := c.Discover(t.Context()); err != nil || found.SupportedVersions[0] != want {
		t.Errorf("got %+v, %v; want revision %s", found, err, want)
	}
}

func TestARefusedProbeMeansLegacy(t *testing.T) {
	for _, refusal := range []struct {
		status int
		body   string
	}{
		{404, "no session"},
		{500, ""},
		{400, `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"Server not initialized"}}`},
		{400, `{"jsonrpc":"2.0","error":{"code":-32022,"message":"m","data":{"supported":["2025-11-25"]}}}`},
		{200, `{"jsonrpc":"2.0","id":1,"result":{}}`},
		{202, ""},
	} {
		c := dial(t, url, "", intercept(endpoint(t, wire.NewServer()), func(w http.ResponseWriter, r *http.Request, _ string) bool {
			if r.Header.Get("Mcp-Protocol-Version") != modern {
				return false
			}
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(refusal.status)
			io.WriteString(w, refusal.body)
			return true
		}))
		expectRevision(t, c, legacy)
		expectEcho(t, c)
	}
	expectRevision(t, dial(t, url, "", endpoint(t, wire.NewServer())), modern)
}

func TestADemandToLogInIsNotTakenForAnEra(t *testing.T) {
	var requests atomic.Int32
	c := dial(t, "http://user:hunter2@localhost/hunter2-0123456789abcdef/mcp?key=hunter2", "", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.WriteHeader(401)
	}))
	_, err := c.Discover(t.Context())
	if status, ok := errors.AsType[*mcphttp.StatusError](err); !ok || status.StatusCode != 401 || requests.Load() != 1 || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v after %d requests", err, requests.Load())
	}
}

func TestAnExpiredSessionIsRenewedOnceForAllCalls(t *testing.T) {
	for _, status := range []int{404, 400} {
		var handshakes atomic.Int32
		var expired, latest atomic.Value
		c := dial(t, url, legacy, intercept(endpoint(t, wire.NewServer()), func(w http.ResponseWriter, r *http.Request, body string) bool {
			id := r.Header.Get("Mcp-Session-Id")
			if id == "" {
				handshakes.Add(1)
			} else if latest.Store(id); expired.Load() == id {
				http.Error(w, "No valid session ID provided", status)
				return true
			}
			return false
		}))
		expectEcho(t, c)
		expired.Store(latest.Load())
		var wg sync.WaitGroup
		for range 20 {
			wg.Go(func() { expectEcho(t, c) })
		}
		if wg.Wait(); handshakes.Load() != 2 {
			t.Errorf("status %d: %d handshakes", status, handshakes.Load())
		}
	}
}

func TestAnOlderServerMayTakeTheServersPlace(t *testing.T) {
	var replaced atomic.Bool
	c := dial(t, url, "", intercept(endpoint(t, wire.NewServer()), func(w http.ResponseWriter, r *http.Request, _ string) bool {
		if !replaced.Load() || r.Header.Get("Mcp-Protocol-Version") != modern {
			return false
		}
		http.Error(w, "Missing session ID", 400)
		return true
	}))
	expectEcho(t, c)
	replaced.Store(true)
	expectEcho(t, c)
	expectRevision(t, c, legacy)
}

// streaming returns a server that answers each call with a stream, in which ID stands for the call's id.
func streaming(t *testing.T, calls *atomic.Int32, stream string) http.Handler {
	return intercept(endpoint(t, wire.NewServer()), func(w http.ResponseWriter, _ *http.Request, body string) bool {
		if !isCall(body) {
			return false
		}
		calls.Add(1)
		w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		for _, b := range []byte(strings.ReplaceAll(stream, "ID", wire.Get(body, "id"))) {
			w.Write([]byte{b})
			w.(http.Flusher).Flush()
		}
		return true
	})
}

func TestEmptyAndUnfinishedEvents(t *testing.T) {
	const stream = "id: 1\ndata:\n\n: hi\n\n" + `data: {"jsonrpc":"2.0","id":ID,"result":{"content":[{"type":"text","text":"hi"}]}}`
	for _, revision := range []string{modern, legacy} {
		for _, end := range []string{"\n\n", "\n", ""} {
			expectEcho(t, dial(t, url, revision, streaming(t, new(atomic.Int32), stream+end)))
		}
	}
}

func TestACallWhoseStreamEndsFailsAndIsNotRepeated(t *testing.T) {
	const progress = `data: {"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":ID,"progress":1}}` + "\n\n"
	for _, revision := range []string{modern, legacy} {
		for _, stream := range []string{progress, "id: 99-1\n" + progress} {
			synctest.Test(t, func(t *testing.T) {
				var calls atomic.Int32
				began := time.Now()
				_, err := dial(t, url, revision, streaming(t, &calls, stream)).CallTool(t.Context(), "echo", nil)
				if !errors.Is(err, mcp.ErrInterrupted) || calls.Load() != 1 || time.Since(began) > time.Second {
					t.Errorf("%s: got %v after %d calls and %v", revision, err, calls.Load(), time.Since(began))
				}
			})
		}
	}
}

func TestACutLegacyStreamIsResumed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := wire.NewServer()
		type connKey struct{}
		d := mcphttp.Dialer{Client: serveWeb(t, &http.Server{
			ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
				return context.WithValue(ctx, connKey{}, conn)
			},
			Handler: intercept(endpoint(t, s), func(_ http.ResponseWriter, r *http.Request, body string) bool {
				if isCall(body) { // A proxy that cuts a connection after three seconds.
					time.AfterFunc(3*time.Second, func() { r.Context().Value(connKey{}).(net.Conn).Close() })
				}
				return false
			}),
		})}
		d.Protocol = legacy
		c := client.New(d.Dial(url))
		defer c.Close()
		time.AfterFunc(time.Minute+time.Second/2, func() { close(s.Release) })
		if res, err := c.CallTool(t.Context(), "wait", nil); err != nil || res.Text() != "released" || len(s.Started) != 1 {
			t.Errorf("got %+v, %v after %d runs", res, err, len(s.Started))
		}
	})
}

func TestOnlyARedirectThatLosesNothingIsFollowed(t *testing.T) {
	redirecting := func(status int, target string) *client.Client {
		return dial(t, "http://localhost/old", "", intercept(endpoint(t, wire.NewServer()), func(w http.ResponseWriter, r *http.Request, _ string) bool {
			if r.Host != "localhost" {
				t.Errorf("a request went to %s", r.Host)
			}
			if r.URL.Path == "/old" {
				http.Redirect(w, r, target, status)
			}
			return r.URL.Path == "/old"
		}))
	}
	expectEcho(t, redirecting(307, "/mcp/"))
	expectEcho(t, redirecting(308, "http://localhost/mcp"))
	for target, status := range map[string]int{"http://localhost/mcp": 301, "http://localhost:81/mcp": 307, "https://localhost/mcp": 308} {
		if _, err := redirecting(status, target+"?key=hunter2").Discover(t.Context()); err == nil || !strings.Contains(err.Error(), target+",") {
			t.Errorf("%d to %s: got %v", status, target, err)
		}
	}
}

// oldServer has only the HTTP+SSE transport, and tells clients to POST to target.
func oldServer(target string) http.Handler {
	replies := make(chan string, 1)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /mcp", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for event := "event: endpoint\ndata: " + target; ; {
			io.WriteString(w, event+"\n\n")
			w.(http.Flusher).Flush()
			select {
			case event = <-replies:
			case <-r.Context().Done():
				return
			}
		}
	})
	mux.HandleFunc("POST /messages", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if id := wire.Get(string(body), "id"); id != "" && r.URL.Query().Get("session") == "1" {
			replies <- fmt.Sprintf(`data: {"jsonrpc":"2.0","id":%s,"result":{"protocolVersion":"2024-11-05","content":[{"type":"text","text":"hi"}]}}`, id)
		}
		w.WriteHeader(202)
	})
	return mux
}

func TestTheOldTransportIsReachedButNotOnAnotherOrigin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := dial(t, url, "", oldServer("/messages?session=1"))
		expectRevision(t, c, "2024-11-05")
		expectEcho(t, c)
		if found, err := dial(t, url, "", oldServer("http://localhost:81/messages?session=1")).Discover(t.Context()); err == nil {
			t.Errorf("got %+v", found)
		}
	})
}

// zoned has a tool that mirrors two arguments in headers, and one whose mark is invalid.
var zoned = mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	if req.Method != mcp.MethodListTools {
		echo := *req
		echo.Name, echo.Params = "echo", mcp.Object{{Name: "arguments", Value: []byte(`{"text":"hi"}`)}}
		return wire.NewServer().ServeMCP(ctx, &echo)
	}
	return &mcp.Result{Fields: mcp.Object{{Name: "tools", Value: []byte(`[
		{"name":"bad","inputSchema":{"type":"object","properties":{"n":{"type":"number","x-mcp-header":"N"}}}},
		{"name":"zoné","inputSchema":{"type":"object","properties":{
			"zone":{"type":"string","x-mcp-header":"Zone"},
			"deep":{"type":"object","properties":{"n":{"type":"integer","x-mcp-header":"N"}}}}}}]`)}}}, nil
})

func TestTheClientMirrorsMarkedArguments(t *testing.T) {
	var got string
	c := dial(t, url, "", intercept(endpoint(t, zoned), func(_ http.ResponseWriter, r *http.Request, _ string) bool {
		got = fmt.Sprint(r.Header["Mcp-Name"], r.Header["Mcp-Param-Zone"], r.Header["Mcp-Param-N"])
		return false
	}))
	for want, arguments := range map[string]map[string]any{
		"[=?base64?em9uw6k=?=] [eu] [7]":                 {"zone": "eu", "deep": map[string]int{"n": 7}},
		"[=?base64?em9uw6k=?=] [=?base64?YQ0KYg==?=] []": {"zone": "a\r\nb"},
		"[=?base64?em9uw6k=?=] [] []":                    {"zone": nil},
	} {
		if _, err := c.CallTool(t.Context(), "zoné", arguments); err != nil || got != want {
			t.Errorf("sent %s (%v), want %s", got, err, want)
		}
	}
	for tool, err := range c.Tools(t.Context()) {
		if err != nil || tool.Name != "zoné" {
			t.Errorf("listed %q, %v", tool.Name, err)
		}
	}
}

func TestTheServerChecksMirroredHeaders(t *testing.T) {
	call := wire.Call(1, "zoné", `"arguments":{"zone":"eu","deep":{"n":7}}`, wire.Meta)
	p := serve(t, &mcphttp.Server{Handler: zoned}).modern("tools/call", "=?base64?em9uw6k=?=")
	good := p.with("Mcp-Param-Zone: eu", "Mcp-Param-N: 7.0")
	good.post(call, 200, "result.content", "~hi")
	for _, bad := range []peer{
		p, good.with("Mcp-Param-Zone: us"), good.with("Mcp-Param-N: 8"), good.with("Mcp-Param-Zone: =?base64?ZXU?="),
		good.with("Mcp-Name: zoné"), good.with("Mcp-Method: Tools/Call"), good.with("Mcp-Protocol-Version: " + legacy),
	} {
		bad.post(call, 400, "id", "1", "error.code", "-32020")
	}
	good.post(wire.Call(1, "zoné", wire.Meta), 400, "error.code", "-32020")
}

func TestAToolsOwnErrorAboutASessionDoesNotRepeatTheCall(t *testing.T) {
	for _, revision := range mcp.Versions() {
		var calls atomic.Int32
		c := dial(t, "http://localhost/mcp", revision, endpoint(t, mcp.HandlerFunc(func(_ context.Context, req *mcp.Request) (*mcp.Result, error) {
			if req.Method != mcp.MethodCallTool {
				return &mcp.Result{}, nil
			}
			calls.Add(1)
			return nil, mcp.Errorf(mcp.CodeInvalidRequest, "the browser session has ended")
		})))
		_, err := c.CallTool(t.Context(), "click", nil)
		if failure, ok := errors.AsType[*mcp.Error](err); !ok || failure.Code != mcp.CodeInvalidRequest || calls.Load() != 1 {
			t.Errorf("%s: got %v after %d calls", revision, err, calls.Load())
		}
	}
}

func TestAToolWithMarksPastTheLimitsIsLeftOut(t *testing.T) {
	const mark = `{"type":"string","x-mcp-header":"H%d"}`
	wide := func(n int) string {
		properties := make([]string, n)
		for i := range properties {
			properties[i] = fmt.Sprintf(`"p%d":`+mark, i, i)
		}
		return `{"properties":{` + strings.Join(properties, ",") + `}}`
	}
	deep := func(n int) string {
		return strings.Repeat(`{"properties":{"p":`, n) + fmt.Sprintf(mark, 0) + strings.Repeat(`}}`, n)
	}
	for schema, want := range map[string]int{wide(256): 1, wide(40_000): 0, deep(32): 1, deep(400): 0} {
		tools := mcp.Object{{Name: "tools", Value: []byte(`[{"name":"t","inputSchema":` + schema + `}]`)}}
		d := mcphttp.Dialer{Client: serveWeb(t, &http.Server{Handler: endpoint(t, mcp.HandlerFunc(func(context.Context, *mcp.Request) (*mcp.Result, error) {
			return &mcp.Result{Fields: tools}, nil
		}))})}
		d.Logger = slog.New(slog.DiscardHandler)
		conn := d.Dial("http://localhost/mcp")
		res, err := conn.ServeMCP(t.Context(), &mcp.Request{Method: mcp.MethodListTools})
		if conn.Close(); err != nil {
			t.Fatal(err)
		}
		if got := strings.Count(string(res.Fields.Get("tools")), "inputSchema"); got != want {
			t.Errorf("a schema of %d bytes: %d tools, want %d", len(schema), got, want)
		}
	}
}

func TestEachCallerHasTheirOwnCookies(t *testing.T) {
	for _, revision := range mcp.Versions() {
		var issued atomic.Int32
		var seen atomic.Value
		web := httptest.NewServer(intercept(endpoint(t, wire.NewServer()), func(w http.ResponseWriter, r *http.Request, body string) bool {
			if r.Header.Get("Cookie") == "" {
				w.Header().Set("Set-Cookie", fmt.Sprint("visitor=", issued.Add(1)))
			}
			if wire.Get(body, "method") == `"tools/list"` {
				seen.Store(r.Header.Get("Cookie"))
			}
			return false
		}))
		t.Cleanup(web.Close)
		dialer := mcphttp.Dialer{DialOptions: mcp.DialOptions{Protocol: revision}}
		conn := dialer.Dial(web.URL)
		t.Cleanup(func() { conn.Close() })
		for _, subject := range []string{"1", "2", "1"} {
			ctx := mcp.WithCaller(t.Context(), mcp.Caller{Subject: subject})
			if _, err := conn.ServeMCP(ctx, &mcp.Request{Method: mcp.MethodListTools}); err != nil {
				t.Fatal(err)
			}
			if got := seen.Load(); got != "visitor="+subject {
				t.Errorf("%s: caller %s sent %q", revision, subject, got)
			}
		}
	}
}

func TestARefusedRevisionGivesWayToAnOlderOne(t *testing.T) {
	const spoken = "2025-03-26"
	for _, refusal := range []struct {
		status int
		body   string
		offers int32
	}{
		{400, "Unsupported protocol version (supported versions: 2025-03-26, 2024-11-05)", 2},
		{400, `{"jsonrpc":"2.0","id":ID,"error":{"code":-32600,"message":"Invalid protocol version"}}`, 3},
		{200, `{"jsonrpc":"2.0","id":ID,"error":{"code":-32602,"message":"No","data":{"supported":["2025-03-26"]}}}`, 2},
	} {
		var offers atomic.Int32
		web := httptest.NewServer(intercept(endpoint(t, wire.NewServer()), func(w http.ResponseWriter, r *http.Request, body string) bool {
			switch wire.Get(body, "method") {
			case `"server/discover"`:
				w.WriteHeader(http.StatusBadRequest)
				return true
			case `"initialize"`:
				offers.Add(1)
				if !strings.Contains(body, spoken) {
					w.Header().Set("Content-Type", "application/json")
					w.WriteHeader(refusal.status)
					io.WriteString(w, strings.Replace(refusal.body, "ID", wire.Get(body, "id"), 1))
					return true
				}
			}
			return false
		}))
		t.Cleanup(web.Close)
		c := client.New(mcphttp.Dial(web.URL))
		t.Cleanup(func() { c.Close() })
		expectRevision(t, c, spoken)
		if got := offers.Load(); got != refusal.offers {
			t.Errorf("%s: %d offers, want %d", refusal.body, got, refusal.offers)
		}
	}
}

func TestHeadersOfAToolThatOnlyPagesGet(t *testing.T) {
	forPages := mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		if req.Method == mcp.MethodListTools && !req.DrawsPages() {
			return &mcp.Result{Fields: mcp.Object{{Name: "tools", Value: []byte(`[]`)}}}, nil
		}
		return zoned.ServeMCP(ctx, req)
	})
	drawing := strings.Replace(wire.Meta, `clientCapabilities":{`,
		`clientCapabilities":{"extensions":{"`+mcp.ExtensionUI+`":{"mimeTypes":["`+mcp.PageMIMEType+`"]}}`, 1)
	p := serve(t, &mcphttp.Server{Handler: forPages}).modern("tools/call", "=?base64?em9uw6k=?=")
	const arguments = `"arguments":{"zone":"eu"}`
	p.post(wire.Call(1, "zoné", arguments, wire.Meta), 200)
	p.with("Mcp-Param-Zone: us").post(wire.Call(1, "zoné", arguments, drawing), 400, "error.code", "-32020")
	p.with("Mcp-Param-Zone: eu").post(wire.Call(1, "zoné", arguments, drawing), 200, "result.content", "~hi")
}
