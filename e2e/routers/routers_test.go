// Package routers_test mounts an endpoint under popular routers, with their usual middleware.
package routers_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	gingzip "github.com/gin-contrib/gzip"
	"github.com/gin-gonic/gin"
	"github.com/go-chi/chi/v5"
	chimw "github.com/go-chi/chi/v5/middleware"
	"github.com/labstack/echo/v4"
	echomw "github.com/labstack/echo/v4/middleware"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/server"
)

// These routers take the user's name from a header, in place of real authentication.
const userHeader = "X-User"

func nameCaller(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx := mcp.WithCaller(r.Context(), mcp.Caller{Subject: r.Header.Get(userHeader)})
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}

func underServeMux(endpoint http.Handler) http.Handler {
	api := http.NewServeMux()
	api.Handle("/mcp", nameCaller(endpoint))
	return http.StripPrefix("/api", http.MaxBytesHandler(api, 1<<20))
}

func underChi(endpoint http.Handler) http.Handler {
	router := chi.NewRouter()
	logger := chimw.RequestLogger(&chimw.DefaultLogFormatter{Logger: log.New(io.Discard, "", 0)})
	router.Use(chimw.RequestID, logger, chimw.Recoverer, chimw.Timeout(time.Minute), chimw.Compress(5, "application/json", "text/*"))
	router.Route("/api", func(api chi.Router) {
		api.With(nameCaller).Handle("/mcp", endpoint)
	})
	return router
}

func newGin() *gin.Engine {
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	router.Use(gin.LoggerWithWriter(io.Discard), gin.Recovery())
	router.Use(func(c *gin.Context) { c.Set("user", c.GetHeader(userHeader)) })
	return router
}

func underGin(endpoint http.Handler) http.Handler {
	router := newGin()
	router.Use(gingzip.Gzip(gingzip.DefaultCompression))
	router.Any("/api/mcp", func(c *gin.Context) {
		ctx := mcp.WithCaller(c.Request.Context(), mcp.Caller{Subject: c.GetString("user")})
		endpoint.ServeHTTP(c.Writer, c.Request.WithContext(ctx))
	})
	return router
}

// asGinFallback is served with the status preset to 404.
func asGinFallback(endpoint http.Handler) http.Handler {
	router := newGin()
	router.NoRoute(gin.WrapH(nameCaller(endpoint)))
	return router
}

func underEcho(endpoint http.Handler) http.Handler {
	router := echo.New()
	logger := echomw.RequestLoggerWithConfig(echomw.RequestLoggerConfig{
		LogStatus:     true,
		LogValuesFunc: func(echo.Context, echomw.RequestLoggerValues) error { return nil },
	})
	router.Use(logger, echomw.Recover(), echomw.BodyLimit("1M"), echomw.ContextTimeout(time.Minute), echomw.GzipWithConfig(echomw.GzipConfig{MinLength: 1024}))
	router.Any("/api/mcp", echo.WrapHandler(nameCaller(endpoint)))
	return router
}

var routers = map[string]func(endpoint http.Handler) http.Handler{
	"net/http": underServeMux, "chi": underChi, "gin": underGin, "gin fallback": asGinFallback, "echo": underEcho,
}

const padding = 4096 // past the size from which responses are compressed

type fixture struct {
	router   string
	server   *server.Server
	endpoint *mcphttp.Server
	web      *httptest.Server
	revision string
	proceed  chan struct{} // lets the tools "progress" and "later" return
}

// each runs a test under every router, in both eras. Outer wraps the router.
func each(t *testing.T, outer func(http.Handler) http.Handler, test func(*testing.T, context.Context, *fixture)) {
	for name, mount := range routers {
		for _, revision := range mcp.Versions()[:2] {
			t.Run(name+"/"+revision, func(t *testing.T) {
				f := &fixture{router: name, revision: revision, proceed: make(chan struct{}, 1)}
				f.server = server.New("routed", server.Config{Tasks: server.TaskConfig{PollInterval: time.Millisecond}})
				f.addTools()
				f.endpoint = &mcphttp.Server{Handler: f.server, Logger: slog.New(slog.DiscardHandler)}
				f.web = httptest.NewServer(outer(mount(f.endpoint)))
				defer f.web.Close()
				defer f.endpoint.Close()
				ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
				defer cancel()
				test(t, ctx, f)
			})
		}
	}
}

func unchanged(h http.Handler) http.Handler { return h }

