package catalog_test

import (
	"bufio"
	"context"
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
	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/internal/catalog"
	wire "github.com/toolbus-mcp/toolbus/internal/testkit/wiretest"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/stdio"
)

// A serialServer takes one request at a time, and ignores cancellations and unknown methods, ping among them.
type serialServer struct {
	t        *testing.T
	revision string
	starts   atomic.Int32
	quick    atomic.Int32 // calls of that tool
	client   *client.Client
	prefix   string
}

var toolTimes = map[string]time.Duration{`"build"`: 3 * time.Minute, `"nap"`: 30 * time.Second, `"hang"`: 24 * time.Hour}

func (s *serialServer) open(context.Context) (io.ReadWriteCloser, error) {
	process := s.starts.Add(1)
	near, far := net.Pipe()
	pipe := make(chan string, 1000)
	killed := make(chan struct{})
	go func() {
		defer close(killed)
		defer close(pipe)
		for lines := bufio.NewScanner(far); lines.Scan(); {
			pipe <- lines.Text()
		}
	}()
	go func() {
		for line := range pipe {
			result := fmt.Sprintf(`"protocolVersion":%q,"supportedVersions":[%[1]q],"capabilities":{"tools":{}}`, s.revision)
			switch wire.Get(line, "method") {
			case `"initialize"`, `"server/discover"`:
			case `"tools/list"`:
				const rest = `,"inputSchema":{"type":"object"}}`
				result = `"tools":[{"name":"build"` + rest + `,{"name":"nap"` + rest + `,{"name":"hang"` + rest + `,{"name":"quick"` + rest + `]`
			case `"tools/call"`:
				name := wire.Get(line, "params.name")
				if name == `"quick"` {
					s.quick.Add(1)
				}
				select {
				case <-time.After(toolTimes[name]):
				case <-killed:
					return
				}
				result = fmt.Sprintf(`"content":[{"type":"text","text":"process %d"}]`, process)
			default:
				continue
			}
			fmt.Fprintf(far, `{"jsonrpc":"2.0","id":%s,"result":{%s}}`+"\n", wire.Get(line, "id"), result)
		}
	}()
	return near, nil
}

// call returns the text of a result or an error. The caller gives up after limit.
func (s *serialServer) call(caller, tool string, limit time.Duration) string {
	ctx, cancel := context.WithTimeout(mcp.WithCaller(s.t.Context(), mcp.Caller{Subject: caller}), limit)
	defer cancel()
	res, err := s.client.CallTool(ctx, s.prefix+tool, nil)
	if err != nil {
		return err.Error()
	}
	return res.Text()
}

func (s *serialServer) want(caller, tool string, limit time.Duration, text string) {
	s.t.Helper()
	if got := s.call(caller, tool, limit); !strings.Contains(got, text) {
		s.t.Errorf("%s: got %q, want %q", tool, got, text)
	}
}

// withSerialServer runs a test in both eras, merged and wrapped, after one quick call.
func withSerialServer(t *testing.T, test func(*serialServer)) {
	quiet := slog.New(slog.DiscardHandler)
	for _, revision := range []string{"2026-07-28", "2025-11-25"} {
		for _, way := range []string{"merged", "wrapped"} {
			t.Run(revision+"/"+way, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					s := &serialServer{t: t, revision: revision}
					dialer := stdio.Dialer{DialOptions: mcp.DialOptions{Protocol: revision, Logger: quiet}, Shared: true}
					conn := dialer.DialStream(s.open)
					guarded := guard.New(guard.Config{Logger: quiet}).Protect(guard.Server{Name: "s"}, conn)
					if way == "merged" {
						g := gateway.New(gateway.Config{Logger: quiet})
						if err := g.Mount(gateway.Server{Name: "s", Handler: guarded, Closer: conn}); err != nil {
							t.Fatal(err)
						}
						defer g.Close()
						s.client = client.New(g)
						s.prefix = "s__"
					} else {
						mirror := catalog.NewMirror(catalog.MirrorConfig{Handler: guarded, Closer: conn, Logger: quiet})
						defer mirror.Close()
						s.client = client.New(mirror)
					}
					s.want("ann", "quick", time.Second, "process 1")
					test(s)
				})
			})
		}
	}
}

func TestACallWaitsItsTurnAtABusyServer(t *testing.T) {
	withSerialServer(t, func(s *serialServer) {
		var calls sync.WaitGroup
		calls.Go(func() { s.want("ann", "build", time.Hour, "process 1") })
		time.Sleep(time.Second)
		s.want("ann", "quick", time.Second, "deadline") // Giving up on this one does not end the build.
		time.Sleep(time.Minute)
		calls.Go(func() { s.want("bob", "quick", time.Hour, "process 1") }) // The server has not been listed for him.
		s.want("ann", "quick", time.Hour, "process 1")
		calls.Wait()
	})
}

func TestAHungServerIsRestartedForTheNextCall(t *testing.T) {
	for _, pause := range []time.Duration{0, 10 * time.Minute} {
		withSerialServer(t, func(s *serialServer) {
			s.want("ann", "hang", time.Second, "deadline")
			time.Sleep(pause)
			s.want("ann", "quick", time.Minute, "process 2")
			if calls := s.quick.Load(); calls != 2 {
				s.t.Errorf("the servers got %d quick calls, want 2", calls)
			}
		})
	}
}

func TestAListThatWaitsBehindAHungCallGoesToTheNextProcess(t *testing.T) {
	withSerialServer(t, func(s *serialServer) {
		go s.call("ann", "hang", 2*time.Minute)
		time.Sleep(90 * time.Second)
		s.want("ann", "quick", 2*time.Minute, "process 2")
	})
}

func TestAServerThatFinishesACancelledCallStays(t *testing.T) {
	withSerialServer(t, func(s *serialServer) {
		s.want("ann", "nap", time.Second, "deadline")
		s.want("ann", "quick", time.Minute, "process 1")
		s.want("ann", "build", time.Second, "deadline")
		time.Sleep(5 * time.Minute) // Nobody needs it meanwhile.
		s.want("ann", "quick", time.Second, "process 1")
	})
}
