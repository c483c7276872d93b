package script_test

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/script"
	"github.com/toolbus-mcp/toolbus/server"
)

type item struct {
	ID int `json:"id"`
}

// A fixture is a gateway with scripts, over the server "db".
type fixture struct {
	*gateway.Gateway
	runner  *script.Runner
	db      *server.Server
	writes  atomic.Int32
	hanging chan context.Context // receives from each call of db__hang
}

func newFixture(t testing.TB, limits script.Limits, around ...mcp.Middleware) *fixture {
	logger := slog.New(slog.DiscardHandler)
	f := &fixture{
		Gateway: gateway.New(gateway.Config{Logger: logger}),
		runner:  script.New(script.Config{Limits: limits, Logger: logger}),
		hanging: make(chan context.Context, 100),
	}
	t.Cleanup(func() {
		f.runner.Close()
		f.Close()
	})
	f.db = newServer(t,
		server.Tool("get", func(_ context.Context, in item) (item, error) { return in, nil }),
		rawTool("reply", func(_ context.Context, arguments json.RawMessage) (*mcp.ToolResult, error) {
			var result mcp.ToolResult
			err := json.Unmarshal(arguments, &result)
			return &result, err
		}),
		rawTool("write", func(context.Context, json.RawMessage) (*mcp.ToolResult, error) {
			f.writes.Add(1)
			return textResult("written"), nil
		}),
		rawTool("hang", func(ctx context.Context, _ json.RawMessage) (*mcp.ToolResult, error) {
			f.hanging <- ctx
			<-ctx.Done()
			return nil, ctx.Err()
		}),
		server.Tool("confirm", func(ctx context.Context, in item) (item, error) {
			return in, server.Confirm(ctx, "Sure?")
		}),
		server.Tool("fail", func(context.Context, struct{}) (string, error) { return "", errors.New("disk full") }),
	)
	var h mcp.Handler = f.db
	for _, wrap := range around {
		h = wrap(h)
	}
	check(t, f.Mount(gateway.Server{Name: "db", Handler: h}))
	tool := f.runner.Tool()
	tool.Always = true
	check(t, f.SetTools(tool))
	return f
}

func newServer(t testing.TB, tools ...*server.ToolDef) *server.Server {
	s := server.New("test")
	for _, tool := range tools {
		check(t, s.Add(described(tool)))
	}
	return s
}

func described(tool *server.ToolDef) *server.ToolDef { return tool.Describe("A tool for tests.") }

func (f *fixture) add(t testing.TB, tool *server.ToolDef) { check(t, f.db.Add(described(tool))) }

func rawTool(name string, fn func(context.Context, json.RawMessage) (*mcp.ToolResult, error)) *server.ToolDef {
	return server.RawTool(mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)}, fn)
}

func textResult(text string) *mcp.ToolResult {
	return &mcp.ToolResult{Content: []mcp.Content{mcp.Text(text)}}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t testing.TB, c *client.Client, code string) *mcp.ToolResult {
	t.Helper()
	res, err := c.CallTool(t.Context(), script.RunScript, map[string]string{"code": code})
	check(t, err)
	return res
}

// agreeing returns a client that accepts every elicitation.
func agreeing(h mcp.Handler) *client.Client {
	c := client.New(h)
	c.Elicit = func(context.Context, *mcp.Elicitation) (*mcp.ElicitResult, error) {
		return &mcp.ElicitResult{Action: mcp.Accept, Content: mcp.Object{}}, nil
	}
	return c
}

// request returns the first round of a script, from a client that can be asked.
func request(code string) *mcp.Request {
	return &mcp.Request{
		Method: mcp.MethodCallTool,
		Name:   script.RunScript,
		Params: mcp.Object{{Name: "arguments", Value: rawjson.MustMarshal(map[string]string{"code": code})}},
		Meta:   mcp.Object{{Name: mcp.MetaClientCapabilities, Value: json.RawMessage(`{"elicitation":{}}`)}},
	}
}

func decode(t testing.TB, res *mcp.Result, err error) *mcp.ToolResult {
	t.Helper()
	check(t, err)
	var result mcp.ToolResult
	check(t, res.Decode(&result))
	return &result
}

func wantValue(t testing.TB, res *mcp.ToolResult, want string) {
	t.Helper()
	if res.IsError || res.Text() != want {
		t.Errorf("got %q (isError: %v), want %q", res.Text(), res.IsError, want)
	}
}

func wantParts(t testing.TB, res *mcp.ToolResult, isError bool, parts ...string) {
	t.Helper()
	if res.IsError != isError {
		t.Errorf("isError is %v in:\n%s", res.IsError, res.Text())
	}
	for _, part := range parts {
		if !strings.Contains(res.Text(), part) {
			t.Errorf("%q is missing from:\n%s", part, res.Text())
		}
	}
}
