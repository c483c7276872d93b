package pin

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// ReviewCallers is [Lock.Review] for a server with [Options.PerCaller]. Nobody else can list that as its callers,
// so it reviews what they were offered in the last day. If h is not nil, it also lists that for the caller in ctx.
//
// A change that several callers wait for comes once, in a Review that names them all. If the
// lock file has definitions of the server, a last Review, with no callers, takes them out of it.
func (l *Lock) ReviewCallers(ctx context.Context, name string, h mcp.Handler) ([]*Review, error) {
	waiting, err := l.callersOf(ctx, name)
	if err != nil {
		return nil, err
	}
	if h != nil {
		o, err := l.newSource(name, catalog.NewSource(h), l.logger().With("server", name), nil).wholeOffer(ctx, pinsOf(waiting, mcp.CallerFrom(ctx)))
		if err != nil {
			return nil, err
		}
		waiting = withOffer(waiting, mcp.CallerFrom(ctx), o)
	}
	approved, err := l.approvals(ctx, name)
	if err != nil {
		return nil, err
	}
	reviews := groupByCallers(name, waiting, approved)
	if leftovers := l.record(name).removal(); leftovers != nil {
		reviews = append(reviews, &Review{Server: name, PerCaller: true, Changes: leftovers})
	}
	return reviews, nil
}

type knownCaller struct {
	mcp.Caller
	callerState
}

// callersOf returns the callers of a server for whom something waits, and the one in ctx, in the order of their names.
func (l *Lock) callersOf(ctx context.Context, server string) ([]knownCaller, error) {
	keys, err := l.callers().Keys(ctx, callersPrefix(server))
	if err != nil {
		return nil, err
	}
	own := callerKey(server, mcp.CallerFrom(ctx))
	var callers []knownCaller
	for _, key := range keys {
		var entry callerEntry
		if err := l.readEntry(ctx, key, &entry); err != nil {
			return nil, err
		}
		if len(recent(entry.Waiting)) == 0 && key != own {
			continue
		}
		state, err := entry.state(nil)
		if err != nil {
			return nil, err
		}
		callers = append(callers, knownCaller{mcp.Caller{Issuer: entry.Issuer, Subject: entry.Subject}, state})
	}
	slices.SortFunc(callers, func(a, b knownCaller) int {
		return cmp.Or(cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Issuer, b.Issuer))
	})
	return callers, nil
}

// pinsOf returns the pins of one of some callers, or nil.
func pinsOf(callers []knownCaller, caller mcp.Caller) *record {
	for _, c := range callers {
		if c.ID() == caller.ID() {
			return c.pins
		}
	}
	return nil
}

// withOffer returns callers with what one of them is offered now.
func withOffer(callers []knownCaller, to mcp.Caller, o *offer) []knownCaller {
	i := slices.IndexFunc(callers, func(c knownCaller) bool { return c.ID() == to.ID() })
	if i < 0 {
		i = len(callers)
		callers = append(callers, knownCaller{Caller: to})
	}
	c := &callers[i]
	for k := range instructionsKind + 1 {
		c.waiting = withListing(c.waiting, k, "", o.definitions[k], c.pins.differing(k, o.distinct(k), anyWording))
	}
	return callers
}

// groupByCallers returns one Review for each set of callers who wait for the same changes.
func groupByCallers(server string, callers []knownCaller, approved approvals) []*Review {
	type awaited struct {
		Change
		by []int // in callers
	}
	var all []*awaited
	byContent := map[[3]string]*awaited{}
	for i, caller := range callers {
		for k := range instructionsKind + 1 {
			for _, s := range caller.waiting {
				if s.Kind != kinds[k].noun || approved.cover(k, s.Name, []byte(s.Canonical)) {
					continue
				}
				c := caller.pins.changeTo(k, s.Name, []byte(s.Canonical), anyWording)
				if c.Difference == same {
					continue
				}
				content := [3]string{c.Kind, string(c.Pinned), s.Canonical}
				if byContent[content] == nil {
					c.Findings = findingsIn(c.Offered)
					byContent[content] = &awaited{Change: c}
					all = append(all, byContent[content])
				}
				byContent[content].by = append(byContent[content].by, i)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b *awaited) int { return cmp.Compare(len(b.by), len(a.by)) })

	var reviews []*Review
	byCallers := map[string]*Review{}
	for _, a := range all {
		key := fmt.Sprint(a.by)
		if byCallers[key] == nil {
			review := &Review{Server: server, PerCaller: true}
			for _, i := range a.by {
				review.Callers = append(review.Callers, callers[i].Caller)
			}
			byCallers[key] = review
			reviews = append(reviews, review)
		}
		byCallers[key].Changes = append(byCallers[key].Changes, a.Change)
	}
	return reviews
}

// removal returns the changes that would leave nothing of r, which may be nil.
func (r *record) removal() (changes []Change) {
	for k := range instructionsKind + 1 {
		for _, name := range slices.Sorted(maps.Keys(r.pinned(k))) {
			for _, form := range r.forms(k, name) {
				changes = append(changes, Change{Kind: kinds[k].noun, Name: name, Difference: Removed, Pinned: slices.Clone(form)})
			}
		}
	}
	return changes
}
