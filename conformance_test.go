package toolbus_test

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/gateway"
	wire "github.com/toolbus-mcp/toolbus/internal/testkit/wiretest"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/server"
)

// postModern has h answer one modern request from a client without capabilities.
func postModern(h mcp.Handler, method, nameParam string) *httptest.ResponseRecorder {
	members, header := []string{wire.Meta}, http.Header{"Mcp-Protocol-Version": {mcp.Versions()[0]}, "Mcp-Method": {method}}
	if nameParam != "" {
		members, header["Mcp-Name"] = append(members, `"`+nameParam+`":"x"`), []string{"x"}
	}
	req, out := httptest.NewRequest("POST", "/", strings.NewReader(wire.Request(1, method, members...))), httptest.NewRecorder()
	req.Header = header
	(&mcphttp.Server{Handler: h}).ServeHTTP(out, req)
	return out
}

func TestAModernClientIsSparedWhatItsRevisionForbids(t *testing.T) {
	asks := func(method string) *mcp.Result {
		return &mcp.Result{Type: mcp.InputRequired, Questions: mcp.Questions{"q": {Method: method}}}
	}
	for name, c := range map[string]struct {
		method, nameParam string
		res               *mcp.Result
		code              int
		status            int
		want              []string
	}{
		"old code of a read":   {mcp.MethodReadResource, "uri", nil, -32002, 200, []string{"error.code", "-32602"}},
		"old code elsewhere":   {mcp.MethodGetPrompt, "name", nil, -32002, 200, []string{"error.code", "-32603", "error.message", "~-32002"}},
		"old code of a visit":  {mcp.MethodGetPrompt, "name", nil, -32042, 200, []string{"error.code", "-32603"}},
		"undefined code":       {mcp.MethodGetPrompt, "name", nil, -32023, 200, []string{"error.code", "-32603"}},
		"a server's own code":  {mcp.MethodGetPrompt, "name", nil, -32001, 200, []string{"error.code", "-32001"}},
		"header mismatch":      {mcp.MethodGetPrompt, "name", nil, -32020, 400, []string{"error.code", "-32020"}},
		"undeclared question":  {mcp.MethodGetPrompt, "name", asks(mcp.MethodListRoots), 0, 400, []string{"error.data.requiredCapabilities.roots", "{}"}},
		"unknown question":     {mcp.MethodGetPrompt, "name", asks("ping"), 0, 200, []string{"error.code", "-32603"}},
		"nothing asked":        {mcp.MethodGetPrompt, "name", &mcp.Result{Type: mcp.InputRequired}, 0, 200, []string{"error.code", "-32603"}},
		"state alone":          {mcp.MethodGetPrompt, "name", &mcp.Result{Type: mcp.InputRequired, State: "s"}, 0, 200, []string{"result.requestState", `"s"`}},
		"a list that asks":     {mcp.MethodListPrompts, "", &mcp.Result{Type: mcp.InputRequired, State: "s"}, 0, 200, []string{"error.code", "-32603"}},
		"undeclared task":      {mcp.MethodCallTool, "name", &mcp.Result{Type: mcp.TaskCreated}, 0, 200, []string{"error.message", "~started a task"}},
		"invalid caching hint": {mcp.MethodListPrompts, "", &mcp.Result{Fields: mcp.Split([]byte(`{"ttlMs":-5,"cacheScope":null}`))}, 0, 200, []string{"result.ttlMs", "0", "result.cacheScope", `"private"`}},
	} {
		t.Run(name, func(t *testing.T) {
			out := postModern(mcp.HandlerFunc(func(_ context.Context, req *mcp.Request) (*mcp.Result, error) {
				switch {
				case req.Method != c.method:
					return &mcp.Result{}, nil
				case c.res == nil:
					return nil, mcp.Errorf(c.code, "no")
				}
				return c.res, nil
			}), c.method, c.nameParam)
			if wire.Expect(t, out.Body.String(), c.want...); out.Code != c.status {
				t.Errorf("status %d, want %d", out.Code, c.status)
			}
		})
	}
}

func TestTheGatewayNeedsTheTasksExtensionBeforeItLooksForATask(t *testing.T) {
	g := gateway.New(gateway.Config{})
	defer g.Close()
	for _, method := range []string{mcp.MethodGetTask, mcp.MethodUpdateTask, mcp.MethodCancelTask} {
		wire.Expect(t, postModern(g, method, "taskId").Body.String(), "error.code", "-32021")
	}
}

func TestEveryRequestInASessionNeedsAKnownVersion(t *testing.T) {
	s := &mcphttp.Server{Handler: wire.NewServer()}
	defer s.Close()
	opened := httptest.NewRecorder()
	s.ServeHTTP(opened, httptest.NewRequest("POST", "/", strings.NewReader(wire.Initialize("2025-11-25", "{}"))))
	for _, c := range []struct {
		method, version string
		status          int
	}{{"GET", "1999-01-01", 400}, {"DELETE", "1999-01-01", 400}, {"DELETE", "2025-11-25", 204}} {
		req, out := httptest.NewRequest(c.method, "/", nil), httptest.NewRecorder()
		req.Header = http.Header{"Mcp-Session-Id": opened.Header()["Mcp-Session-Id"], "Mcp-Protocol-Version": {c.version}}
		if s.ServeHTTP(out, req); out.Code != c.status {
			t.Errorf("%s in %s: status %d, want %d", c.method, c.version, out.Code, c.status)
		}
	}
}

