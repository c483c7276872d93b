package stdio_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"

	wire "github.com/toolbus-mcp/toolbus/internal/testkit/wiretest"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// legacyScript adds the handshake to a script, and passes it each later line.
func legacyScript(capabilities string, s script) script {
	return func(w io.WriteCloser, method, line string) {
		switch method {
		case "server/discover":
			answer(w, line, refused)
		case "initialize":
			answer(w, line, `"result":{"protocolVersion":"2025-11-25","capabilities":`+capabilities+`,"serverInfo":{"name":"s","version":"1"}}`)
		default:
			s(w, method, line)
		}
	}
}

func tell(w io.Writer, method, params string) {
	fmt.Fprintf(w, `{"jsonrpc":"2.0","method":%q,"params":%s}`+"\n", method, params)
}

func TestASubscriptionOutlastsTheServer(t *testing.T) {
	var starts atomic.Int32
	heard := make(chan string, 10)
	conn := dialScript(t, legacyScript(`{"tools":{"listChanged":true},"resources":{"subscribe":true}}`, func(w io.WriteCloser, method, line string) {
		switch method {
		case "ping", "resources/subscribe":
			answer(w, line, `"result":{}`)
		case "resources/unsubscribe":
			answer(w, line, `"result":{}`)
			heard <- "unsubscribed " + wire.Get(line, "params.uri")
		case "tools/call":
			w.Close()
		case "tools/list":
			tell(w, mcp.NotifyPromptsChanged, "{}")
			tell(w, mcp.NotifyResourceUpdated, `{"uri":"x:other"}`)
			tell(w, mcp.NotifyResourceUpdated, `{"uri":"x:1"}`)
			answer(w, line, `"result":{"tools":[]}`)
		}
	}), &starts)
	ctx, cancel := context.WithCancel(t.Context())
	go conn.ServeMCP(ctx, &mcp.Request{
		Method: mcp.MethodListen,
		Params: mcp.Split([]byte(`{"notifications":{"toolsListChanged":true,"promptsListChanged":true,"resourceSubscriptions":["x:1"]}}`)),
		Notify: func(n mcp.Notification) {
			heard <- strings.TrimPrefix(n.Method, "notifications/") + string(n.Params.JSON())
		},
	})
	expect := func(want string) {
		t.Helper()
		if got := <-heard; got != want {
			t.Fatalf("heard %s, want %s", got, want)
		}
	}
	expect(`subscriptions/acknowledged{"notifications":{"toolsListChanged":true,"resourceSubscriptions":["x:1"]}}`)
	conn.ServeMCP(ctx, &mcp.Request{Method: mcp.MethodCallTool, Name: "exit"})
	expect(`tools/list_changed{}`)
	expect(`resources/updated{"uri":"x:1"}`)
	conn.ServeMCP(ctx, &mcp.Request{Method: mcp.MethodListTools})
	expect(`resources/updated{"uri":"x:1"}`)
	cancel()
	if expect(`unsubscribed "x:1"`); starts.Load() != 2 {
		t.Errorf("%d starts", starts.Load())
	}
}

func TestALegacyLogGoesToTheCallThatWantsIt(t *testing.T) {
	var levels []string
	conn := dialScript(t, legacyScript(`{"logging":{}}`, func(w io.WriteCloser, method, line string) {
		switch method {
		case "logging/setLevel":
			levels = append(levels, wire.Get(line, "params.level"))
			answer(w, line, `"result":{}`)
		case "tools/call":
			tell(w, mcp.NotifyLog, `{"level":"debug","data":1}`)
			tell(w, mcp.NotifyLog, `{"level":"notice","data":2}`)
			answer(w, line, `"result":{"content":[]}`)
		}
	}), new(atomic.Int32))
	for _, c := range []struct{ level, want string }{{"info", "2"}, {"debug", "12"}, {"error", ""}} {
		got := ""
		_, err := conn.ServeMCP(t.Context(), &mcp.Request{
			Method: mcp.MethodCallTool, Name: "log", Meta: mcp.Object{{Name: mcp.MetaLogLevel, Value: fmt.Appendf(nil, "%q", c.level)}},
			Notify: func(n mcp.Notification) { got += string(n.Params.Get("data")) },
		})
		if err != nil || got != c.want {
			t.Errorf("at level %s got the logs %q, and %v", c.level, got, err)
		}
	}
	if fmt.Sprint(levels) != `["info" "debug"]` {
		t.Errorf("the server was set to the levels %s", levels)
	}
}

