// Package console serves the operator's page of a gateway, on loopback.
//
// The page's files hold no data. All data and every change go through /api/,
// which takes only the key that a browser got for a link: see access.go.
package console

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

//go:embed page
var files embed.FS

const maxBody = 16 << 20

// Config is what a console shows and changes. Only AuditPath may be left out.
type Config struct {
	Hub       *hub.Hub
	Gateway   *gateway.Gateway // Hub's, with its servers behind Guard
	Guard     *guard.Guard
	Running   *Running // tracks Gateway's servers
	AuditPath string   // empty if calls are not logged

	// Announce shows the operator a link, which opens the console once. It is called again when that is spent.
	Announce func(link string)

	// Redact takes secrets out of an error's text.
	Redact func(string) string

	Logger *slog.Logger
}

type console struct {
	Config
	entrance  entrance
	calls     callLog
	checks    checks
	trials    trials
	sandboxes sandboxes

	listChanges atomic.Int64
}

// operator is the caller of all that the console lists and tries. No token or login has its issuer.
func operator(ctx context.Context) context.Context {
	ctx = catalog.WithAudience(ctx, catalog.Drawing) // The console draws pages, and its lists must agree with its calls.
	return mcp.WithCaller(ctx, mcp.Caller{Issuer: "toolbus:console", Subject: "console"})
}

// Serve serves the console on l, which comes from [Listen], until ctx is done. It closes l.
func Serve(ctx context.Context, l net.Listener, config Config) error {
	c := &console{Config: config}
	c.entrance.open("http://"+l.Addr().String(), config.Announce, config.Guard.AddSecrets)
	c.trials.life = ctx
	go c.followLists(ctx)
	c.calls.open(config.AuditPath, &config.Running.reasons)
	defer c.calls.close()
	ctx, cancel := context.WithCancel(ctx)
	c.checks = checks{hub: config.Hub, locked: config.Hub.Parts().Pins.Frozen, life: ctx, byServer: map[string]*check{}}
	defer c.checks.wait()
	defer cancel()
	web := &http.Server{
		Handler:           c.sandboxes.serve(protect(c.routes())),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(config.Logger.Handler(), slog.LevelWarn),
	}
	defer context.AfterFunc(ctx, func() { web.Close() })()
	for _, other := range c.sandboxes.listen(l) {
		go web.Serve(other) // It closes other.
	}
	if err := web.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (c *console) routes() http.Handler {
	api := http.NewServeMux()
	api.Handle("POST /api/state", endpoint(c, c.state))
	api.Handle("POST /api/features", endpoint(c, c.features))
	api.Handle("POST /api/check", endpoint(c, c.check))
	api.Handle("POST /api/restart", endpoint(c, c.restart))
	api.Handle("POST /api/kept", endpoint(c, c.kept))
	api.Handle("POST /api/stop-kept", endpoint(c, c.stopKept))
	api.Handle("POST /api/flows", endpoint(c, c.flows))
	api.Handle("POST /api/clear-flow", endpoint(c, c.clearFlow))
	api.Handle("POST /api/decline-call", endpoint(c, c.declineCall))
	api.Handle("POST /api/review", endpoint(c, c.review))
	api.Handle("POST /api/approve-pins", endpoint(c, c.approvePins))
	api.Handle("POST /api/approve-call", endpoint(c, c.approveCall))
	api.Handle("POST /api/answer", endpoint(c, c.trials.answer))
	api.Handle("POST /api/try", endpoint(c, c.try))
	api.Handle("POST /api/trials", endpoint(c, c.trials.news))
	api.Handle("POST /api/cancel-trial", endpoint(c, c.trials.cancel))
	api.Handle("POST /api/forget-trial", endpoint(c, c.trials.forget))
	api.Handle("POST /api/open-page", endpoint(c, c.openPage))

	page, _ := fs.Sub(files, "page") // The name is valid.
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(page))
	mux.HandleFunc("POST /enter", c.entrance.enter)
	mux.Handle("POST /api/", c.entrance.require(api))
	return mux
}

// endpoint serves f with JSON both ways. An error goes out as plain text.
func endpoint[In, Out any](c *console, f func(context.Context, In) (Out, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var in In
		if !decode(w, r, &in) {
			return
		}
		out, err := f(r.Context(), in)
		if err != nil {
			http.Error(w, c.describe(err), http.StatusConflict)
			return
		}
		reply(w, out)
	}
}

// decode reads a request's body into v, or else answers it and returns false.
func decode(w http.ResponseWriter, r *http.Request, v any) bool {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err == nil {
		err = rawjson.Unmarshal(body, v)
	}
	if err != nil {
		http.Error(w, fmt.Sprintf("the request must be JSON of at most %d MiB: %v", maxBody>>20, err), http.StatusBadRequest)
	}
	return err == nil
}

func reply(w http.ResponseWriter, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.Write(append(rawjson.MustMarshal(v), '\n'))
}

// describe returns an error's text for the page, and "" for nil.
func (c *console) describe(err error) string {
	if err == nil {
		return ""
	}
	return c.Redact(err.Error())
}
