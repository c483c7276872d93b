package era

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/lifetime"
	"github.com/toolbus-mcp/toolbus/internal/share"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	// reviewTime is how often a slot that is due to stop is checked while it is in use.
	reviewTime = time.Second

	maxLosses = 4096 // restarts that callers have yet to hear of
)

var errRevoked = errors.New("the caller no longer has access")

// A loss is a restart that a caller has yet to hear of.
type loss struct {
	reason lifetime.Reason
	slot   <-chan struct{} // the gone of the slot that ended, which tells it from others and keeps nothing of it alive
}

type lossKey struct {
	slot   slotKey
	caller share.Caller
}

// supervise returns when a connected slot has ended, and stops it when its time has come.
func (c *Conn) supervise(ctx context.Context, s *slot, revoked <-chan struct{}) {
	for {
		var due <-chan time.Time
		c.mu.Lock()
		if wait := c.stopIfDue(s); wait > 0 {
			due = time.After(wait)
		}
		c.mu.Unlock()
		select {
		case <-due:
		case <-s.review:
		case <-revoked:
			c.revoke(s)
			return
		case <-s.upstream.link.Done():
			return
		case <-ctx.Done():
			return
		}
	}
}

// stopIfDue stops a slot that is outdated or idle. Otherwise it returns when to look again, or zero for never.
func (c *Conn) stopIfDue(s *slot) (wait time.Duration) {
	if s.isOutdated {
		if s.hasWork() {
			return reviewTime
		}
		if s.ended.IsZero() {
			c.stopSlot(s, lifetime.Changed)
			c.announceChange()
		}
		return 0
	}
	limit := c.options.Lifetime.Idle
	if listed := c.options.Lifetime.ListedIdle; listed > 0 && !s.called && !s.isChanging && (limit <= 0 || listed < limit) {
		limit = listed
	}
	if limit <= 0 {
		return 0
	}
	if left := limit - time.Since(s.lastUsed); left > 0 {
		return left
	}
	if s.isInUse() {
		return reviewTime
	}
	c.stopSlot(s, lifetime.Idle)
	return 0
}

// Restart replaces every upstream, each as soon as it has no work, because the server's program has changed.
// [Transport.Changed] is called now, and again for each upstream that had to wait.
func (c *Conn) Restart() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.era = unknownEra
	for key, s := range c.slots {
		switch {
		case !s.isLive():
			if !s.wasStopped() { // The new program does not wait for the old one's failures.
				c.end(s, lifetime.Failed)
				delete(c.slots, key)
			}
		case s.hasWork():
			s.isOutdated = true
			select {
			case s.review <- struct{}{}:
			default:
			}
		default:
			c.stopSlot(s, lifetime.Changed)
		}
	}
	c.announceChange()
}

func (c *Conn) announceChange() {
	if c.transport.Changed != nil && c.ctx.Err() == nil {
		go c.transport.Changed()
	}
}

// isStopped reports whether all of a caller's upstreams were ended on purpose.
func (c *Conn) isStopped(caller string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, s := range c.slots {
		if key.caller == caller && !s.wasStopped() {
			return false
		}
	}
	return true
}

// revoked returns the channel that is closed when the caller of a slot's own upstream loses access, or nil.
func (c *Conn) revoked(ctx context.Context) <-chan struct{} {
	if c.transport.Shared || c.options.Lifetime.Revoked == nil {
		return nil
	}
	return c.options.Lifetime.Revoked(mcp.CallerFrom(ctx))
}

func (c *Conn) revoke(s *slot) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopSlot(s, lifetime.Revoked)
}

// stopSlot ends a slot on purpose, at once. The caller holds c.mu, as for all that follows.
func (c *Conn) stopSlot(s *slot, reason lifetime.Reason) {
	c.end(s, reason)
	s.stop()
}

// end keeps new requests from a slot. The first reason counts.
func (c *Conn) end(s *slot, reason lifetime.Reason) {
	s.reason = cmp.Or(s.reason, reason)
	s.ended = cmp.Or(s.ended, time.Now())
	for caller := range s.callers {
		if len(c.losses) >= maxLosses {
			c.forgetOneLoss()
		}
		c.losses[lossKey{s.key, caller}] = loss{s.reason, s.gone}
	}
	clear(s.callers)
}

func (c *Conn) forgetOneLoss() {
	for key := range c.losses {
		delete(c.losses, key)
		return
	}
}

// holdsState reports whether a caller can lose anything with a slot's upstream.
func (c *Conn) holdsState(s *slot) bool {
	return s.called && (c.transport.Stateful || s.isLegacy())
}

// noteCall records that a slot has served a call. It returns the reason for
// a restart that the result must announce, or "".
func (c *Conn) noteCall(s *slot, caller share.Caller, req *mcp.Request, res *mcp.Result) (announce lifetime.Reason) {
	s.called = s.called || req.Name != ""
	if !s.isLegacy() {
		s.track(req, res)
	}
	if !c.options.Lifetime.AnnounceRestarts || req.Name == "" || !c.holdsState(s) {
		return ""
	}
	key := lossKey{s.key, caller}
	if lost, ok := c.losses[key]; ok && lost.slot != s.gone && lifetime.CanCarryNotice(req, res) {
		delete(c.losses, key)
		announce = lost.reason
	}
	if len(s.callers) < maxLosses {
		s.callers[caller] = struct{}{}
	}
	if !s.ended.IsZero() { // It ended during this call.
		c.end(s, s.reason)
	}
	return announce
}
