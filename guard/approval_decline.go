package guard

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// Approved returns the calls that a person has approved and that their callers have yet to repeat, oldest first.
func (g *Guard) Approved(ctx context.Context) ([]Approval, error) {
	grants, err := g.grants(ctx)
	var approvals []Approval
	for _, grant := range grants {
		approvals = append(approvals, grant.Approval)
	}
	return approvals, err
}

// grants leaves out those of version 0.1.0, which do not say what they are for.
func (g *Guard) grants(ctx context.Context) ([]waiter, error) {
	keys, err := g.config.State.Keys(ctx, grantKeys)
	if err != nil {
		return nil, err
	}
	var all []waiter
	for _, key := range keys {
		value, err := g.config.State.Get(ctx, key)
		if unlessMissing(err) != nil {
			return nil, err
		}
		grant := waiter{key: key}
		if rawjson.Unmarshal(value, &grant.Approval) == nil {
			all = append(all, grant)
		}
	}
	slices.SortStableFunc(all, func(a, b waiter) int { return a.Time.Compare(b.Time) })
	return all, nil
}

// DeclineCall drops a call that waits, or that was approved and has not been repeated yet.
// If its caller makes it again, it needs approval again. Any Guard with the same State will do.
func (g *Guard) DeclineCall(ctx context.Context, id string) error {
	waiters, err := g.waiters(ctx, waitingKeys)
	if err != nil {
		return err
	}
	grants, err := g.grants(ctx)
	if err != nil {
		return err
	}
	for _, w := range slices.Concat(waiters, grants) {
		if !strings.EqualFold(w.ID, id) {
			continue
		}
		if found, err := g.spend(ctx, w.key); found || err != nil {
			return err
		}
	}
	return fmt.Errorf("%.40q: %w", id, ErrNotWaiting)
}
