package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/redis"
	"github.com/toolbus-mcp/toolbus/store"
)

// checkRedis adds what stops the replicas, or their outbound calls.
func (d *diagnosis) checkRedis(ctx context.Context, h *hub.Hub) {
	shared := h.Parts().Redis
	if shared == nil {
		return
	}
	checkErr := shared.Check(ctx)
	policy, policyErr := shared.Eviction(ctx)
	values, readErr := shared.Ledger().Read(ctx, store.Lost)
	if policy != "" {
		d.Warnings = append(d.Warnings, fmt.Sprintf("Redis has maxmemory-policy %s, so eviction can silently reset rate limits and end sessions and logins; set it to noeviction", policy))
	}
	if err := cmp.Or(checkErr, policyErr, readErr); err != nil {
		cure := "Give Redis free memory, and its user the commands and keys that Toolbus needs"
		if errors.Is(err, redis.ErrDown) {
			cure = "Start Redis"
		}
		d.Faults = append(d.Faults, fmt.Sprintf("%v\nGuarded calls are refused. %s, or correct \"redis\" in %s.", err, cure, d.Config))
		return
	}
	d.Redis = stateOK
	if len(values[0]) > 0 {
		d.Warnings = append(d.Warnings, fmt.Sprintf("Redis may have lost flow state, so outbound calls need approval; '%s --clear-flow' ends that", h.ApproveCommand()))
	}
}
