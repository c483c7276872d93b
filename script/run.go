package script

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/async"
	"github.com/toolbus-mcp/toolbus/internal/budget"
	"github.com/toolbus-mcp/toolbus/internal/serving"
	"github.com/toolbus-mcp/toolbus/internal/share"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/script/internal/engine"
)

// gatherTime is how long a question waits for those of parallel calls, so that they take one round together.
const gatherTime = 10 * time.Millisecond

var (
	errCancelled = errors.New("it was cancelled")
	errEnded     = errors.New("the script has ended")
)

// A run is one script, from its start to its result. It may outlive the request that started it.
// One request at a time attends it: first that one, and then each retry that brings answers.
type run struct {
	*Runner
	script    serving.Script
	caller    share.Caller
	codeHash  [sha256.Size]byte
	hasReturn bool // The code has the word.

	values *async.Handover // those of the request that attends
	clock  clock

	// Stop ends ctx and the script, but lets the calls that were sent finish. Abort ends those too. The cause is for the model.
	ctx      context.Context
	stop     context.CancelCauseFunc
	callsCtx context.Context // the parent of ctx
	abort    context.CancelCauseFunc

	slots     chan struct{} // has a value for each call in flight
	notices   *async.Mailbox
	questions questions
	names     resolver
	history   history
	thrown    *thrownErrors // nil unless [Runner.Run] started it

	// Only the request that attends uses these.
	rounds   int
	progress int

	done      chan struct{} // closed once ending and callsMade are set
	ending    Report
	callsMade int

	mu        sync.Mutex
	route     route
	resumed   chan struct{} // not nil while the run is parked
	calls     int
	lastBeat  time.Time
	dataBytes int
	data      budget.Meter
}

func (r *Runner) newRun(ctx context.Context, endpoint mcp.Handler, req *mcp.Request, code string) *run {
	x := &run{
		Runner:    r,
		caller:    share.CallerFrom(ctx),
		codeHash:  sha256.Sum256([]byte(code)),
		hasReturn: strings.Contains(code, "return"),
		values:    async.NewHandover(ctx),
		slots:     make(chan struct{}, r.limits.Parallel),
		done:      make(chan struct{}),
		lastBeat:  time.Now(),
	}
	x.script.ID = rand.Text()[:12]
	x.script.Elicit = x.elicit
	x.script.Hold = x.hold
	x.callsCtx, x.abort = context.WithCancelCause(serving.WithScript(x.values, &x.script))
	x.ctx, x.stop = context.WithCancelCause(x.callsCtx)
	x.notices = async.NewMailboxFor(x.callsCtx)
	x.questions.added = make(chan struct{}, 1)
	x.data = budget.Meter{Context: x.ctx, Kind: budget.Result, NoWait: true}
	x.route = routeOf(endpoint, req)
	return x
}

// An owner's scripts may follow each other in one process.
type owner struct {
	caller       share.Caller
	conversation string
}

// execute runs the script to its end, and sets its report.
func (x *run) execute(code string) {
	x.clock.start(x.limits.Time, func() {
		x.abort(fmt.Errorf("it ran for longer than %v; do the work in several scripts", x.limits.Time))
	})
	defer x.clock.stop()
	if serving.ConversationFrom(x.ctx) != "" {
		x.clock.pause() // A host asks its person unseen from here, and has a time limit of its own that allows for that.
	}
	outcome, err := x.engine.Run(x.ctx, code, engine.Host{Call: x.call, Load: x.load, Owner: owner{x.caller, serving.ConversationFrom(x.ctx)}})
	if x.ctx.Err() != nil { // The script may have caught the error of its last call, and returned before it was killed.
		err = context.Cause(x.ctx)
	} else if err != nil {
		x.logger.ErrorContext(x.ctx, "a script could not run", "script", x.script.ID, "error", err)
		err = errors.New("its process failed; the gateway's log has the cause")
	}
	x.abort(errEnded)
	x.ending = x.report(outcome, err)
	x.callsMade = x.history.discard()

	x.mu.Lock()
	defer x.mu.Unlock()
	x.data.Release()
}

// attend waits, on behalf of req, until the script ends or has questions. Nothing else notifies req.
func (x *run) attend(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	notify := x.notifier(req)
	defer x.notices.Drain(notify)
	cancelled := ctx.Done()
	var gathered <-chan time.Time
	for {
		select {
		case <-x.notices.Ready:
			x.notices.Drain(notify)
		case <-x.questions.added:
			if gathered == nil {
				gathered = time.After(gatherTime)
			}
		case <-gathered:
			gathered = nil
			if ctx.Err() != nil { // Nobody would see the questions.
				continue
			}
			if res := x.park(ctx); res != nil {
				return res, nil
			}
		case <-cancelled:
			cancelled = nil
			x.abort(errCancelled)
		case <-x.done:
			x.values.Detach()
			if ctx.Err() != nil { // A transport sends no result now.
				x.logger.InfoContext(ctx, "a script was cancelled", "script", x.script.ID, "calls", x.callsMade)
			}
			return mcp.NewResult(x.ending.Result)
		}
	}
}
