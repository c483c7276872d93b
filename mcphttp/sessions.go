package mcphttp

import (
	"cmp"
	"container/list"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolbus-mcp/toolbus/mcp"
)

// A sessionTable holds the sessions of legacy clients, few of which say goodbye.
// A session with no request in flight expires, or makes room for a new one.
type sessionTable struct {
	limits   mcp.Limits
	retained atomic.Int64 // bytes of events that all sessions keep for replay

	mu     sync.Mutex
	byID   map[string]*session
	unused list.List // idle sessions that never had a request, oldest first
	idle   list.List // the other idle sessions, likewise
	expiry *time.Timer
}

// tableEntry is the part of a session that its table's mutex guards.
type tableEntry struct {
	requests  int // in flight
	used      bool
	idleSince time.Time
	place     *list.Element // in unused or idle; nil while there are requests
}

// add enters a new session, or else the one that already has its id. It returns that, or nil if there is no room.
func (t *sessionTable) add(s *session) *session {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byID[s.id] != nil {
		return t.enterLocked(s.id, s.owner)
	}
	if len(t.byID) >= t.limits.Sessions {
		oldest := cmp.Or(t.unused.Front(), t.idle.Front())
		if oldest == nil {
			return nil
		}
		evicted := oldest.Value.(*session)
		if t.remove(evicted); evicted.shared != nil {
			go evicted.shared.evict()
		}
	}
	s.requests = 1
	if t.byID == nil {
		t.byID = map[string]*session{}
	}
	t.byID[s.id] = s
	return s
}

// enter returns a caller's session, which stays until leave is called, or nil.
func (t *sessionTable) enter(id string, caller mcp.Caller) *session {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.enterLocked(id, caller.ID())
}

func (t *sessionTable) enterLocked(id, owner string) *session {
	s := t.byID[id]
	if s == nil || s.owner != owner {
		return nil
	}
	t.unlist(s)
	s.requests++
	s.used = true
	return s
}

func (t *sessionTable) leave(s *session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.requests--; s.requests > 0 || t.byID[s.id] != s {
		return
	}
	s.idleSince, s.place = time.Now(), t.listOf(s).PushBack(s)
	if t.expiry == nil {
		t.expiry = time.AfterFunc(t.limits.SessionIdle, t.expire)
	}
}

// markUsed notes that a session has had a request on another replica.
func (t *sessionTable) markUsed(s *session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.place != nil {
		t.unlist(s)
		s.idleSince, s.place = time.Now(), t.idle.PushBack(s)
	}
	s.used = true
}

func (t *sessionTable) isBusy(s *session) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return s.requests > 0
}

func (t *sessionTable) all() []*session {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Values(t.byID))
}

func (t *sessionTable) expire() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.expiry = nil
	next := t.limits.SessionIdle
	for _, l := range []*list.List{&t.unused, &t.idle} {
		for l.Len() > 0 {
			oldest := l.Front().Value.(*session)
			if left := t.limits.SessionIdle - time.Since(oldest.idleSince); left > 0 {
				next = min(next, left)
				break
			}
			t.remove(oldest)
		}
	}
	if t.unused.Len()+t.idle.Len() > 0 {
		t.expiry = time.AfterFunc(next, t.expire)
	}
}

func (t *sessionTable) close(s *session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.remove(s)
}

func (t *sessionTable) closeAll() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range slices.Collect(maps.Values(t.byID)) {
		t.remove(s)
	}
	if t.expiry != nil {
		t.expiry.Stop()
		t.expiry = nil
	}
}

func (t *sessionTable) remove(s *session) {
	t.unlist(s)
	if t.byID[s.id] == s {
		delete(t.byID, s.id)
	}
	s.close()
}

func (t *sessionTable) unlist(s *session) {
	if s.place != nil {
		t.listOf(s).Remove(s.place)
		s.place = nil
	}
}

func (t *sessionTable) listOf(s *session) *list.List {
	if s.used {
		return &t.idle
	}
	return &t.unused
}
