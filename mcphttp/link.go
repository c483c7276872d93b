package mcphttp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/era/hop"
	"github.com/toolbus-mcp/toolbus/internal/era/legacy"
	"github.com/toolbus-mcp/toolbus/internal/wire/jsonrpc"
	"github.com/toolbus-mcp/toolbus/internal/wire/sse"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	farewellTime = 2 * time.Second // for a cancellation or a DELETE
	listenTime   = 2 * time.Second // for the headers of the standalone stream, which some servers hold back
	maxResumes   = 5               // in a row, without a new event
	maxRetryTime = 30 * time.Second
)

var errSessionEnded = errors.New("the server has ended the session")

// A link is a [hop.Link] over Streamable HTTP: to a modern server, or to one session of a legacy one.
type link struct {
	endpoint
	receive hop.Receiver

	life    context.Context // ends the requests in flight
	close   context.CancelCauseFunc
	expired context.Context // ends with life, or when the server will take no new request
	expire  context.CancelFunc

	session   atomic.Pointer[http.Header] // the headers of a legacy session, once it has begun
	old       atomic.Pointer[hop.Mux]     // set if the server has only HTTP+SSE
	listen    sync.Once
	listening chan struct{}
}

func newLink(ctx context.Context, e endpoint, receive hop.Receiver) *link {
	l := &link{endpoint: e, receive: receive, listening: make(chan struct{})}
	l.life, l.close = context.WithCancelCause(context.WithoutCancel(ctx))
	l.expired, l.expire = context.WithCancel(l.life)
	return l
}

// Call implements [hop.Link].
func (l *link) Call(ctx context.Context, req *jsonrpc.Message, notify func(mcp.Notification)) (*jsonrpc.Message, error) {
	if old := l.old.Load(); old != nil {
		return old.Call(ctx, req, notify)
	}
	if l.expired.Err() != nil {
		return nil, hop.ErrNotSent
	}
	call, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(l.life, func() { cancel(context.Cause(l.life)) })()

	if req.Meta.Get(hop.MetaVersion) != nil {
		return l.callModern(call, req, notify)
	}
	if req.Method == hop.Initialize {
		return l.initialize(call, req)
	}
	reply, err := l.callLegacy(call, req, notify)
	if err != nil && ctx.Err() != nil { // In this era, hanging up does not cancel.
		farewell, stop := context.WithTimeout(context.WithoutCancel(ctx), farewellTime)
		defer stop()
		l.Send(farewell, hop.Cancellation(req))
	}
	return reply, err
}

func (l *link) callModern(ctx context.Context, req *jsonrpc.Message, notify func(mcp.Notification)) (*jsonrpc.Message, error) {
	header := http.Header{}
	params, _ := ctx.Value(paramsKey{}).([]param)
	setHeaders(header, standardHeaders(req))
	setHeaders(header, paramHeaders(params, req.Body.Get("arguments")))
	var silence *silenceWatch
	if req.Method == mcp.MethodListen {
		ctx, silence = watchSilence(ctx)
		defer silence.end()
	}
	resp, err := l.do(ctx, http.MethodPost, header, req)
	if status, ok := errors.AsType[*StatusError](err); ok && errors.Is(err, hop.ErrRefused) {
		// A modern server gives 400 to a handler's own CodeInvalidRequest too, whatever its words. That call has run.
		mayHaveRun := status.reason != nil && status.reason.Code == mcp.CodeInvalidRequest && jsonrpc.Key(status.id) == jsonrpc.Key(req.ID)
		if status.reason != nil && (req.Method == mcp.MethodDiscover || mayHaveRun || !isLegacyRefusal(status)) {
			return req.Fail(status.reason), nil
		}
		if req.Method != mcp.MethodDiscover && isLegacyRefusal(status) {
			return nil, l.notSent(err) // An older server has taken this one's place.
		}
	}
	if err != nil {
		return nil, err
	}
	if silence != nil {
		resp.Body = silence.untilFirstByte(resp.Body)
	}
	return l.await(ctx, resp, req, notify)
}

