package mcphttp

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/era"
	"github.com/toolbus-mcp/toolbus/internal/wire/jsonrpc"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	resumeTime      = 2 * time.Minute // how long a client has to come back for a stream
	maxEndedStreams = 32              // that one session keeps for that time
)

// A session is one legacy client's state between its HTTP requests.
type session struct {
	id       string
	owner    string
	edge     *era.Server
	peer     *era.Peer
	life     context.Context
	end      context.CancelFunc
	retained *atomic.Int64
	shared   *shared // nil without replicas
	tableEntry

	lastStream atomic.Int64

	mu         sync.Mutex
	standalone *stream           // carries what belongs to no request
	streams    map[int64]*stream // those of requests, that a client may resume
	ended      []*stream         // of streams, oldest first
	listeners  int               // GETs on the standalone stream
	unwatch    *time.Timer
}

// post serves a message on a stream that outlives the connection, if it comes to need one.
func (s *session) post(ctx context.Context, out *response, msg *jsonrpc.Message) {
	if !out.canStream {
		out.run(s.peer.Accept(ctx, msg, nil), msg)
		return
	}
	st := &stream{session: s, number: s.lastStream.Add(1), out: out}
	if s.shared != nil && len(msg.ID) <= maxRequestIDBytes {
		st.request = bytes.Clone(msg.ID)
	}
	out.opening = func() []byte {
		s.register(st)
		return st.priming(0)
	}
	work := s.peer.Accept(ctx, msg, st.send)
	if work == nil {
		out.finish(http.StatusAccepted, nil)
		return
	}
	out.keepAlive(false)
	reply := out.holdReply(work())
	if !out.finishPlain(legacyStatus(msg, reply), reply) {
		st.finish(reply)
		s.retire(st)
	}
}

// get serves the standalone stream, or the rest of the stream that an event id is from.
func (s *session) get(ctx context.Context, out *response, lastEventID string, draining <-chan struct{}) {
	from := parseEventID(lastEventID)
	var st *stream
	var err error
	switch {
	case from.stream != 0:
		st, draining = s.findStream(from.stream), nil
	case s.shared != nil:
		var stop func()
		st, stop, err = s.shared.claimStandalone(ctx, from.event)
		defer stop()
	default:
		st = s.standaloneStream()
		var stop func()
		stop, err = s.listen(ctx)
		defer stop()
	}
	if refusal, ok := errors.AsType[*mcp.Error](err); ok {
		out.finish(refusalStatus(refusal), &jsonrpc.Message{Error: refusal})
		return
	}
	if st == nil && s.shared != nil {
		s.shared.resume(ctx, out, from)
		return
	} else if st == nil {
		out.refuse(http.StatusGone, "the stream of that Last-Event-ID is past resuming")
		return
	}
	released := st.attach(out, from.event)
	out.keepAlive(from.stream == 0)
	select {
	case <-released:
	case <-ctx.Done():
	case <-s.life.Done():
	case <-draining:
	}
}

// refusalStatus answers a GET whose subscription the Handler did not accept.
func refusalStatus(refusal *mcp.Error) int {
	switch refusal.Code {
	case mcp.CodeInternal:
		return http.StatusServiceUnavailable
	case mcp.CodeMethodNotFound:
		return http.StatusMethodNotAllowed // Clients take this as "there is no such stream".
	}
	return http.StatusForbidden
}

// listen has the session watch for list changes until a while after stop is called, which is due even after an error.
func (s *session) listen(ctx context.Context) (stop func(), err error) {
	s.mu.Lock()
	s.listeners++
	s.mu.Unlock()
	wait := s.peer.WatchLists(ctx)
	err = wait(ctx)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.listeners--; s.unwatch != nil {
			s.unwatch.Stop()
		}
		if s.life.Err() != nil {
			return
		}
		s.unwatch = time.AfterFunc(resumeTime, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.listeners == 0 {
				s.peer.UnwatchLists()
			}
		})
	}, err
}

func (s *session) push(msg *jsonrpc.Message) error {
	return s.standaloneStream().send(msg)
}

func (s *session) standaloneStream() *stream {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.standalone == nil {
		var first int64
		if s.shared != nil {
			first = randomStart()
		}
		s.standalone = &stream{session: s, first: first, last: first, written: first}
	}
	return s.standalone
}

// dropStandalone ends the standalone stream. The next one starts empty.
func (s *session) dropStandalone() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.standalone != nil {
		go s.standalone.discard()
		s.standalone = nil
	}
}

func (s *session) findStream(number int64) *stream {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.streams[number]
}

func (s *session) register(st *stream) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.streams == nil {
		s.streams = map[int64]*stream{}
	}
	s.streams[st.number] = st
}

// retire keeps a stream that has ended for a while: that it was written does not mean that it arrived.
func (s *session) retire(st *stream) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = append(s.ended, st)
	st.expiry = time.AfterFunc(resumeTime, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.forget(st)
	})
	if len(s.ended) > maxEndedStreams || s.life.Err() != nil {
		s.forget(s.ended[0])
	}
}

func (s *session) forget(st *stream) {
	st.expiry.Stop()
	delete(s.streams, st.number)
	s.ended = slices.DeleteFunc(s.ended, func(other *stream) bool { return other == st })
	go st.discard() // It may be stuck in a write.
}

func (s *session) close() {
	s.end()
	s.peer.CancelAll()
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.ended) > 0 {
		s.forget(s.ended[0])
	}
	if s.standalone != nil {
		go s.standalone.discard()
	}
	if s.unwatch != nil {
		s.unwatch.Stop()
	}
}
