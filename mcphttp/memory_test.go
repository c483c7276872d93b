package mcphttp_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"runtime/debug"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/toolbus-mcp/toolbus/internal/budget"
	wire "github.com/toolbus-mcp/toolbus/internal/testkit/wiretest"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
)

const okContent = `[{"type":"text","text":"ok"}]`

var (
	sevenMiB   = strings.Repeat("x", 7<<20) // Two fit into a caller's share for requests, and three into that for results.
	largeField = `"arguments":{"text":"` + sevenMiB + `"}`
)

// withLittleMemory runs a test against a server with a budget of 32 MiB. Its tool "hang" never answers, and "large" gives 7 MiB.
func withLittleMemory(t *testing.T, test func(t *testing.T, ann, bob peer)) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(256 << 20))
	synctest.Test(t, func(t *testing.T) {
		other := wire.NewServer()
		p := serve(t, &mcphttp.Server{
			Handler: mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
				switch req.Name {
				case "hang":
					<-ctx.Done()
					return nil, ctx.Err()
				case "large":
					return mcp.NewResult(mcp.ToolResult{Content: []mcp.Content{mcp.Text(sevenMiB)}})
				case "small":
					return mcp.NewResult(mcp.ToolResult{Content: []mcp.Content{mcp.Text("ok")}})
				}
				return other.ServeMCP(ctx, req)
			}),
			Authorize: func(next http.Handler) http.Handler {
				return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					if r.Header.Get("Hide-Length") != "" {
						r.ContentLength = -1
					}
					next.ServeHTTP(w, r.WithContext(mcp.WithCaller(r.Context(), mcp.Caller{Subject: r.Header.Get("Who")})))
				})
			},
		})
		test(t, p.with("Who: ann"), p.with("Who: bob"))
	})
}

func TestRequestsPastACallersMemoryAreRefused(t *testing.T) {
	for name, test := range map[string]struct {
		header string
		fit    int
	}{"sized": {"Hide-Length: ", 2}, "chunked": {"Hide-Length: yes", 3}} {
		t.Run(name, func(t *testing.T) {
			withLittleMemory(t, func(t *testing.T, ann, bob peer) {
				ann = ann.with(test.header)
				ctx, hangUp := context.WithCancel(t.Context())
				for range test.fit {
					go ann.try(ctx, "POST", wire.Call(1, "hang", largeField))
					synctest.Wait()
				}
				call := wire.Call(2, "small", largeField)
				if got := ann.post(call, http.StatusServiceUnavailable, "id", "2"); !strings.Contains(got, "GOMEMLIMIT") {
					t.Errorf("got %s", got)
				}
				ann.post(wire.Call(3, "small", `"arguments":{}`), http.StatusOK, "result.content", okContent)
				bob.post(call, http.StatusOK, "result.content", okContent)
				hangUp()
				ann.post(call, http.StatusOK, "result.content", okContent)
			})
		})
	}
}

func TestResultsThatACallerDoesNotReadAreDropped(t *testing.T) {
	call := wire.Call(1, "large", `"arguments":{}`)
	isDropped := func(resp *http.Response) bool {
		body, _ := io.ReadAll(resp.Body)
		return strings.Contains(string(body), "has run, but its result")
	}
	for _, inSession := range []bool{false, true} {
		withLittleMemory(t, func(t *testing.T, ann, bob peer) {
			if inSession {
				ann = ann.with(acceptBoth).session(legacy, "{}")
			}
			unread := []*http.Response{ann.do("POST", call), ann.do("POST", call), ann.do("POST", call)}
			if !isDropped(ann.do("POST", call)) {
				t.Error("a fourth result was held")
			}
			for _, resp := range append([]*http.Response{bob.do("POST", call)}, unread...) {
				if isDropped(resp) {
					t.Error("a result within its caller's share was dropped")
				}
			}
			if isDropped(ann.do("POST", call)) {
				t.Error("results that were read still count")
			}
		})
	}
}

func TestTheResultsOfABatchShareTheMemory(t *testing.T) {
	withLittleMemory(t, func(t *testing.T, ann, _ peer) {
		call := wire.Call(1, "large", `"arguments":{}`)
		got := ann.post("["+strings.Repeat(call+",", 4)+call+"]", http.StatusOK)
		if dropped := strings.Count(got, "was dropped"); dropped != 2 {
			t.Errorf("%d of 5 results were dropped, want 2", dropped)
		}
	})
}

func TestParallelCallsWaitForMemory(t *testing.T) {
	for _, header := range []string{"Hide-Length: ", "Hide-Length: yes"} {
		withLittleMemory(t, func(t *testing.T, ann, _ peer) {
			call := wire.Call(1, "small", `"arguments":{"text":"`+sevenMiB[:1<<20]+`"}`)
			var calls sync.WaitGroup
			for range 100 {
				calls.Go(func() { ann.with(header).post(call, http.StatusOK, "result.content", okContent) })
			}
			calls.Wait()
		})
	}
}

