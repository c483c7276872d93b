package catalog

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// ackTime is how long listing waits for a server to accept the subscription to its changes.
const ackTime = 3 * time.Second

// A watcher is the part of a View that keeps its catalog current.
type watcher struct {
	turn chan struct{} // holds a value while someone lists the server, and guards the fields below it

	watched  mcp.Handler      // the server, in the name of the client whose process is watched
	seen     *Catalog         // what that process last listed
	standard bool             // that client has the capabilities that catalogs are made with
	wanted   mcp.Subscription // the changes that are subscribed to
	stopping func()           // ends that subscription, and waits for that; nil without one
	saved    time.Time        // when the cache was written

	queue    sync.Mutex // guards the fields below it
	attached bool
	stale    [Kinds]bool
	renew    bool            // the discovery is stale too
	renewal  <-chan struct{} // closed when the latest renewal has ended
	next     chan struct{}   // closed when the refresh that waits for its turn has ended
}

// watching reports whether the server is watched, and returns what to wait for if it is being listed anew.
func (v *View) watching() (attached bool, renewal <-chan struct{}) {
	v.queue.Lock()
	defer v.queue.Unlock()
	select {
	case <-v.renewal:
		v.renewal = nil
	default:
	}
	return v.attached, v.renewal
}

// attach subscribes to the server's changes and then lists it, both for a client
// with these capabilities. Later changes are applied to the catalog, and take says what becomes of the listing itself.
func (v *View) attach(ctx context.Context, capabilities json.RawMessage, take func(*Catalog)) error {
	select {
	case v.turn <- struct{}{}:
		defer func() { <-v.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if v.ready.Load() { // Another call was first.
		return nil
	}
	v.unsubscribe()
	h := withMeta(v.server.config.Handler, Client(v.server.config.Info, capabilities))
	c, err := v.fetchAll(ctx, h)
	if err != nil {
		v.unsubscribe()
		return err
	}
	v.server.answersLists.Store(true)
	v.watched = h
	v.seen = c
	v.standard = bytes.Equal(capabilities, AudienceFrom(v.ctx).capabilities())
	take(c)
	v.queue.Lock()
	defer v.queue.Unlock()
	v.attached = true
	return nil
}

// fetchAll discovers the server, subscribes to it and lists it, in one round.
func (v *View) fetchAll(ctx context.Context, h mcp.Handler) (*Catalog, error) {
	ctx, end := startRound(v.process.Observe(v.filters.collect(ctx)), func(discovery *mcp.Result) { v.subscribe(h, discovery) })
	defer end()
	found, err := h.ServeMCP(ctx, &mcp.Request{Method: mcp.MethodDiscover})
	if err != nil {
		return nil, err
	}
	c := &Catalog{
		discovery: found.Fields.JSON(),
		fetched:   time.Now(),
		stamp:     v.filters.stamp(v.ctx), // Only now, since the discovery may have pinned the server.
		proxied:   found.Meta.Get(mcp.MetaLegacyServer) != nil,
	}
	BeforeListing(ctx, found)
	for k := range Kinds {
		if err := c.fetch(ctx, h, v.server.config.Name, k, v.server.config.Logger); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// subscribe has the catalog refreshed at each notice that a discovery promises, unless that is so already.
// A connection subscribes again by itself when the server restarts, and then reports a change.
func (v *View) subscribe(h mcp.Handler, discovery *mcp.Result) {
	c := Catalog{discovery: discovery.Fields.JSON()}
	want := mcp.Subscription{
		Tools:     c.Declares("tools", "listChanged"),
		Prompts:   c.Declares("prompts", "listChanged"),
		Resources: c.Declares("resources", "listChanged"),
	}
	if want.Tools == v.wanted.Tools && want.Prompts == v.wanted.Prompts && want.Resources == v.wanted.Resources {
		return
	}
	v.unsubscribe()
	if !want.Tools && !want.Prompts && !want.Resources {
		return
	}
	ctx, cancel := context.WithCancel(v.ctx)
	accepted, ended := make(chan struct{}), make(chan struct{})
	accept := sync.OnceFunc(func() { close(accepted) })
	req := ListenRequest(want, nil, func(n mcp.Notification) {
		accept()
		for k := range Kinds {
			if n.Method == k.Notice() {
				v.refresh(k)
			}
		}
	})
	if !v.server.spawn(func() {
		defer close(ended)
		h.ServeMCP(ctx, req)
	}) {
		close(ended)
	}
	select {
	case <-accepted:
	case <-ended:
	case <-time.After(ackTime):
	}
	v.wanted = want
	v.stopping = func() {
		cancel()
		<-ended
	}
}

func (v *View) unsubscribe() {
	if v.stopping != nil {
		v.stopping()
	}
	v.wanted = mcp.Subscription{}
	v.stopping = nil
}

// ListenRequest returns the request for a subscription.
func ListenRequest(want mcp.Subscription, meta mcp.Object, notify func(mcp.Notification)) *mcp.Request {
	return &mcp.Request{Method: mcp.MethodListen, Params: SubscriptionParams(want), Meta: meta, Notify: notify}
}

// SubscriptionParams returns the parameters of a subscription, and of its acknowledgement.
func SubscriptionParams(s mcp.Subscription) mcp.Object {
	return mcp.Object{{Name: "notifications", Value: rawjson.MustMarshal(s)}}
}

// refresh has some lists fetched again, and never blocks. The channel is closed when that has ended.
func (v *View) refresh(stale ...Kind) <-chan struct{} {
	v.queue.Lock()
	defer v.queue.Unlock()
	return v.refreshLocked(stale...)
}

func (v *View) refreshLocked(stale ...Kind) <-chan struct{} {
	for _, k := range stale {
		v.stale[k] = true
	}
	if v.next == nil {
		v.next = make(chan struct{})
		if !v.server.spawn(v.relist) {
			close(v.next)
		}
	}
	return v.next
}

func (v *View) relist() {
	v.turn <- struct{}{}
	defer func() { <-v.turn }()
	v.queue.Lock()
	stale, renew, done := v.stale, v.renew, v.next
	clear(v.stale[:])
	v.renew = false
	v.next = nil
	v.queue.Unlock()
	defer close(done)
	if v.seen == nil {
		return
	}
	now, next := *v.seen, *v.catalog.Load()
	if renew {
		v.rediscover(&next)
	}
	for k := range Kinds {
		if !stale[k] {
			continue
		}
		if err := now.fetch(v.ctx, v.watched, v.server.config.Name, k, v.server.config.Logger); err != nil {
			if v.ctx.Err() == nil {
				v.server.config.Logger.Warn("could not list the server again; its last catalog stays", "error", err)
			}
			return
		}
		next.Lists[k] = next.Lists[k].patched(v.server.config.Name, &v.seen.Lists[k], &now.Lists[k])
	}
	v.seen = &now
	if stale[Tools] {
		next.fetched = time.Now()
	}
	v.publish(&next)
}

// outdate drops a cached catalog, and has a running server listed anew.
func (v *View) outdate() {
	if c := v.Known(); c != nil && c.cached && v.catalog.CompareAndSwap(c, dropped) {
		os.Remove(v.cache)
		v.server.config.OnChange(v.ctx, []Kind{Tools, Prompts, Resources}, false)
	}
	if v.hasStarted.Load() {
		v.queue.Lock()
		defer v.queue.Unlock()
		v.renew = true
		v.renewal = v.refreshLocked(Tools, Prompts, Resources, Templates, Skills)
	}
}

// rediscover brings a catalog's discovery up to date, before all its lists are.
func (v *View) rediscover(c *Catalog) {
	stamp := v.filters.stamp(v.ctx)
	found, err := v.watched.ServeMCP(v.ctx, &mcp.Request{Method: mcp.MethodDiscover})
	if err != nil {
		return // The lists will fail too, and say why.
	}
	c.discovery = found.Fields.JSON()
	// What another client is shown may lack something. The old stamp then has the next run fetch the catalog anew.
	if v.standard {
		c.stamp = stamp
	}
}
