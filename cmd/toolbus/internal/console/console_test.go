package console_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/console"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/guard/audit"
	"github.com/toolbus-mcp/toolbus/guard/pin"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/server"
)

// A fixture is a console of one server, desk, whose tool echo gives back its text.
type fixture struct {
	t           *testing.T
	origin, key string
	links       chan string
	guard       *guard.Guard
	pins        *pin.Lock
	running     *console.Running
	auditPath   string
	desk        atomic.Pointer[server.Server]
}

func desk(description string) *server.Server {
	type input struct {
		Text string `json:"text"`
	}
	s := server.New("desk")
	s.Add(server.Tool("echo", func(_ context.Context, in input) (string, error) { return in.Text, nil }).Describe(description))
	return s
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func start(t *testing.T) *fixture {
	logger := slog.New(slog.DiscardHandler)
	home := t.TempDir()
	t.Setenv("TOOLBUS_HOME", home)
	t.Setenv("TOOLBUS_KEYRING", "off")
	f := &fixture{t: t, links: make(chan string, 8), auditPath: filepath.Join(t.TempDir(), "audit.jsonl")}
	f.desk.Store(desk("Echo."))
	remote := httptest.NewServer(&mcphttp.Server{Handler: mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		return f.desk.Load().ServeMCP(ctx, req)
	})})
	t.Cleanup(remote.Close)
	f.running = console.NewRunning(strings.NewReplacer("hunter2", "***").Replace)
	settings := must(config.Parse(filepath.Join(home, "toolbus.json"), fmt.Appendf(nil, `{"mcpServers": {"desk": {"url": %q}}}`, remote.URL)))
	h := must(hub.Open(t.Context(), settings, hub.Options{
		Logger:    logger,
		Overrides: hub.Overrides{Search: new(gateway.SearchOn)},
		Outer:     func(s config.Server, next mcp.Handler) mcp.Handler { return f.running.Track(s.Name, next) },
	}))
	h.Handler("")
	f.guard = h.Parts().Guard
	f.pins = h.Parts().Pins
	l, ended := must(console.Listen(":0")), make(chan error)
	go func() {
		ended <- console.Serve(t.Context(), l, console.Config{
			Hub: h, Gateway: h.Parts().Gateway, Guard: f.guard, Running: f.running, AuditPath: f.auditPath, Logger: logger,
			Announce: func(link string) { f.links <- link },
			Redact:   func(text string) string { return text },
		})
	}()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Error(err)
		}
		h.Close()
	})
	f.origin, f.key, _ = strings.Cut(<-f.links, "/#key=")
	spent := f.key
	f.key = rawjson.String([]byte(strings.TrimSpace(f.post("/enter", "", 200))))
	f.post("/enter", "", 401, "Authorization", "Bearer "+spent)
	return f
}

func (f *fixture) send(path, body string, header ...string) *http.Response {
	req := must(http.NewRequestWithContext(f.t.Context(), "POST", f.origin+path, strings.NewReader(body)))
	req.Header.Set("Authorization", "Bearer "+f.key)
	if header != nil {
		req.Header.Set(header[0], header[1])
	}
	req.Host = req.Header.Get("Host")
	res := must(http.DefaultClient.Do(req))
	f.t.Cleanup(func() { res.Body.Close() })
	return res
}

func (f *fixture) post(path, body string, status int, header ...string) string {
	f.t.Helper()
	res := f.send(path, body, header...)
	text := string(must(io.ReadAll(res.Body)))
	if res.StatusCode != status {
		f.t.Fatalf("%s %q: %s, want %d: %s", path, header, res.Status, status, text)
	}
	return text
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s is not in %s", part, text)
		}
	}
}

func member(text, name string) string { return rawjson.String(rawjson.Get([]byte(text), name)) }

func TestListensOnLoopbackOnly(t *testing.T) {
	for _, addr := range []string{"0.0.0.0:0", "[::]:0", "7070"} {
		if l, err := console.Listen(addr); err == nil {
			l.Close()
			t.Errorf("it listens on %s", addr)
		}
	}
}

func TestNothingWithoutTheKey(t *testing.T) {
	f := start(t)
	_, unused, _ := strings.Cut(<-f.links, "#key=")
	for _, name := range []string{"state", "features", "review", "approve-pins", "approve-call", "decline-call",
		"check", "restart", "flows", "clear-flow", "kept", "stop-kept", "answer", "try", "trials", "cancel-trial", "forget-trial"} {
		for _, wrong := range []string{"", "Bearer ", "Bearer " + unused} {
			f.post("/api/"+name, "{}", 401, "Authorization", wrong)
		}
	}
	f.post("/api/state", "{}", 403, "Host", "rebound.example")
	f.post("/api/state", "{}", 403, "Origin", "http://127.0.0.1:1")
	f.post("/api/state", "{}", 403, "Origin", "null")
	f.post("/api/state", "{}", 200, "Origin", f.origin)
	f.post("/api/state", "{}", 200, "Host", "localhost:7070")
	f.post("/api/state", "{", 400)
	f.post("/api/try", `{"method":"tools/list"}`, 409)

	page := must(http.Get(f.origin))
	page.Body.Close()
	contains(t, page.Header.Get("Content-Security-Policy"), "default-src 'none'", "require-trusted-types-for 'script'")

	echoed := f.await(f.try("", "link "+unused+" key "+f.key), "outcome")
	if contains(t, echoed, "link "); strings.Contains(echoed, unused) || strings.Contains(echoed, f.key) {
		t.Errorf("a result holds a secret: %s", echoed)
	}
}

