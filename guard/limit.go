package guard

import (
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/guard/audit"
	"github.com/toolbus-mcp/toolbus/guard/internal/pattern"
	"github.com/toolbus-mcp/toolbus/internal/access"
	"github.com/toolbus-mcp/toolbus/internal/setting"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/store"
)

// A limit is a Limit with the texts that its windows' keys are made of.
type limit struct {
	Limit
	calls, per string
}

func compileLimit(l Limit) limit { return limit{l, strconv.Itoa(l.Calls), l.Per.String()} }

// Matches reports whether a caller's tool call, prompt or read on the named server counts against l.
func (l Limit) Matches(caller mcp.Caller, server string, req *mcp.Request) bool {
	return l.matches(caller, subjectOf(server, req))
}

func (l Limit) matches(caller mcp.Caller, s subject) bool {
	return access.MatchesCaller(caller, l.Caller, l.Group, l.Scope) && s.fits(l.Tool) != pattern.No
}

// windowLists spares each call an allocation, since a slice that is passed to a Limiter goes to the heap.
var windowLists = sync.Pool{New: func() any { return new([]store.Window) }}

// count counts the call against all the rate limits that match it, or refuses it and counts it against none.
func (c *call) count(ctx context.Context) error {
	limits := c.guard.policy.Load().limits
	if len(limits) == 0 || c.Counted {
		return nil
	}
	list := windowLists.Get().(*[]store.Window)
	defer windowLists.Put(list)
	*list = c.windows(limits, *list)
	if len(*list) == 0 {
		return nil
	}
	full, wait, err := c.guard.config.Limiter.Count(ctx, *list)
	if err != nil {
		return c.storeFailed(err)
	}
	if wait > 0 {
		w := (*list)[full]
		wait = (wait + time.Second - 1).Truncate(time.Second)
		return c.refuse(audit.Limited, "the rate limit of %s in %s is used up; try again in %s", callCount(w.Calls), setting.Duration(w.Per), setting.Duration(wait))
	}
	c.Counted = true
	return nil
}

// windows returns the caller's window for each limit that matches the call, in the memory of reuse. A window
// is known by its limit's value, so that a new policy keeps the counts of the limits that stay.
func (c *call) windows(limits []limit, reuse []store.Window) []store.Window {
	windows := reuse[:0]
	caller := c.caller.ID()
	digests := make([]byte, 0, 8*keyPartSize)
	for _, l := range limits {
		if l.matches(c.caller, c.subject) || c.isRenamed() && l.matches(c.caller, c.called()) {
			digests = appendKeyPart(digests, caller, l.Tool, l.Caller, l.Group, l.Scope, l.calls, l.per)
			windows = append(windows, store.Window{Calls: l.Calls, Per: l.Per})
		}
	}
	keys := string(digests) // One allocation holds them all.
	for i := range windows {
		windows[i].Key = keys[i*keyPartSize:][:keyPartSize]
	}
	return windows
}

// callCount returns "1 call", "2 calls" and so on.
func callCount(n int) string {
	if n == 1 {
		return "1 call"
	}
	return strconv.Itoa(n) + " calls"
}
