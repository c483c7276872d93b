package gateway

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolbus-mcp/toolbus/gateway/internal/replica"
	"github.com/toolbus-mcp/toolbus/internal/mailbox"
	"github.com/toolbus-mcp/toolbus/internal/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A server tells only those who listen. So the replica with a client's subscription
// has the others listen to their own children for it, under a lease that it renews.
const (
	renewTime = 30 * time.Second
	leaseTime = 3 * renewTime
)

// A watchMessage takes or renews a lease, brings its news, or with only an ID ends it.
type watchMessage struct {
	ID     string
	Server string
	Share  mcp.Subscription
	Meta   mcp.Object
	Notice *mcp.Notification
}

type watches struct {
	mu     sync.Mutex
	ours   map[string]*remoteWatch // by ID
	theirs map[string]*lease
}

// A remoteWatch is a part of a subscription here that other replicas serve.
type remoteWatch struct {
	out    *mailbox.Box
	due    chan struct{}
	missed atomic.Bool // News may have been lost.
}

// A lease is a part of a subscription elsewhere that this replica serves.
type lease struct {
	end    context.CancelFunc
	expiry *time.Timer
}

// A place is a server in a replica, or in all others.
type place struct{ holder, server string }

func (w *watches) renew(outage bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, watch := range w.ours {
		if outage {
			watch.missed.Store(true)
		}
		select {
		case watch.due <- struct{}{}:
		default:
		}
	}
}

// watchElsewhere passes on the news of a share from other replicas, until ctx ends.
func (g *Gateway) watchElsewhere(ctx context.Context, at place, share mcp.Subscription, meta mcp.Object, out *mailbox.Box) {
	for ctx.Err() == nil {
		g.holdLease(ctx, at, watchMessage{ID: rand.Text(), Server: at.server, Share: share, Meta: meta}, out)
		// After an outage a new lease has each task's status sent again, but not that of a resource.
		markUpdated(out, share.ResourceURIs)
	}
}

// holdLease returns when ctx ends, or the bus is back from an outage.
func (g *Gateway) holdLease(ctx context.Context, at place, m watchMessage, out *mailbox.Box) {
	watch := &remoteWatch{out: out, due: make(chan struct{}, 1)}
	g.watches.mu.Lock()
	g.watches.ours[m.ID] = watch
	g.watches.mu.Unlock()
	for ctx.Err() == nil && !watch.missed.Load() {
		g.node.Tell(ctx, at.holder, m)
		select {
		case <-watch.due:
		case <-time.After(renewTime):
		case <-ctx.Done():
		}
	}
	g.watches.mu.Lock()
	delete(g.watches.ours, m.ID)
	g.watches.mu.Unlock()
	g.node.Tell(ctx, at.holder, watchMessage{ID: m.ID})
}

func (g *Gateway) hear(ctx context.Context, from string, body json.RawMessage) {
	var m watchMessage
	if rawjson.Unmarshal(body, &m) != nil {
		return
	}
	g.watches.mu.Lock()
	defer g.watches.mu.Unlock()
	switch watch, held := g.watches.ours[m.ID], g.watches.theirs[m.ID]; {
	case m.Notice != nil:
		if watch != nil {
			watch.out.Put(*m.Notice)
		}
	case m.Server == "":
		if held != nil {
			held.end()
		}
	case held != nil:
		held.expiry.Reset(leaseTime)
	default:
		ctx, end := context.WithCancel(ctx)
		held = &lease{end, time.AfterFunc(leaseTime, end)}
		g.watches.theirs[m.ID] = held
		g.running.Go(func() { g.serveLease(ctx, from, m, held) })
	}
}

func (g *Gateway) serveLease(ctx context.Context, to string, m watchMessage, held *lease) {
	news := mailbox.New()
	g.running.Go(func() { g.relay(ctx, m.Server, m.Share, m.Meta, news, func() {}) })
	for ctx.Err() == nil {
		select {
		case <-news.Ready:
			news.Drain(func(n mcp.Notification) { g.node.Tell(ctx, to, watchMessage{ID: m.ID, Notice: &n}) })
		case <-ctx.Done():
		}
	}
	held.expiry.Stop()
	g.watches.mu.Lock()
	defer g.watches.mu.Unlock()
	delete(g.watches.theirs, m.ID)
}

// holdersOf returns the replicas whose connection to u may bring news of a resource.
func (g *Gateway) holdersOf(u *upstream) []string {
	if g.node == nil || u.Shared {
		return []string{g.name}
	}
	return []string{g.name, replica.Everyone}
}
