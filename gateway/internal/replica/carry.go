package replica

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/async"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	beatTime    = time.Second
	ackTime     = 3 * time.Second // for the holder's first beat
	silenceTime = 5 * time.Second // for any later one, from either end
)

// A Lost is the error of a request whose replica gave no answer. Its text is meant for the client.
type Lost string

const errSilent Lost = "the gateway replica that holds this call has stopped, or cannot be reached"

func (e Lost) Error() string { return string(e) + "; the call may have run, and was not sent again" }

// Unwrap gives transports the error to send, and leaves [mcp.ErrInterrupted] to be found in process.
func (e Lost) Unwrap() []error {
	return []error{mcp.Errorf(mcp.CodeInternal, "%s", e.Error()), mcp.ErrInterrupted}
}

func (n *Node) unreachable(cause error) error {
	if cause == errTooLarge {
		return Lost("this request was not passed on, since " + cause.Error())
	}
	n.config.Logger.Warn("could not reach another replica", "error", cause)
	return errSilent
}

// An exchange is one end of a carried request. Each end gives up when the other falls silent.
type exchange struct {
	id, peer string
	cancel   context.CancelCauseFunc
	heard    chan struct{}

	// At the sender's end only.
	notices *async.Mailbox
	outcome chan *message
}

func (x *exchange) receive(m *message) {
	signal(x.heard)
	switch {
	case m.Kind == hangUp:
		x.cancel(nil)
	case m.Kind == notice && x.notices != nil:
		x.notices.Put(*m.Notice)
	case m.Kind == outcome:
		select {
		case x.outcome <- m:
		default:
		}
	}
}

// begin registers an exchange, and beats for it until the context that it returns is done.
func (n *Node) begin(ctx context.Context, x *exchange, patience time.Duration) context.Context {
	ctx, x.cancel = context.WithCancelCause(ctx)
	x.heard = make(chan struct{}, 1)
	n.mu.Lock()
	n.exchanges[x.id] = x
	n.mu.Unlock()
	go func() {
		tick, silence := time.NewTicker(beatTime), time.NewTimer(patience)
		for {
			select {
			case <-tick.C:
				go n.send(x.peer, message{Kind: beat, ID: x.id}) // A bus that stalls must not hold up the timer.
			case <-x.heard:
				silence.Reset(silenceTime)
			case <-silence.C:
				x.cancel(errSilent)
			case <-ctx.Done():
				return
			}
		}
	}()
	return ctx
}

func (n *Node) forget(x *exchange) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.exchanges, x.id)
}

// Carry has another replica serve req for the caller in ctx, with its notifications
// and cancellation. It sends req once, and returns [Lost] if the answer cannot be had.
func (n *Node) Carry(ctx context.Context, to string, body any, req *mcp.Request) (*mcp.Result, error) {
	x := &exchange{id: rand.Text(), peer: to, notices: async.NewMailboxFor(ctx), outcome: make(chan *message, 1)}
	ctx = n.begin(ctx, x, ackTime)
	defer n.forget(x)
	defer x.cancel(nil)
	defer x.notices.Drain(req.Notify)
	err := n.send(to, message{Kind: request, ID: x.id, Caller: callerOf(ctx), Body: encode(body), Request: &carried{
		Method: req.Method, Name: req.Name, State: req.State, Params: req.Params, Meta: req.Meta, Answers: req.Answers,
		Notifies: req.Notify != nil, WantsProgress: req.WantsProgress, Abandoned: ctx.Err() != nil,
	}})
	if err != nil {
		return nil, n.unreachable(err)
	}
	for {
		select {
		case <-x.notices.Ready:
			x.notices.Drain(req.Notify)
		case m := <-x.outcome:
			return m.Result, m.Failure.err(ctx)
		case <-ctx.Done():
			if len(x.outcome) > 0 { // It came while a slow client was being notified.
				continue
			}
			go n.send(to, message{Kind: hangUp, ID: x.id})
			return nil, context.Cause(ctx)
		}
	}
}

// accept starts to serve a carried request.
func (n *Node) accept(m *message) {
	x := &exchange{id: m.ID, peer: m.From}
	ctx := n.begin(m.context(n.life), x, silenceTime)
	if m.Request.Abandoned {
		x.cancel(nil)
	}
	n.serving.Add(1)
	n.running.Go(func() {
		defer n.serving.Add(-1)
		defer x.cancel(nil)
		n.send(x.peer, message{Kind: beat, ID: x.id})
		res, err := n.serve(ctx, m)
		if err != nil && ctx.Err() != nil {
			err = errSilent
		}
		if n.send(x.peer, message{Kind: outcome, ID: x.id, Result: res, Failure: n.failureOf(err)}) == errTooLarge {
			n.send(x.peer, message{Kind: outcome, ID: x.id, Failure: n.failureOf(Lost("the result was dropped, since " + errTooLarge.Error()))})
		}
		time.AfterFunc(2*messageLife, func() { n.forget(x) }) // Until then a copy of the request could still be opened.
	})
}

func (n *Node) serve(ctx context.Context, m *message) (res *mcp.Result, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			res, err = nil, fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	c := m.Request
	req := &mcp.Request{Method: c.Method, Name: c.Name, State: c.State, Params: c.Params, Meta: c.Meta, Answers: c.Answers, WantsProgress: c.WantsProgress}
	if c.Notifies {
		req.Notify = func(note mcp.Notification) { n.send(m.From, message{Kind: notice, ID: m.ID, Notice: &note}) }
	}
	return n.config.Serve(ctx, m.Body, req)
}

// failureOf keeps the text of an error that is not meant for the client in this process, as a transport does.
func (n *Node) failureOf(err error) *failure {
	if err == nil {
		return nil
	}
	refusal, ok := errors.AsType[*mcp.Error](err)
	if !ok {
		n.config.Logger.Error("a request from another replica failed", "error", err)
		refusal = mcp.Errorf(mcp.CodeInternal, "internal error")
	}
	return &failure{refusal, refusal.RequiredScopes(), refusal.FromPeer, errors.Is(err, mcp.ErrInterrupted)}
}

func (f *failure) err(ctx context.Context) error {
	if f == nil {
		return nil
	}
	if err := mcp.CheckScopes(ctx, f.Scopes...); err != nil { // Only so does it become a challenge.
		return err
	}
	if f.Refusal.FromPeer = f.FromPeer; f.Interrupted {
		return fmt.Errorf("%w: %w", mcp.ErrInterrupted, f.Refusal)
	}
	return f.Refusal
}
