package hub

import (
	"context"
	"slices"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/guard/pin"
	"github.com/toolbus-mcp/toolbus/internal/child"
)

// Approve pins the changes of a review from [Hub.Review], and has [Hub.Handler] offer them to the caller in ctx.
// A review sees a new process, so if the one that runs is older, Approve restarts the server and reports that.
func (h *Hub) Approve(ctx context.Context, review *pin.Review) (restarted bool, err error) {
	if h.guards == nil {
		return false, errNoGateway
	}
	isOlder := h.runsOlderVersion(ctx, review) // First, since the approval ends what is withheld.
	if err := h.guards.pins.Approve(review); err != nil {
		return false, err
	}
	if isOlder {
		return true, h.Restart(ctx, review.Server)
	}
	h.refresh(review.Server)
	return false, nil
}

// runsOlderVersion reports whether a server's process may lack a change. Wording is served from the pins, so it needs no new process.
func (h *Hub) runsOlderVersion(ctx context.Context, review *pin.Review) bool {
	s, _ := h.Config().Server(review.Server)
	runs := slices.ContainsFunc(h.gateway.Status(), func(status gateway.Status) bool {
		return status.Name == s.Name && status.State != gateway.Idle
	})
	if s.Command == "" || review.FirstSight || !runs {
		return false
	}
	if h.keeps(s) { // The review has listed the very process that its keeper runs.
		return false
	}
	offered := h.gateway.Withheld(ctx, s.Name)
	return slices.ContainsFunc(review.Changes, func(c pin.Change) bool {
		return !c.Late && c.Difference != pin.Reworded && !slices.Contains(offered, c.Name)
	})
}

// Sighted returns the unapproved definitions that s has offered to any toolbus with the same folder or Redis. It starts nothing.
func (h *Hub) Sighted(ctx context.Context, s config.Server) ([]pin.Change, error) {
	switch {
	case h.guards == nil:
		return nil, errNoGateway
	case s.Unpinned:
		return nil, nil
	case !isPerCaller(s):
		return h.guards.pins.Sighted(ctx, s.Name)
	}
	reviews, err := h.guards.pins.ReviewCallers(ctx, s.Name, nil)
	var changes []pin.Change
	for _, review := range reviews {
		changes = append(changes, review.Changes...)
	}
	return changes, err
}

// ReviewStamp changes when the entry, program or pins of s do, and so outdate a [Hub.Review]. It starts nothing.
func (h *Hub) ReviewStamp(s config.Server) string {
	stamp := s.Key()
	if h.guards != nil {
		stamp += h.guards.pins.Stamp(s.Name)
	}
	if s.Command != "" {
		return stamp + child.ProgramStamp(s.Command, s.Args, s.Dir, s.Env)
	}
	return stamp + watchedProgram(s)
}
