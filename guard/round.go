package guard

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/toolbus-mcp/toolbus/guard/audit"
	"github.com/toolbus-mcp/toolbus/internal/schema"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	answerKey  = "toolbus_approval"
	answerTime = time.Hour
	maxTickets = 1000 // for each caller
	stateCure  = "send the request again without requestState"
)

// grounds are the reasons for which a call needs approval.
type grounds uint8

const (
	byRule grounds = 1 << iota
	byFlow
	byChange // to the tool's definition
)

// A progress is what one round of a call leaves for the next. The client carries
// it, sealed. It is issued with one question, so an answer counts for no other.
type progress struct {
	Server string `json:"server"`
	Scope  string `json:"scope"`
	Round  string `json:"round"` // see [openRounds]

	// Ticket is a key in the store, which the first retry takes. A call has one if
	// repeating a round would gain something: an approval, or a way past a limit or the flow check.
	Ticket string `json:"ticket,omitzero"`

	Asked    grounds `json:"asked,omitzero"` // Set if this round's question is the guard's own.
	Approved grounds `json:"approved,omitzero"`
	Counted  bool    `json:"counted,omitzero"` // against a rate limit
	Sent     bool    `json:"sent,omitzero"`    // The server has the arguments.

	// Change is the digest of the definition that a question byChange showed.
	Change string `json:"change,omitzero"`

	AskedAt      time.Time `json:"askedAt,omitzero"`
	Destinations []string  `json:"destinations,omitzero"` // as in an Approval

	// State and Answers are the server's, kept while the guard asks.
	State   string     `json:"state,omitzero"`
	Answers mcp.Object `json:"answers,omitzero"`

	Began time.Time `json:"began"`
	Nanos int64     `json:"nanos,omitzero"` // spent in earlier rounds
}

// resume opens the state of a retry, spends its ticket, and leaves in c.req what is meant for the server.
func (c *call) resume(ctx context.Context) error {
	last, err := c.unseal(ctx)
	if err != nil {
		return mcp.Errorf(mcp.CodeInvalidParams, "%v: %s", err, stateCure)
	}
	if last.Server != c.Name || last.Scope != scope(ctx) {
		return mcp.Errorf(mcp.CodeInvalidParams, "requestState belongs to another server or conversation: %s", stateCure)
	}
	if last.Ticket != "" {
		if found, err := c.guard.spend(context.WithoutCancel(ctx), last.Ticket); err != nil {
			return c.storeFailed(err)
		} else if !found {
			return mcp.Errorf(mcp.CodeInvalidParams, "requestState has already been used, and that call may have run: to run it anew, %s", stateCure)
		}
	}
	c.guard.open.take(last.Round)
	inner := *c.req
	inner.State = last.State
	if last.Asked != 0 {
		c.answer = c.req.Answers.Get(answerKey)
		inner.Answers = last.Answers
	}
	c.req = &inner
	c.progress = last
	c.parked = last.Sent && last.State != ""
	return nil
}

// suspend returns a round's questions, with state that wraps the server's.
func (c *call) suspend(ctx context.Context, res mcp.Result) (*mcp.Result, error) {
	g := c.guard
	next := c.progress
	next.Server = c.Name
	next.Scope = scope(ctx)
	next.State = res.State
	next.Ticket = ""
	next.Round = rand.Text()
	next.Nanos = int64(c.duration())
	if next.Asked|next.Approved != 0 || next.Counted || c.labels&Outbound != 0 {
		prefix := ticketKeys + keyPart(c.caller.ID()) + "/"
		open, err := g.config.State.Keys(ctx, prefix)
		if len(open) >= maxTickets {
			g.limitLog.Hit(ctx, "unanswered questions", "value", maxTickets)
			return nil, c.refuse(audit.Limited, "this caller has %d questions unanswered; answer them, or wait for them to expire", len(open))
		}
		next.Ticket = prefix + rand.Text()
		if err == nil {
			err = g.save(ctx, next.Ticket, true, answerTime)
		}
		if err != nil {
			return nil, c.storeFailed(err)
		}
	}
	state, err := c.seal(ctx, next)
	if err != nil {
		return nil, err
	}
	res.State = state
	if g.config.Audit != nil {
		g.open.add(next.Round, c.handler, c.line(ctx, &res, nil))
	}
	return &res, nil
}

// extentField is the one field of a question whose yes can cover more than one call. It is optional, so that accepting the form means [Once].
const extentField = "allow"

// extentsOf returns the answers that a person can choose from, and what each means.
func extentsOf(a Approval) (extents []Extent, help string) {
	destinations := strings.Join(a.Destinations, ", ")
	offer := func(extent Extent, meaning string) {
		extents = append(extents, extent)
		help += fmt.Sprintf(" %s: %s.", extent, meaning)
	}
	offer(Once, "only this call")
	switch {
	case !a.CanAllowForScript():
	case a.Flow:
		offer(ForScript, "this tool to "+destinations+", for the rest of this script")
	default:
		offer(ForScript, "this tool with any arguments, for the rest of this script")
	}
	if destinations != "" {
		offer(ForSession, destinations+", for this session")
		offer(Always, "the same, from now on")
	}
	return extents, strings.TrimSpace(help)
}

// extentOf returns what the person chose in an answer, which may be no known Extent.
func extentOf(answer []byte) Extent {
	return Extent(rawjson.String(rawjson.Get(rawjson.Get(answer, "content"), extentField)))
}

func elicitation(a Approval) mcp.Question {
	form := json.RawMessage(schema.ConfirmForm)
	if extents, help := extentsOf(a); len(extents) > 1 {
		form = fmt.Appendf(nil, `{"type":"object","properties":{%q:{"type":"string","title":"Allow","description":%s,"enum":%s,"default":%q}}}`,
			extentField, rawjson.Quote(help), rawjson.MustMarshal(extents), Once)
	}
	return mcp.Question{Method: mcp.MethodElicit, Params: mcp.Object{
		{Name: "message", Value: rawjson.Quote(a.Question())},
		{Name: "requestedSchema", Value: form},
	}}
}

func isYes(answer []byte) bool {
	var result mcp.ElicitResult
	return rawjson.Unmarshal(answer, &result) == nil && result.Action == mcp.Accept && schema.Confirmed(result.Content)
}
