package hop

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/async"
	"github.com/toolbus-mcp/toolbus/internal/wire/jsonrpc"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// cancelPatience is how long a cancelled call tries to tell the server.
const cancelPatience = 250 * time.Millisecond

// A Mux is most of a [Link] for a transport on which all of a server's messages share one channel.
type Mux struct {
	// PrivateLogs sends the server's log messages to the logger, and to no call. It is for
	// a server that callers share, since a log message does not say whose call caused it.
	PrivateLogs bool

	// Kill, if not nil, ends a server that hangs, and returns once it has gone.
	Kill func() error

	send    func(context.Context, *jsonrpc.Message) error
	receive Receiver
	logger  *slog.Logger
	done    chan struct{}

	unclaimed, late LogCount

	doubt atomic.Pointer[doubt] // nil while the server is trusted to answer; written under mu

	mu     sync.Mutex
	calls  map[string]*waiter
	err    error // why the link ended
	listed bool  // the server has answered a request for a list
	hung   bool  // Kill has been called; never set after err
}

type waiter struct {
	reply   chan *jsonrpc.Message
	notices *async.Mailbox // nil if the call wants none
	listens bool
	lists   bool // so it does no work, and is safe to send twice
}

// NewMux returns a Mux that writes with send. The transport passes what it reads to [Mux.Deliver].
func NewMux(send func(context.Context, *jsonrpc.Message) error, receive Receiver, logger *slog.Logger) *Mux {
	return &Mux{send: send, receive: receive, logger: logger, done: make(chan struct{}), calls: map[string]*waiter{}}
}

// Call implements [Link].
func (m *Mux) Call(ctx context.Context, req *jsonrpc.Message, notify func(mcp.Notification)) (*jsonrpc.Message, error) {
	w := &waiter{reply: make(chan *jsonrpc.Message, 1), listens: req.Method == mcp.MethodListen, lists: strings.HasSuffix(req.Method, "/list")}
	var notified <-chan struct{}
	if notify != nil {
		w.notices = async.NewMailboxFor(ctx)
		notified = w.notices.Ready
	}
	key := jsonrpc.Key(req.ID)
	if err := m.add(ctx, key, w); err != nil {
		return nil, err
	}
	defer m.remove(key)
	if err := m.send(ctx, req); err != nil {
		if ctx.Err() != nil && Cancellation(req) != nil { // The server has stopped reading.
			m.suspect(key, req)
		}
		return nil, err
	}
	for {
		select {
		case <-notified:
			w.notices.Drain(notify)
		case reply, ok := <-w.reply:
			if notify != nil {
				w.notices.Drain(notify)
			}
			if !ok {
				return nil, m.endError(w)
			}
			return reply, nil
		case <-ctx.Done():
			if notice := Cancellation(req); notice != nil {
				grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelPatience)
				m.send(grace, notice)
				cancel()
				m.suspect(key, req)
			}
			return nil, context.Cause(ctx)
		}
	}
}

// Send implements [Link].
func (m *Mux) Send(ctx context.Context, msg *jsonrpc.Message) error { return m.send(ctx, msg) }

// Listen implements [Link]. The one channel is always open.
func (m *Mux) Listen(context.Context) {}

// Done implements [Link].
func (m *Mux) Done() <-chan struct{} { return m.done }

// Calls returns how many calls wait for their reply.
func (m *Mux) Calls() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.calls)
}

// End fails the calls that wait, and all later ones, with cause.
func (m *Mux) End(cause error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.err != nil {
		return
	}
	m.err = cause
	close(m.done)
	for _, w := range m.calls {
		close(w.reply)
	}
	clear(m.calls)
}

// Deliver takes a message from the server, and never blocks.
func (m *Mux) Deliver(msg *jsonrpc.Message) {
	m.heard()
	switch {
	case msg.Batch != nil:
		for _, part := range msg.Batch {
			m.Deliver(part)
		}
	case msg.Method == "":
		if !m.answer(msg) {
			m.logUnclaimed(msg)
		}
	case m.PrivateLogs && msg.Method == mcp.NotifyLog:
		Log(m.logger, Received(msg))
	case msg.IsRequest() || !m.notify(msg):
		m.receive(msg, nil)
	}
}

func (m *Mux) add(ctx context.Context, key string, w *waiter) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for d := m.doubt.Load(); d != nil && m.err == nil && !w.listens; d = m.doubt.Load() {
		if err := m.hold(ctx, d); err != nil {
			return err
		}
	}
	if m.err != nil {
		return fmt.Errorf("%w: %w", ErrNotSent, m.err)
	}
	m.calls[key] = w
	return nil
}

func (m *Mux) remove(key string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.calls, key)
}

// answer ends the call that a response belongs to, and reports whether there was one.
func (m *Mux) answer(msg *jsonrpc.Message) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	key := jsonrpc.Key(msg.ID)
	// The server could not read a request. If it got as far as the method, that was a notification's.
	if msg.ID == nil && msg.Error != nil && msg.Error.Code != mcp.CodeMethodNotFound {
		key = m.onlyCall()
	}
	w, ok := m.calls[key]
	if ok {
		delete(m.calls, key)
		m.listed = m.listed || w.lists
		w.reply <- msg
	}
	return ok
}

// notify passes a notification to the call that it belongs to, and reports whether there was one.
func (m *Mux) notify(msg *jsonrpc.Message) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	var key string
	switch msg.Method {
	case mcp.NotifyProgress:
		key = jsonrpc.Key(msg.Body.Get(ProgressToken))
	case mcp.NotifyLog: // A log does not say which call caused it.
		key = m.onlyCall()
	case Cancelled: // A modern server ends a subscription so.
		key = jsonrpc.Key(msg.Body.Get("requestId"))
		if w, ok := m.calls[key]; ok && w.listens {
			delete(m.calls, key)
			w.reply <- &jsonrpc.Message{}
			return true
		}
		return false
	default:
		key = jsonrpc.Key(msg.Meta.Get(MetaSubscription))
	}
	w, ok := m.calls[key]
	if ok && w.notices != nil {
		w.notices.Put(Received(msg))
		return true
	}
	return false
}

// onlyCall returns the key of the one call in flight, subscriptions aside, or "".
func (m *Mux) onlyCall() (only string) {
	for key, w := range m.calls {
		if w.listens {
			continue
		}
		if only != "" {
			return ""
		}
		only = key
	}
	return only
}

func (m *Mux) logUnclaimed(msg *jsonrpc.Message) {
	if msg.Invalid == nil && msg.ID != nil { // Usually the answer to a probe, or to a call that was cancelled.
		if attrs, log := m.late.Add(); log {
			m.logger.With(attrs...).Debug("dropped a response that no call waits for", "id", clip(string(msg.ID)))
		}
		return
	}
	attrs, log := m.unclaimed.Add()
	switch {
	case !log:
	case msg.Invalid != nil:
		m.logger.With(attrs...).Warn("skipped a message from the server", "error", clip(msg.Invalid.Message))
	default:
		m.logger.With(attrs...).Warn("the server reported an error that names no request", "error", clip(fmt.Sprint(msg.Error)))
	}
}

// clip returns as much of a server's text as is logged.
func clip(text string) string {
	return fmt.Sprintf("%.200s", text)
}