// isLegacyRefusal reports whether a status looks like a legacy server's objection to a request without a session.
func isLegacyRefusal(status *StatusError) bool {
	text := strings.ToLower(status.Body)
	return (status.StatusCode == http.StatusBadRequest || status.StatusCode == http.StatusNotFound) &&
		(status.reason == nil || status.reason.Code == -32000 || status.reason.Code == mcp.CodeInvalidRequest) &&
		(strings.Contains(text, "session") || strings.Contains(text, "protocol version") || strings.Contains(text, "not initialized"))
}

func (l *link) initialize(ctx context.Context, req *jsonrpc.Message) (*jsonrpc.Message, error) {
	resp, err := l.do(ctx, http.MethodPost, nil, req)
	if status, ok := errors.AsType[*StatusError](err); ok && errors.Is(err, hop.ErrRefused) && status.StatusCode < 500 {
		old, denied := l.openOld(ctx)
		if denied != nil {
			return nil, denied
		}
		if old != nil {
			l.old.Store(old)
			return old.Call(ctx, req, nil)
		}
	}
	if err != nil {
		return nil, err
	}
	session := http.Header{}
	if id := resp.Header.Get(headerSession); id != "" {
		session.Set(headerSession, id)
	}
	l.session.Store(new(session.Clone())) // The server may ping before it answers.
	reply, err := l.await(ctx, resp, req, nil)
	if err == nil && isPlain(reply.Body.Text("protocolVersion")) {
		session.Set(headerVersion, reply.Body.Text("protocolVersion"))
		l.session.Store(&session)
	}
	return reply, err
}

func (l *link) callLegacy(ctx context.Context, req *jsonrpc.Message, notify func(mcp.Notification)) (*jsonrpc.Message, error) {
	resp, err := l.inSession(ctx, http.MethodPost, "", req)
	if errors.Is(err, errSessionEnded) {
		return nil, l.notSent(err)
	}
	if status, ok := errors.AsType[*StatusError](err); ok && status.reason != nil && errors.Is(err, hop.ErrRefused) {
		return req.Fail(status.reason), nil
	}
	if err != nil {
		return nil, err
	}
	return l.await(ctx, resp, req, notify)
}

// inSession makes a request with the session's headers. If the session has ended, so does the link.
func (l *link) inSession(ctx context.Context, method, lastEventID string, msg *jsonrpc.Message) (*http.Response, error) {
	var header http.Header
	if session := l.session.Load(); session != nil {
		header = maps.Clone(*session)
	}
	if lastEventID != "" && header != nil {
		header.Set(headerLastEvent, lastEventID)
	}
	hasSession := header[headerSession] != nil
	resp, err := l.do(ctx, method, header, msg)
	// The specification says 404, and some servers say 400.
	if status, ok := errors.AsType[*StatusError](err); ok && hasSession &&
		(status.StatusCode == http.StatusNotFound || isLegacyRefusal(status)) {
		return nil, fmt.Errorf("%w: %w", errSessionEnded, err)
	}
	return resp, err
}

func (l *link) notSent(cause error) error {
	l.expire()
	return fmt.Errorf("%w: %w", hop.ErrNotSent, cause)
}

// await reads the response to req, resuming its stream where a legacy server allows that.
func (l *link) await(ctx context.Context, resp *http.Response, req *jsonrpc.Message, notify func(mcp.Notification)) (*jsonrpc.Message, error) {
	if mediaType(resp.Header) != sse.ContentType {
		reply, err := l.message(ctx, resp)
		switch {
		case err != nil:
			return nil, cmp.Or(context.Cause(ctx), interruptedIfUnsure(req, err))
		case reply.Method != "" || reply.Batch != nil:
			return nil, hop.Interrupted{Cause: errors.New("the server answered with something other than a response")}
		}
		return reply, nil
	}
	var at position
	for {
		if resp != nil {
			if reply := l.follow(ctx, resp, &at, req.ID, notify); reply != nil {
				return reply, nil
			}
		}
		if ctx.Err() == nil && (at.lastID == "" || l.session.Load() == nil || at.attempts >= maxResumes) {
			return nil, hop.Interrupted{Cause: errors.New("the stream ended before the response")}
		}
		if err := at.wait(ctx); err != nil {
			return nil, err
		}
		var err error
		if resp, err = l.inSession(ctx, http.MethodGet, at.lastID, nil); errors.Is(err, hop.ErrRefused) {
			return nil, hop.Interrupted{Cause: fmt.Errorf("the stream could not be resumed: %w", err)}
		}
	}
}