func TestShowsServersAndToolsThatAreSearched(t *testing.T) {
	f := start(t)
	contains(t, f.post("/api/state", "{}", 200), `"state":"idle"`)
	contains(t, f.post("/api/features", "{}", 200), `"target":"desk__echo"`, `"tokens":`)
	contains(t, f.post("/api/state", "{}", 200), `"state":"ready"`)
}

func TestGivesTheLatestCallsOnce(t *testing.T) {
	f := start(t)
	log := must(audit.Open(f.auditPath, audit.Options{}))
	for range 5002 {
		log.Write(audit.Record{Tool: "desk__echo", Decision: audit.Allow, Outcome: audit.OK})
	}
	log.Close()
	for after, want := range map[string]int{"0": 5000, "5000": 2, "5002": 0, "9000": 0} {
		if got := strings.Count(f.post("/api/state", `{"after":`+after+`}`, 200), "desk__echo"); got != want {
			t.Errorf("%d calls after %s, want %d", got, after, want)
		}
	}
}

func TestAnOutdatedReviewApprovesNothing(t *testing.T) {
	f := start(t)
	f.post("/api/features", "{}", 200)
	review := func(description string) string {
		f.desk.Store(desk(description))
		f.post("/api/check", `{"server":"desk"}`, 200)
		for {
			var state struct {
				Servers []struct {
					Check   string   `json:"check"`
					Reviews []string `json:"reviews"`
				} `json:"servers"`
			}
			if err := rawjson.Unmarshal([]byte(f.post("/api/state", "{}", 200)), &state); err != nil {
				t.Fatal(err)
			}
			if only := state.Servers[0]; only.Check != "checking" {
				return `{"id":"` + strings.Join(only.Reviews, ",") + `"}`
			}
		}
	}
	older, newer := review("First."), review("Second.")
	f.post("/api/approve-pins", older, 409)
	contains(t, string(f.pins.Definitions("desk")["tool"][0]), "Echo.")
	f.desk.Store(desk("Third."))
	f.post("/api/approve-pins", newer, 200)
	contains(t, string(f.pins.Definitions("desk")["tool"][0]), "Second.")
}

type liveCall struct {
	Time    string `json:"time"`
	Caller  string `json:"caller"`
	Tool    string `json:"tool"`
	Outcome string `json:"outcome"`
}

func (f *fixture) live() (calls []liveCall) {
	if err := rawjson.Unmarshal(rawjson.Get([]byte(f.post("/api/state", "{}", 200)), "running"), &calls); err != nil {
		f.t.Fatal(err)
	}
	return calls
}

func TestTheRoundsOfACallAreOneLiveCall(t *testing.T) {
	f, ctx := start(t), mcp.WithCaller(t.Context(), mcp.Caller{Subject: "ann"})
	var seen []liveCall
	h := f.running.Track("vault", mcp.HandlerFunc(func(_ context.Context, req *mcp.Request) (*mcp.Result, error) {
		if seen = append(seen, f.live()...); req.State == "xx" {
			return &mcp.Result{}, nil
		}
		return &mcp.Result{Type: mcp.InputRequired, State: req.State + "x"}, nil
	}))
	for _, state := range []string{"", "x", "xx"} {
		h.ServeMCP(ctx, &mcp.Request{Method: mcp.MethodReadResource, Name: "db://hunter2", State: state})
		seen = append(seen, f.live()...)
	}
	if len(seen) != 5 {
		t.Fatalf("saw %v, want three rounds and two questions", seen)
	}
	for i, call := range seen {
		if want := (liveCall{seen[0].Time, "ann", "vault__db://***", []string{"running", "asking"}[i%2]}); call != want {
			t.Errorf("saw %v, want %v", call, want)
		}
	}
}

func TestUnansweredQuestionsAreBounded(t *testing.T) {
	f := start(t)
	for i := range 4100 {
		f.running.Track("desk", mcp.HandlerFunc(func(context.Context, *mcp.Request) (*mcp.Result, error) {
			return &mcp.Result{Type: mcp.InputRequired, State: fmt.Sprint(i)}, nil
		})).ServeMCP(t.Context(), &mcp.Request{Method: mcp.MethodCallTool, Name: "echo"})
	}
	if got := len(f.live()); got != 4096 {
		t.Errorf("%d calls are shown, want 4096", got)
	}
}
