package stdio_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	wire "github.com/toolbus-mcp/toolbus/internal/testkit/wiretest"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/stdio"
)

// dialInMemory returns a connection on which serve stands for each child.
func dialInMemory(t *testing.T, revision string, serve func(ctx context.Context, end net.Conn)) mcp.Conn {
	d := stdio.Dialer{DialOptions: mcp.DialOptions{Protocol: revision}}
	conn := d.DialStream(func(ctx context.Context) (io.ReadWriteCloser, error) {
		near, far := net.Pipe()
		go serve(ctx, far)
		return near, nil
	})
	t.Cleanup(func() { conn.Close() })
	return conn
}

func serveOn(end net.Conn, h mcp.Handler) {
	(&stdio.Server{Handler: h, In: end, Out: end, Logger: slog.New(slog.DiscardHandler)}).Serve(context.Background())
}

func wantFailure(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func TestConnectingEndsAfterFiveMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn := dialInMemory(t, "", func(_ context.Context, end net.Conn) { io.Copy(io.Discard, end) })
		began := time.Now()
		_, err := conn.ServeMCP(t.Context(), &mcp.Request{Method: mcp.MethodListTools})
		if wantFailure(t, err, "did not answer within 5m"); time.Since(began).Truncate(time.Minute) != 5*time.Minute {
			t.Errorf("it took %v", time.Since(began))
		}
	})
}

func TestTheIdlestChildMakesRoomAndBusyOnesDoNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 256
		s, ended := wire.NewServer(), make(chan string, 2*limit)
		hanging := mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
			if req.Method == mcp.MethodCallTool {
				<-t.Context().Done()
				return nil, t.Context().Err()
			}
			return s.ServeMCP(ctx, req)
		})
		conn := dialInMemory(t, "", func(ctx context.Context, end net.Conn) {
			serveOn(end, hanging)
			ended <- mcp.CallerFrom(ctx).Subject
		})
		send := func(caller int, method, name string) error {
			ctx := mcp.WithCaller(t.Context(), mcp.Caller{Subject: fmt.Sprint(caller)})
			_, err := conn.ServeMCP(ctx, &mcp.Request{Method: method, Name: name})
			return err
		}
		for caller := range limit + 1 {
			if err := send(caller, mcp.MethodListPrompts, ""); err != nil {
				t.Fatal(err)
			}
			<-time.After(time.Second)
		}
		if first := <-ended; first != "0" || len(ended) > 0 {
			t.Errorf("the child of caller %q ended, and %d more", first, len(ended))
		}
		for caller := range limit {
			go send(caller+1, mcp.MethodCallTool, "hang")
		}
		synctest.Wait()
		wantFailure(t, send(0, mcp.MethodListPrompts, ""), "256 callers")
	})
}

func TestCallsThatWaitAtALegacyServerAreBoundedInNumberAndTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cancelled atomic.Int32
		conn := dialInMemory(t, "2025-11-25", func(_ context.Context, end net.Conn) {
			serveOn(&cancelCounter{Conn: end, count: &cancelled}, wire.NewServer())
		})
		call := mcp.Request{Method: mcp.MethodCallTool, Name: "confirm", Meta: mcp.Object{{Name: mcp.MetaClientCapabilities, Value: []byte(`{"elicitation":{}}`)}}}
		late := call
		for i := range 256 {
			res, err := conn.ServeMCP(t.Context(), &call)
			if err != nil || res.Type != mcp.InputRequired {
				t.Fatalf("call %d: got %+v, %v", i, res, err)
			}
			late.State = res.State
		}
		_, err := conn.ServeMCP(t.Context(), &call)
		wantFailure(t, err, "256 calls already wait")

		for _, step := range []struct {
			wait      time.Duration
			cancelled int32
		}{{30*time.Minute - time.Second, 1}, {2 * time.Second, 257}} {
			if <-time.After(step.wait); cancelled.Load() != step.cancelled {
				t.Errorf("%d calls were cancelled, want %d", cancelled.Load(), step.cancelled)
			}
		}
		_, err = conn.ServeMCP(t.Context(), &late)
		wantFailure(t, err, "expired")
	})
}

// A cancelCounter counts the cancellations that a server reads.
type cancelCounter struct {
	net.Conn
	count *atomic.Int32
	seen  string // A read may end inside a message.
}

func (c *cancelCounter) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.seen += string(p[:n])
	c.count.Store(int32(strings.Count(c.seen, "notifications/cancelled")))
	return n, err
}

func TestOneCallersWaitingCallsDoNotCountAgainstAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn := dialInMemory(t, "2025-11-25", func(_ context.Context, end net.Conn) { serveOn(end, wire.NewServer()) })
		call := mcp.Request{Method: mcp.MethodCallTool, Name: "confirm", Meta: mcp.Object{{Name: mcp.MetaClientCapabilities, Value: []byte(`{"elicitation":{}}`)}}}
		var err error
		for range 256 + 1 {
			_, err = conn.ServeMCP(t.Context(), &call)
		}
		wantFailure(t, err, "256 calls already wait")
		res, err := conn.ServeMCP(mcp.WithCaller(t.Context(), mcp.Caller{Subject: "bob"}), &call)
		if err != nil || res.Type != mcp.InputRequired {
			t.Errorf("another caller: got %+v, %v", res, err)
		}
		<-time.After(time.Hour) // The calls expire, so the servers can end.
	})
}
