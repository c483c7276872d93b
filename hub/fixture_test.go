package hub_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/internal/testkit/teamtest"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/stdio"
)

func TestMain(m *testing.M) {
	os.Setenv("TOOLBUS_KEYRING", "off")
	testscript.Main(m, map[string]func(){"desk": deskMain, "keeper": keeperMain, "tally": tallyMain, "leaky": leakyMain, "shelf": shelfMain, "rooted": rootedMain})
}

var bothEras = []string{"2026-07-28", "2025-11-25"}

func deskMain() {
	if err := stdio.Serve(context.Background(), desk()); err != nil {
		log.Fatal(err)
	}
	syscall.Exit(0) // Under -race any other exit waits a second.
}

// leakyMain is a server that dies with its key on standard error.
func leakyMain() { log.Fatal("bad key ", os.Getenv("KEY")) }

func desk() mcp.Handler {
	type none struct{}
	type variable struct {
		Name string `json:"name"`
	}
	s := server.New("desk", server.Config{})
	err := s.Add(
		server.Tool("greet", func(context.Context, none) (string, error) { return "hello", nil }).Describe("Greet."),
		server.Tool("getenv", func(_ context.Context, in variable) (string, error) { return os.Getenv(in.Name), nil }).Describe("Read a variable.").ReadOnly(),
		server.Tool("pid", func(context.Context, none) (string, error) { return strconv.Itoa(os.Getpid()), nil }).Describe("Name the process."),
		server.Tool("large", func(context.Context, none) (string, error) { return strings.Repeat("x", 2<<20), nil }).Describe("Say much."),
		server.Tool("fail", func(context.Context, none) (string, error) { return "", errors.New("out of stock") }).Describe("Fail."),
		server.Tool("crash", func(context.Context, none) (string, error) { panic("shelf fell") }).Describe("Panic."),
		server.Tool("hang", func(ctx context.Context, _ none) (string, error) {
			server.Progress(ctx, 1, 2, "waiting")
			<-ctx.Done()
			return "", ctx.Err()
		}).Describe("Never answer."),
	)
	if err != nil {
		panic(err)
	}
	return s
}

func deskWith(rules string) string {
	return `{"mcpServers": {"desk": {"command": "desk"}}, "rules": [` + rules + `]}`
}

// A fixture is a Hub in a Toolbus folder of its own.
type fixture struct {
	*hub.Hub
	t      *testing.T
	home   string
	config *config.Config // the first
	url    string         // of its endpoint, if it has one

	mu      sync.Mutex
	reports []string
}

// open discards the log, unless opts has a Logger.
func open(t *testing.T, content string, opts hub.Options) *fixture {
	t.Helper()
	f := &fixture{t: t, home: t.TempDir()}
	t.Setenv("TOOLBUS_HOME", f.home)
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	opts.Report = func(message string) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.reports = append(f.reports, message)
	}
	f.config = f.parse(content)
	var err error
	if f.Hub, err = hub.Open(t.Context(), f.config, opts); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := f.Close(); err != nil {
			t.Error(err)
		}
	})
	return f
}

// serve opens a Hub behind an HTTP endpoint, for whose URL the config may write ENDPOINT.
func serve(t *testing.T, content string) *fixture {
	t.Helper()
	endpoint := &mcphttp.Server{Logger: slog.New(slog.DiscardHandler)}
	web := httptest.NewUnstartedServer(endpoint)
	url := "http://" + web.Listener.Addr().String() + mcphttp.Path
	f := open(t, strings.ReplaceAll(content, "ENDPOINT", url), hub.Options{HTTP: true})
	f.url = url
	if err := f.Attach(endpoint, ""); err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- endpoint.Serve(ctx, web.Listener) }()
	t.Cleanup(func() {
		stop()
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	return f
}

func (f *fixture) path() string { return filepath.Join(f.home, "toolbus.json") }

func (f *fixture) parse(content string) *config.Config {
	f.t.Helper()
	c, err := config.Parse(f.path(), []byte(content))
	if err != nil {
		f.t.Fatal(err)
	}
	return c
}

func (f *fixture) reload(content string) error { return f.Reload(f.parse(content)) }

func (f *fixture) mustReload(content string) {
	f.t.Helper()
	if err := f.reload(content); err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) wantReport(text string) {
	f.t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	wantIn(f.t, strings.Join(f.reports, "\n"), text)
}

// auditLines closes the Hub, and returns what its audit log has about a tool.
func (f *fixture) auditLines(tool string) (lines string) {
	f.Close()
	content, err := os.ReadFile(filepath.Join(f.home, hub.AuditFile))
	if err != nil {
		f.t.Fatal(err)
	}
	for line := range strings.Lines(string(content)) {
		if strings.Contains(line, fmt.Sprintf(`"tool":%q`, tool)) {
			lines += line
		}
	}
	return lines
}

func (f *fixture) server(name string) mcp.Conn {
	f.t.Helper()
	conn, err := f.Server(name)
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() { conn.Close() })
	return conn
}

func (f *fixture) dialAs(token, path, revision string) mcp.Conn {
	dialer := mcphttp.Dialer{DialOptions: mcp.DialOptions{Protocol: revision}, Header: http.Header{"Authorization": {"Bearer " + token}}}
	conn := dialer.Dial(f.url + path)
	f.t.Cleanup(func() { conn.Close() })
	return conn
}

// post is [teamtest.Post] for a path under the endpoint.
func (f *fixture) post(want int, path, body, name, value string) string {
	f.t.Helper()
	return teamtest.Post(f.t, want, f.url+path, body, name, value)
}

const initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`

// call returns the result of a tool, or the error, as text.
func call(t *testing.T, h mcp.Handler, tool string) string {
	return outcome(t.Context(), h, mcp.MethodCallTool, tool)
}

func getenv(t *testing.T, h mcp.Handler, tool, name string) string {
	t.Helper()
	res, err := client.New(h).CallTool(t.Context(), tool, map[string]string{"name": name})
	if err != nil {
		t.Fatal(err)
	}
	return res.Text()
}

func wantSetupError(t *testing.T, err error, text string) {
	t.Helper()
	if _, ok := errors.AsType[*hub.SetupError](err); !ok || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want a SetupError with %q", err, text)
	}
}

// outcome returns a request's result or error as text.
func outcome(ctx context.Context, h mcp.Handler, method, name string) string {
	res, err := h.ServeMCP(ctx, &mcp.Request{Method: method, Name: name})
	if err != nil {
		return err.Error()
	}
	return string(res.Fields.JSON())
}

func wantIn(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("want %q in %s", want, got)
	}
}
