package mcphttp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/access"
)

// Path is where [Server.Serve] puts the endpoint.
const Path = "/mcp"

// shutdownTime is how long running calls and tasks have to finish once serving is to end.
const shutdownTime = 10 * time.Second

// ErrExposed is wrapped by the error of [Server.Listen] for an address that it refuses.
var ErrExposed = errors.New("anyone on the network could call every tool")

// ListenAndServe is [Server.Listen] and then [Server.Serve].
func (s *Server) ListenAndServe(ctx context.Context, addr string) error {
	l, err := s.Listen(addr)
	if err != nil {
		return err
	}
	return s.Serve(ctx, l)
}

// Listen opens a TCP address. A bare ":PORT" means loopback. Any address that
// other machines can reach is refused, unless Authorize or AllowAnyone is set.
func (s *Server) Listen(addr string) (net.Listener, error) {
	if (s.Store == nil) != (s.Bus == nil) {
		return nil, errHalfShared
	}
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return nil, fmt.Errorf("%q is no address to listen on: write :PORT or HOST:PORT", addr)
	}
	if host = cmp.Or(host, "127.0.0.1"); !access.IsLoopback(host) && s.Authorize == nil && !s.AllowAnyone {
		return nil, fmt.Errorf("on %s %w: use :%s for this machine alone, set up authorization (Authorize), or opt out with AllowAnyone (-allow-anyone)", addr, ErrExposed, port)
	}
	return net.Listen("tcp", net.JoinHostPort(host, port))
}

// Serve serves the endpoint at [Path] until ctx is done, gives running calls and
// tasks ten seconds to finish, and returns nil. It closes l and s.
func (s *Server) Serve(ctx context.Context, l net.Listener) error {
	s.init()
	all := &endpoints{root: s, named: map[string]*Server{}}
	defer all.each(func(s *Server) { s.Close() })
	web := &http.Server{
		Handler: s.guard(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if at := all.find(r.URL.Path); at != nil {
				at.route(w, r)
			} else {
				http.Error(w, "the MCP endpoint is "+Path, http.StatusNotFound)
			}
		})),
		ConnContext: withConn,
		ReadTimeout: time.Minute,
		IdleTimeout: 2 * time.Minute,
		ErrorLog:    slog.NewLogLogger(s.edge.Logger.Handler(), slog.LevelWarn),
	}
	web.RegisterOnShutdown(func() { all.each((*Server).Drain) })
	defer web.Close()
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(lazyListener{l}) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTime)
	defer cancel()
	if s.replica == nil { // The clients of its tasks have nowhere else to go, so it listens on.
		all.shutdown(grace)
	}
	if web.Shutdown(grace) != nil {
		s.edge.Logger.Warn("cancelled the calls that were still running at shutdown", "waited", shutdownTime)
	}
	if s.replica != nil {
		all.shutdown(grace)
	}
	return nil
}

// endpoints are a Server and those that its Named has given so far. The root guards them all.
type endpoints struct {
	root  *Server
	mu    sync.Mutex
	named map[string]*Server
}

// find returns the endpoint at a path, or nil.
func (e *endpoints) find(path string) *Server {
	if path = strings.TrimSuffix(path, "/"); path == Path { // A redirect would lose the POST in some clients.
		return e.root
	}
	name, isBelow := strings.CutPrefix(path, Path+"/")
	if !isBelow || e.root.Named == nil {
		return nil
	}
	h := e.root.Named(name)
	if h == nil {
		return nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	s := e.named[name]
	if s == nil {
		s = &Server{Handler: h, Limits: e.root.Limits, Logger: e.root.Logger, Authorize: e.root.Authorize, Challenge: e.root.Challenge, Store: e.root.Store, Bus: e.root.Bus}
		s.init()
		if e.root.edge.IsStopping() {
			s.edge.Stop()
		}
		e.named[name] = s
	}
	return s
}

func (e *endpoints) shutdown(ctx context.Context) {
	var stopping sync.WaitGroup
	e.each(func(s *Server) {
		s.edge.Stop() // At once, so that an endpoint which is named from here on is stopped too.
		stopping.Go(func() { s.Shutdown(ctx) })
	})
	stopping.Wait()
}

func (e *endpoints) each(f func(*Server)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	f(e.root)
	for _, s := range e.named {
		f(s)
	}
}
