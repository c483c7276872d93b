package legacy

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/era/hop"
	"github.com/toolbus-mcp/toolbus/internal/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A watch is one subscriptions/listen call that a session makes for its client.
type watch struct {
	stop context.CancelFunc

	settle sync.Once
	ready  chan struct{} // closed once the Handler has acknowledged or failed
	err    error
}

// WatchLists starts to tell the client when lists change, as far as the server
// announces that. It never blocks. The channel is closed once no later change
// will be missed, and the session's requests wait for that, since they may cause one.
func (s *Session) WatchLists(ctx context.Context) <-chan struct{} {
	s.mu.Lock()
	changes := s.changes
	s.wantsLists = true
	s.mu.Unlock()
	if changes.Tools || changes.Prompts || changes.Resources {
		w := s.startWatch(ctx, "", changes)
		s.settling.Store(w)
		return w.ready
	}
	ready := make(chan struct{})
	close(ready)
	return ready
}

// awaitLists waits, for a short time at most, until the Handler has accepted what [Session.WatchLists] asked of it.
func (s *Session) awaitLists(ctx context.Context) {
	w := s.settling.Load()
	if w == nil {
		return
	}
	select {
	case <-w.ready:
	case <-time.After(courtesyTime):
	case <-ctx.Done():
		return
	}
	s.settling.CompareAndSwap(w, nil)
}

// UnwatchLists undoes [Session.WatchLists].
func (s *Session) UnwatchLists() { s.stopWatch("") }

func (s *Session) subscribe(ctx context.Context, uri string) error {
	switch {
	case uri == "":
		return mcp.Errorf(mcp.CodeInvalidParams, `%s needs the string parameter "uri"`, subscribe)
	case s.push == nil:
		return mcp.Errorf(mcp.CodeInvalidRequest, "%s needs a session: send the Mcp-Session-Id that initialize returned", subscribe)
	case s.sharing != nil:
		return s.shareSubscription(ctx, uri)
	}
	return s.startWatch(ctx, uri, mcp.Subscription{ResourceURIs: []string{uri}}).wait(ctx)
}

// wait returns the Handler's answer to the watch.
func (w *watch) wait(ctx context.Context) error {
	select {
	case <-w.ready:
		return w.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// startWatch listens as the caller of from, whose scopes may differ from those that opened the session.
func (s *Session) startWatch(from context.Context, key string, want mcp.Subscription) *watch {
	s.mu.Lock()
	defer s.mu.Unlock()
	if w, ok := s.watches[key]; ok {
		return w
	}
	if s.watches == nil {
		s.watches = map[string]*watch{}
	}
	ctx, stop := context.WithCancel(mcp.CopyCaller(s.ctx, from))
	w := &watch{stop: stop, ready: make(chan struct{})}
	s.watches[strings.Clone(key)] = w
	req := s.listenRequest(w, want, func(n mcp.Notification) {
		if ctx.Err() == nil {
			s.push(hop.Notification(n))
		}
	})
	go func() {
		defer stop()
		_, err := s.handler.ServeMCP(ctx, req)
		s.mu.Lock()
		if s.watches[key] == w {
			delete(s.watches, key)
		}
		s.mu.Unlock()
		w.settled(err)
	}()
	return w
}

// listenRequest returns the request of a watch, which passes all but its acknowledgement to notify.
func (s *Session) listenRequest(w *watch, want mcp.Subscription, notify func(mcp.Notification)) *mcp.Request {
	return &mcp.Request{
		Method: mcp.MethodListen,
		Params: mcp.Object{{Name: "notifications", Value: rawjson.MustMarshal(want)}},
		Meta:   s.client.Load().meta.Without(mcp.MetaLogLevel),
		Notify: func(n mcp.Notification) {
			if n.Method == mcp.NotifySubscribed {
				w.settled(nil)
			} else {
				notify(n)
			}
		},
	}
}

func (w *watch) settled(err error) {
	w.settle.Do(func() {
		w.err = err
		close(w.ready)
	})
}

func (s *Session) stopWatch(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if w, ok := s.watches[key]; ok {
		w.stop()
		delete(s.watches, key)
	}
}
