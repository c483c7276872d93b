package host_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/host"
	_ "github.com/toolbus-mcp/toolbus/internal/testkit/spectest"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server"
)

// A step is one reply of a player.
type step func(*host.Request) (*host.Reply, error)

// A player is a Model that plays its steps, and then says "done". Like a real API, it refuses a history that is not valid.
type player struct {
	info host.ModelInfo

	mu       sync.Mutex
	steps    []step
	requests []*host.Request
}

func play(steps ...step) *player {
	return &player{info: host.ModelInfo{Name: "test/script"}, steps: steps}
}

func (s *player) Info() host.ModelInfo { return s.info }

// Adapt refuses tools named odd, and renames those named top, along with their argument.
func (s *player) Adapt(t mcp.Tool) (host.Tool, error) {
	tool := host.Tool{Name: t.Name, Description: t.Description, Schema: t.InputSchema}
	switch {
	case strings.HasSuffix(t.Name, "__odd"):
		return tool, errors.New("its schema is too odd")
	case strings.HasSuffix(t.Name, "__top"):
		tool.Name = "alias"
		tool.Restore = func(a json.RawMessage) json.RawMessage { return []byte(strings.Replace(string(a), "_top", "$top", 1)) }
	}
	return tool, nil
}

func (s *player) Generate(_ context.Context, req *host.Request, stream func(host.Delta)) (*host.Reply, error) {
	if err := checkHistory(req.Messages); err != nil {
		return nil, err
	}
	s.mu.Lock()
	next := says("done")
	if s.requests = append(s.requests, req); len(s.steps) > 0 {
		next, s.steps = s.steps[0], s.steps[1:]
	}
	s.mu.Unlock()
	reply, err := next(req)
	if err == nil && stream != nil && len(reply.Message.Content) > 0 {
		stream(host.Delta{Text: reply.Message.Content[0].Text})
	}
	return reply, err
}

func (s *player) then(steps ...step)  { s.steps = append(s.steps, steps...) }
func (s *player) last() *host.Request { return s.requests[len(s.requests)-1] }

func checkHistory(messages []host.Message) error {
	var open []host.Call
	for i, m := range messages {
		if len(m.Content)+len(m.Calls)+len(m.Results)+len(m.Native) == 0 {
			return fmt.Errorf("message %d is empty", i)
		}
		if !slices.EqualFunc(open, m.Results, func(c host.Call, r host.Result) bool {
			return c.ID == r.ID && c.Name == r.Name && r.Content[0].Text != ""
		}) {
			return fmt.Errorf("message %d does not answer the calls before it", i)
		}
		open = m.Calls
	}
	if len(open) > 0 {
		return errors.New("the last calls have no results")
	}
	return nil
}

func replies(stop host.Stop, m host.Message) step {
	m.Role = mcp.Assistant
	return func(*host.Request) (*host.Reply, error) {
		return &host.Reply{Message: m, Stop: stop, Usage: host.Usage{Input: 90, Output: 10}}, nil
	}
}

func says(text string) step {
	return replies(host.StopEnd, host.Message{Content: []mcp.Content{mcp.Text(text)}})
}

func fails(err error) step { return func(*host.Request) (*host.Reply, error) { return nil, err } }

// calling makes a message of calls, each written as a name and perhaps arguments.
func calling(written ...string) (m host.Message) {
	for i, call := range written {
		name, arguments, _ := strings.Cut(call, " ")
		m.Calls = append(m.Calls, host.Call{ID: fmt.Sprint("call", i), Name: name, Arguments: []byte(arguments)})
	}
	return m
}

func calls(written ...string) step { return replies(host.StopCalls, calling(written...)) }

func tool[Out any](name string, f func(context.Context) (Out, error)) server.Feature {
	return server.Tool(name, func(ctx context.Context, _ struct{}) (Out, error) { return f(ctx) }).Describe("A tool.")
}

func giving(name, text string) server.Feature {
	return tool(name, func(context.Context) (string, error) { return text, nil })
}

func echo(name string) server.Feature {
	return server.RawTool(mcp.Tool{Name: name, Description: "Echo.", InputSchema: []byte(`{"type":"object"}`)}, func(_ context.Context, a json.RawMessage) (*mcp.ToolResult, error) {
		return &mcp.ToolResult{Content: []mcp.Content{mcp.Text(string(a))}}, nil
	})
}

func serving(name string, features ...server.Feature) host.Server {
	s := server.New(name)
	s.Add(features...)
	return host.Server{Name: name, Handler: s}
}

// answering is a server s with a tool t, whose calls go straight to f.
func answering(f mcp.HandlerFunc) host.Server {
	s := serving("s", giving("t", ""))
	inner := s.Handler
	s.Handler = mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		if req.Method == mcp.MethodCallTool {
			return f(ctx, req)
		}
		return inner.ServeMCP(ctx, req)
	})
	return s
}

func allowAll() []guard.Rule { return []guard.Rule{{Action: guard.Allow}} }

func newHost(t testing.TB, c host.Config, servers ...host.Server) *host.Host {
	t.Helper()
	c.Servers, c.Logger = servers, slog.New(slog.DiscardHandler)
	h, err := host.New(c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { h.Close() })
	return h
}

func start(t testing.TB, c host.Config, servers ...host.Server) *host.Conversation {
	t.Helper()
	conversation, err := newHost(t, c, servers...).Start(t.Context(), host.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return conversation
}

func resume(t testing.TB, old *host.Conversation, c host.Config, servers ...host.Server) *host.Conversation {
	t.Helper()
	saved, err := old.MarshalJSON()
	if err != nil {
		t.Fatal(err)
	}
	conversation, err := newHost(t, c, servers...).Resume(saved)
	if err != nil {
		t.Fatal(err)
	}
	return conversation
}

// send returns the latest results of calls.
func send(t testing.TB, c *host.Conversation, resources ...string) []host.Result {
	t.Helper()
	if _, err := c.Send(t.Context(), "go", resources...); err != nil {
		t.Fatal(err)
	}
	return lastResults(c)
}

func lastResults(c *host.Conversation) []host.Result {
	for _, m := range slices.Backward(c.Messages()) {
		if m.Results != nil {
			return m.Results
		}
	}
	return nil
}

// wantResults checks that each result has a text, which starts with ! for an error.
func wantResults(t *testing.T, results []host.Result, wanted ...string) {
	t.Helper()
	if len(results) != len(wanted) {
		t.Fatalf("got %d results, want %d", len(results), len(wanted))
	}
	for i, r := range results {
		if text, isError := strings.CutPrefix(wanted[i], "!"); r.IsError != isError || !strings.Contains(r.Content[0].Text, text) {
			t.Errorf("result %d is %q (error: %v), want %q", i, r.Content[0].Text, r.IsError, wanted[i])
		}
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want %q", err, text)
	}
}

// inside returns what is between the marks of a text.
func inside(marked string) string {
	_, rest, _ := strings.Cut(marked, "\n")
	text, _, _ := strings.Cut(rest, "\n</untrusted-data")
	return text
}

func toolNames(req *host.Request) string {
	var names []string
	for _, t := range req.Tools {
		names = append(names, t.Name)
	}
	return strings.Join(names, " ")
}
