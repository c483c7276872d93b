package share

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/toolbus-mcp/toolbus/internal/setting"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A Quota bounds the requests in flight. It is safe for concurrent use.
type Quota struct {
	name   string // of the setting
	limit  int
	log    *Log
	routes *Routes // may be nil
	total  atomic.Int64

	mu       sync.Mutex
	byCaller Tally[Caller]
}

// A Permit is one request's place in a [Quota].
type Permit struct {
	caller    Caller
	isCharged bool // to caller
}

// NewQuota returns a Quota for the named setting.
func NewQuota(name string, limit int, log *Log) *Quota {
	return &Quota{name: name, limit: limit, log: log}
}

// Refuse logs that a request got no permit, and returns its answer.
func (q *Quota) Refuse(ctx context.Context) *mcp.Error {
	q.log.Hit(ctx, q.name, "value", q.limit)
	return mcp.Errorf(mcp.CodeInternal, "the server is at its limit of %d %s%s; try again later", q.limit, setting.Words(q.name), setting.Hint(q.name))
}

// Acquire returns a permit for the caller of ctx, which must be released, or false. It never blocks.
func (q *Quota) Acquire(ctx context.Context) (Permit, bool) {
	total := int(q.total.Add(1))
	if q.isQuiet(total) {
		return Permit{}, true
	}
	caller := CallerFrom(ctx)
	q.mu.Lock()
	defer q.mu.Unlock()
	held := q.byCaller[caller] + 1
	if total > q.limit && q.routes != nil {
		held -= q.routes.heldBy(caller)
	}
	if !Fits(held, total, q.limit) {
		q.total.Add(-1)
		return Permit{}, false
	}
	q.byCaller.Add(caller, 1)
	return Permit{caller: caller, isCharged: true}, true
}

// isQuiet reports whether so few requests are in flight that the next is charged to nobody, and takes no lock.
func (q *Quota) isQuiet(total int) bool { return total <= q.limit/sharesInLimit }

// Release gives a permit back.
func (q *Quota) Release(p Permit) {
	if p.isCharged {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.byCaller.Add(p.caller, -1)
	}
	q.total.Add(-1)
}
