package mcphttp

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/async"
	"github.com/toolbus-mcp/toolbus/internal/budget"
	"github.com/toolbus-mcp/toolbus/internal/era"
	"github.com/toolbus-mcp/toolbus/internal/serving"
	"github.com/toolbus-mcp/toolbus/internal/wire/jsonrpc"
	"github.com/toolbus-mcp/toolbus/internal/wire/scratch"
	"github.com/toolbus-mcp/toolbus/internal/wire/sse"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	// Proxies and some hosts cut a connection that stays quiet, so a comment is sent this often.
	callQuietTime   = time.Second
	listenQuietTime = 5 * time.Second

	// A client that takes longer than stallTime, and a second for each slowBytes, to accept a write is dropped.
	stallTime = 30 * time.Second
	slowBytes = 64 << 10
)

var errResponseEnded = errors.New("the response has ended")

// A response is the answer to one HTTP request: plain JSON, until something needs a stream.
type response struct {
	w         http.ResponseWriter
	edge      *era.Server
	challenge func(scopes []string) string
	canStream bool

	// These make up the request's context. They are here so that they need no allocations of their own.
	served serving.Context
	loan   scratch.Loan

	held *budget.Hold // for the request, and then for its reply

	// opening, if set, returns the first event of the stream, or nil. It is called with mu held.
	opening func() []byte

	mu        sync.Mutex
	streaming bool
	flushDue  bool
	err       error // not nil once nothing more can be written
	quiet     *async.Timer
}

func (s *Server) newResponse(w http.ResponseWriter, r *http.Request) *response {
	if web, ok := r.Context().Value(http.ServerContextKey).(*http.Server); ok && web.WriteTimeout > 0 {
		// That limit would cut any long call. Each write gets its own.
		if err := http.NewResponseController(w).SetWriteDeadline(time.Time{}); errors.Is(err, http.ErrNotSupported) {
			s.warnOfWriteTimeout(w)
		}
	}
	out := &response{
		w:         w,
		served:    serving.Context{Context: r.Context(), Endpoint: &s.edge.Endpoint},
		edge:      s.edge,
		challenge: s.Challenge,
		canStream: slices.ContainsFunc(r.Header["Accept"], func(accept string) bool {
			return strings.Contains(strings.ToLower(accept), sse.ContentType)
		}),
	}
	out.loan = scratch.Loan{Context: &out.served, To: s.Handler}
	return out
}

// context returns the request's context as a Handler must get it.
func (r *response) context() context.Context { return &r.loan }

// run does the work of a legacy message, and answers with its response.
func (r *response) run(work era.Work, msg *jsonrpc.Message) {
	if work == nil {
		r.finish(http.StatusAccepted, nil)
		return
	}
	r.keepAlive(false)
	reply := work()
	r.finish(legacyStatus(msg, reply), reply)
}

func legacyStatus(msg, reply *jsonrpc.Message) int {
	switch {
	case reply == nil:
		return http.StatusAccepted
	case reply.Error != nil && !msg.IsRequest():
		return http.StatusBadRequest
	}
	return http.StatusOK
}

// keepAlive turns the response into a stream if it stays quiet, where the client accepts one.
func (r *response) keepAlive(listens bool) {
	if !r.canStream || !canFlush(r.w) {
		return
	}
	interval := callQuietTime
	if listens {
		interval = listenQuietTime
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.commentAfter(interval)
}

func (r *response) commentAfter(interval time.Duration) {
	r.quiet = r.edge.Clock.AfterFunc(interval, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.stream([]byte(":\n\n")) == nil {
			r.commentAfter(interval)
		}
	})
}

// send writes a message as an event. It is a [hop.Sender].
func (r *response) send(msg *jsonrpc.Message) error {
	return sendHeld(r.context(), r.edge, msg, r.sendEvent)
}

// sendHeld charges a notification or a question to the caller of ctx for as long as send takes.
func sendHeld(ctx context.Context, edge *era.Server, msg *jsonrpc.Message, send func(*jsonrpc.Message) error) error {
	msg, hold := edge.HoldOutgoing(ctx, msg)
	if msg == nil {
		return budget.ErrFull
	}
	defer hold.Release()
	return send(msg)
}

