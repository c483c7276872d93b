package script

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/budget"
	"github.com/toolbus-mcp/toolbus/internal/share"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A Handler asks by ending its request with the questions. So the live script is parked under a
// single-use handle, which is the result's State, and the retry picks it up again. It is never
// run from the top, since its calls have had effects.

const (
	// maxRounds ends a script while it can still say what it has done. [mcp.Resolve] gives up, with
	// no result, at the 32nd round of questions, and a guard in front of the gateway may take one.
	maxRounds = 30

	// forgottenTime is how long a script has waited before it may have to make room for another of its caller's.
	forgottenTime = time.Minute

	// reportTime is how long a late retry still learns what its script had done.
	reportTime = time.Hour
)

// A parking is one wait of a run for a retry.
type parking struct {
	run         *run
	shown       mcp.Questions
	since       time.Time
	hold        *budget.Hold // for shown
	expiry      *time.Timer  // ends the run
	removal     *time.Timer  // forgets it
	resumeClock func()
}

// park returns the result that carries the open questions. It returns nil if there are none, or if the script must end instead.
func (x *run) park(ctx context.Context) *mcp.Result {
	shown := x.questions.unanswered()
	if len(shown) == 0 || x.ctx.Err() != nil {
		return nil
	}
	x.rounds++
	if x.rounds > maxRounds {
		x.stop(fmt.Errorf("it needed more than %d rounds of questions; do the rest in another script, or make the calls in parallel", maxRounds))
		return nil
	}
	var kept []mcp.Object
	for _, q := range shown {
		kept = append(kept, q.Params)
	}
	hold, err := budget.Keep(ctx, kept...)
	if err != nil {
		x.stopForMemory()
		return nil
	}

	x.mu.Lock()
	x.resumed = make(chan struct{})
	x.mu.Unlock()
	x.values.Detach()
	state := x.addParking(&parking{run: x, shown: shown, since: time.Now(), hold: hold, resumeClock: x.clock.pause()})
	return &mcp.Result{Type: mcp.InputRequired, Questions: shown, State: state}
}

func (r *Runner) addParking(p *parking) (state string) {
	state = rand.Text()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.parked[state] = p
	p.expiry = time.AfterFunc(r.limits.AnswerTime, func() {
		p.run.abort(fmt.Errorf("no answer came within %v", r.limits.AnswerTime))
	})
	p.removal = time.AfterFunc(r.limits.AnswerTime+reportTime, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.unparkLocked(state)
	})
	return state
}

// resume answers a retry.
func (r *Runner) resume(ctx context.Context, endpoint mcp.Handler, req *mcp.Request, code string) (*mcp.Result, error) {
	p := r.claim(req.State, share.CallerFrom(ctx), sha256.Sum256([]byte(code)))
	if p == nil {
		refusal := mcp.Errorf(mcp.CodeInvalidParams,
			"requestState has expired, was already used, or belongs to another request; the script was not run again, and its earlier calls may have had effects")
		return nil, fmt.Errorf("%w: %w", mcp.ErrInterrupted, refusal)
	}
	x := p.run
	p.resumeClock()
	if ctx.Err() != nil { // The client has given up.
		x.abort(errCancelled)
		return x.attend(ctx, req)
	}
	x.values.Attach(ctx)
	x.mu.Lock()
	x.route = routeOf(endpoint, req)
	close(x.resumed)
	x.resumed = nil
	x.mu.Unlock()
	if x.ctx.Err() == nil {
		x.questions.answer(p.shown, req.Answers)
	}
	return x.attend(ctx, req)
}

// claim spends a handle, if it is for this caller and this script.
func (r *Runner) claim(state string, caller share.Caller, codeHash [sha256.Size]byte) *parking {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.parked[state]
	if p == nil || p.run.caller != caller || p.run.codeHash != codeHash {
		return nil
	}
	r.unparkLocked(state)
	return p
}

func (r *Runner) unparkLocked(state string) {
	if p := r.parked[state]; p != nil {
		delete(r.parked, state)
		p.expiry.Stop()
		p.removal.Stop()
		p.hold.Release()
	}
}

// evictForgotten ends the script of a caller's that has waited longest, if that is long.
// A client need not say that it will never answer, and such scripts would keep its later ones out.
func (r *Runner) evictForgotten(caller share.Caller) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var oldest *parking
	for _, p := range r.parked {
		if p.run.caller == caller && p.run.ctx.Err() == nil && (oldest == nil || p.since.Before(oldest.since)) {
			oldest = p
		}
	}
	if oldest != nil && time.Since(oldest.since) >= r.forgottenTime {
		oldest.run.abort(errors.New("it was still waiting for an answer when a newer script needed its place"))
	}
}
