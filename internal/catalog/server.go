package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/share"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// maxViews bounds the callers of one server. It is fewer than a connection holds.
const maxViews = 200

// ErrRetired is the error of a server that takes no more requests: see [Server.Retire].
var ErrRetired = errors.New("it has just been taken out of the gateway or replaced; try again")

// A Config holds the settings of a [Server].
type Config struct {
	Name    string // goes before the names of its tools and prompts
	Handler mcp.Handler
	Closer  io.Closer // may be nil
	Filter  Filter    // beside those in Handler that call [Register]; may be nil

	Info     json.RawMessage // names the client that lists it
	ListWait time.Duration   // how long a list waits for it to start
	Logger   *slog.Logger

	// CacheDir is the folder for its catalogs, and CacheKey stands for all that decides them. Without both, none is cached.
	CacheDir, CacheKey string

	// Replicated says that a client may have listed the server in another process, and so must hear of any change.
	Replicated bool

	// OnChange hears that the caller in ctx must list again. Relisted is set if the
	// server has listed something else, and not if its cached catalog was only dropped.
	OnChange func(ctx context.Context, changed []Kind, relisted bool)
}

// A Server has the catalogs of one server, and keeps it open while it is in use. It is safe for concurrent use.
type Server struct {
	config   Config
	limitLog *share.Log

	life context.Context // ends when it is retired
	end  context.CancelFunc

	refreshed    atomic.Bool // so its cached catalogs no longer hold
	answersLists atomic.Bool // it has been listed for some caller

	mu    sync.Mutex
	views map[string]*View // the Plain one of each caller
	uses  int64            // counts uses of views, to tell which was used last
	busy  sync.WaitGroup   // calls, and the work of views; added to under mu
}

// NewServer returns a Server. It does not contact the Handler.
func NewServer(config Config) *Server {
	s := &Server{config: config, limitLog: share.NewLog(config.Logger), views: map[string]*View{}}
	s.life, s.end = context.WithCancel(context.Background())
	return s
}

// View returns the server as the caller and the audience in ctx see it.
func (s *Server) View(ctx context.Context) *View {
	v, wasFull := s.viewOf(mcp.CallerFrom(ctx))
	if wasFull {
		s.limitLog.Hit(ctx, "callers' catalogs", "value", maxViews)
	}
	switch AudienceFrom(ctx) {
	case Drawing:
		return v.twin
	case Either:
		return atHand(v, v.twin)
	}
	return v
}

// atHand returns the view that can be listed without another start, since a legacy server runs once for each.
func atHand(plain, drawing *View) *View {
	if drawing.hasStarted.Load() {
		return drawing
	}
	if c := drawing.Known(); c != nil && c != dropped && !plain.hasStarted.Load() {
		return drawing
	}
	return plain
}

func (s *Server) viewOf(caller mcp.Caller) (v *View, wasFull bool) {
	key := caller.AccessKey()
	s.mu.Lock()
	defer s.mu.Unlock()
	v = s.views[key]
	if v == nil {
		wasFull = len(s.views) >= maxViews
		if wasFull {
			s.dropOldestView()
		}
		v = newViews(s, caller, key)
		s.views[key] = v
	}
	s.uses++
	v.lastUse = s.uses
	return v, wasFull
}

// dropOldestView makes room. A caller has a view for each set of scopes and groups, so one can hold many.
func (s *Server) dropOldestView() {
	views := slices.SortedFunc(maps.Values(s.views), func(a, b *View) int { return cmp.Compare(a.lastUse, b.lastUse) })
	oldest := views[share.Victim(views, maxViews, func(v *View) share.Caller { return share.CallerFrom(v.ctx) })]
	oldest.end()
	oldest.twin.end()
	delete(s.views, oldest.Caller)
}

// Views returns those of the callers that have used the server lately.
func (s *Server) Views() []*View {
	s.mu.Lock()
	defer s.mu.Unlock()
	var views []*View
	for _, v := range s.views {
		views = append(views, v, v.twin)
	}
	return views
}

// HasLink reports whether the server has given the caller in ctx a link to a URI, or a skill that holds it.
func (s *Server) HasLink(ctx context.Context, uri string) bool {
	s.mu.Lock()
	v := s.views[mcp.CallerFrom(ctx).AccessKey()]
	s.mu.Unlock()
	return v != nil && (v.Links.Has(uri) || v.Links.hasSkillWith(uri))
}

// Refresh lists the server again for the callers that it runs for, and drops the others' cached catalogs. It does not wait.
func (s *Server) Refresh() {
	s.refreshed.Store(true)
	for _, v := range s.Views() {
		v.outdate()
	}
}

// Hold keeps the server open until [Server.Release] is called. It reports false, and holds nothing, once the server is retired.
func (s *Server) Hold() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		return false
	}
	s.busy.Add(1)
	return true
}

// HoldAgain is Hold for a server that is held already. It also holds one that is retired.
func (s *Server) HoldAgain() { s.busy.Add(1) }

// Release ends one hold.
func (s *Server) Release() { s.busy.Done() }

// spawn runs f in the background, unless the server is retired, and reports whether it did.
func (s *Server) spawn(f func()) bool {
	if !s.Hold() {
		return false
	}
	go func() {
		defer s.Release()
		f()
	}()
	return true
}

// AfterRetiring has f called once the server is retired, as [context.AfterFunc] does.
func (s *Server) AfterRetiring(f func()) (stop func() bool) { return context.AfterFunc(s.life, f) }

// Retire refuses new holds, and closes the server once the others have ended, or at once when patience is done.
func (s *Server) Retire(patience context.Context) {
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	idle := make(chan struct{})
	go func() {
		s.busy.Wait()
		close(idle)
	}()
	select {
	case <-idle:
	case <-patience.Done():
	}
	if s.config.Closer != nil {
		s.config.Closer.Close()
		<-idle
	}
}
