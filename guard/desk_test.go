package guard_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/guard/audit"
	_ "github.com/toolbus-mcp/toolbus/internal/testkit/spectest"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server"
)

type note struct {
	Text string `json:"text,omitzero"`
}

type ticket struct {
	ID string `json:"id"`
}

// A desk is a help desk's server behind a guard.
type desk struct {
	mcp.Handler
	*guard.Guard
	server  *server.Server
	sent    atomic.Int32
	log     *audit.Log
	logPath string
}

var deskLabels = []guard.Labeling{
	{Pattern: "ticket://*", Labels: guard.Untrusted},
	{Pattern: "broken", Labels: guard.Untrusted},
	{Pattern: "payroll*", Labels: guard.Private},
	{Pattern: "send", Labels: guard.Outbound},
	{Pattern: "browse", Labels: guard.Untrusted | guard.Private | guard.Outbound},
}

func newDesk(t testing.TB, config guard.Config, labels []guard.Labeling, rules ...guard.Rule) *desk {
	d := &desk{server: server.New("desk"), logPath: filepath.Join(t.TempDir(), "audit.jsonl")}
	echo := func(_ context.Context, n note) (string, error) { return "ok " + n.Text, nil }
	send := func(context.Context, note) (string, error) { d.sent.Add(1); return "sent", nil }
	ids := func(context.Context, string, map[string]string) ([]string, error) {
		return []string{"1", "secret-1"}, nil
	}
	d.server.Add(
		server.Tool("echo", echo).Describe("Echo."),
		server.Tool("odd.name", echo).Describe("Echo."),
		server.Tool("payroll", echo).Describe("Read pay."),
		server.Tool("payroll_report", echo).Describe("Sum pay.").Task(server.TaskOptional),
		server.Tool("browse", send).Describe("Open a page."),
		server.Tool("send", send).Describe("Send mail."),
		server.Tool("close", send).Describe("Close a ticket.").Confirm("Close it?"),
		server.Tool("broken", func(context.Context, note) (string, error) { return "", errors.New("a stranger's words") }).Describe("Fail."),
		server.Resource("ticket://{id}", func(_ context.Context, t ticket) (string, error) { return "ticket " + t.ID, nil }).Describe("A ticket.").Complete("id", ids),
		server.Prompt("triage", func(_ context.Context, t ticket) (string, error) { return "triage " + t.ID, nil }).Describe("Triage.").Complete("id", ids),
	)
	var err error
	if d.log, err = audit.Open(d.logPath, audit.Options{}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { d.log.Close() })
	config.Audit = d.log
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	d.Guard = guard.New(config)
	d.set(t, guard.Policy{Rules: rules})
	d.Handler = d.Server(guard.Server{Name: "desk", Labels: labels})(d.server)
	return d
}

func (d *desk) set(t testing.TB, p guard.Policy) {
	t.Helper()
	if err := d.SetPolicy(p); err != nil {
		t.Fatal(err)
	}
}

// wantAudit checks the lines so far, each as "decision outcome".
func (d *desk) wantAudit(t *testing.T, want ...string) {
	t.Helper()
	d.log.Close()
	r := audit.NewReader(d.logPath, audit.Filter{})
	defer r.Close()
	var got []string
	for record := range r.Records() {
		got = append(got, record.Decision+" "+record.Outcome)
	}
	if !slices.Equal(got, want) {
		t.Errorf("audit log: %q, want %q", got, want)
	}
}

// A user gives one answer to every question, and remembers them.
type user struct {
	*client.Client
	mu     sync.Mutex
	answer mcp.ElicitAction
	asked  []string
}

func newUser(conn mcp.Handler, answer mcp.ElicitAction) *user {
	u := &user{Client: client.New(conn), answer: answer}
	u.Elicit = func(_ context.Context, e *mcp.Elicitation) (*mcp.ElicitResult, error) {
		u.mu.Lock()
		defer u.mu.Unlock()
		u.asked = append(u.asked, e.Message)
		return &mcp.ElicitResult{Action: u.answer}, nil
	}
	return u
}

// wantCall calls a tool, and returns its text, which must hold want.
func wantCall(ctx context.Context, t *testing.T, c *client.Client, tool, text, want string) string {
	t.Helper()
	res, err := c.CallTool(ctx, tool, note{text})
	if err != nil {
		t.Fatalf("%s: %v", tool, err)
	}
	if !strings.Contains(res.Text(), want) || strings.Contains(res.Text(), "was stopped") && !res.IsError {
		t.Fatalf("%s(%q) = %q (isError %v), want %q", tool, text, res.Text(), res.IsError, want)
	}
	return res.Text()
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}

func args(name, pattern string) map[string]json.RawMessage {
	return map[string]json.RawMessage{name: []byte(pattern)}
}

func as(ctx context.Context, name string) context.Context {
	return mcp.WithCaller(ctx, mcp.Caller{Subject: name})
}

// rawCall is a call from a client that can be asked.
func rawCall(tool, arguments string) *mcp.Request {
	return &mcp.Request{
		Method: mcp.MethodCallTool, Name: tool,
		Params: mcp.Object{{Name: "arguments", Value: []byte(arguments)}},
		Meta:   mcp.Object{{Name: mcp.MetaClientCapabilities, Value: []byte(`{"elicitation":{}}`)}},
	}
}
