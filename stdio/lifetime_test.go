package stdio_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/stdio"
)

const (
	modernRevision = "2026-07-28"
	legacyRevision = "2025-11-25"
)

var gatewayLifetime = mcp.Lifetime{Idle: 30 * time.Minute, ListedIdle: time.Minute, AnnounceRestarts: true}

// A nursery is a connection whose servers run in this process, and are counted.
type nursery struct {
	mcp.Conn
	t                *testing.T
	started, running atomic.Int32

	mu     sync.Mutex
	latest *server.Server
	pipe   net.Conn // to latest
}

func newNursery(t *testing.T, dialer stdio.Dialer, wrap func(mcp.Handler) mcp.Handler) *nursery {
	n := &nursery{t: t}
	dialer.Logger = slog.New(slog.DiscardHandler)
	n.Conn = dialer.DialStream(func(context.Context) (io.ReadWriteCloser, error) {
		near, far := net.Pipe()
		s := server.New("counter")
		var count atomic.Int32
		type tally struct {
			Count int32 `json:"count"`
		}
		s.Add(server.Tool("count", func(context.Context, struct{}) (tally, error) { return tally{count.Add(1)}, nil }).Describe("Count."))
		n.mu.Lock()
		defer n.mu.Unlock()
		n.latest = s
		n.pipe = far
		n.started.Add(1)
		n.running.Add(1)
		go func() {
			defer n.running.Add(-1)
			if wrap != nil {
				serveOn(far, wrap(s))
			} else {
				serveOn(far, s)
			}
		}()
		return near, nil
	})
	t.Cleanup(func() { n.Close() })
	return n
}

func inBothEras(t *testing.T, test func(*testing.T, stdio.Dialer)) {
	for _, revision := range []string{modernRevision, legacyRevision} {
		t.Run(revision, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				test(t, stdio.Dialer{DialOptions: mcp.DialOptions{Protocol: revision, Lifetime: gatewayLifetime}})
			})
		})
	}
}

// after lets time pass, and checks how many servers have been started and how many still run.
func (n *nursery) after(d time.Duration, started, running int32) {
	n.t.Helper()
	time.Sleep(d)
	synctest.Wait()
	if n.started.Load() != started || n.running.Load() != running {
		n.t.Fatalf("%d were started and %d run, want %d and %d", n.started.Load(), n.running.Load(), started, running)
	}
}

// count calls the tool as a caller, and checks its structured result and the reason in its notice, "" for none.
func (n *nursery) count(caller string, want int, reason string) {
	n.t.Helper()
	res, err := n.ServeMCP(n.as(caller), &mcp.Request{Method: mcp.MethodCallTool, Name: "count"})
	if err != nil {
		n.t.Fatal(err)
	}
	content := string(res.Fields.Get("content"))
	if got := string(res.Fields.Get("structuredContent")); got != fmt.Sprintf(`{"count":%d}`, want) {
		n.t.Errorf("got %s, want the count %d", got, want)
	}
	if strings.Contains(content, "restarted") != (reason != "") || !strings.Contains(content, reason) {
		n.t.Errorf("got %s, want the reason %q", content, reason)
	}
}

func (n *nursery) as(caller string) context.Context {
	return mcp.WithCaller(n.t.Context(), mcp.Caller{Subject: caller})
}

// listen subscribes until ctx ends, and counts the notices that tools have changed.
func (n *nursery) listen(ctx context.Context, wanted string) *atomic.Int32 {
	var notices atomic.Int32
	req := &mcp.Request{Method: mcp.MethodListen, Params: mcp.Object{{Name: "notifications", Value: json.RawMessage(wanted)}}}
	req.Notify = func(notice mcp.Notification) {
		if notice.Method == mcp.NotifyToolsChanged {
			notices.Add(1)
		}
	}
	go n.ServeMCP(ctx, req)
	synctest.Wait()
	return &notices
}

func (n *nursery) addTool(name string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.latest.Add(server.Tool(name, func(context.Context, struct{}) (string, error) { return "", nil }).Describe("Do nothing."))
}

const toolChanges = `{"toolsListChanged":true}`

