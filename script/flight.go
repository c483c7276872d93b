package script

import (
	"context"
	"sync/atomic"
	"time"
)

// A flight is a call that has left its script. It outlives a script that fails, for a while,
// so that a write is not cut off halfway and the report can say how it ended.
type flight struct {
	record    *record
	scriptCtx context.Context // ends when the script does
	cancel    context.CancelFunc
	hasAsked  atomic.Bool // Its server has had it, and has put a question.
}

type flightKey struct{}

// launch returns the context in which to send a call. Land must follow.
func (x *run) launch(scriptCtx context.Context, c *record) (_ context.Context, land func()) {
	ctx, cancel := context.WithCancel(x.callsCtx)
	stop := context.AfterFunc(scriptCtx, func() {
		select {
		case <-time.After(x.limits.FinishTime):
			cancel()
		case <-ctx.Done():
		}
	})
	return context.WithValue(ctx, flightKey{}, &flight{record: c, scriptCtx: scriptCtx, cancel: cancel}), func() {
		stop()
		cancel()
	}
}

// hold implements [serving.Script.Hold].
func (x *run) hold(ctx context.Context) (release func() error) {
	f, ok := ctx.Value(flightKey{}).(*flight)
	if !ok {
		return func() error { return nil }
	}
	if f.scriptCtx.Err() != nil { // Nobody is to be asked any more.
		f.cancel()
	}
	stop := context.AfterFunc(f.scriptCtx, f.cancel)
	return func() error {
		stop()
		if ctx.Err() == nil && f.scriptCtx.Err() == nil {
			return nil
		}
		f.cancel()
		if f.hasAsked.Load() {
			x.history.settle(f.record, unanswered, "")
		} else {
			x.history.settle(f.record, unapproved, "")
		}
		return context.Canceled
	}
}
