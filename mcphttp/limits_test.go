package mcphttp_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolbus-mcp/toolbus/gateway"
	wire "github.com/toolbus-mcp/toolbus/internal/testkit/wiretest"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
)

// reporting returns a session in which each call reports progress some times, and then gives a text.
func reporting(t *testing.T, times int, message, text string) peer {
	s := wire.NewServer()
	return serve(t, &mcphttp.Server{Handler: mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		if req.Method != mcp.MethodCallTool {
			return s.ServeMCP(ctx, req)
		}
		for i := range times {
			params := fmt.Appendf(nil, `{"progressToken":1,"progress":%d,"message":%q}`, i+1, message)
			req.Notify(mcp.Notification{Method: mcp.NotifyProgress, Params: mcp.Split(params)})
		}
		return mcp.NewResult(mcp.ToolResult{Content: []mcp.Content{mcp.Text(text)}})
	})}).with(acceptBoth).session(legacy, "{}")
}

var callWithProgress = wire.Call(1, "report", `"_meta":{"progressToken":1}`)

// resumerAfterFirstEvent reads a whole call, and returns a peer that claims to have got only its first event.
func resumerAfterFirstEvent(p peer) peer {
	resp := p.do("POST", callWithProgress)
	stream := events(p.t, resp)
	stream.expect("params.progress", "1")
	read(p.t, resp, http.StatusOK)
	return p.with("Last-Event-ID: " + stream.lastID)
}

func TestAStreamKeepsOnlyItsNewestEvents(t *testing.T) {
	for name, test := range map[string]struct {
		times, size int
		oldestKept  string
	}{
		"256 events": {300, 1, "46"}, // The result is one of them.
		"1 MiB":      {6, 300 << 10, "4"},
	} {
		t.Run(name, func(t *testing.T) {
			resumer := resumerAfterFirstEvent(reporting(t, test.times, strings.Repeat("x", test.size), "done"))
			events(t, resumer.do("GET", "")).expect("params.progress", test.oldestKept)
		})
	}
}

func TestEndedStreamsAreKeptInNumberAndTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := reporting(t, 1, "", "done")
		var resumers []peer
		for range 33 {
			resumers = append(resumers, resumerAfterFirstEvent(p))
			synctest.Wait()
		}
		read(t, resumers[0].do("GET", ""), http.StatusGone)
		<-time.After(2*time.Minute - time.Second)
		events(t, resumers[1].do("GET", "")).expect("result.content", "~done")
		<-time.After(2 * time.Second)
		read(t, resumers[2].do("GET", ""), http.StatusGone)
	})
}

func TestAClientThatStopsReadingIsDropped(t *testing.T) {
	for pause, wantDropped := range map[time.Duration]bool{31 * time.Second: false, 33 * time.Second: true} {
		synctest.Test(t, func(t *testing.T) {
			// A stream's keep-alive would wait on a mutex, which stops the fake clock.
			resp := reporting(t, 0, "", strings.Repeat("x", 2*64<<10)).with("Accept: application/json").do("POST", callWithProgress)
			<-time.After(pause)
			if _, err := io.ReadAll(resp.Body); (err != nil) != wantDropped {
				t.Errorf("after a pause of %v: got %v", pause, err)
			}
		})
	}
}

func TestServeClosesARequestThatNeverEnds(t *testing.T) {
	const head = "POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
	for _, start := range []string{head, head + "Content-Length: 100\r\n\r\n{"} {
		synctest.Test(t, func(t *testing.T) {
			n := newPipeNet()
			go (&mcphttp.Server{Handler: wire.NewServer()}).Serve(t.Context(), n)
			near, far := net.Pipe()
			defer near.Close()
			n.conns <- far
			began := time.Now()
			near.SetDeadline(began.Add(time.Hour))
			io.WriteString(near, start)
			if _, err := io.ReadAll(near); err != nil || time.Since(began).Truncate(time.Second) != time.Minute {
				t.Errorf("%q: got %v after %v", start, err, time.Since(began))
			}
		})
	}
}

func TestAbandonedCallsFreeTheirPlaces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := wire.NewServer()
		p := serve(t, &mcphttp.Server{Handler: s, Limits: mcp.Limits{Calls: 1}})
		abandon := func(script peer, call string) {
			ctx, hangUp := context.WithCancel(t.Context())
			go script.try(ctx, "POST", call)
			<-s.Started
			p.post(wire.Call(1, "echo"), 200, "error.message", "~Limits.Calls")
			hangUp()
			synctest.Wait()
			p.post(wire.Call(1, "echo"), 200, "result.content", "~text")
		}
		abandon(p, wire.Call(1, "wait"))
		abandon(p.with(acceptBoth), wire.Call(1, "wait"))
		abandon(p.modern("tools/call", "wait"), wire.Call(1, "wait", wire.Meta))
	})
}

// start sends a call, and returns once it waits or has been answered.
func (p peer) start(call string) {
	go func() {
		if resp, err := p.try(p.t.Context(), "POST", call); err == nil {
			resp.Body.Close()
		}
	}()
	synctest.Wait()
}

