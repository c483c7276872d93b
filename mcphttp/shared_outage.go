package mcphttp

import (
	"bytes"
	"slices"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/era/legacy"
)

// maxForwarded bounds the messages that one session keeps for a replica that may have missed them.
const maxForwarded = 32

// A forwarded is an answer or a cancellation that was meant for another replica. Taking it twice does no harm.
type forwarded struct {
	message []byte
	expiry  *time.Timer
}

// forward passes on an answer or a cancellation, and keeps it for a while: the
// replica with the call may be cut off, and a client that was told 202 does not send it again.
func (s *shared) forward(message []byte) error {
	f := s.keep(message) // First, since that replica may ask for it at any moment.
	err := s.tell(notice{Kind: noticeMessage, Message: message})
	if err != nil {
		s.drop(f)
	}
	return err
}

// keep keeps nothing, and returns nil, if the server has no room.
func (s *shared) keep(message []byte) *forwarded {
	s.outboxMu.Lock()
	defer s.outboxMu.Unlock()
	if s.retained.Load()+int64(len(message)) > maxServerBytes {
		return nil
	}
	if len(s.outbox) == maxForwarded {
		s.dropLocked(s.outbox[0])
	}
	f := &forwarded{message: bytes.Clone(message)}
	f.expiry = time.AfterFunc(resumeTime, func() { s.drop(f) })
	s.outbox = append(s.outbox, f)
	s.retained.Add(int64(len(message)))
	return f
}

func (s *shared) drop(f *forwarded) {
	s.outboxMu.Lock()
	defer s.outboxMu.Unlock()
	s.dropLocked(f)
}

func (s *shared) dropLocked(f *forwarded) {
	if i := slices.Index(s.outbox, f); i >= 0 {
		f.expiry.Stop()
		s.outbox = slices.Delete(s.outbox, i, i+1)
		s.retained.Add(-int64(len(f.message)))
	}
}

func (s *shared) forwardAgain() {
	s.outboxMu.Lock()
	kept := slices.Clone(s.outbox)
	s.outboxMu.Unlock()
	for _, f := range kept {
		s.tell(notice{Kind: noticeMessage, Message: f.message})
	}
}

// catchUp makes up for what the bus may have lost. It also puts back a record that the store has lost.
func (s *shared) catchUp() {
	if s.sync(s.life) != nil {
		return
	}
	s.forwardAgain() // A replica that came back sooner has asked in vain.
	if s.replica.sessions.isBusy(s.session) {
		s.tell(notice{Kind: noticeMissed})
	}
	if s.awaitWatches(s.life) { // A subscription that was made meanwhile has been watched by nobody.
		s.announceResources()
	}
}

// announceResources tells the client to read again all that it subscribes to.
func (s *shared) announceResources() {
	s.peer.AnnounceAll(legacy.State{URIs: s.current().State.URIs})
}