func (r *response) sendEvent(msg *jsonrpc.Message) error {
	event := encodeEvent("", msg)
	if msg.Method != mcp.NotifyProgress {
		return r.write(event)
	}
	// Progress comes in runs. Another goroutine flushes, so that a run shares few packets.
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.flushDue {
		r.flushDue = true
		go r.write(nil)
	}
	return r.buffer(event)
}

func encodeEvent(id string, msg *jsonrpc.Message) []byte {
	const framing, end = 128, "\n\n"
	event := sse.Event{ID: id, Type: "message"}.Append(make([]byte, 0, len(id)+msg.Size()+framing))
	event = msg.Append(event[:len(event)-len(end)]) // The data goes in place, so that it is copied once.
	return append(event, end...)
}

// write writes encoded events.
func (r *response) write(events []byte) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.stream(events)
}

// release implements [outlet]. The response ends when its handler returns.
func (r *response) release() {}

func (r *response) isStreaming() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.streaming
}

func (r *response) stream(events []byte) error {
	r.flushDue = false
	if r.buffer(events) != nil {
		return r.err
	}
	if r.err = flush(r.w); r.err == nil {
		http.NewResponseController(r.w).SetWriteDeadline(time.Time{})
	}
	return r.err
}

// buffer is stream without the flush.
func (r *response) buffer(events []byte) error {
	if r.err != nil {
		return r.err
	}
	if !r.streaming {
		r.streaming = true
		h := r.w.Header()
		h.Set("Content-Type", sse.ContentType)
		h.Set("Cache-Control", "no-cache, no-transform")
		h.Set("X-Accel-Buffering", "no")
		r.w.WriteHeader(http.StatusOK) // A router may have preset another status.
		if r.opening != nil {
			events = append(r.opening(), events...)
		}
	}
	http.NewResponseController(r.w).SetWriteDeadline(deadline(len(events)))
	_, r.err = r.w.Write(events)
	return r.err
}

func deadline(size int) time.Time {
	return time.Now().Add(stallTime + time.Duration(size/slowBytes)*time.Second)
}

// finish ends the response with a message, which may be nil. The status counts only if no stream has begun.
func (r *response) finish(status int, msg *jsonrpc.Message) {
	msg = r.holdReply(msg)
	if !r.finishPlain(status, msg) && msg != nil {
		r.sendEvent(msg)
	}
}

// holdReply charges the reply to the caller in place of the request. It returns the reply, or an error if that has no room.
func (r *response) holdReply(reply *jsonrpc.Message) *jsonrpc.Message {
	r.held.Release()
	reply, r.held = r.edge.HoldOutgoing(r.context(), reply)
	return reply
}

// finishPlain is finish unless a stream has begun, and reports whether it was.
func (r *response) finishPlain(status int, msg *jsonrpc.Message) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.streaming {
		return false
	}
	r.err = errResponseEnded
	if msg == nil {
		r.w.WriteHeader(status)
		return true
	}
	// A batch gets no challenge: its other calls have run, and the client would repeat them.
	if msg.Error != nil && msg.Error.RequiredScopes() != nil && r.challenge != nil {
		status = http.StatusForbidden
		r.w.Header().Set("WWW-Authenticate", r.challenge(msg.Error.RequiredScopes()))
	}
	writePlain(r.context(), r.w, status, msg)
	return true
}

// refuse answers with an error that belongs to no message.
func (r *response) refuse(status int, format string, args ...any) {
	r.finish(status, &jsonrpc.Message{Error: mcp.Errorf(mcp.CodeInvalidRequest, format, args...)})
}

// refuseForMemory answers a message that the budget of bytes has no room for.
func (r *response) refuseForMemory(msg *jsonrpc.Message) {
	r.edge.LogNoMemory(r.context())
	r.w.Header().Set("Retry-After", "1")
	r.finish(http.StatusServiceUnavailable, msg.Fail(budget.ErrFull))
}

// close must be called before the HTTP handler returns. Later writes fail.
func (r *response) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.err = errResponseEnded
	r.quiet.Stop()
	r.held.Release()
	r.loan.End()
}
