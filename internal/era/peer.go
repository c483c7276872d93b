package era

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/toolbus-mcp/toolbus/internal/budget"
	"github.com/toolbus-mcp/toolbus/internal/era/hop"
	"github.com/toolbus-mcp/toolbus/internal/era/legacy"
	"github.com/toolbus-mcp/toolbus/internal/era/modern"
	"github.com/toolbus-mcp/toolbus/internal/setting"
	"github.com/toolbus-mcp/toolbus/internal/share"
	"github.com/toolbus-mcp/toolbus/internal/wire/jsonrpc"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A Peer is one client whose messages can refer to each other: the other end
// of stdio, or a legacy HTTP session.
type Peer struct {
	*legacy.Session
	server *Server

	// LimitsCallTime is set by a transport on which a client that has gone cannot be told from one that waits.
	LimitsCallTime bool

	mu    sync.Mutex
	calls map[string]context.CancelCauseFunc // by request id
}

// A Work does what a message asks, and returns the response, or nil for none.
type Work func() *jsonrpc.Message

var errCancelledByClient = errors.New("the client cancelled the request")

func callTimeError() error {
	return mcp.Errorf(mcp.CodeInternal, "the call ran past the server's time limit%s", setting.Hint("Limits.CallTime"))
}

// NewPeer returns a Peer whose subscriptions and open questions last until ctx ends.
// Push sends what belongs to no request, and is nil if the client will not be heard from again.
func (s *Server) NewPeer(ctx context.Context, revision legacy.Revision, push hop.Sender) *Peer {
	return &Peer{Session: legacy.NewSession(ctx, s.Handler, revision, push, s.Logger), server: s}
}

// Accept takes the client's next message, and never blocks. It returns the
// work that is left, which the transport must run, or nil if there is none.
func (p *Peer) Accept(ctx context.Context, msg *jsonrpc.Message, send hop.Sender) Work {
	switch {
	case msg.Batch != nil:
		return p.acceptBatch(ctx, msg, send)
	case isAnswer(msg) && p.Answer(msg):
	case msg.Invalid != nil:
		if msg.ID != nil || msg.Invalid.Code != mcp.CodeInvalidParams { // That would be a notification.
			return refuse(msg, msg.Invalid)
		}
	case msg.IsRequest():
		return p.acceptRequest(ctx, msg, send)
	case isCancellation(msg):
		p.cancel(msg)
	default:
		p.NoteNotification(msg)
	}
	return nil
}

func (p *Peer) cancel(cancellation *jsonrpc.Message) {
	if cancel := p.cancelled(cancellation); cancel != nil {
		cancel(errCancelledByClient)
	}
}

// cancelled returns what ends the call that a cancellation names, or nil.
func (p *Peer) cancelled(cancellation *jsonrpc.Message) context.CancelCauseFunc {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.calls[string(cancellation.Body.Get("requestId"))]
}

// CancelAll ends the calls in flight.
func (p *Peer) CancelAll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, cancel := range p.calls {
		cancel(nil)
	}
}

func refuse(msg *jsonrpc.Message, err *mcp.Error) Work {
	return func() *jsonrpc.Message { return msg.Fail(err) }
}

// refuseAsBusy leaves the logging to the Work, since [Peer.Accept] must not block.
func (p *Peer) refuseAsBusy(ctx context.Context, msg *jsonrpc.Message) Work {
	return func() *jsonrpc.Message { return msg.Fail(p.server.legacyCalls.Refuse(ctx)) }
}

func (p *Peer) acceptRequest(ctx context.Context, msg *jsonrpc.Message, send hop.Sender) Work {
	isModern := IsModern(msg)
	var held share.Permit
	if !isModern {
		if err := p.Note(msg); err != nil {
			return refuse(msg, err)
		}
		// A legacy call that waits for an answer is outside the Handler, so it is counted here.
		var ok bool
		held, ok = p.server.legacyCalls.Acquire(ctx)
		if !ok {
			return p.refuseAsBusy(ctx, msg)
		}
	}
	id := string(msg.ID)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.calls == nil {
		p.calls = map[string]context.CancelCauseFunc{}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	// Scripts give every request the same id. Those are served, and only the first can be cancelled.
	_, repeated := p.calls[id]
	if repeated {
		id += " " + string(jsonrpc.NewID())
	}
	p.calls[id] = cancel

	return func() (reply *jsonrpc.Message) {
		if p.LimitsCallTime {
			defer p.server.Clock.AfterFunc(p.server.Limits.CallTime, func() { cancel(callTimeError()) }).Stop()
		}
		if isModern {
			reply = modern.Serve(ctx, p.server.Handler, msg, unlessCancelled(ctx, send))
		} else {
			reply = p.Serve(ctx, msg, send)
			p.server.legacyCalls.Release(held)
		}
		p.mu.Lock()
		delete(p.calls, id)
		p.mu.Unlock()
		if cancel(nil); context.Cause(ctx) == errCancelledByClient {
			return nil
		}
		return reply
	}
}

func unlessCancelled(ctx context.Context, send hop.Sender) hop.Sender {
	if send == nil {
		return nil
	}
	return func(msg *jsonrpc.Message) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return send(msg)
	}
}

func (p *Peer) acceptBatch(ctx context.Context, batch *jsonrpc.Message, send hop.Sender) Work {
	unfit := func(msg *jsonrpc.Message) bool { return msg.Method == hop.Initialize || IsModern(msg) }
	if !p.Revision().HasBatches() || slices.ContainsFunc(batch.Batch, unfit) {
		return refuse(batch, mcp.Errorf(mcp.CodeInvalidRequest, "only revision %s has batches, and not for initialize; send each message by itself", legacy.Default))
	}
	var works []Work
	for _, msg := range batch.Batch {
		if work := p.Accept(ctx, msg, send); work != nil {
			works = append(works, work)
		}
	}
	if works == nil {
		return nil
	}
	return func() *jsonrpc.Message {
		replies := make([]*jsonrpc.Message, len(works))
		holds := make([]*budget.Hold, len(works))
		var wg sync.WaitGroup
		for i, work := range works {
			wg.Go(func() { replies[i], holds[i] = p.server.holdOutgoing(ctx, work(), false) })
		}
		wg.Wait()
		for _, hold := range holds { // The transport charges for the whole.
			hold.Release()
		}
		if replies = slices.DeleteFunc(replies, func(m *jsonrpc.Message) bool { return m == nil }); len(replies) == 0 {
			return nil
		}
		return &jsonrpc.Message{Batch: replies}
	}
}
