package legacy

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/async"
	"github.com/toolbus-mcp/toolbus/internal/budget"
	"github.com/toolbus-mcp/toolbus/internal/era/hop"
	"github.com/toolbus-mcp/toolbus/internal/serving"
	"github.com/toolbus-mcp/toolbus/internal/wire/jsonrpc"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A legacy server asks its questions while a call stays open; a Handler ends the
// request with them. So the live call is parked under a single-use handle, which
// is the result's State, and the retry picks it up again. The call itself is
// never sent twice, since it may have had effects.

const (
	parkTime     = 30 * time.Minute
	maxParked    = 256  // of one session, and so of one caller
	maxQuestions = 1024 // that ride on one call
	maxReplies   = 1024 // being made or sent outside any call
)

// A call is a request to the server that may outlive the request that started it.
type call struct {
	id      json.RawMessage
	number  int64 // from 1, in the order of starting
	first   mcp.Request
	values  *async.Handover
	cancel  context.CancelFunc
	notices *async.Mailbox
	asked   chan struct{} // receives when a question is added

	conversation string // empty outside any

	done chan struct{} // closed once res and err are set
	res  *mcp.Result
	err  error

	// Guarded by Upstream.mu.
	questions map[string]rider
	expiry    *time.Timer    // not nil while the call is parked
	holds     []*budget.Hold // for what it keeps meanwhile
}

// keep charges objects to the caller of ctx until c is no longer parked. The caller holds Upstream.mu.
func (c *call) keep(ctx context.Context, objects ...mcp.Object) error {
	hold, err := budget.Keep(ctx, objects...)
	if hold != nil {
		c.holds = append(c.holds, hold)
	}
	return err
}

// endParking undoes what [Upstream.park] did to c. The caller holds Upstream.mu.
func (c *call) endParking() {
	c.expiry.Stop()
	c.expiry = nil
	for _, hold := range c.holds {
		hold.Release()
	}
	c.holds = nil
}

func (u *Upstream) start(ctx context.Context, req *mcp.Request) *call {
	msg := u.message(req)
	conversation := serving.ConversationFrom(ctx)
	values := async.NewHandover(ctx)
	ctx, cancel := context.WithCancel(values)
	c := &call{
		id: msg.ID, first: *req, values: values, cancel: cancel, notices: async.NewMailboxFor(ctx),
		asked: make(chan struct{}, 1), done: make(chan struct{}), conversation: conversation,
	}
	c.first.Notify = nil
	u.mu.Lock()
	u.started++
	c.number, u.calls = u.started, append(u.calls, c)
	u.mu.Unlock()
	go func() {
		defer cancel()
		c.res, c.err = u.exchange(ctx, &c.first, msg, c.notices.Put)
		u.mu.Lock()
		u.calls = slices.DeleteFunc(u.calls, func(other *call) bool { return other == c })
		isParked := c.expiry != nil
		if isParked && c.res != nil && c.keep(ctx, c.res.Fields, c.res.Meta) != nil {
			c.res, c.err = nil, mcp.Errorf(mcp.CodeInternal, "the request has run, but its result was dropped: %s", budget.ErrFull.Message)
		}
		u.mu.Unlock()
		close(c.done)
	}()
	return c
}

// attend waits, on behalf of req, until c ends or has questions.
func (u *Upstream) attend(ctx context.Context, c *call, req *mcp.Request) (*mcp.Result, error) {
	defer c.notices.Drain(req.Notify)
	for {
		select {
		case <-c.notices.Ready:
			c.notices.Drain(req.Notify)
		case <-c.asked:
			if ctx.Err() != nil { // Nobody would see the questions.
				continue
			}
			if res, err := u.park(ctx, c); err != nil {
				u.logRefusal(ctx, err)
				u.abandon(c)
				return nil, err
			} else if res != nil {
				c.values.Detach()
				return res, nil
			}
		case <-c.done:
			for _, q := range u.takeQuestions(c) { // They were another call's.
				u.deliver(q.Message, nil, c)
			}
			return c.res, c.err
		case <-ctx.Done():
			u.abandon(c)
			return nil, context.Cause(ctx)
		}
	}
}

