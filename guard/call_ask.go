package guard

import (
	"context"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbus-mcp/toolbus/guard/audit"
	"github.com/toolbus-mcp/toolbus/internal/seal"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// readingTime is less than a person takes to read a question and decline it.
const readingTime = time.Second

// seekApproval returns a question or an error, or nothing once the call is to be judged again.
func (c *call) seekApproval(ctx context.Context, open grounds, reason string) (_ *mcp.Result, err error) {
	if c.script != nil && c.script.Hold != nil {
		release := c.script.Hold(ctx)
		defer func() {
			if ended := release(); ended != nil && err == nil {
				c.decision = audit.Refused
				err = ended
			}
		}()
	}
	if c.script != nil {
		if ready, err := c.prepareQuestion(ctx, open); !ready {
			return nil, err
		}
	}
	if question, err := c.ask(ctx, open, reason); question != nil || err != nil {
		return question, err
	}
	c.Approved |= open
	c.unattended = false
	return nil, nil
}

// ask returns nothing if a person has approved the call, and else a question or an error.
func (c *call) ask(ctx context.Context, open grounds, reason string) (*mcp.Result, error) {
	arguments := jsontext.Value(c.req.Arguments()).Clone()
	if size := len(arguments) + len(c.req.Name); size > maxQuestionBytes {
		return nil, c.refuse(audit.Refused, "it needs approval, and its %d bytes are more than the %d that a question can show; split it into smaller calls", size, maxQuestionBytes)
	}
	fingerprint, err := seal.Fingerprint(ctx, c.req)
	if err == nil {
		err = arguments.Compact(rawjson.Options)
	}
	if err != nil {
		return nil, c.refuse(audit.Refused, "it needs approval, and its arguments are ambiguous: %v", err)
	}
	if c.req.Method == mcp.MethodCallTool && len(c.Overrides[c.req.Name].Args) > 0 { // The caller has never seen the fixed values.
		arguments = c.guard.secrets.JSON(arguments)
	}
	a := Approval{
		ID: newID(), Caller: c.caller.Subject, Server: c.Name, Name: c.given.Name, Method: c.req.Method,
		Arguments: []byte(arguments), Reason: reason, Flow: open&byFlow != 0, Unmatched: c.rule == nil, Time: time.Now(),
	}
	if a.Flow {
		a.Destinations = c.Destinations
	}
	if c.script != nil {
		a.Script = c.script.ID
	}
	if conversation, _ := conversationFrom(ctx); conversation.Approve != nil {
		return nil, c.askInConversation(ctx, open, a, conversation)
	}

	caller := keyPart(c.caller.ID())
	call := c.grantKey(ctx, fingerprint, open)
	if granted, err := c.guard.spend(ctx, grantKeys+caller+"/"+call); err != nil {
		return nil, c.storeFailed(err)
	} else if granted {
		return nil, nil
	}
	if question := elicitation(a); !c.unattended && c.req.Capabilities().Check(question) == nil {
		if c.script == nil {
			c.Asked = open
			c.AskedAt = a.Time
			c.Answers = c.req.Answers
			return c.suspend(ctx, mcp.Result{Type: mcp.InputRequired, Questions: mcp.Questions{answerKey: question}, State: c.req.State})
		}
		if err := c.askInScript(ctx, open, a, question); err != nil || !c.unattended {
			return nil, err
		}
	}
	waiting := waiter{Approval: a, Issuer: c.caller.Issuer, FlowKey: c.guard.flowKey(ctx)}
	if open&byRule != 0 {
		waiting.RuleGrant = caller + "/" + c.grantKey(ctx, fingerprint, byRule)
	}
	a.ID, err = c.guard.hold(ctx, caller, call, waiting)
	if err != nil {
		return nil, c.storeFailed(err)
	}
	if onHold := c.guard.config.OnHold; onHold != nil {
		onHold(ctx, a)
	}
	return nil, c.held(a)
}

// askInConversation returns an error unless the conversation approves the call.
func (c *call) askInConversation(ctx context.Context, open grounds, a Approval, conversation Conversation) error {
	extent := Once
	a.extent = &extent
	yes, err := conversation.Approve(ctx, a)
	c.discountWait(a.Time)
	switch {
	case err != nil:
		c.decision = audit.Refused
		return err
	case !yes:
		return c.declined()
	case extent == ForScript:
		c.allowForScript(open)
	}
	return nil
}

// grantKey identifies a call and the grounds on which it is asked about. It has no session in it, since a
// host that runs with nobody at it has usually ended before a person approves.
func (c *call) grantKey(ctx context.Context, fingerprint []byte, open grounds) string {
	parts := []string{scope(ctx), c.Name, hex.EncodeToString(fingerprint), fmt.Sprint(open)}
	if route := c.route(c.subject); route != nil && route.Page && open&byFlow != 0 {
		parts = append(parts, c.Destinations...) // The same arguments may go to another page later.
	}
	return keyPart(parts...)
}

// held returns the refusal of a call that waits for [Guard.ApproveCall].
func (c *call) held(a Approval) error {
	cure := fmt.Sprintf("To let exactly this call through once, a person can run: %s --call %s\n", c.guard.config.Command, a.ID)
	if len(a.Destinations) > 0 {
		cure += "Adding --for session or --for always allows its destination for longer.\n"
	}
	if c.script == nil {
		cure += "Then make the same call again."
	} else {
		cure += "Then make the same call again, by itself or in a new script. Do not run this whole script again: its earlier calls have run."
	}
	if c.unattended {
		return c.refuse(audit.Declined, "the user did not approve it, and the client may not have shown them the question. %s\n\n%s", a.Reason, cure)
	}
	return c.refuse(audit.Refused, "it needs approval, and this client cannot ask its user. %s\n\n%s", a.Reason, cure)
}

// takeAnswer acts on the client's answer to the guard's question. It returns an error if a person has said no.
func (c *call) takeAnswer(ctx context.Context) error {
	var answer mcp.ElicitResult
	if rawjson.Unmarshal(c.answer, &answer) != nil {
		return c.declined()
	}
	// A host that runs with nobody at it cancels each question, or declines it at once.
	if answer.Action == mcp.Cancel || answer.Action == mcp.Decline && time.Since(c.AskedAt) < readingTime {
		c.unattended = true
		return nil
	}
	if !isYes(c.answer) {
		return c.declined()
	}
	c.Approved |= c.Asked
	if c.Asked&byFlow == 0 || len(c.Destinations) == 0 {
		return nil
	}
	if err := c.guard.allow(ctx, extentOf(c.answer), c.caller, c.guard.flowKey(ctx), c.Destinations); err != nil {
		return c.storeFailed(err)
	}
	return nil
}

// declined takes a person's no, which in a script also answers its later questions about the tool.
func (c *call) declined() error {
	if c.script != nil {
		c.script.note(func(said *toolAnswers) { said.declined = true })
	}
	return c.refuse(audit.Declined, "the user did not approve it")
}