func TestProgressOfALegacyCallGrowsAcrossQuestions(t *testing.T) {
	s := server.New("s")
	s.Add(server.Tool("t", func(ctx context.Context, _ struct{}) (string, error) {
		server.Progress(ctx, 1, 0, "")
		server.Progress(ctx, 2, 0, "")
		if _, err := server.Roots(ctx); err != nil {
			return "", err
		}
		server.Progress(ctx, 3, 0, "")
		return "done", nil
	}).Describe("Asks midway."))
	var mu sync.Mutex
	var heard []float64
	c := client.New(mcptest.Stdio(t, s, "2025-11-25"))
	c.Roots = func(context.Context) ([]mcp.Root, error) { return nil, nil }
	c.OnProgress = func(p mcp.Progress) {
		mu.Lock()
		defer mu.Unlock()
		heard = append(heard, p.Progress)
	}
	if _, err := c.CallTool(t.Context(), "t", nil); err != nil || !slices.Equal(heard, []float64{1, 2, 3}) {
		t.Errorf("heard %v, %v", heard, err)
	}
}

func TestAnswersToALegacyServer(t *testing.T) {
	const task = `{"io.modelcontextprotocol/related-task":{"taskId":"7"}}`
	for question, want := range map[string][]string{
		`"mode":"url","message":"m","url":"https://a.test"`:                 {"error.code", "-32602"},
		`"message":"m","requestedSchema":{"type":"object"},"_meta":` + task: {"result.action", `"decline"`, "result._meta", task},
	} {
		answered := make(chan string, 1)
		web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var body json.RawMessage
			json.NewDecoder(r.Body).Decode(&body)
			event := func(data string) {
				w.Header().Set("Content-Type", "text/event-stream")
				w.Write([]byte("data: " + data + "\n\n"))
				w.(http.Flusher).Flush()
			}
			result := `{"jsonrpc":"2.0","id":` + wire.Get(string(body), "id") + `,"result":`
			switch wire.Get(string(body), "method") {
			case `"initialize"`:
				event(result + `{"protocolVersion":"2025-11-25","capabilities":{}}}`)
			case `"tools/call"`:
				event(wire.Request(`"q"`, mcp.MethodElicit, question))
				event(result + `{"content":[],"structuredContent":` + <-answered + `}}`)
			default:
				if w.WriteHeader(http.StatusAccepted); wire.Get(string(body), "id") == `"q"` {
					answered <- string(body)
				}
			}
		}))
		c := client.New((&mcphttp.Dialer{DialOptions: mcp.DialOptions{Protocol: "2025-11-25"}}).Dial(web.URL))
		c.Elicit = func(context.Context, *mcp.Elicitation) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: mcp.Decline}, nil
		}
		res, err := c.CallTool(t.Context(), "t", nil)
		if err != nil {
			t.Fatal(err)
		}
		wire.Expect(t, string(res.StructuredContent), want...)
		c.Close()
		web.Close()
	}
}

func TestAToolChoiceNeedsSamplingWithTools(t *testing.T) {
	q := mcp.Question{Method: mcp.MethodSample, Params: mcp.Split([]byte(`{"toolChoice":{"mode":"none"}}`))}
	refusal, ok := errors.AsType[*mcp.Error](mcp.ClientCapabilities{Sampling: mcp.Object{}}.Check(q))
	if !ok || refusal.Code != mcp.CodeMissingCapability {
		t.Errorf("got %v", refusal)
	}
}

func TestARootIsAFileURI(t *testing.T) {
	for uri, valid := range map[string]bool{"file:///work": true, "/work": false, "https://a.test": false} {
		c := client.New(nil)
		c.Roots = func(context.Context) ([]mcp.Root, error) { return []mcp.Root{{URI: uri}}, nil }
		if _, err := c.Answer(t.Context(), mcp.Question{Method: mcp.MethodListRoots}); (err == nil) != valid {
			t.Errorf("%s: %v", uri, err)
		}
	}
}

func TestSampleSendsOnlyWellFormedTurns(t *testing.T) {
	turn := func(role mcp.Role, content ...mcp.Content) mcp.SamplingMessage {
		return mcp.SamplingMessage{Role: role, Content: content}
	}
	result := func(id string) mcp.Content { return mcp.Content{Type: mcp.ContentToolResult, ToolUseID: id} }
	text := mcp.Text("hi")
	uses := turn(mcp.Assistant, text, mcp.Content{Type: mcp.ContentToolUse, ID: "a"}, mcp.Content{Type: mcp.ContentToolUse, ID: "b"})
	for name, messages := range map[string][]mcp.SamplingMessage{
		"valid":          {turn(mcp.User, text), uses, turn(mcp.User, result("b"), result("a"))},
		"no role":        {turn("", text)},
		"result missing": {uses, turn(mcp.User, result("a"))},
		"result unasked": {turn(mcp.User, result("a"))},
		"mixed":          {uses, turn(mcp.User, result("a"), result("b"), text)},
		"left open":      {uses},
	} {
		s := server.New("s", server.Config{Logger: slog.New(slog.DiscardHandler)})
		s.Add(server.Tool("t", func(ctx context.Context, _ struct{}) (string, error) {
			_, err := server.Sample(ctx, mcp.Sampling{Messages: messages, MaxTokens: 1})
			return "", err
		}).Describe("Samples."))
		c, sent := client.New(s), false
		c.Sample = func(context.Context, *mcp.Sampling) (*mcp.SamplingResult, error) {
			sent = true
			return &mcp.SamplingResult{SamplingMessage: turn(mcp.Assistant, text)}, nil
		}
		if _, err := c.CallTool(t.Context(), "t", nil); sent != (name == "valid") {
			t.Errorf("%s: sent = %v, %v", name, sent, err)
		}
	}
}