// park returns the result that carries c's questions, or nil if it has none or has ended.
// It fails if too many calls are parked, or if the budget of bytes has no room for c.
func (u *Upstream) park(ctx context.Context, c *call) (*mcp.Result, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(c.questions) == 0 || !slices.Contains(u.calls, c) {
		return nil, nil
	}
	if len(u.parked) >= maxParked {
		return nil, mcp.Errorf(mcp.CodeInternal, "%d calls already wait for this caller's answers; answer them first", maxParked)
	}
	res := &mcp.Result{Type: mcp.InputRequired, Questions: mcp.Questions{}, State: rand.Text()}
	kept := []mcp.Object{c.first.Params, c.first.Meta}
	for key, q := range c.questions {
		res.Questions[key] = question(q.Message)
		kept = append(kept, q.Body, q.Meta)
	}
	if err := c.keep(ctx, kept...); err != nil {
		return nil, err
	}
	u.parked[res.State] = c
	c.expiry = time.AfterFunc(parkTime, func() {
		if u.unpark(res.State, nil) != nil {
			u.abandon(c)
		}
	})
	return res, nil
}

// logRefusal tells the operator which limit kept a call from being parked.
func (u *Upstream) logRefusal(ctx context.Context, err error) {
	if errors.Is(err, budget.ErrFull) {
		u.limitLog.Hit(ctx, budget.LimitName, "value", budget.Size())
	} else {
		u.limitLog.Hit(ctx, "calls waiting for an answer", "value", maxParked)
	}
}

// unpark spends a handle. If retry is not nil, it must be the request that was parked.
func (u *Upstream) unpark(handle string, retry *mcp.Request) *call {
	u.mu.Lock()
	defer u.mu.Unlock()
	c := u.parked[handle]
	if c == nil || retry != nil && !isSameCall(&c.first, retry) {
		return nil
	}
	delete(u.parked, handle)
	c.endParking()
	return c
}

func isSameCall(a, b *mcp.Request) bool {
	return a.Method == b.Method && a.Name == b.Name && bytes.Equal(rawjson.Canonical(a.Arguments()), rawjson.Canonical(b.Arguments()))
}

func (u *Upstream) resume(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	c := u.unpark(req.State, req)
	if c == nil { // Its session may have ended while the user was answering.
		refusal := mcp.Errorf(mcp.CodeInvalidParams, "requestState has expired, was already used, or belongs to another request; the call may have had effects")
		return nil, fmt.Errorf("%w: %w", mcp.ErrInterrupted, refusal)
	}
	for _, answer := range req.Answers {
		body := mcp.Split(answer.Value)
		if body == nil || ctx.Err() != nil {
			continue
		}
		u.mu.Lock()
		asked := c.questions[answer.Name].Message
		delete(c.questions, answer.Name)
		u.mu.Unlock()
		if asked == nil {
			continue
		}
		if err := u.link.Send(ctx, answerTo(asked, body)); err != nil && ctx.Err() == nil {
			u.abandon(c)
			return nil, hop.Interrupted{Cause: err}
		}
	}
	if ctx.Err() == nil {
		c.wake() // Questions that are still open are asked again.
	}
	return u.attend(ctx, c, req)
}

// abandon cancels c. A question on it that another call may be waiting for stays open.
func (u *Upstream) abandon(c *call) {
	c.cancel()
	<-c.done // The server hears of the cancellation first, and so does not carry on without its answer.
	for _, q := range u.takeQuestions(c) {
		if !u.transfer(q) {
			u.respond(q.Fail(mcp.Errorf(mcp.CodeInternal, "the call was cancelled")))
		}
	}
}

func (u *Upstream) takeQuestions(c *call) map[string]rider {
	u.mu.Lock()
	defer u.mu.Unlock()
	questions := c.questions
	c.questions = nil
	return questions
}

func (c *call) wake() {
	select {
	case c.asked <- struct{}{}:
	default:
	}
}

// IsBusy reports whether a parked call needs the session to stay.
func (u *Upstream) IsBusy() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return len(u.parked) > 0
}

// Close forgets the parked calls.
func (u *Upstream) Close() {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, c := range u.parked {
		c.endParking()
		c.cancel()
	}
	clear(u.parked)
}

func question(msg *jsonrpc.Message) mcp.Question {
	params := hop.Joined(&jsonrpc.Message{Body: msg.Body, Meta: msg.Meta.Without(hop.ProgressToken, metaRelatedTask)})
	return mcp.Question{Method: msg.Method, Params: params.Without("elicitationId")}
}
