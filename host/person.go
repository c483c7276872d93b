package host

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A person is asked one thing at a time.
type person struct {
	turn chan struct{}

	mu    sync.Mutex
	since time.Time // zero unless a question is open
	past  time.Duration
}

// total returns for how long the person has been asked so far.
func (p *person) total() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.since.IsZero() {
		return p.past
	}
	return p.past + time.Since(p.since)
}

func (p *person) begin() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.since = time.Now()
}

func (p *person) finish() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.past, p.since = p.past+time.Since(p.since), time.Time{}
	<-p.turn
}

// consult calls ask once the person is free.
func (x *exchange) consult(ctx context.Context, ask func() error) error {
	start := time.Now()
	defer func() { x.waited.Add(int64(time.Since(start))) }()
	select {
	case x.person.turn <- struct{}{}:
		x.person.begin()
		defer x.person.finish()
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return ask()
}

// relay returns a client's callback that puts a question to the person, under the name of its server.
func relay[T any](ask func(context.Context, string, *mcp.Elicitation) (T, error)) func(context.Context, *mcp.Elicitation) (T, error) {
	return func(ctx context.Context, e *mcp.Elicitation) (answer T, err error) {
		x, server, err := exchangeFrom(ctx)
		if err != nil {
			return answer, err
		}
		err = x.consult(ctx, func() (err error) {
			answer, err = ask(ctx, server, e)
			return err
		})
		return answer, err
	}
}

// A grant is an answer of [Always]. It has the reason, so that one given
// where no rule matched does not lift a rule that asks about certain arguments.
type grant struct {
	Server string `json:"server"`
	Method string `json:"method"`
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// ForgetApprovals drops the answers of [Always] and [AllowDestinations], so that those calls need approval again.
func (c *Conversation) ForgetApprovals() {
	c.update(func(s *state) {
		s.Always = nil
		s.Flow.ForgetAllowed()
	})
}

func (x *exchange) approve(ctx context.Context, a guard.Approval) (bool, error) {
	g := grant{a.Server, a.Method, a.Name, a.Reason}
	granted := func() bool { return !a.Flow && a.Change == "" && slices.Contains(x.snapshot().Always, g) }
	if granted() {
		return true, nil
	}
	if x.config.Approve == nil {
		return false, x.nobodyToAsk(a)
	}
	var yes bool
	err := x.consult(ctx, func() error {
		if yes = granted(); yes { // The answer before this one may have been Always.
			return nil
		}
		verdict, err := x.config.Approve(ctx, a)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			x.abort(err)
			return err
		case verdict == Unasked:
			return x.nobodyToAsk(a)
		case verdict == Always && !a.Flow && a.Change == "":
			x.update(func(s *state) { s.Always = append(s.Always, g) })
		case verdict == ForScript:
			a.AllowForScript()
		case verdict == AllowDestinations:
			x.snapshot().Flow.Allow(a.Destinations...)
		}
		yes = verdict == Once || verdict == Always || verdict == AllowDestinations || verdict == ForScript
		return nil
	})
	if err != nil && a.Method == mcp.MethodCallTool && x.admitted.Load() == 1 {
		x.unsent.Store(true)
	}
	return yes, err
}

func (x *exchange) nobodyToAsk(a guard.Approval) error {
	if a.Method == mcp.MethodSample { // The call that led to it is already running.
		return notice("the server asked for the model, and there is nobody to approve that")
	}
	err := noticef("not run: it needs approval, and there is nobody to ask. %s", a.Reason)
	if a.Script != "" { // The script goes on, and may catch the error. It is shown only those of the protocol.
		return mcp.Errorf(mcp.CodeInvalidRequest, "%v", err)
	}
	x.end(err)
	return err
}
