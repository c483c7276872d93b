package hop

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/wire/jsonrpc"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A server that takes one request at a time is as silent when it works as when it is deadlocked.
// The difference is whether anybody still wants the work. So a Mux doubts its server only after a
// request was given up. It then sends a probe, and holds new requests back until the server says anything.
// Those have not run, so they can go to another process if this one is killed.

const (
	// hungTime is how long a server may stay silent after a request was given up.
	// It leaves a held call time to succeed within the minute that many hosts allow.
	hungTime = 45 * time.Second

	// probeTime is how long a server may ignore the cheap probe before it is asked for its tools.
	probeTime = time.Second
)

var errHung = errors.New("the server stopped answering, and was ended")

// A doubt lasts from a request that was given up until the server's next message. Mux.mu guards it.
type doubt struct {
	resolved chan struct{} // closed if the server speaks
	timer    *time.Timer   // fires at due
	due      time.Time
	held     int // requests that wait to be sent
}

// suspect notes that req was given up before its answer came.
func (m *Mux) suspect(key string, req *jsonrpc.Message) {
	m.mu.Lock()
	defer m.mu.Unlock()
	w, unanswered := m.calls[key]
	if m.Kill == nil || !unanswered || w.listens {
		return
	}
	if w.lists && !m.listed { // It may still be loading, and would take as long after a restart.
		return
	}
	delete(m.calls, key)
	d := m.doubt.Load()
	if d == nil {
		d = &doubt{resolved: make(chan struct{}), due: time.Now().Add(hungTime)}
		d.timer = time.AfterFunc(hungTime, func() {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.killIfHung()
		})
		m.doubt.Store(d)
		go m.probe(d, req.Meta)
	} else if !w.lists { // The server may have been at work on this one until now.
		d.due = time.Now().Add(hungTime)
		d.timer.Reset(hungTime)
	}
}

// probe asks for a sign of life, in the era of the request that had this meta. An error is as good as a result.
func (m *Mux) probe(d *doubt, meta mcp.Object) {
	ctx, cancel := context.WithTimeout(context.Background(), hungTime)
	defer cancel()
	method := "ping"
	var own mcp.Object
	if version := meta.Get(MetaVersion); version != nil {
		method = mcp.MethodDiscover
		own = mcp.Object{{Name: MetaVersion, Value: version}, {Name: mcp.MetaClientCapabilities, Value: meta.Get(mcp.MetaClientCapabilities)}}
	}
	m.send(ctx, &jsonrpc.Message{ID: jsonrpc.NewID(), Method: method, Meta: own})
	select {
	case <-d.resolved:
	case <-m.done:
	case <-time.After(probeTime): // Some servers ignore the methods that they do not know.
		m.send(ctx, &jsonrpc.Message{ID: jsonrpc.NewID(), Method: mcp.MethodListTools, Meta: own})
	}
}

// heard ends any doubt, unless the server is already being killed.
func (m *Mux) heard() {
	if m.doubt.Load() == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if d := m.doubt.Load(); d != nil && !m.hung {
		m.doubt.Store(nil)
		d.timer.Stop()
		close(d.resolved)
	}
}

// hold waits, with m.mu released, until a doubt is resolved or the link has ended.
func (m *Mux) hold(ctx context.Context, d *doubt) error {
	d.held++
	m.killIfHung()
	m.mu.Unlock()
	select {
	case <-d.resolved:
	case <-m.done:
	case <-ctx.Done():
	}
	m.mu.Lock()
	d.held--
	return context.Cause(ctx)
}

// killIfHung ends a server that has been silent for too long, if no call that it was
// sent is still wanted. One that nobody needs is left to finish. The caller holds m.mu.
func (m *Mux) killIfHung() {
	d := m.doubt.Load()
	if d == nil || m.hung || m.err != nil || time.Now().Before(d.due) {
		return
	}
	needed := d.held > 0
	for _, w := range m.calls {
		if !w.lists && !w.listens {
			return
		}
		needed = needed || w.lists
	}
	if !needed {
		return
	}
	m.hung = true
	go func() {
		m.Kill() // First, since the next process may need this one's port or lock.
		m.End(errHung)
		m.logger.Warn("the server hung after a cancelled request, and is being restarted", "silent", hungTime)
	}()
}

// endError returns the error of a call that the end of the link has cut off.
func (m *Mux) endError(w *waiter) error {
	if m.hung && w.lists {
		return fmt.Errorf("%w: %w", ErrNotSent, errHung)
	}
	return Interrupted{m.err}
}
