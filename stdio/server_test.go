package stdio_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	wire "github.com/toolbus-mcp/toolbus/internal/testkit/wiretest"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/stdio"
)

// A peer is a client that writes and reads lines itself.
type peer struct {
	t      *testing.T
	in     *io.PipeWriter
	out    *bufio.Reader
	served chan error
}

func serve(t *testing.T, h mcp.Handler, limits mcp.Limits) *peer {
	return serveUntil(context.Background(), t, h, limits)
}

func serveUntil(ctx context.Context, t *testing.T, h mcp.Handler, limits mcp.Limits) *peer {
	inR, inW := io.Pipe()
	outR, outW := io.Pipe()
	p := &peer{t, inW, bufio.NewReader(outR), make(chan error, 1)}
	go func() {
		s := stdio.Server{Handler: h, Limits: limits, In: inR, Out: outW, Logger: slog.New(slog.DiscardHandler)}
		p.served <- s.Serve(ctx)
		close(p.served)
		outW.Close()
	}()
	t.Cleanup(func() {
		inW.Close()
		io.Copy(io.Discard, outR)
		<-p.served
	})
	return p
}

func (p *peer) send(lines ...string) {
	io.WriteString(p.in, strings.Join(lines, "\n")+"\n")
}

func (p *peer) expect(pathsAndValues ...string) string {
	p.t.Helper()
	line, err := p.out.ReadString('\n')
	if err != nil {
		p.t.Fatalf("no reply: %v", err)
	}
	wire.Expect(p.t, line, pathsAndValues...)
	return line
}

func TestBadInputGetsItsErrorAndTheServerCarriesOn(t *testing.T) {
	nested := func(depth int) string {
		return `"arguments":{"text":` + strings.Repeat("[", depth) + strings.Repeat("]", depth) + "}"
	}
	huge := `"arguments":{"text":"` + strings.Repeat("x", 32<<20) + `"}`
	for name, c := range map[string]struct{ line, id, code, message string }{
		"not JSON":           {`hello`, "", "-32700", "not valid JSON"},
		"cut short":          {`{"jsonrpc":"2.0","id":4,"method":"ping"`, "4", "-32700", "not valid JSON"},
		"two values":         {wire.Request(4, "ping") + "{}", "4", "-32700", "more follows"},
		"not an object":      {`7`, "", "-32600", "JSON object"},
		"wrong version":      {`{"jsonrpc":"1.0","id":4,"method":"ping"}`, "4", "-32600", "2.0"},
		"null id":            {wire.Request("null", "ping"), "", "-32600", "id"},
		"fractional id":      {wire.Request(1.5, "ping"), "", "-32600", "id"},
		"no method":          {`{"jsonrpc":"2.0","id":4}`, "4", "-32600", "method"},
		"params in a list":   {`{"jsonrpc":"2.0","id":4,"method":"ping","params":[]}`, "4", "-32602", "object"},
		"no params":          {`{"jsonrpc":"2.0","id":4,"method":"tools/call"}`, "4", "-32602", "name"},
		"repeated name":      {wire.Call(4, "echo", `"name":"panic"`), "4", "-32600", "repeats"},
		"unknown method":     {wire.Request(4, "tools/dance"), "4", "-32601", "tools/dance"},
		"removed method":     {wire.Request(4, "ping", wire.Meta), "4", "-32601", "ping"},
		"no _meta":           {wire.Request(4, "server/discover"), "4", "-32602", "_meta"},
		"unknown revision":   {wire.Request(4, "tools/list", strings.Replace(wire.Meta, "2026", "2099", 1)), "4", "-32022", "2099"},
		"empty batch":        {`[]`, "", "-32600", "empty"},
		"too deep":           {wire.Call(4, "echo", nested(998)), "4", "-32600", "Limits.Depth"},
		"far too deep":       {wire.Call(4, "echo", nested(1_000_000)), "4", "-32600", "Limits.Depth"},
		"too large":          {wire.Call(4, "echo", huge), "4", "-32600", "Limits.MessageBytes"},
		"too large, id last": {`{"method":"tools/call","params":{` + huge + `,"pad":"` + strings.Repeat("x", 1<<20) + `"},"jsonrpc":"2.0","id":4}`, "4", "-32600", "Limits.MessageBytes"},
	} {
		t.Run(name, func(t *testing.T) {
			p := serve(t, wire.NewServer(), mcp.Limits{})
			p.send(c.line)
			p.expect("id", c.id, "error.code", c.code, "error.message", "~"+c.message)
			p.send(wire.Call(5, "echo", nested(997)))
			p.expect("id", "5", "result.isError", "true")
		})
	}
}

