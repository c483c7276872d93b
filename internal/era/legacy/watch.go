package legacy

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/budget"
	"github.com/toolbus-mcp/toolbus/internal/era/hop"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// maxTraceBytes bounds each member of a trace that a watch keeps. W3C Baggage allows no more.
const maxTraceBytes = 8192

var (
	errNotAccepted = mcp.Errorf(mcp.CodeInvalidParams, "the server does not accept a subscription to this resource")
	errEndedEarly  = mcp.Errorf(mcp.CodeInternal, "the server ended the subscription without accepting it; try again")
)

// A watch is one subscriptions/listen call that a session makes for its client.
type watch struct {
	ctx  context.Context // detached from the request that asked for it
	stop context.CancelFunc
	want mcp.Subscription
	meta mcp.Object

	settle sync.Once
	ready  chan struct{} // closed once the Handler has accepted, refused or failed
	err    error
}

// WatchLists starts to tell the client when lists change, as far as the server announces
// that. It never blocks. Its result waits until no later change will be missed, or returns the
// Handler's refusal. The session's requests wait for that too, since they may cause a change.
func (s *Session) WatchLists(ctx context.Context) (wait func(context.Context) error) {
	s.mu.Lock()
	changes := s.changes
	s.wantsLists = true
	s.mu.Unlock()
	if !changes.Tools && !changes.Prompts && !changes.Resources {
		return func(context.Context) error { return nil }
	}
	w := s.startWatch(ctx, "", changes, nil)
	s.settling.Store(w)
	return w.wait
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

func (s *Session) subscribe(ctx context.Context, uri string, trace mcp.Object) error {
	switch {
	case uri == "":
		return mcp.Errorf(mcp.CodeInvalidParams, `%s needs the string parameter "uri"`, subscribe)
	case s.push == nil:
		return mcp.Errorf(mcp.CodeInvalidRequest, "%s needs a session: send the Mcp-Session-Id that initialize returned", subscribe)
	case s.sharing != nil:
		return s.shareSubscription(ctx, uri, trace)
	}
	return s.startWatch(ctx, uri, mcp.Subscription{ResourceURIs: []string{uri}}, trace).wait(ctx)
}

// traceOf copies the members of a request's _meta that name its trace.
func traceOf(meta mcp.Object) (trace mcp.Object) {
	for _, name := range []string{"traceparent", "tracestate", "baggage"} {
		if value := meta.Get(name); value != nil && len(value) <= rawjson.QuotedSize(maxTraceBytes) {
			trace = trace.With(name, bytes.Clone(value))
		}
	}
	return trace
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

// newWatch returns a watch on behalf of the request of from, whose scopes and values may
// differ from those that opened the session. It ends with the session, or when it is stopped.
func (s *Session) newWatch(from context.Context, want mcp.Subscription, trace mcp.Object) *watch {
	ctx, cancel := context.WithCancel(mcp.Detach(from))
	release := context.AfterFunc(s.ctx, cancel)
	return &watch{
		ctx: ctx,
		stop: func() {
			release()
			cancel()
		},
		want:  want,
		meta:  slices.Concat(s.client.Load().meta.Without(mcp.MetaLogLevel), trace),
		ready: make(chan struct{}),
	}
}

// startWatch returns the watch that has this key, and starts it if there is none.
func (s *Session) startWatch(from context.Context, key string, want mcp.Subscription, trace mcp.Object) *watch {
	s.mu.Lock()
	defer s.mu.Unlock()
	if w, ok := s.watches[key]; ok {
		return w
	}
	if s.watches == nil {
		s.watches = map[string]*watch{}
	}
	w := s.newWatch(from, want, trace)
	s.watches[strings.Clone(key)] = w
	go func() {
		err := w.run(s.handler, func(n mcp.Notification) {
			if w.ctx.Err() == nil && s.ctx.Err() == nil {
				s.push(hop.Notification(n))
			}
		})
		s.mu.Lock()
		if s.watches[key] == w {
			delete(s.watches, key)
		}
		s.mu.Unlock()
		w.settled(err)
		// The client is sure to hear of it only in the answer to resources/subscribe.
		isReported := key != "" && s.sharing == nil && w.err != nil
		if !isReported && err != errEndedEarly {
			s.logger.WarnContext(w.ctx, "a legacy client's subscription failed, so it will not hear of changes", "error", err)
		}
	}()
	return w
}

// run makes the call, passes all but its acknowledgement to notify, and returns why it ended.
func (w *watch) run(h mcp.Handler, notify func(mcp.Notification)) error {
	defer w.stop()
	params := mcp.Object{{Name: "notifications", Value: rawjson.MustMarshal(w.want)}}
	hold, err := budget.Keep(w.ctx, params)
	if err != nil {
		return err
	}
	defer hold.Release()
	var refused atomic.Bool
	_, err = h.ServeMCP(w.ctx, &mcp.Request{
		Method: mcp.MethodListen,
		Params: params,
		Meta:   w.meta,
		Notify: func(n mcp.Notification) {
			switch {
			case n.Method != mcp.NotifySubscribed:
				notify(n)
			case w.isLeftOutOf(n):
				refused.Store(true)
				w.stop()
			default:
				w.settled(nil)
			}
		},
	})
	if refused.Load() {
		return errNotAccepted
	}
	return cmp.Or(err, error(errEndedEarly))
}

// isLeftOutOf reports whether an acknowledgement lists what was accepted, and the watch's resource is not there.
func (w *watch) isLeftOutOf(ack mcp.Notification) bool {
	var accepted mcp.Subscription
	if rawjson.Unmarshal(ack.Params.Get("notifications"), &accepted) != nil {
		return false
	}
	return len(accepted.ResourceURIs) < len(w.want.ResourceURIs)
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