func TestLargeCapabilitiesCountUntilTheirSessionEnds(t *testing.T) {
	withLittleMemory(t, func(t *testing.T, ann, bob peer) {
		capabilities := `{"experimental":{"a":{"b":"` + sevenMiB[:250_000] + `"}}}`
		var last peer
		for range budget.Size()/3/250_000 - 1 { // The request that brings them counts too.
			last = ann.session(legacy, capabilities)
		}
		ann.post(wire.Initialize(legacy, capabilities), http.StatusServiceUnavailable)
		ann.session(legacy, "{}")
		bob.session(legacy, capabilities)
		read(t, last.do("DELETE", ""), http.StatusNoContent)
		synctest.Wait()
		ann.session(legacy, capabilities)
	})
}

func TestAnUpstreamResultWithNoRoomFailsItsCall(t *testing.T) {
	for _, contentType := range []string{"application/json", "text/event-stream"} {
		withLittleMemory(t, func(t *testing.T, _, _ peer) {
			web := serveWeb(t, &http.Server{Handler: intercept(endpoint(t, wire.NewServer()), func(w http.ResponseWriter, _ *http.Request, body string) bool {
				if !isCall(body) {
					return false
				}
				reply := `{"jsonrpc":"2.0","id":` + wire.Get(body, "id") + `,"result":{"text":"` + sevenMiB + `"}}`
				if contentType != "application/json" {
					reply = "data: " + reply + "\n\n"
				}
				w.Header().Set("Content-Type", contentType)
				io.WriteString(w, reply)
				return true
			})})
			conn := (&mcphttp.Dialer{Client: web}).Dial(url)
			defer conn.Close()
			call := &mcp.Request{Method: mcp.MethodCallTool, Name: "echo", Params: mcp.Split([]byte(`{"name":"echo"}`))}
			all, _ := budget.Take(t.Context(), budget.Upstream, 2*budget.Size())
			if _, err := conn.ServeMCP(t.Context(), call); err == nil || !strings.Contains(err.Error(), "GOMEMLIMIT") {
				t.Errorf("%s: got %v", contentType, err)
			}
			all.Release()
			if _, err := conn.ServeMCP(t.Context(), call); err != nil {
				t.Errorf("%s: %v", contentType, err)
			}
		})
	}
}

func TestCommentsOnAQuietStreamTakeNoMemory(t *testing.T) {
	withLittleMemory(t, func(t *testing.T, _, _ peer) {
		web := serveWeb(t, &http.Server{Handler: intercept(endpoint(t, wire.NewServer()), func(w http.ResponseWriter, _ *http.Request, body string) bool {
			if !isCall(body) {
				return false
			}
			w.Header().Set("Content-Type", "text/event-stream")
			for range 100 {
				io.WriteString(w, ": "+sevenMiB[:1000]+"\r\n\r\n")
				w.(http.Flusher).Flush()
				synctest.Wait()
			}
			io.WriteString(w, `data: {"jsonrpc":"2.0","id":`+wire.Get(body, "id")+`,"result":{}}`+"\n\n")
			return true
		})})
		conn := (&mcphttp.Dialer{Client: web}).Dial(url)
		defer conn.Close()
		all, _ := budget.Take(t.Context(), budget.Upstream, 2*budget.Size())
		defer all.Release()
		call := &mcp.Request{Method: mcp.MethodCallTool, Name: "echo", Params: mcp.Split([]byte(`{"name":"echo"}`))}
		if _, err := conn.ServeMCP(t.Context(), call); err != nil {
			t.Error(err)
		}
	})
}

func TestLongURIsCountUntilTheirSubscriptionsEnd(t *testing.T) {
	subscribe := func(session peer, n int) string {
		params := fmt.Sprintf(`"uri":"file:///%d/%s"`, n, sevenMiB[:60_000])
		return session.post(wire.Request(1, "resources/subscribe", params), http.StatusOK)
	}
	withLittleMemory(t, func(t *testing.T, ann, bob peer) {
		session := ann.session(legacy, "{}")
		var last string
		for n := range 200 {
			last = subscribe(session, n)
		}
		if !strings.Contains(last, "GOMEMLIMIT") {
			t.Errorf("got %.200s", last)
		}
		if got := subscribe(bob.session(legacy, "{}"), 0); strings.Contains(got, "error") {
			t.Errorf("another caller: got %.200s", got)
		}
		read(t, session.do("DELETE", ""), http.StatusNoContent)
		synctest.Wait()
		if got := subscribe(ann.session(legacy, "{}"), 0); strings.Contains(got, "error") {
			t.Errorf("after the session ended: got %.200s", got)
		}
	})
}
