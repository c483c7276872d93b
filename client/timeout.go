package client

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/async"
	"github.com/toolbus-mcp/toolbus/internal/setting"
)

// A TimeoutError is the error of a request that passed one of a [Client]'s time
// limits. The request may have had its effects. It matches [context.DeadlineExceeded].
type TimeoutError struct {
	Idle  bool // The limit is IdleTimeout, and not Timeout.
	Limit time.Duration
}

func (e *TimeoutError) Error() string {
	if e.Idle {
		return fmt.Sprintf("the server sent neither an answer nor progress for %v%s", e.Limit, setting.Hint("Client.IdleTimeout"))
	}
	return fmt.Sprintf("the request did not finish within %v%s", e.Limit, setting.Hint("Client.Timeout"))
}

// Unwrap returns [context.DeadlineExceeded].
func (e *TimeoutError) Unwrap() error { return context.DeadlineExceeded }

const forever = time.Duration(math.MaxInt64)

// A watchdog holds one request to both limits with one timer. News from the
// server only notes the time; the timer works out what is left when it fires.
type watchdog struct {
	idle, total time.Duration
	start       time.Time
	cancel      context.CancelCauseFunc

	mu        sync.Mutex
	timer     interface{ Stop() bool } // nil once stopped
	lastHeard time.Time                // zero while paused
}

// watch returns a context that ends at either limit. A negative limit is none.
func watch(ctx context.Context, clock *async.Clock, idle, total time.Duration) (context.Context, *watchdog) {
	if idle < 0 {
		idle = forever
	}
	if total < 0 {
		total = forever
	}
	now := time.Now()
	w := &watchdog{idle: idle, total: total, start: now, lastHeard: now}
	ctx, w.cancel = context.WithCancelCause(ctx)
	w.mu.Lock()
	defer w.mu.Unlock()
	if first := min(idle, total); first > async.Tick {
		w.timer = clock.AfterFunc(first-async.Tick, w.check)
	} else {
		w.timer = time.AfterFunc(first, w.check)
	}
	return ctx, w
}

func (w *watchdog) check() {
	w.mu.Lock()
	defer w.mu.Unlock()
	idleLeft, totalLeft := w.idle, w.total-time.Since(w.start)
	if !w.lastHeard.IsZero() {
		idleLeft -= time.Since(w.lastHeard)
	}
	switch {
	case w.timer == nil:
	case totalLeft <= 0:
		w.cancel(&TimeoutError{Limit: w.total})
	case idleLeft <= 0:
		w.cancel(&TimeoutError{Idle: true, Limit: w.idle})
	default:
		w.timer = time.AfterFunc(min(idleLeft, totalLeft), w.check)
	}
}

// heard starts the idle clock again.
func (w *watchdog) heard() { w.setHeard(time.Now()) }

// pause stops the idle clock until the next call of heard.
func (w *watchdog) pause() { w.setHeard(time.Time{}) }

func (w *watchdog) setHeard(t time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lastHeard = t
}

func (w *watchdog) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer.Stop()
	w.timer = nil
	w.cancel(nil)
}
