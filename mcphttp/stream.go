package mcphttp

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/budget"
	"github.com/toolbus-mcp/toolbus/internal/wire/jsonrpc"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/internal/wire/sse"
)

// What is kept for replay. A stream's newest event stays whatever its size, while the server has room.
const (
	maxStreamEvents = 256
	maxStreamBytes  = 1 << 20
	maxServerBytes  = 128 << 20
)

// retryTime is how long a client is told to wait before it resumes a stream.
const retryTime = time.Second

// maxRequestIDBytes bounds the request id that event ids carry.
const maxRequestIDBytes = 128

// An outlet takes a stream's events to the client.
type outlet interface {
	write(events []byte) error
	release() // no more will come
}

// A stream is a sequence of events in a legacy session. It moves from one
// connection to the next when the client resumes it with Last-Event-ID.
type stream struct {
	session *session
	number  int64           // zero for the standalone stream
	request json.RawMessage // among replicas, the id of the call, so that any of them can fail it
	first   int64           // the number before that of the first event
	expiry  *time.Timer     // guarded by the session's mutex

	mu       sync.Mutex
	out      outlet        // nil while no connection carries it
	released chan struct{} // if not nil, closed when out has no more to carry
	events   [][]byte      // the newest, up to and including last
	size     int
	last     int64 // the number of the newest event
	written  int64 // the number of the newest event that a connection took
	ended    bool
}

func (st *stream) eventID(n int64) string {
	if st.request == nil {
		return fmt.Sprintf("%d-%d", st.number, n)
	}
	return fmt.Sprintf("%d-%d.%s", st.number, n, base64.RawURLEncoding.EncodeToString(st.request))
}

// An eventPlace is what an event id says.
type eventPlace struct {
	stream, event int64
	request       json.RawMessage
}

// parseEventID undoes eventID. For anything else it returns the standalone stream, and a negative event.
func parseEventID(id string) (p eventPlace) {
	id, encoded, _ := strings.Cut(id, ".")
	if _, err := fmt.Sscanf(id, "%d-%d", &p.stream, &p.event); err != nil {
		return eventPlace{event: -1}
	}
	request, _ := base64.RawURLEncoding.DecodeString(encoded)
	if kind := rawjson.Kind(request); json.Valid(request) && (kind == '"' || kind == '0') {
		p.request = request
	}
	return p
}

// has reports whether an event's number is one of this stream's.
func (st *stream) has(event int64) bool {
	st.mu.Lock()
	defer st.mu.Unlock()
	return st.first <= event && event <= st.last
}

// priming returns an event without a message, which gives the client a position to resume from.
func (st *stream) priming(n int64) []byte {
	if !st.session.peer.Revision().HasEmptyEvents() {
		return []byte(":\n\n")
	}
	return sse.Event{ID: st.eventID(n), Retry: retryTime}.Append(nil)
}

// send adds a message to the stream. A broken connection is no error, since the client may resume.
func (st *stream) send(msg *jsonrpc.Message) error {
	return sendHeld(st.session.life, st.session.edge, msg, st.add)
}

// hasTooMuchRetained reports whether all sessions together keep more for replay than they may.
func (s *session) hasTooMuchRetained() bool {
	retained := s.retained.Load()
	return retained > maxServerBytes || retained > budget.MinSize/2 && retained > int64(budget.Size()/2)
}

// add is send for a message that is already charged to the caller.
func (st *stream) add(msg *jsonrpc.Message) error {
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.ended {
		return errResponseEnded
	}
	st.last++
	event := encodeEvent(st.eventID(st.last), msg)
	st.events = append(st.events, event)
	st.resize(len(event))
	for len(st.events) > maxStreamEvents || len(st.events) > 1 && st.size > maxStreamBytes ||
		len(st.events) > 0 && st.session.hasTooMuchRetained() {
		st.resize(-len(st.events[0]))
		st.events[0], st.events = nil, st.events[1:]
	}
	st.write(event)
	return nil
}

// finish ends the stream with a response, which may be nil.
func (st *stream) finish(reply *jsonrpc.Message) {
	if reply != nil {
		st.add(reply)
	}
	st.mu.Lock()
	defer st.mu.Unlock()
	st.ended = true
	st.release()
}

// attach moves the stream to a new connection, and replays the events after a
// position; without one, those that no connection took. The channel is closed when that connection can end.
func (st *stream) attach(out outlet, after int64) <-chan struct{} {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.release()
	released := make(chan struct{})
	st.out, st.released = out, released
	if after < st.first || after > st.last {
		after = st.written
	}
	replay := st.priming(after)
	for _, event := range st.events[max(0, int64(len(st.events))-(st.last-after)):] {
		replay = append(replay, event...)
	}
	if st.write(replay); st.ended {
		st.release()
	}
	return released
}

// discard ends the stream and frees its events.
func (st *stream) discard() {
	st.finish(nil)
	st.mu.Lock()
	defer st.mu.Unlock()
	st.events = nil
	st.resize(-st.size)
}

func (st *stream) write(events []byte) {
	if st.out != nil && st.out.write(events) == nil {
		st.written = st.last
	} else {
		st.release()
	}
}

func (st *stream) release() {
	if st.released != nil {
		st.out.release()
		close(st.released)
	}
	st.out, st.released = nil, nil
}

func (st *stream) resize(change int) {
	st.size += change
	st.session.retained.Add(int64(change))
}
