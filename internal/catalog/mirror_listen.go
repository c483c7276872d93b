package catalog

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/async"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A mirrorListener is one subscription to a Mirror.
type mirrorListener struct {
	granted  mcp.Subscription
	notices  *async.Mailbox
	attached chan struct{} // closed once the server has accepted or refused it
}

// listen passes a subscription on, and adds the Mirror's own notices to it.
// One that is only for changes of lists starts no server: it is accepted here, and passed on once the server runs.
func (m *Mirror) listen(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	var wants mcp.Subscription
	if rawjson.Unmarshal(req.Params.Get("notifications"), &wants) != nil {
		return m.config.Handler.ServeMCP(ctx, req)
	}
	l := &mirrorListener{notices: async.NewMailboxFor(ctx), attached: make(chan struct{})}
	defer m.removeListener(l)
	accepted := false
	accept := func(ack mcp.Object) {
		if accepted {
			return
		}
		accepted = true
		rawjson.Unmarshal(ack.Get("notifications"), &l.granted) // If it is malformed, only the Mirror's own are granted.
		l.granted.Tools = wants.Tools
		l.granted.Prompts = wants.Prompts
		l.granted.Resources = wants.Resources
		l.notices.Put(mcp.Notification{Method: mcp.NotifySubscribed, Params: ack.With("notifications", rawjson.MustMarshal(l.granted))})
		m.addListener(l)
	}
	onlyLists := len(wants.ResourceURIs)+len(wants.TaskIDs) == 0
	if shown := m.snapshotFor(ctx, req); shown != nil && onlyLists {
		accept(nil)
	} else if err := m.awaitServer(ctx); err != nil {
		return nil, err
	}

	attach := sync.OnceFunc(func() { close(l.attached) })
	forwarded := *req
	forwarded.Notify = func(n mcp.Notification) {
		if n.Method != mcp.NotifySubscribed {
			l.notices.Put(n)
			return
		}
		accept(n.Params)
		attach()
	}
	var res *mcp.Result
	var err error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer attach()
		select {
		case <-m.running:
			res, err = m.config.Handler.ServeMCP(ctx, &forwarded)
			if !onlyLists || err != nil && !accepted && !LacksMethod(err) {
				return
			}
			if err != nil && !LacksMethod(err) && ctx.Err() == nil && m.life.Err() == nil {
				m.config.Logger.Warn("the server took no subscription, so its client will not hear of its changes", "error", err)
			}
			// The server sends no notices, but the Mirror may.
			accept(nil)
			attach()
		case <-m.life.Done():
		case <-ctx.Done():
		}
		select {
		case <-m.life.Done():
			res, err = &mcp.Result{}, nil
		case <-ctx.Done():
			res, err = nil, context.Cause(ctx)
		}
	}()
	for {
		select {
		case <-l.notices.Ready:
			l.notices.Drain(req.Notify)
		case <-ended:
			l.notices.Drain(req.Notify)
			return res, err
		}
	}
}

func (m *Mirror) addListener(l *mirrorListener) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.listeners[l] = struct{}{}
}

func (m *Mirror) removeListener(l *mirrorListener) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.listeners, l)
}

// awaitListeners waits for the server to take the subscriptions that were deferred, so that they miss no change.
func (m *Mirror) awaitListeners() {
	m.mu.Lock()
	listeners := slices.Collect(maps.Keys(m.listeners))
	m.mu.Unlock()
	deadline := time.After(ackTime)
	for _, l := range listeners {
		select {
		case <-l.attached:
		case <-deadline:
			return
		}
	}
}

func (m *Mirror) announce(changed ...Kind) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for l := range m.listeners {
		for _, k := range changed {
			if n := (mcp.Notification{Method: k.Notice()}); l.granted.Wants(n) {
				l.notices.Put(n)
			}
		}
	}
}