// A position is how far a stream has been read.
type position struct {
	lastID   string
	retry    time.Duration // that the server asked for
	attempts int           // since the last new event
}

// wait pauses before the next attempt to open the stream.
func (p *position) wait(ctx context.Context) error {
	pause := cmp.Or(p.retry, min(250*time.Millisecond<<min(p.attempts, 8), maxRetryTime))
	p.attempts++
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// follow passes on a stream's messages, and returns the response to the request with this id if that comes.
func (l *link) follow(ctx context.Context, resp *http.Response, at *position, id json.RawMessage, notify func(mcp.Notification)) *jsonrpc.Message {
	for event, msg := range l.events(ctx, resp) {
		if event.ID != "" && event.ID != at.lastID && isPlain(event.ID) {
			at.lastID, at.attempts = event.ID, 0
		}
		at.retry = cmp.Or(event.Retry, at.retry)
		if msg == nil {
			continue
		}
		parts := msg.Batch
		if parts == nil {
			parts = []*jsonrpc.Message{msg}
		}
		for _, part := range parts {
			switch {
			case part.Method == "":
				if id != nil && (part.ID == nil || jsonrpc.Key(part.ID) == jsonrpc.Key(id)) {
					return part
				}
			case part.IsRequest() || part.Method == hop.Cancelled || notify == nil:
				l.receive(part, id)
			default:
				notify(hop.Received(part))
			}
		}
	}
	return nil
}

// Send implements [hop.Link].
func (l *link) Send(ctx context.Context, msg *jsonrpc.Message) error {
	if old := l.old.Load(); old != nil {
		return old.Send(ctx, msg)
	}
	resp, err := l.inSession(ctx, http.MethodPost, "", msg)
	if err != nil {
		return err
	}
	discard(resp.Body)
	return nil
}

// Listen implements [hop.Link]. It opens the standalone stream.
func (l *link) Listen(ctx context.Context) {
	if l.old.Load() != nil {
		return
	}
	l.listen.Do(func() {
		opened := sync.OnceFunc(func() { close(l.listening) })
		patience := time.AfterFunc(listenTime, opened)
		go func() {
			defer patience.Stop()
			defer opened()
			l.followStandalone(opened)
		}()
	})
	select {
	case <-l.listening:
	case <-ctx.Done():
	}
}

func (l *link) followStandalone(opened func()) {
	var at position
	for worked := false; ; {
		resp, err := l.inSession(l.expired, http.MethodGet, at.lastID, nil)
		opened()
		status, refused := errors.AsType[*StatusError](err)
		switch {
		case err == nil && mediaType(resp.Header) != sse.ContentType:
			resp.Body.Close()
			return
		case err == nil:
			began := time.Now()
			l.follow(l.expired, resp, &at, nil, nil)
			if worked = true; time.Since(began) > maxRetryTime {
				at.attempts = 0
			}
		case worked && errors.Is(err, errSessionEnded):
			l.expire()
			return
		case refused && status.StatusCode < 500 && !worked: // The server has no such stream.
			if legacy.IsCannotStream(status.reason) {
				l.options.Logger.Warn("the server will announce no changes", "error", status.reason)
			}
			return
		case refused:
			at.lastID = ""
		}
		if at.wait(l.expired) != nil {
			return
		}
	}
}

// Done implements [hop.Link].
func (l *link) Done() <-chan struct{} { return l.expired.Done() }

// Close implements [hop.Link].
func (l *link) Close() error {
	if session := l.session.Load(); session != nil && session.Get(headerSession) != "" && l.expired.Err() == nil {
		ctx, cancel := context.WithTimeout(l.life, farewellTime)
		defer cancel()
		if resp, err := l.inSession(ctx, http.MethodDelete, "", nil); err == nil {
			resp.Body.Close()
		}
	}
	l.close(hop.Interrupted{Cause: errors.New("the connection was closed")})
	return nil
}