func (f *fixture) addTools() {
	who := func(ctx context.Context, _ struct{}) (string, error) {
		return mcp.CallerFrom(ctx).Subject + strings.Repeat(" ", padding), nil
	}
	wait := func(ctx context.Context, in struct{}) (string, error) {
		server.Progress(ctx, 1, 2, "")
		select {
		case <-f.proceed:
			return who(ctx, in)
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
	f.server.Add(
		server.Tool("who", who).Describe("Name the caller."),
		server.Tool("ask", who).Describe("Ask first.").Confirm("Sure?"),
		server.Tool("progress", wait).Describe("Report progress, and wait."),
		server.Tool("later", wait).Describe("Wait in a task.").Task(server.TaskRequired),
	)
}

func (f *fixture) isModern() bool { return f.revision == mcp.Versions()[0] }

func (f *fixture) connect(t *testing.T, user string) *client.Client {
	dialer := mcphttp.Dialer{Header: http.Header{userHeader: {user}}}
	dialer.Protocol = f.revision
	dialer.Logger = slog.New(slog.DiscardHandler)
	c := client.New(dialer.Dial(f.web.URL + "/api/mcp"))
	c.Elicit = func(context.Context, *mcp.Elicitation) (*mcp.ElicitResult, error) {
		return &mcp.ElicitResult{Action: mcp.Accept}, nil
	}
	t.Cleanup(func() { c.Close() })
	return c
}

// callAs returns an error unless the tool runs, and sees user as its caller.
func callAs(ctx context.Context, c *client.Client, tool, user string) error {
	got, err := client.Call[string](ctx, c, tool, nil)
	if err == nil && got != user+strings.Repeat(" ", padding) {
		return fmt.Errorf("%s saw %.20q, want %s", tool, got, user)
	}
	return err
}

// subscribed runs then once a subscription is open, and reports the first error or update.
func subscribed(ctx context.Context, c *client.Client, then func() (stop bool)) error {
	for change, err := range c.Listen(ctx, mcp.Subscription{ResourceURIs: []string{"note://a"}}) {
		if err != nil || change.URI == "note://a" || then() {
			return err
		}
	}
	return io.ErrUnexpectedEOF
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Error(err)
	}
}

func TestCallsQuestionsAndStreams(t *testing.T) {
	each(t, unchanged, func(t *testing.T, ctx context.Context, f *fixture) {
		ann, bob := f.connect(t, "ann"), f.connect(t, "bob")
		check(t, callAs(ctx, ann, "who", "ann"))
		check(t, callAs(ctx, bob, "ask", "bob"))
		onceHeard := client.WithProgress(ctx, func(mcp.Progress) { f.proceed <- struct{}{} })
		check(t, callAs(onceHeard, ann, "progress", "ann"))
		check(t, subscribed(ctx, ann, func() bool {
			f.server.ResourceUpdated("note://a")
			return false
		}))
	})
}

func TestATaskKeepsItsCallerWhileContextsAreReused(t *testing.T) {
	each(t, unchanged, func(t *testing.T, ctx context.Context, f *fixture) {
		if !f.isModern() {
			t.Skip("only the modern era has tasks")
		}
		ann, bob := f.connect(t, "ann"), f.connect(t, "bob")
		id, _, err := ann.StartTool(ctx, "later", nil)
		check(t, err)
		for range 4 {
			check(t, callAs(ctx, bob, "who", "bob"))
		}
		f.proceed <- struct{}{}
		res, err := ann.WaitTask(ctx, id)
		if err != nil || strings.TrimSpace(res.Text()) != "ann" {
			t.Errorf("the task gave %v, %v", res, err)
		}
	})
}

func TestShutdownEndsStreamsAndLetsCallsFinish(t *testing.T) {
	each(t, unchanged, func(t *testing.T, ctx context.Context, f *fixture) {
		ann := f.connect(t, "ann")
		check(t, subscribed(ctx, ann, func() bool {
			stopped := make(chan error, 1)
			onceRunning := client.WithProgress(ctx, func(mcp.Progress) {
				go func() {
					check(t, f.endpoint.Shutdown(ctx))
					f.proceed <- struct{}{}
					stopped <- f.web.Config.Shutdown(ctx)
				}()
			})
			if err := callAs(onceRunning, ann, "progress", "ann"); err != nil {
				t.Fatal(err)
			}
			check(t, <-stopped)
			return true
		}))
	})
}

// The routers' writers have a Flush even here, and echo's panics.
func TestBehindTimeoutHandler(t *testing.T) {
	timeout := func(h http.Handler) http.Handler { return http.TimeoutHandler(h, time.Minute, "") }
	each(t, timeout, func(t *testing.T, ctx context.Context, f *fixture) {
		if f.router == "gin" {
			t.Skip("its gzip has no Unwrap, so this is the slow case of a buffer, which package mcphttp tests on a fake clock")
		}
		wantCause := func(err error) {
			t.Helper()
			if err == nil || !strings.Contains(err.Error(), "cannot flush") {
				t.Errorf("want an error that blames the middleware, got %v", err)
			}
		}
		ann := f.connect(t, "ann")
		f.proceed <- struct{}{}
		check(t, callAs(client.WithProgress(ctx, func(mcp.Progress) {}), ann, "progress", "ann"))
		if err := callAs(ctx, ann, "ask", "ann"); f.isModern() {
			check(t, err)
		} else {
			wantCause(err)
		}
		wantCause(subscribed(ctx, ann, func() bool { return true }))
	})
}