func TestAListedServerStopsAndItsSubscriptionLasts(t *testing.T) {
	inBothEras(t, func(t *testing.T, d stdio.Dialer) {
		n := newNursery(t, d, nil)
		notices := n.listen(t.Context(), toolChanges)
		n.after(59*time.Second, 1, 1)
		n.after(time.Hour, 1, 0)
		if notices.Load() != 0 {
			t.Error("a notice would have the client start the server again")
		}
		n.count("", 1, "")
		n.after(time.Second, 2, 1)
		n.addTool("more")
		n.after(time.Second, 2, 1)
		if notices.Load() != 2 {
			t.Errorf("got %d notices, want one for the restart and one for the new tool", notices.Load())
		}
	})
}

func TestAServerThatChangesByItselfStays(t *testing.T) {
	inBothEras(t, func(t *testing.T, d stdio.Dialer) {
		d.Lifetime.Idle = 0
		n := newNursery(t, d, nil)
		n.listen(t.Context(), toolChanges)
		n.after(30*time.Second, 1, 1)
		n.addTool("more")
		n.after(time.Hour, 1, 1)
	})
}

func TestAGatewaysListsStartNoStoppedServer(t *testing.T) {
	inBothEras(t, func(t *testing.T, d stdio.Dialer) {
		n := newNursery(t, d, nil)
		g := gateway.New(gateway.Config{})
		defer g.Close()
		if err := g.Mount(gateway.Server{Name: "s", Handler: n}); err != nil {
			t.Fatal(err)
		}
		for range 3 {
			for _, method := range []string{mcp.MethodListTools, mcp.MethodListResources} {
				if _, err := g.ServeMCP(t.Context(), &mcp.Request{Method: method}); err != nil {
					t.Fatal(err)
				}
			}
			n.after(5*time.Minute, 1, 0)
		}
		if _, err := client.New(g).CallTool(t.Context(), "s__count", nil); err != nil {
			t.Fatal(err)
		}
		time.Sleep(5 * time.Minute)
		n.after(0, n.started.Load(), 1)
	})
}

func TestARestartIsAnnouncedOnce(t *testing.T) {
	inBothEras(t, func(t *testing.T, d stdio.Dialer) {
		n := newNursery(t, d, nil)
		n.count("a", 1, "")
		n.after(29*time.Minute, 1, 1)
		n.count("a", 2, "")
		n.after(29*time.Minute, 1, 1)
		n.after(2*time.Minute, 1, 0)
		n.count("b", 1, "")
		n.count("a", 1, "it was idle")
		n.count("a", 2, "")
		n.pipe.Close()
		n.after(time.Second, 3, 1)
		n.count("a", 1, "it had ended")
		n.count("a", 2, "")
	})
}

func TestEachCallerOfASharedServerHearsOfItsRestart(t *testing.T) {
	inBothEras(t, func(t *testing.T, d stdio.Dialer) {
		d.Shared = true
		n := newNursery(t, d, nil)
		n.count("a", 1, "")
		n.count("b", 2, "")
		n.after(time.Hour, 1, 0)
		n.count("a", 1, "idle")
		n.count("c", 2, "")
		n.count("b", 3, "idle")
	})
}

func TestACalledServerStaysWithoutIdle(t *testing.T) {
	inBothEras(t, func(t *testing.T, d stdio.Dialer) {
		d.Lifetime.Idle = 0
		n := newNursery(t, d, nil)
		n.count("", 1, "")
		n.after(100*time.Hour, 1, 1)
	})
}

func TestAResourceSubscriptionIsUse(t *testing.T) {
	inBothEras(t, func(t *testing.T, d stdio.Dialer) {
		n := newNursery(t, d, nil)
		ctx, unsubscribe := context.WithCancel(t.Context())
		n.listen(ctx, `{"resourceSubscriptions":["file:///a"]}`)
		n.after(time.Hour, 1, 1)
		unsubscribe()
		n.after(time.Hour, 1, 0)
	})
}

func TestARunningTaskIsUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dialer := stdio.Dialer{DialOptions: mcp.DialOptions{Lifetime: gatewayLifetime}}
		n := newNursery(t, dialer, func(next mcp.Handler) mcp.Handler {
			return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
				switch req.Method {
				case mcp.MethodCallTool:
					return &mcp.Result{Type: mcp.TaskCreated, Fields: mcp.Split([]byte(`{"taskId":"t","status":"working","ttlMs":null}`))}, nil
				case mcp.MethodGetTask:
					return mcp.NewResult(mcp.Task{ID: "t", Status: mcp.TaskCompleted})
				}
				return next.ServeMCP(ctx, req)
			})
		})
		meta := mcp.Object{{Name: mcp.MetaClientCapabilities, Value: json.RawMessage(`{"extensions":{"` + mcp.ExtensionTasks + `":{}}}`)}}
		for _, step := range []struct {
			method  string
			running int32
		}{{mcp.MethodCallTool, 1}, {mcp.MethodGetTask, 0}} {
			if _, err := n.ServeMCP(t.Context(), &mcp.Request{Method: step.method, Name: "t", Meta: meta}); err != nil {
				t.Fatal(err)
			}
			n.after(time.Hour, 1, step.running)
		}
	})
}

func TestAParkedCallIsUse(t *testing.T) {
	inBothEras(t, func(t *testing.T, d stdio.Dialer) {
		d.Lifetime.Idle = time.Second
		n := newNursery(t, d, func(next mcp.Handler) mcp.Handler {
			return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
				if req.Method == mcp.MethodCallTool && req.State == "" {
					return &mcp.Result{Type: mcp.InputRequired, State: "asked", Questions: mcp.Questions{"q": {Method: "roots/list"}}}, nil
				}
				return next.ServeMCP(ctx, &mcp.Request{Method: req.Method, Name: req.Name})
			})
		})
		meta := mcp.Object{{Name: mcp.MetaClientCapabilities, Value: json.RawMessage(`{"roots":{}}`)}}
		res, err := n.ServeMCP(t.Context(), &mcp.Request{Method: mcp.MethodCallTool, Name: "count", Meta: meta})
		if err != nil || res.Type != mcp.InputRequired {
			t.Fatal(res, err)
		}
		n.after(time.Minute, 1, 1)
		n.after(2*time.Hour, 1, 0) // The question was abandoned.
	})
}

func TestARevokedCallersServerEndsForGood(t *testing.T) {
	inBothEras(t, func(t *testing.T, d stdio.Dialer) {
		revoked := map[string]chan struct{}{"a": make(chan struct{})}
		d.Lifetime = mcp.Lifetime{Revoked: func(c mcp.Caller) <-chan struct{} { return revoked[c.Subject] }}
		n := newNursery(t, d, nil)
		n.listen(n.as("a"), `{"toolsListChanged":true,"resourceSubscriptions":["file:///a"]}`)
		n.count("b", 1, "")
		close(revoked["a"])
		n.after(time.Hour, 2, 1)
		_, err := n.ServeMCP(n.as("a"), &mcp.Request{Method: mcp.MethodListTools})
		wantFailure(t, err, "no longer has access")
		n.count("b", 2, "")
	})
}

func TestOneCallerGetsOnlyAShareOfTheChildren(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNursery(t, stdio.Dialer{DialOptions: mcp.DialOptions{Protocol: legacyRevision}}, nil)
		n.count("polite", 1, "")
		for i := range 300 {
			meta := mcp.Object{{Name: mcp.MetaClientCapabilities, Value: fmt.Appendf(nil, `{"experimental":{"x%d":{}}}`, i)}}
			if _, err := n.ServeMCP(n.as("greedy"), &mcp.Request{Method: mcp.MethodCallTool, Name: "count", Meta: meta}); err != nil {
				t.Fatal(err)
			}
		}
		n.after(time.Minute, 301, 17)
		n.count("polite", 2, "")
	})
}

func TestANewcomerEvictsOnlyAnAbandonedChild(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNursery(t, stdio.Dialer{DialOptions: mcp.DialOptions{Lifetime: mcp.Lifetime{AnnounceRestarts: true}}}, nil)
		for i := range 256 {
			n.count(fmt.Sprint(i), 1, "")
			time.Sleep(time.Second)
		}
		_, err := n.ServeMCP(n.as("newcomer"), &mcp.Request{Method: mcp.MethodListTools})
		wantFailure(t, err, "256 callers")
		n.after(time.Hour, 256, 256)
		n.count("newcomer", 1, "")
		n.count("0", 1, "too many")
		n.count("255", 2, "")
	})
}