func TestOneCallerCanFillTheLimitOfCallsButBlocksNobody(t *testing.T) {
	const limit, share = 32, 2
	for name, test := range map[string]struct {
		connect func(peer) peer
		call    string
	}{
		"modern":      {func(p peer) peer { return p.modern("tools/call", "wait") }, wire.Call(1, "wait", wire.Meta)},
		"session":     {func(p peer) peer { return p.session(legacy, "{}") }, wire.Call(1, "wait")},
		"sessionless": {func(p peer) peer { return p }, wire.Call(1, "wait")},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := wire.NewServer()
				p := serve(t, &mcphttp.Server{Handler: s, Authorize: byWho, Limits: mcp.Limits{Calls: limit}})
				// run makes calls one at a time, and checks how many of them start.
				run := func(who string, calls, want int) {
					t.Helper()
					caller, started := test.connect(p.with("Who: "+who)), 0
					for range calls {
						caller.start(test.call)
						if len(s.Started) > 0 {
							<-s.Started
							started++
						}
					}
					if started != want {
						t.Errorf("%d calls of %s started, want %d", started, who, want)
					}
				}
				run("ann", limit+5, limit)
				p.with("Who: ann").post(wire.Call(1, "echo"), 200, "error.message", "~Limits.Calls")
				p.with("Who: bob").post(wire.Call(1, "echo"), 200, "result.content", "~text")
				for i := range limit / share {
					run(fmt.Sprint("guest", i), share+1, share)
				}
				p.with("Who: bob").post(wire.Call(1, "echo"), 200, "error.message", "~Limits.Calls")

				close(s.Release)
				synctest.Wait()
				p.with("Who: ann").post(wire.Call(1, "echo"), 200, "result.content", "~text")
			})
		})
	}
}

// logLines is a log whose records a test can receive.
type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

func TestALimitIsLoggedOnceForEachRunOfHits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		logged := make(logLines, 100)
		expectLog := func(want string) {
			t.Helper()
			if len(logged) != 1 {
				t.Fatalf("got %d records, want one with %q", len(logged), want)
			}
			if line := <-logged; !strings.Contains(line, want) {
				t.Errorf("got %q, want %q", line, want)
			}
		}
		endpoint := &mcphttp.Server{Handler: wire.NewServer(), Authorize: byWho, Limits: mcp.Limits{Calls: 1, Sessions: 2}}
		ann := serve(t, endpoint).with("Who: ann")
		endpoint.Logger = slog.New(slog.NewTextHandler(logged, nil))

		ann.usedSessions(10)
		expectLog("limit=Limits.Sessions value=2 caller=ann")

		ann.start(wire.Call(1, "wait"))
		for range 2 {
			for range 15 {
				ann.post(wire.Call(1, "echo"), 200, "error.message", "~Limits.Calls")
				ann.modern("tools/list", "").post(wire.Request(1, "tools/list", wire.Meta), 200, "error.message", "~Limits.Calls")
				<-time.After(time.Minute)
			}
			expectLog("limit=Limits.Calls value=1 caller=ann")
			<-time.After(10 * time.Minute)
		}
	})
}

func TestHungServersBehindAGatewayLeaveRoomForOthers(t *testing.T) {
	const limit, share, quarter = 32, 2, 8
	synctest.Test(t, func(t *testing.T) {
		s := wire.NewServer()
		g := gateway.New(gateway.Config{Logger: slog.New(slog.DiscardHandler)})
		defer g.Close()
		for _, name := range []string{"a", "b", "c", "d", "e", "f", "well"} {
			g.Mount(gateway.Server{Name: name, Handler: s})
		}
		p := serve(t, &mcphttp.Server{Handler: g, Authorize: byWho, Limits: mcp.Limits{Calls: limit}})
		// retry calls a server that hangs, more often than any limit allows, and checks how many calls reach it.
		retry := func(who, server string, want int) {
			t.Helper()
			for range limit + 1 {
				p.with("Who: " + who).start(wire.Call(1, server+"__wait"))
			}
			if len(s.Started) != want {
				t.Errorf("%d calls of %s reached %s, want %d", len(s.Started), who, server, want)
			}
			for len(s.Started) > 0 {
				<-s.Started
			}
		}
		echo := func(who string) {
			t.Helper()
			p.with("Who: "+who).post(wire.Call(1, "well__echo"), 200, "result.content", `~"text":""`)
		}

		retry("ann", "a", limit)
		for i := range quarter / share {
			retry(fmt.Sprint("guest", i), "a", share)
		}
		retry("bob", "a", 0)
		for _, who := range []string{"ann", "guest0", "bob"} {
			echo(who)
		}

		for _, server := range []string{"b", "c", "d", "e"} {
			retry("ann", server, share)
		}
		retry("ann", "f", 0)
		echo("bob")

		close(s.Release)
		synctest.Wait()
		p.with("Who: ann").post(wire.Call(1, "a__wait"), 200, "result.content", "~released")
	})
}
