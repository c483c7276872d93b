package catalog

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/lifetime"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	cacheLife   = 24 * time.Hour // after this, a list also starts a server whose catalog is cached
	catalogLife = time.Minute    // after this, a list has a running server listed again
	maxRetry    = 30 * time.Second
)

// A View is one server as one caller's clients of one [Audience] see it. It starts the server on first
// need, and again until that works. It is safe for concurrent use.
type View struct {
	Caller string // the caller's access key
	Links  *Links // of the caller, whatever the audience

	server  *Server
	twin    *View  // the same caller's, for the other audience
	cache   string // its file; empty if it has none
	lastUse int64  // guarded by Server.mu

	ctx context.Context // has the caller
	end context.CancelFunc

	loadCache  sync.Once
	catalog    atomic.Pointer[Catalog] // nil while unknown
	listed     atomic.Bool             // a client has seen it, and so must hear of changes
	doubted    atomic.Bool             // another replica, or its twin, has seen it change
	ready      atomic.Bool             // calls can go straight through
	hasStarted atomic.Bool
	startedAt  atomic.Pointer[time.Time]
	filters    filterSet
	process    lifetime.Observer
	watcher

	starting sync.Mutex
	attempt  *attempt // the latest
	first    time.Time
	failures int
	lastErr  error // of the latest attempt that has ended
}

// An attempt is one try at starting and listing a server.
type attempt struct {
	done chan struct{} // closed once err is set
	err  error
}

func (a *attempt) hasEnded() bool {
	select {
	case <-a.done:
		return true
	default:
		return false
	}
}

// newViews makes a caller's two views, and returns the plain one.
func newViews(s *Server, caller mcp.Caller, key string) *View {
	links := &Links{}
	plain := newView(s, caller, key, Plain, links)
	plain.twin = newView(s, caller, key, Drawing, links)
	plain.twin.twin = plain
	return plain
}

func newView(s *Server, caller mcp.Caller, key string, a Audience, links *Links) *View {
	v := &View{Caller: key, Links: links, server: s, cache: s.cachePath(key, a), watcher: watcher{turn: make(chan struct{}, 1)}}
	if own := s.config.Filter; own != nil {
		v.filters.found = []Filter{own}
	}
	v.ctx, v.end = context.WithCancel(v.process.Observe(v.filters.collect(WithAudience(mcp.WithCaller(s.life, caller), a))))
	return v
}

// Known returns the catalog, from the cache if the server has not been listed yet, or nil. It starts no server.
func (v *View) Known() *Catalog {
	v.loadCache.Do(func() {
		if v.cache == "" || v.server.refreshed.Load() {
			return
		}
		c := readCache(v.cache, v.server.config.Name)
		if c == nil {
			return
		}
		v.filters.probe(v.ctx, v.server.config.Handler)
		if c.stamp == v.filters.stamp(v.ctx) {
			v.catalog.Store(c)
		}
	})
	return v.catalog.Load()
}

// Withheld returns the server's own names of what its filters keep out of a list.
func (v *View) Withheld(k Kind) []string { return v.filters.withheld(v.ctx, k.Method()) }

// Find returns the tool or prompt that a request names, once [View.Prepare] has succeeded.
// For one that is withheld it returns only the names: the request goes to the filter, which says why.
func (v *View) Find(ctx context.Context, k Kind, name string) (Entry, bool) {
	if e, ok := v.Known().Lists[k].Find(name); ok {
		return e, true
	}
	select { // The notice of a change may still be on its way, or the server may send none.
	case <-v.refresh(k):
	case <-ctx.Done():
	}
	if e, ok := v.Known().Lists[k].Find(name); ok {
		return e, true
	}
	server := v.server.config.Name
	for _, own := range v.Withheld(k) {
		if shown := names.Shown(server, own); name == shown || name == names.Former(server, own) || name == server+names.Separator+own {
			return Entry{Own: own, Shown: shown}, true
		}
	}
	return Entry{}, false
}

// Show returns the catalog, or nil, for a client's list. From now on [Config.OnChange] hears of its changes.
func (v *View) Show() *Catalog {
	v.listed.Store(true)
	v.checkCache()
	return v.Known()
}

// Doubt takes the news that the server has listed something else in another process. That holds for both audiences.
func (v *View) Doubt() {
	v.doubt()
	v.twin.doubt()
}

func (v *View) doubt() {
	v.doubted.Store(true)
	v.checkCache()
}

// checkCache starts a server whose cached catalog a client has seen, if it has changed elsewhere.
// One that runs here sends its own notice.
func (v *View) checkCache() {
	if v.doubted.Load() && v.listed.Load() && !v.hasStarted.Load() {
		v.start(false)
	}
}

// start returns the attempt that is under way or has worked. If the last one failed, it makes another only if again is set.
func (v *View) start(again bool) (a *attempt, first time.Time) {
	v.starting.Lock()
	defer v.starting.Unlock()
	if a = v.attempt; a != nil && !(again && a.hasEnded() && a.err != nil) {
		return a, v.first
	}
	if a == nil {
		v.first = time.Now()
		v.hasStarted.Store(true)
		v.startedAt.Store(new(v.first))
	}
	a = &attempt{done: make(chan struct{})}
	v.attempt = a
	if !v.server.spawn(func() { v.try(a) }) {
		a.err = ErrRetired
		close(a.done)
	}
	return a, v.first
}

