package mcphttp

import (
	"container/list"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/share"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// handshakeTime is how long a new session is kept for its client's first request.
const handshakeTime = 5 * time.Second

// A sessionTable holds the sessions of legacy clients, few of which say goodbye.
// A session with no request in flight expires, or makes room for a new one.
type sessionTable struct {
	limits   mcp.Limits
	retained atomic.Int64 // bytes of events that all sessions keep for replay

	mu      sync.Mutex
	byID    map[string]*session
	byOwner map[string]*holding
	expiry  *time.Timer
}

// A holding is one caller's part of a table. All anonymous callers share one.
type holding struct {
	count  int       // of sessions, busy ones too
	unused list.List // idle sessions that never had a request, oldest first
	idle   list.List // the other idle sessions, likewise
}

// tableEntry is the part of a session that its table's mutex guards.
type tableEntry struct {
	holding   *holding
	requests  int // in flight
	used      bool
	idleSince time.Time
	place     *list.Element // in unused or idle; nil while there are requests
}

// add enters a new session, or else the one that already has its id. It returns that,
// or nil if there is no room, and whether the table was full.
func (t *sessionTable) add(s *session) (entered *session, wasFull bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byID[s.id] != nil {
		return t.enterLocked(s.id, s.owner), false
	}
	wasFull = len(t.byID) >= t.limits.Sessions
	if wasFull && !t.makeRoom(s.owner) {
		return nil, true
	}
	s.requests = 1
	if t.byID == nil {
		t.byID = map[string]*session{}
		t.byOwner = map[string]*holding{}
	}
	if t.byOwner[s.owner] == nil {
		t.byOwner[s.owner] = &holding{}
	}
	s.holding = t.byOwner[s.owner]
	s.holding.count++
	t.byID[s.id] = s
	return s, wasFull
}

// makeRoom reports whether owner may add a session to the full table, and evicts one if that is needed.
func (t *sessionTable) makeRoom(owner string) bool {
	evicted := t.chooseEviction(owner)
	isFromGreedy := evicted != nil && evicted.holding.count > share.Of(t.limits.Sessions)
	if !isFromGreedy && t.mayUseReserve(owner) {
		return true
	}
	if evicted == nil {
		return false
	}
	t.remove(evicted)
	if evicted.shared != nil {
		go evicted.shared.evict()
	}
	return true
}

// mayUseReserve reports whether owner may go past the limit, because another caller holds more than a share.
// So a table that is full of modest callers does not grow.
func (t *sessionTable) mayUseReserve(owner string) bool {
	var owned int
	if own := t.byOwner[owner]; own != nil {
		owned = own.count
	}
	if !share.Fits(owned+1, len(t.byID)+1, t.limits.Sessions) {
		return false
	}
	for _, h := range t.byOwner {
		if h.count > share.Of(t.limits.Sessions) {
			return true
		}
	}
	return false
}

// chooseEviction returns the session that makes room for a new one of owner, or nil. It is
// from the caller who holds most, and never from another who holds no more than owner does.
func (t *sessionTable) chooseEviction(owner string) *session {
	now := time.Now()
	var chosen *session
	var owned int
	if own := t.byOwner[owner]; own != nil {
		chosen = own.spare(now)
		owned = own.count
	}
	for _, h := range t.byOwner {
		if h.count <= owned || chosen != nil && h.count < chosen.holding.count {
			continue
		}
		s := h.spare(now)
		if s == nil && h.count > owned+1 { // Or a flood of new sessions would keep everyone else out.
			s = oldest(&h.unused)
		}
		if s == nil {
			continue
		}
		if chosen == nil || h.count > chosen.holding.count || s.idleSince.Before(chosen.idleSince) {
			chosen = s
		}
	}
	return chosen
}

// spare returns the session that its caller will miss least, or nil if none should go.
func (h *holding) spare(now time.Time) *session {
	if s := oldest(&h.unused); s != nil && now.Sub(s.idleSince) >= handshakeTime {
		return s
	}
	if h.unused.Len() > h.count/2 { // A flood of handshakes must not push out the sessions in use.
		return nil
	}
	return oldest(&h.idle)
}

// oldest returns the first session of a list, or nil.
func oldest(sessions *list.List) *session {
	if sessions.Len() == 0 {
		return nil
	}
	return sessions.Front().Value.(*session)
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
	s.idleSince, s.place = time.Now(), s.list().PushBack(s)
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
		s.idleSince, s.place = time.Now(), s.holding.idle.PushBack(s)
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
	anyIdle := false
	for _, h := range t.byOwner {
		for _, l := range []*list.List{&h.unused, &h.idle} {
			for s := oldest(l); s != nil; s = oldest(l) {
				if left := t.limits.SessionIdle - time.Since(s.idleSince); left > 0 {
					next = min(next, left)
					anyIdle = true
					break
				}
				t.remove(s)
			}
		}
	}
	if anyIdle {
		t.expiry = time.AfterFunc(max(next, min(time.Second, t.limits.SessionIdle/100)), t.expire) // Each pass visits every caller.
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
		s.holding.count--
		if s.holding.count == 0 {
			delete(t.byOwner, s.owner)
		}
	}
	s.close()
}

func (t *sessionTable) unlist(s *session) {
	if s.place != nil {
		s.list().Remove(s.place)
		s.place = nil
	}
}

// list returns where the session belongs while it is idle.
func (e *tableEntry) list() *list.List {
	if e.used {
		return &e.holding.idle
	}
	return &e.holding.unused
}
