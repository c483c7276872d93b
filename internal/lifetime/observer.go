package lifetime

import (
	"context"
	"sync/atomic"
)

// An Observer lets a cache of a server's lists see that the server was stopped for lack of use,
// whatever stands between it and the connection. Listing it again would only start it. The zero value is ready.
type Observer struct {
	isStopped atomic.Pointer[func() bool]
	failure   atomic.Pointer[func() error]
}

type observerKey struct{}

// Observe returns a context whose requests tie o to the connection that they reach.
func (o *Observer) Observe(ctx context.Context) context.Context {
	return context.WithValue(ctx, observerKey{}, o)
}

// IsStopped reports false until a request has reached a connection.
func (o *Observer) IsStopped() bool {
	isStopped := o.isStopped.Load()
	return isStopped != nil && (*isStopped)()
}

// Failure returns why the server has ended, failed to start again, or left the latest request unanswered. Otherwise it returns nil.
func (o *Observer) Failure() error {
	if failure := o.failure.Load(); failure != nil {
		return (*failure)()
	}
	return nil
}

// Report gives the [Observer] of ctx, if it has one, the way to tell.
func Report(ctx context.Context, isStopped func() bool, failure func() error) {
	if o, ok := ctx.Value(observerKey{}).(*Observer); ok {
		o.isStopped.Store(&isStopped)
		o.failure.Store(&failure)
	}
}
