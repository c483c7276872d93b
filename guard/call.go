package guard

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/toolbus-mcp/toolbus/guard/audit"
	"github.com/toolbus-mcp/toolbus/guard/internal/retry"
	"github.com/toolbus-mcp/toolbus/guard/pin"
	"github.com/toolbus-mcp/toolbus/guard/redact"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/internal/serving"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A call is one round of a tool call, a prompt or a read.
type call struct {
	*handler
	progress
	subject subject
	caller  mcp.Caller
	labels  Label
	given   *mcp.Request // as the caller sent it
	req     *mcp.Request // as the server is to get it
	start   time.Time    // of this round, less any wait for a person
	script  *scriptCall  // nil unless a script makes the call

	answer   []byte // to the guard's own question
	parked   bool   // The server waits for a retry that has not been passed on.
	decision string // for the audit log, if the call was stopped

	unattended bool  // The client said no, and perhaps no person was asked.
	rule       *rule // that matched at the last ruling, or nil
}

// A refusal is a call that the guard stopped, in words for the model and its user.
type refusal string

func (r refusal) Error() string { return string(r) }

func (c *call) refuse(decision, format string, args ...any) error {
	c.decision = decision
	return refusal(display(safetext.Head(c.called().String(), maxSourceName)) + " was stopped: " + fmt.Sprintf(format, args...))
}

func (c *call) storeFailed(err error) error {
	return c.refuse(audit.Refused, "%s", c.guard.storeFailure(err))
}

func (h *handler) call(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	c := call{handler: h, caller: mcp.CallerFrom(ctx), given: req, req: h.Overrides.Apply(req), start: time.Now()}
	c.subject = subjectOf(h.Name, c.req)
	c.Began = c.start
	c.labels = h.labels(c.subject)
	if script := serving.ScriptFrom(ctx); script != nil {
		c.script = &scriptCall{Script: script, tool: scriptTool{h.guard, c.subject}}
	}
	res, err := c.run(ctx)
	if err == nil && res.Type == mcp.InputRequired {
		return res, nil
	}
	if c.parked {
		retry.Abandon(ctx, c.next, c.req)
	}
	c.report(ctx, res, err)
	text, refused := err.(refusal)
	switch {
	case !refused:
		return res, err
	case req.Method == mcp.MethodCallTool: // As a tool's failure, it reaches the model.
		return mcp.NewResult(mcp.ToolResult{Content: []mcp.Content{mcp.Text(string(text))}, IsError: true})
	}
	return nil, mcp.Errorf(mcp.CodeInvalidRequest, "%s", text)
}

func (c *call) run(ctx context.Context) (*mcp.Result, error) {
	if err := c.checkName(); err != nil {
		return nil, err
	}
	if c.req.State != "" {
		if err := c.resume(ctx); err != nil {
			c.decision = audit.Deny
			return nil, err
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
	if err := c.screen(ctx); err != nil {
		if withheld, ok := errors.AsType[*pin.WithheldError](err); ok {
			return c.offerChange(ctx, withheld)
		}
		return nil, err
	}
	if c.browser != nil {
		defer c.browser.begin(c.caller)()
	}
	if question, err := c.authorize(ctx); question != nil || err != nil {
		return question, err
	}
	c.markSent()
	if c.browser != nil {
		c.browser.noteScript(c)
	}
	res, err := c.next.ServeMCP(ctx, c.req)
	if _, withheld := errors.AsType[*pin.WithheldError](err); withheld { // A page or a skill is judged by what comes back.
		c.decision = audit.Withheld
	}
	if c.browser != nil {
		c.browser.observe(c, res)
	}
	if err == nil && res.Type == mcp.InputRequired {
		retry := *c.req
		retry.State = res.State
		c.req = &retry
		c.parked = res.State != ""
	}
	if err := c.receive(ctx, res); err != nil {
		return nil, refusal("The call has run, but its result is held back: " + c.guard.storeFailure(err))
	}
	if err == nil && res.Type == mcp.InputRequired {
		return c.suspend(ctx, *res)
	}
	return res, err
}

// markSent notes that the server gets this round, so that the guard holds nothing back for it any more.
func (c *call) markSent() {
	c.Sent = true
	c.Asked = 0
	c.Answers = nil
	c.parked = false
}

// screen stops what no approval of the call could let through.
func (c *call) screen(ctx context.Context) error {
	if err := c.admit(ctx); err != nil {
		return c.refuse(audit.Deny, "%v", err)
	}
	if err := c.count(ctx); err != nil {
		return err
	}
	if name := misspelt(c.req.Params); name != "" {
		return c.refuse(audit.Deny, "the parameter %q has the wrong letter case", name)
	}
	if err := redact.CheckRequest(c.req); err != nil {
		return c.refuse(audit.Deny, "%v", err)
	}
	if c.pinned != nil {
		if err := c.pinned.Refusal(ctx, c.req); err != nil {
			return err
		}
	}
	return c.checkOverride(ctx)
}

// misspelt returns a parameter that a server which ignores letter case would act on, unseen by any rule.
func misspelt(params mcp.Object) string {
	for _, p := range params {
		for _, name := range [...]string{"arguments", "name", "uri"} {
			if p.Name != name && strings.EqualFold(p.Name, name) {
				return p.Name
			}
		}
	}
	return ""
}

// authorize returns nothing if the call may go to the server, and else a question or an error.
func (c *call) authorize(ctx context.Context) (*mcp.Result, error) {
	if c.script != nil {
		defer c.script.endTurn()
	}
	ruling, err := c.ruling(ctx)
	if err != nil {
		return nil, err
	}
	if c.answer != nil {
		if err := c.takeAnswer(ctx); err != nil {
			return nil, err
		}
	}
	for {
		var open grounds
		var reasons []string
		if ruling != "" && c.Approved&byRule == 0 {
			open = byRule
			reasons = append(reasons, ruling)
		}
		danger, err := c.enterFlow(ctx, open == 0)
		if err != nil {
			return nil, c.storeFailed(err)
		}
		if danger != "" {
			open |= byFlow
			reasons = append(reasons, danger)
		}
		if open == 0 && c.unattended { // A no stands, even if there is nothing left to ask.
			return nil, c.declined()
		}
		if open == 0 {
			return nil, nil
		}
		if question, err := c.seekApproval(ctx, open, strings.Join(reasons, " ")); question != nil || err != nil {
			return question, err
		}
		ruling, err = c.ruling(ctx) // A person may take long, and the policy may change.
		if err != nil {
			return nil, err
		}
	}
}

// ruling returns why the rules want approval, if they do.
func (c *call) ruling(ctx context.Context) (string, error) {
	var r *rule
	if p := c.guard.policy.Load(); len(p.rules) > 0 {
		r = c.matchRule(ctx, p)
	}
	c.rule = r
	switch {
	case r == nil:
		if _, ok := conversationFrom(ctx); ok && c.req.Method == mcp.MethodCallTool {
			return "No rule allows it.", nil
		}
	case r.Action == Deny:
		return "", c.refuse(audit.Deny, "rule %d denies it", r.number)
	case r.Action == Ask:
		return fmt.Sprintf("Rule %d asks for approval.", r.number), nil
	}
	return "", nil
}
