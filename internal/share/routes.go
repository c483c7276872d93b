package share

import (
	"context"
	"fmt"
	"sync"

	"github.com/toolbus-mcp/toolbus/internal/serving"
	"github.com/toolbus-mcp/toolbus/internal/setting"
)

// partsInReserve is how many servers, or callers, it takes to use up the reserve.
const partsInReserve = 4

// Routes divides a [Quota] among the servers behind a gateway, so that one that hangs cannot take the permits of all.
//
// A transport gives out a permit before anyone knows which server the request is for. So a request that
// is counted here no longer counts against its caller's share there, and the share applies to each server
// apart. It is safe for concurrent use, and a nil Routes admits everything.
type Routes struct {
	quota *Quota

	mu              sync.Mutex
	byRoute         Tally[route]
	byCaller        Tally[Caller]
	reserveByServer Tally[string]
	reserveByCaller Tally[Caller]
}

type route struct {
	caller Caller
	server string
}

// A RoutePermit is one request's place in [Routes].
type RoutePermit struct {
	route
	isCharged   bool
	isInReserve bool
}

// NewRoutes returns the Routes of a quota that is not yet in use. Others are quotas that count the same requests.
func NewRoutes(quota *Quota, others ...*Quota) *Routes {
	r := &Routes{quota: quota}
	quota.routes = r
	for _, other := range others {
		other.routes = r
	}
	return r
}

// RoutesFrom returns the Routes of the transport that serves ctx, or nil for a call in process.
func RoutesFrom(ctx context.Context) *Routes {
	endpoint := serving.From(ctx)
	if endpoint == nil {
		return nil
	}
	routes, _ := endpoint.Routes.(*Routes)
	return routes
}

// Acquire returns a permit, which must be released, for a request that already has one of the quota.
func (r *Routes) Acquire(ctx context.Context, server string) (RoutePermit, error) {
	if r == nil {
		return RoutePermit{}, nil
	}
	q := r.quota
	total := int(q.total.Load())
	if q.isQuiet(total) {
		return RoutePermit{}, nil
	}
	p := RoutePermit{route: route{CallerFrom(ctx), server}, isCharged: true, isInReserve: total > q.limit}
	if !r.admit(p) {
		q.log.Hit(ctx, q.name+" at "+server, "value", q.limit)
		return RoutePermit{}, fmt.Errorf("the gateway is at its limit of %d calls%s, and has no room for more to this server; try again later", q.limit, setting.Hint(q.name))
	}
	return p, nil
}

func (r *Routes) admit(p RoutePermit) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p.isInReserve {
		limit := r.quota.limit
		part := max(limit/partsInReserve, 1)
		if r.byRoute[p.route] >= Of(limit) || r.reserveByServer[p.server] >= part || r.reserveByCaller[p.caller] >= part {
			return false
		}
	}
	r.charge(p, 1)
	return true
}

// Release gives a permit back.
func (r *Routes) Release(p RoutePermit) {
	if p.isCharged {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.charge(p, -1)
	}
}

func (r *Routes) charge(p RoutePermit, n int) {
	r.byRoute.Add(p.route, n)
	r.byCaller.Add(p.caller, n)
	if p.isInReserve {
		r.reserveByServer.Add(p.server, n)
		r.reserveByCaller.Add(p.caller, n)
	}
}

// heldBy returns the most requests that a caller can have here. Those from a quiet time were charged to nobody.
func (r *Routes) heldBy(caller Caller) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	charged := r.byCaller[caller]
	if charged == 0 {
		return 0
	}
	return charged + r.quota.limit/sharesInLimit
}
