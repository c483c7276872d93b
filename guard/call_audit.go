package guard

import (
	"context"
	"time"

	"github.com/toolbus-mcp/toolbus/guard/audit"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// report tells of a call whose last round has ended.
func (c *call) report(ctx context.Context, res *mcp.Result, err error) {
	if log, onCall := c.guard.config.Audit, c.guard.config.OnCall; log != nil || onCall != nil {
		line := c.line(ctx, res, err) // Both get the same duration.
		if log != nil {
			log.Write(line)
		}
		if onCall != nil {
			onCall(ctx, line)
		}
	}
	if c.script == nil {
		return
	}
	if conversation, _ := conversationFrom(ctx); conversation.OnScriptCall != nil {
		line := c.line(ctx, res, err)
		line.Arguments = c.guard.secrets.JSON(c.given.Arguments())
		conversation.OnScriptCall(line)
	}
}

// line returns the audit line of a call, if this round is its last.
func (c *call) line(ctx context.Context, res *mcp.Result, err error) audit.Record {
	r := audit.Record{
		Time: c.Began, Caller: c.caller.Subject, Server: c.Name, Method: c.req.Method,
		Tool: c.guard.secrets.Text(c.called().String()), Decision: c.decision, Outcome: audit.OutcomeOf(ctx, res, err), Duration: c.duration(),
	}
	if c.script != nil {
		r.Script = c.script.ID
	}
	if c.isRenamed() {
		r.OriginalTool = c.guard.secrets.Text(c.subject.String())
	}
	switch {
	case r.Decision != "":
	case c.Asked&^c.Approved != 0: // The client gave up on the question.
		r.Decision = audit.Declined
	case c.Approved != 0:
		r.Decision = audit.Approved
	default:
		r.Decision = audit.Allow
	}
	if !c.Sent && r.Decision != audit.Allow {
		r.Outcome = audit.None
	}
	if log := c.guard.config.Audit; log != nil && log.KeepsArguments() && c.subject.method != mcp.MethodReadResource {
		r.Arguments = c.guard.secrets.JSON(c.req.Arguments())
	}
	return r
}

// discountWait leaves a wait for a person, which ends now, out of the call's duration.
func (c *call) discountWait(since time.Time) { c.start = c.start.Add(time.Since(since)) }

func (c *call) duration() time.Duration { return time.Duration(c.Nanos) + time.Since(c.start) }
