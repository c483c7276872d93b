package host

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/guard/audit"
)

// grace is how long a request that was cancelled gets to tell its server and the audit log.
const grace = 2 * time.Second

// An exchange is one call, read or prompt, with the approvals and questions that it leads to.
type exchange struct {
	*run
	end    context.CancelCauseFunc
	server atomic.Pointer[string] // known once the request has reached its guard
	script *scriptCalls           // nil unless the tool may run one
	waited atomic.Int64           // for a person, in nanoseconds

	admitted atomic.Int32 // once for each round and guard
	unsent   atomic.Bool  // it ended while it waited for its first approval

	reporting sync.Mutex
	closed    bool
}

type exchangeKey struct{}

// exchangeFrom returns the exchange that a server's question belongs to.
func exchangeFrom(ctx context.Context) (x *exchange, server string, err error) {
	if x, _ = ctx.Value(exchangeKey{}).(*exchange); x == nil || x.server.Load() == nil {
		return nil, "", notice("a server may ask only during a call, a read or a prompt")
	}
	if x.script != nil {
		return x, cmp.Or(x.script.openServers(), "one that the script called"), nil
	}
	return x, *x.server.Load(), nil
}

// request runs send under the conversation's guards and time limit.
// It returns even if send panics or ignores its context.
func request[T any](ctx context.Context, x *exchange, send func(context.Context) (*T, error)) (*T, error) {
	ctx, x.end = context.WithCancelCause(ctx)
	defer x.close()
	s := x.snapshot()
	conversation := guard.Conversation{ID: s.ID, Flow: s.Flow, Approve: x.approve, Admit: x.admit, AskAboutChanges: x.config.AskAboutChanges}
	if x.script != nil {
		conversation.OnScriptCall = func(r audit.Record) { x.emitWhileOpen(x.script.end(r)) }
	}
	ctx = guard.WithConversation(ctx, conversation)
	ctx = context.WithValue(ctx, exchangeKey{}, x)

	var res *T
	done := make(chan error, 1)
	go func() {
		var err error = notice("the call crashed, and may have run")
		defer func() {
			if p := recover(); p != nil {
				x.config.Logger.Error("a call panicked", "panic", fmt.Sprint(p), "stack", string(debug.Stack()))
			}
			done <- err
		}()
		res, err = send(ctx)
	}()

	limit, start, asked := x.config.CallTimeout, time.Now(), x.person.total()
	timer := time.NewTimer(limit)
	defer timer.Stop()
	for cancelled := ctx.Done(); ; {
		select {
		case err := <-done:
			if err != nil && ctx.Err() != nil {
				err = context.Cause(ctx)
			}
			return res, err
		case <-cancelled:
			cancelled = nil
			timer.Reset(grace)
		case <-timer.C:
			if cancelled == nil {
				return nil, context.Cause(ctx)
			}
			// Any wait for the person counts, since a legacy server's question may ride on another of its calls.
			if left := limit - time.Since(start) + x.person.total() - asked; left > 0 {
				timer.Reset(max(left, limit/100))
			} else {
				x.end(noticef("the call timed out after %v, and may have run", limit))
			}
		}
	}
}

// admit keeps the first name that it hears: any later one is of a server behind that server.
func (x *exchange) admit(server string) error {
	x.server.CompareAndSwap(nil, &server)
	x.admitted.Add(1)
	if x.script != nil {
		x.script.begin(server)
	}
	return x.checkOn(server)
}

func (x *exchange) emitWhileOpen(e Event) {
	x.reporting.Lock()
	defer x.reporting.Unlock()
	if !x.closed {
		x.emit(e)
	}
}

func (x *exchange) close() {
	x.end(nil)
	x.reporting.Lock()
	defer x.reporting.Unlock()
	x.closed = true
}
