package era

import (
	"context"
	"hash/maphash"
	"maps"
	"strings"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/era/hop"
	"github.com/toolbus-mcp/toolbus/internal/lifetime"
	"github.com/toolbus-mcp/toolbus/internal/share"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	// A client may abandon a task or a question, so neither keeps a server in use for ever.
	taskHoldTime     = 24 * time.Hour // since the task was last seen running, unless its own time to live is shorter
	questionHoldTime = 10 * time.Minute

	maxHolds = 4096 // of one slot; any more share one hold, which only expires
)

type slotKey struct{ caller, capabilities string }

// A slot is the place of one upstream, from the moment it is wanted until it is replaced.
type slot struct {
	ready    chan struct{} // closed once upstream or err is set
	upstream *upstream
	err      error
	stop     context.CancelFunc
	gone     chan struct{} // closed once the upstream is
	review   chan struct{} // asks the slot's goroutine to see whether it should stop
	owner    share.Caller  // who started it

	// Guarded by Conn.mu.
	key        slotKey
	users      [uses]int
	holds      map[uint64]time.Time      // when each of its tasks and open questions expires
	called     bool                      // it has done more than list
	callers    map[share.Caller]struct{} // who must hear of its end
	isCommon   bool                      // others than its owner have used it
	isChanging bool                      // its lists change by themselves
	isOutdated bool                      // its program has changed
	lastUsed   time.Time
	born       time.Time
	ended      time.Time       // zero until the upstream has failed or gone
	reason     lifetime.Reason // why it ended
	failure    error           // why its start or latest request failed; until it has connected, that of the slot before it
	failures   int             // of the slots before this one, in a row
}

// A use is what a request wants of a slot.
type use int

const (
	listing    use = iota // a discovery or a list
	following             // a subscription to changes of lists
	subscribed            // a subscription to resources or tasks
	calling               // anything else
	uses
)

func useOf(req *mcp.Request) use {
	switch {
	case req.Method == mcp.MethodDiscover || strings.HasSuffix(req.Method, "/list"):
		return listing
	case req.Method != mcp.MethodListen:
		return calling
	}
	var wanted mcp.Subscription
	rawjson.Unmarshal(req.Params.Get("notifications"), &wanted) // The server refuses one that is malformed.
	if len(wanted.ResourceURIs)+len(wanted.TaskIDs) == 0 {
		return following
	}
	return subscribed
}

func (s *slot) isReady() bool {
	select {
	case <-s.ready:
		return true
	default:
		return false
	}
}

func (s *slot) isLive() bool {
	return s.ended.IsZero() && (!s.isReady() || s.err == nil && !isDone(s.upstream.link))
}

func (s *slot) isLegacy() bool {
	return s.isReady() && s.err == nil && s.upstream.session.Load() != nil
}

// wasStopped reports whether the slot was ended on purpose, and did not fail.
func (s *slot) wasStopped() bool { return s.reason != "" && s.reason != lifetime.Failed }

func (s *slot) hasNoUsers() bool { return s.users == [uses]int{} }

// hasWork reports whether stopping the upstream would cut short a request, a task or a question.
func (s *slot) hasWork() bool {
	if s.users[listing]+s.users[calling] > 0 || s.isLegacy() && s.upstream.session.Load().IsBusy() {
		return true
	}
	s.dropExpiredHolds()
	return len(s.holds) > 0
}

func (s *slot) isInUse() bool { return s.users[subscribed] > 0 || s.hasWork() }

var holdSeed = maphash.MakeSeed()

// track notes the tasks and questions that an exchange with a modern server began or ended.
func (s *slot) track(req *mcp.Request, res *mcp.Result) {
	if req.State != "" {
		s.unhold(req.State)
	}
	switch {
	case res == nil:
	case res.Type == mcp.InputRequired && res.State != "":
		s.hold(res.State, questionHoldTime)
	case res.Type == mcp.TaskCreated || req.Method == mcp.MethodGetTask:
		s.trackTask(res.Fields)
	case req.Method == mcp.MethodCancelTask:
		s.unhold(req.Name)
	}
}

func (s *slot) trackTask(task mcp.Object) {
	id := task.Text("taskId")
	switch mcp.TaskStatus(task.Text("status")) {
	case mcp.TaskCompleted, mcp.TaskFailed, mcp.TaskCancelled:
		s.unhold(id)
	default:
		millis := taskHoldTime.Milliseconds()
		if ttl := task.Get("ttlMs"); !rawjson.IsNull(ttl) {
			rawjson.Unmarshal(ttl, &millis)
		}
		s.hold(id, time.Duration(min(millis, taskHoldTime.Milliseconds()))*time.Millisecond)
	}
}

func (s *slot) hold(id string, d time.Duration) {
	if s.holds == nil {
		s.holds = map[uint64]time.Time{}
	}
	key := maphash.String(holdSeed, id)
	if _, isHeld := s.holds[key]; !isHeld && len(s.holds) >= maxHolds {
		key = 0
	}
	if expiry := time.Now().Add(d); expiry.After(s.holds[key]) {
		s.holds[key] = expiry
	}
}

func (s *slot) unhold(id string) { delete(s.holds, maphash.String(holdSeed, id)) }

func (s *slot) dropExpiredHolds() {
	now := time.Now()
	maps.DeleteFunc(s.holds, func(_ uint64, expiry time.Time) bool { return !expiry.After(now) })
}

func isDone(link hop.Link) bool {
	select {
	case <-link.Done():
		return true
	default:
		return false
	}
}
