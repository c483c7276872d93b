package share_test

import (
	"log/slog"
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/share"
	"github.com/toolbus-mcp/toolbus/mcp"
)

func TestPermitsTakeNoAllocation(t *testing.T) {
	const limit = 64
	quota := share.NewQuota("Limits.Calls", limit, share.NewLog(slog.New(slog.DiscardHandler)))
	routes := share.NewRoutes(quota)
	ctx := mcp.WithCaller(t.Context(), mcp.Caller{Issuer: "https://id.example", Subject: "ann"})
	acquire := func(server string) (share.Permit, share.RoutePermit) {
		permit, ok := quota.Acquire(ctx)
		routed, err := routes.Acquire(ctx, server)
		if !ok || err != nil {
			t.Fatalf("no permit for %s: %t, %v", server, ok, err)
		}
		return permit, routed
	}
	for inFlight := 1; inFlight <= limit; inFlight++ { // From a quiet server to a full one.
		acquire("hung")
		allocations := testing.AllocsPerRun(10, func() {
			permit, routed := acquire("well")
			routes.Release(routed)
			quota.Release(permit)
		})
		if allocations != 0 {
			t.Errorf("with %d in flight: %v allocations", inFlight, allocations)
		}
	}
}