func TestAToolThatMustBeALegacyTaskIsRunAsOne(t *testing.T) {
	var waiting string
	conn := dialScript(t, legacyScript(`{"tools":{},"tasks":{"requests":{"tools":{"call":{}}}}}`, func(w io.WriteCloser, method, line string) {
		switch method {
		case "tools/list":
			answer(w, line, `"result":{"tools":[{"name":"slow","inputSchema":{"type":"object"},"execution":{"taskSupport":"required"}}]}`)
		case "tools/call":
			wire.Expect(t, line, "params.task", "{}")
			answer(w, line, `"result":{"task":{"taskId":"t1","status":"working"}}`)
		case "tasks/result":
			wire.Expect(t, line, "params.taskId", `"t1"`)
			waiting = line
			fmt.Fprintln(w, wire.Request(`"q"`, mcp.MethodListRoots))
		case "":
			answer(w, waiting, `"result":{"content":[],"structuredContent":`+wire.Get(line, "result")+`}`)
		}
	}), new(atomic.Int32))
	const roots = `{"roots":[{"uri":"file:///work"}]}`
	res, err := mcp.Resolve(t.Context(), conn,
		&mcp.Request{Method: mcp.MethodCallTool, Name: "slow", Meta: mcp.Object{{Name: mcp.MetaClientCapabilities, Value: []byte(`{"roots":{}}`)}}},
		func(context.Context, mcp.Question) (json.RawMessage, error) { return []byte(roots), nil })
	if err != nil || string(res.Fields.Get("structuredContent")) != roots {
		t.Errorf("got %+v, %v", res, err)
	}
}

func TestALegacyMissingResourceGetsTheModernError(t *testing.T) {
	conn := dialScript(t, legacyScript(`{}`, func(w io.WriteCloser, method, line string) {
		if method == "resources/read" {
			answer(w, line, `"error":{"code":-32002,"message":"gone"}`)
		}
	}), new(atomic.Int32))
	_, err := conn.ServeMCP(t.Context(), &mcp.Request{Method: mcp.MethodReadResource, Name: "x:1"})
	if refusal, ok := errors.AsType[*mcp.Error](err); !ok || refusal.Code != mcp.CodeInvalidParams || string(refusal.Data) != `{"uri":"x:1"}` {
		t.Errorf("got %#v", err)
	}
}

func TestACallWhoseServerDiesDuringAQuestionMayHaveRun(t *testing.T) {
	var starts, calls atomic.Int32
	conn := dialScript(t, legacyScript(`{"tools":{}}`, func(w io.WriteCloser, method, _ string) {
		switch method {
		case "tools/call":
			calls.Add(1)
			fmt.Fprintln(w, `{"jsonrpc":"2.0","id":1,"method":"roots/list"}`)
		case "tools/list":
			w.Close()
		}
	}), &starts)
	meta := mcp.Object{{Name: mcp.MetaClientCapabilities, Value: json.RawMessage(`{"roots":{}}`)}}
	_, err := mcp.Resolve(t.Context(), conn, &mcp.Request{Method: mcp.MethodCallTool, Name: "t", Meta: meta},
		func(ctx context.Context, _ mcp.Question) (json.RawMessage, error) {
			conn.ServeMCP(ctx, &mcp.Request{Method: mcp.MethodListTools, Meta: meta})
			return json.RawMessage(`{"roots":[]}`), nil
		})
	if !errors.Is(err, mcp.ErrInterrupted) || calls.Load() != 1 {
		t.Errorf("got %v after %d calls", err, calls.Load())
	}
}