func (v *View) try(a *attempt) {
	v.Known()
	a.err = v.attach(v.ctx, AudienceFrom(v.ctx).capabilities(), v.publish)
	if v.ctx.Err() != nil {
		a.err = ErrRetired
	}
	v.starting.Lock()
	failures := v.failures
	v.failures++
	v.lastErr = a.err
	close(a.done)
	v.starting.Unlock()
	switch {
	case a.err == nil && failures > 0:
		v.server.config.Logger.Info("the server is back")
		return
	case a.err == nil || a.err == ErrRetired:
		return
	case failures == 0:
		v.server.config.Logger.Warn("the server is unavailable, and will be tried again", "error", a.err)
	}
	select {
	case <-time.After(min(time.Second/2<<min(failures, 8), maxRetry)):
		if latest, _ := v.start(false); latest == a { // Otherwise a call has tried meanwhile, and that attempt will retry.
			v.start(true)
		}
	case <-v.ctx.Done():
	}
}

type startWaitKey struct{}

// WithStartWait returns a context whose lists wait this long for a server to start, in place of [Config.ListWait].
func WithStartWait(ctx context.Context, wait time.Duration) context.Context {
	return context.WithValue(ctx, startWaitKey{}, wait)
}

// ForListing sets going whatever a list of this kind needs, and returns what to
// wait for and until when. The channel is nil if there is nothing to wait for.
func (v *View) ForListing(ctx context.Context, k Kind) (done <-chan struct{}, until time.Time) {
	c, wait := v.Known(), v.server.config.ListWait
	running, renewal := v.watching()
	switch {
	case c == nil || c == dropped:
		if own, ok := ctx.Value(startWaitKey{}).(time.Duration); ok {
			wait = own
		}
		a, first := v.start(false)
		return a.done, first.Add(wait)
	case renewal != nil:
		return renewal, time.Now().Add(wait / 5)
	case running && time.Since(c.fetched) <= cacheLife && v.process.IsStopped(): // It is not started only to be listed again.
	case running && k == Resources: // These come and go, mostly without notice.
		return v.refresh(Resources), time.Now().Add(wait / 5)
	case running && k == Skills && c.HasSkills(): // Their digests change with any file, and no notice is promised.
		return v.refresh(Skills), time.Now().Add(wait / 5)
	case running && time.Since(c.fetched) > catalogLife:
		v.refresh(Tools, Prompts, Resources, Templates, Skills)
	case !running && time.Since(c.fetched) > cacheLife:
		v.start(false)
	}
	return nil, time.Time{}
}

// Prepare returns once the server has been started and listed, and can take a client's request.
func (v *View) Prepare(ctx context.Context, req *mcp.Request) error {
	if v.ready.Load() || req.State != "" && v.Known() != nil {
		return nil
	}
	ctx = ForCall(ctx)
	// A legacy server runs once for each set of capabilities, and the one to watch is the one that serves
	// calls. If that lists just what is cached, as most do, no other needs to be started for the catalog.
	capabilities := mcp.Split(req.Meta.Get(mcp.MetaClientCapabilities)).JSON()
	if cached := v.Known(); cached != nil && cached != dropped && !cached.IsStateless() && !v.hasStarted.Swap(true) {
		v.startedAt.Store(new(time.Now()))
		v.attach(ctx, capabilities, func(c *Catalog) {
			if changedKinds(cached, c) == nil {
				v.publish(c)
				v.ready.Store(true)
			}
		})
		if v.ready.Load() {
			return nil
		}
	}
	if err := v.awaitStart(ctx); err != nil {
		return err
	}
	if v.Known().IsStateless() {
		v.ready.Store(true)
		return nil
	}
	return v.attach(ctx, capabilities, func(c *Catalog) {
		if c.proxied { // The process that serves calls may be older than the gateway, and have more tools by now.
			v.publish(v.Known().with(v.server.config.Name, c))
		}
		v.ready.Store(true)
	})
}

// awaitStart starts the server for a call. It tries again while the server may only be busy, as with another caller's call.
func (v *View) awaitStart(ctx context.Context) error {
	for {
		a, _ := v.start(true)
		select {
		case <-a.done:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if !v.server.mayBeBusy(a.err) {
			return a.err
		}
	}
}

// publish makes c the catalog, and tells clients what has changed.
func (v *View) publish(c *Catalog) {
	old := v.catalog.Swap(c)
	wasKnown := old != nil && old != dropped
	if old == nil {
		old = &Catalog{}
	}
	changed := changedKinds(old, c)
	if changed != nil && (v.listed.Load() || wasKnown && v.server.config.Replicated) {
		v.server.config.OnChange(v.ctx, changed, true)
	}
	if wasKnown && slices.Contains(changed, Tools) {
		v.twin.doubt()
	}
	differs := changed != nil || c.stamp != old.stamp || string(c.discovery) != string(old.discovery)
	if v.cache != "" && (differs || c.fetched.Sub(v.saved) > cacheLife/2) {
		v.saved = c.fetched
		if err := writeCache(v.cache, c); err != nil {
			v.server.config.Logger.Warn("could not cache the catalog", "error", err)
		}
	}
}