func TestIDsComeBackAsTheyWereSent(t *testing.T) {
	p := serve(t, wire.NewServer(), mcp.Limits{})
	for _, id := range []string{`0`, `7`, `"7"`, `""`, `-1`, `9007199254740995`, `"\u00e9"`} {
		p.send(wire.Request(id, "ping"))
		p.expect("id", id, "result", "{}")
	}
}

func TestNotificationsAndStrayResponsesGetNoAnswer(t *testing.T) {
	p := serve(t, wire.NewServer(), mcp.Limits{})
	p.send(`{"jsonrpc":"2.0","method":"notifications/x"}`, `{"jsonrpc":"2.0","method":"notifications/x","params":[]}`,
		`{"jsonrpc":"2.0","id":99,"result":{}}`, `{"jsonrpc":"2.0","id":null,"error":{"code":1,"message":"m"}}`,
		wire.Cancel(99), "", "\uFEFF"+wire.Request(1, "ping")+"\r")
	p.expect("id", "1")
}

func TestAbsentAndNullArgumentsAreEmpty(t *testing.T) {
	p := serve(t, wire.NewServer(), mcp.Limits{})
	for _, call := range []string{wire.Call(1, "echo"), wire.Call(1, "echo", `"arguments":null`, wire.Meta)} {
		p.send(call)
		p.expect("result.content", `[{"type":"text","text":""}]`, "result.isError", "")
	}
}

func TestOneProcessServesBothErasInTheirOwnShapes(t *testing.T) {
	p := serve(t, wire.NewServer(), mcp.Limits{})
	p.send(wire.Initialize("2025-06-18", "{}"))
	p.expect("result.protocolVersion", `"2025-06-18"`, "result.serverInfo.name", `"wiretest"`, "result.supportedVersions", "")
	p.send(wire.Request(1, "tools/list"))
	p.expect("result.tools", "~echo", "result.resultType", "", "result.ttlMs", "")
	p.send(wire.Request(2, "tools/list", wire.Meta))
	p.expect("result.tools", "~echo", "result.resultType", `"complete"`, "result.ttlMs", "0", "result.cacheScope", `"private"`)
	p.send(wire.Initialize("1999-01-01", "{}"))
	p.expect("result.protocolVersion", `"2025-11-25"`)
}

func TestBatchesExistInOneRevision(t *testing.T) {
	batch := "[" + wire.Request(1, "ping") + `,{"jsonrpc":"2.0","method":"notifications/x"},` + wire.Request(2, "ping") + "]"
	for _, revision := range mcp.Versions()[1:] {
		p := serve(t, wire.NewServer(), mcp.Limits{})
		p.send(wire.Initialize(revision, "{}"))
		p.expect()
		p.send(batch)
		if revision != "2025-03-26" {
			p.expect("error.code", "-32600")
		} else if got, want := p.expect(), `[{"jsonrpc":"2.0","id":1,"result":{}},{"jsonrpc":"2.0","id":2,"result":{}}]`+"\n"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAFailingHandlerFailsOneCallAndLeaksNothing(t *testing.T) {
	p := serve(t, mcp.HandlerFunc(func(_ context.Context, req *mcp.Request) (*mcp.Result, error) {
		switch req.Name {
		case "panic":
			panic("a secret")
		case "fail":
			return nil, errors.New("a secret")
		}
		return nil, nil
	}), mcp.Limits{})
	for _, tool := range []string{"panic", "fail", "nothing"} {
		p.send(wire.Call(1, tool))
		if reply := p.expect("error.code", "-32603"); strings.Contains(reply, "secret") {
			t.Errorf("the reply gives the cause away: %s", reply)
		}
	}
}

// The clock here is fake, so this checks when reading is handed on, and not how fast the machine is.
func TestSlowCallsHoldUpNeitherCallsNorCancellations(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := wire.NewServer()
		p := serve(t, s, mcp.Limits{})
		var lines []string
		for id := range 50 {
			lines = append(lines, wire.Call(id, "wait"))
		}
		began := time.Now()
		p.send(append(lines, wire.Cancel(0), wire.Call(`"quick"`, "echo"))...)
		p.expect("id", `"quick"`)
		<-s.Cancelled
		if waited := time.Since(began); waited > 2*time.Millisecond {
			t.Errorf("waited %v behind slow calls", waited)
		}
		close(s.Release)
		for range 49 {
			if reply := p.expect("result.content", "~released"); wire.Get(reply, "id") == "0" {
				t.Errorf("the cancelled call was answered")
			}
		}
	})
}

