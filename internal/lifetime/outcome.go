package lifetime

import (
	"context"
	"sync/atomic"
)

// An Outcome is how a server's latest request ended, for a connection that has no process of its own to watch.
// The zero value is ready.
type Outcome struct {
	latest atomic.Pointer[error]
	below  Observer
}

// Report tells the [Observer] of ctx about o. It returns the context for the connection below, if there is one.
func (o *Outcome) Report(ctx context.Context) context.Context {
	if ctx.Value(observerKey{}) == nil {
		return ctx
	}
	Report(ctx, o.below.IsStopped, o.failure)
	return o.below.Observe(ctx)
}

// Set records the end of a request, unless its caller has given up.
func (o *Outcome) Set(ctx context.Context, err error) {
	switch {
	case err == nil:
		o.latest.Store(nil)
	case ctx.Err() == nil:
		o.latest.Store(new(err))
	}
}

func (o *Outcome) failure() error {
	if err := o.latest.Load(); err != nil {
		return *err
	}
	return o.below.Failure()
}
