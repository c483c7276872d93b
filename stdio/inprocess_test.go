package stdio_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/serving"
	wire "github.com/toolbus-mcp/toolbus/internal/testkit/wiretest"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/stdio"
)

// askPipe sends one request, and returns the next line.
func askPipe(t *testing.T, conn io.ReadWriter, request string) string {
	t.Helper()
	fmt.Fprintln(conn, request)
	reply, err := bufio.NewReader(conn).ReadString('\n')
	if err != nil {
		t.Fatalf("no reply: %v", err)
	}
	return reply
}

// In these tests the clock is fake, and synctest fails if any goroutine is left.
func TestClosingAPipeCancelsItsCallsAtOnce(t *testing.T) {
	for era, call := range map[string]string{"legacy": wire.Call(1, "wait"), "modern": wire.Call(1, "wait", wire.Meta)} {
		t.Run(era, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := wire.NewServer()
				conn := stdio.Pipe(context.Background(), s)
				fmt.Fprintln(conn, call)
				<-s.Started
				fmt.Fprintln(conn, wire.Call(2, "echo")) // Its reply is never read.
				synctest.Wait()

				began := time.Now()
				conn.Close()
				if waited := time.Since(began); waited > 100*time.Millisecond || len(s.Cancelled) != 1 {
					t.Errorf("Close took %v, and cancelled %d calls", waited, len(s.Cancelled))
				}
				if _, err := conn.Read(make([]byte, 1)); err != io.EOF {
					t.Errorf("Read: %v, want EOF", err)
				}
				if _, err := fmt.Fprintln(conn, call); err == nil || !strings.Contains(err.Error(), "has ended") {
					t.Errorf("Write: %v", err)
				}
				if err := conn.Close(); err != nil {
					t.Errorf("the second Close: %v", err)
				}
			})
		})
	}
}

func TestClosingAPipeCancelsItsTasks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		started, cancelled := make(chan struct{}), make(chan struct{}, 1)
		quiet := slog.New(slog.DiscardHandler)
		s := server.New("tasks", server.Config{Logger: quiet})
		s.Add(server.Tool("work", func(ctx context.Context, _ struct{}) (string, error) {
			close(started)
			<-ctx.Done()
			cancelled <- struct{}{}
			return "", ctx.Err()
		}).Describe("Work.").Task(server.TaskRequired))
		conn := (&stdio.Server{Handler: s, Logger: quiet}).Pipe(context.Background())
		meta := strings.Replace(wire.Meta, ":{}", `:{"extensions":{"io.modelcontextprotocol/tasks":{}}}`, 1)
		wire.Expect(t, askPipe(t, conn, wire.Call(1, "work", meta)), "result.resultType", `"task"`)
		<-started

		began := time.Now()
		conn.Close()
		if waited := time.Since(began); waited > 100*time.Millisecond || len(cancelled) != 1 {
			t.Errorf("Close took %v, and cancelled %d tasks", waited, len(cancelled))
		}
	})
}

func TestAPipeLetsCallsFinishWhenItsContextEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := wire.NewServer()
		ctx, cancel := context.WithCancel(context.Background())
		conn := stdio.Pipe(ctx, s)
		fmt.Fprintln(conn, wire.Call(1, "wait"))
		<-s.Started
		cancel()
		synctest.Wait()
		close(s.Release)
		rest, err := io.ReadAll(conn)
		if err != nil {
			t.Fatal(err)
		}
		wire.Expect(t, string(rest), "result.content", "~released")
	})
}

func TestAPipeEndsWithItsContextThoughNobodyReadsOrClosesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := wire.NewServer()
		ctx, cancel := context.WithCancel(context.Background())
		conn := stdio.Pipe(ctx, s)
		fmt.Fprintln(conn, wire.Call(1, "wait"))
		<-s.Started
		fmt.Fprintln(conn, wire.Call(2, "echo"))
		cancel()
		<-s.Cancelled
		time.Sleep(time.Minute) // on the fake clock
		if _, err := conn.Read(make([]byte, 1)); err != io.EOF {
			t.Errorf("Read: %v, want EOF", err)
		}
	})
}

func TestAPipeKeepsTheCallerAndCarriedValuesOnly(t *testing.T) {
	type key string
	s := server.New("values")
	s.Add(server.Tool("show", func(ctx context.Context, _ struct{}) (string, error) {
		return fmt.Sprintln(mcp.CallerFrom(ctx).Subject, ctx.Value(key("tenant")), ctx.Value(key("router"))), nil
	}).Describe("Show the context."))
	ctx := mcp.WithCaller(t.Context(), mcp.Caller{Subject: "support"})
	ctx = context.WithValue(ctx, key("router"), "reused")
	ctx = mcp.Carry(ctx, func(ctx context.Context) context.Context { return context.WithValue(ctx, key("tenant"), "north") })
	conn := stdio.Pipe(ctx, s)
	defer conn.Close()
	wire.Expect(t, askPipe(t, conn, wire.Call(1, "show")), "result.content", "~support north")
	if reply := askPipe(t, conn, wire.Call(2, "show")); strings.Contains(reply, "reused") {
		t.Errorf("a value that was not carried came through: %s", reply)
	}
}

// Without a caller, stdio is trusted with every scope. A stranger on HTTP must not gain that through a pipe.
func TestAPipeOpenedForAnUnnamedHTTPCallerGrantsNoScopes(t *testing.T) {
	h := mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		if err := mcp.CheckScopes(ctx, "admin"); err != nil {
			return nil, err
		}
		return wire.NewServer().ServeMCP(ctx, req)
	})
	conn := stdio.Pipe(&serving.Context{Context: t.Context(), Endpoint: &serving.Endpoint{IsHTTP: true}}, h)
	defer conn.Close()
	wire.Expect(t, askPipe(t, conn, wire.Call(1, "echo")), "result", "", "error.message", "~admin")
}

func ExamplePipe() {
	s := server.New("desk")
	s.Add(server.Tool("whoami", func(ctx context.Context, _ struct{}) (string, error) {
		return mcp.CallerFrom(ctx).Subject, nil
	}).Describe("Name the caller."))

	ctx := mcp.WithCaller(context.Background(), mcp.Caller{Subject: "support-bot"})
	conn := stdio.Pipe(ctx, s)
	defer conn.Close()

	// Another library's client would do this part.
	fmt.Fprintln(conn, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"whoami"}}`)
	reply, err := bufio.NewReader(conn).ReadString('\n')
	if err != nil {
		panic(err)
	}
	fmt.Print(reply)
	// Output: {"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"support-bot"}]}}
}
