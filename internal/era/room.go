package era

import (
	"cmp"
	"context"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/lifetime"
	"github.com/toolbus-mcp/toolbus/internal/share"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	maxUpstreams    = 256 // processes or sessions of one Conn
	callerUpstreams = 16  // of those, how many one identified caller may start

	// abandonedTime is how long an upstream with state is safe from other callers who need its place.
	abandonedTime = 30 * time.Minute
)

// makeRoom frees a place for another upstream of a caller's, if that is needed. The caller holds c.mu.
func (c *Conn) makeRoom(ctx context.Context) error {
	caller := share.CallerFrom(ctx)
	own := 0
	for _, s := range c.slots {
		if s.owner == caller {
			own++
		}
	}
	isOwn := func(s *slot) bool { return s.owner == caller && !s.isCommon }
	isFree := func(s *slot) bool { return !s.isLive() || !c.holdsState(s) }
	isAbandoned := func(s *slot) bool { return time.Since(s.lastUsed) >= abandonedTime }
	switch {
	case own >= callerUpstreams && caller != share.Caller{}: // The zero caller stands for everyone.
		if !c.evict(isOwn) {
			return c.refuse(ctx, "you are using %d processes or sessions of this server, which is the limit for one caller; try again later", callerUpstreams)
		}
	case len(c.slots) >= maxUpstreams:
		if !c.evict(isFree) && !c.evict(isAbandoned) && !c.evict(isOwn) {
			return c.refuse(ctx, "%d callers are using this server, which is the limit; try again later", maxUpstreams)
		}
	}
	return nil
}

// evict ends the eligible upstream that has been unused for longest, and reports whether there was one.
func (c *Conn) evict(isEligible func(*slot) bool) bool {
	var oldest *slot
	for _, s := range c.slots {
		if !s.isReady() || !isEligible(s) || s.isLive() && s.isInUse() {
			continue
		}
		if oldest == nil || cmp.Or(compareLiveness(s, oldest), s.lastUsed.Compare(oldest.lastUsed)) < 0 {
			oldest = s
		}
	}
	if oldest == nil {
		return false
	}
	if oldest.isLive() { // Any other is already on its way out.
		c.stopSlot(oldest, lifetime.Evicted)
	}
	delete(c.slots, oldest.key)
	return true
}

// compareLiveness puts a slot that has ended before one that has not.
func compareLiveness(a, b *slot) int {
	switch {
	case a.isLive() == b.isLive():
		return 0
	case b.isLive():
		return -1
	}
	return 1
}

// refuse returns the error for a caller who gets no place.
func (c *Conn) refuse(ctx context.Context, format string, limit int) error {
	// The logger may block, and c.mu is held.
	c.running.Go(func() { c.limits.Hit(ctx, "processes or sessions of one server", "value", limit) })
	return mcp.Errorf(mcp.CodeInternal, format, limit)
}