func TestAQuickReplyDoesNotWaitForTheSlowCallAfterIt(t *testing.T) {
	s := wire.NewServer()
	defer close(s.Release)
	p := serve(t, s, mcp.Limits{})
	p.send(wire.Call(1, "echo"), wire.Call(2, "wait"))
	p.expect("id", "1")
}

func TestABurstOfQuickCallsDoesNotFillTheLimit(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	s := wire.NewServer()
	defer close(s.Release)
	lines := []string{wire.Call(`"slow"`, "wait")} // While it runs, each call gets a goroutine.
	const burst = 5000
	for id := range burst {
		lines = append(lines, fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"ping"}`, id))
	}
	in := strings.NewReader(strings.Join(lines, "\n") + "\n")
	replies, out := io.Pipe()
	defer replies.Close()
	server := stdio.Server{Handler: s, Limits: mcp.Limits{Calls: 500}, In: in, Out: out}
	go func() { out.CloseWithError(server.Serve(t.Context())) }()
	p := &peer{t: t, out: bufio.NewReader(replies)}
	for range burst {
		if reply := p.expect(); wire.Get(reply, "error") != "" {
			t.Fatalf("a call was refused: %s", reply)
		}
	}
}

func TestCallsInFlightAreBounded(t *testing.T) {
	s := wire.NewServer()
	p := serve(t, s, mcp.Limits{Calls: 2})
	p.send(wire.Call(1, "wait"), wire.Call(2, "wait"))
	<-s.Started
	<-s.Started
	p.send(wire.Call(3, "echo"))
	p.expect("id", "3", "error.message", "~Limits.Calls")
	close(s.Release)
	p.expect("result.content", "~released")
	p.send(wire.Call(4, "echo"))
}

func TestEndOfInputLetsRunningCallsFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := wire.NewServer()
		p := serve(t, s, mcp.Limits{})
		fmt.Fprint(p.in, wire.Call(1, "wait")) // The last line may lack its newline.
		p.in.Close()
		time.AfterFunc(200*time.Millisecond, func() { close(s.Release) })
		p.expect("id", "1", "result.content", "~released")
		if err := <-p.served; err != nil {
			t.Error(err)
		}
	})
}

func TestEndOfInputCancelsCallsThatDoNotFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := wire.NewServer()
		p := serve(t, s, mcp.Limits{})
		p.send(wire.Call(1, "wait"))
		p.in.Close()
		<-s.Cancelled
		p.expect("id", "1")
		if err := <-p.served; err != nil {
			t.Error(err)
		}
	})
}

func TestRawValuesWithLineBreaksStayOnOneLine(t *testing.T) {
	p := serve(t, mcp.HandlerFunc(func(context.Context, *mcp.Request) (*mcp.Result, error) {
		return &mcp.Result{Fields: mcp.Object{{Name: "x", Value: []byte("[\r\n1\n]")}}}, nil
	}), mcp.Limits{})
	p.send(wire.Request(1, "x/y"))
	p.expect("result.x", "[  1 ]")
}

func TestAClientThatDoesNotReadIsMadeToWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const requests = 2000
		large := &mcp.Result{Fields: mcp.Object{{Name: "text", Value: []byte(`"` + strings.Repeat("x", 64<<10) + `"`)}}}
		p := serve(t, mcp.HandlerFunc(func(context.Context, *mcp.Request) (*mcp.Result, error) { return large, nil }), mcp.Limits{Calls: 8})
		var taken atomic.Int32
		go func() {
			for id := range requests {
				p.send(wire.Request(id, "tools/list"))
				taken.Add(1)
				<-time.After(time.Millisecond)
			}
		}()
		if <-time.After(time.Minute); taken.Load() > requests/10 {
			t.Errorf("the server holds replies to %d requests", taken.Load())
		}
		for range requests {
			if _, err := p.out.ReadString('\n'); err != nil {
				t.Fatal(err)
			}
		}
		<-time.After(time.Second)
	})
}

func TestAChangeJustAfterAHurriedHandshakeIsAnnounced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := wire.NewServer()
		p := serve(t, mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
			if req.Method == mcp.MethodCallTool {
				s.RemoveTools("panic")
			} else {
				<-time.After(time.Second)
			}
			return s.ServeMCP(ctx, req)
		}), mcp.Limits{})
		p.send(wire.Initialize("2025-11-25", "{}"), `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
		p.expect("id", "0")
		p.send(wire.Call(1, "echo"))
		if both := p.expect() + p.expect(); !strings.Contains(both, mcp.NotifyToolsChanged) {
			t.Errorf("got %s", both)
		}
	})
}
