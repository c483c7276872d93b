package guard

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/toolbus-mcp/toolbus/guard/audit"
	"github.com/toolbus-mcp/toolbus/guard/pin"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// maxChangeBytes bounds the change in a question. A dialog is no place to read more.
const maxChangeBytes = 16 << 10

// offerChange handles a call to a withheld tool: it puts the change to the person if it can, and pins it if they agree.
// It returns a question or an error. The call never runs, since its arguments were chosen for another definition.
func (c *call) offerChange(ctx context.Context, withheld *pin.WithheldError) (*mcp.Result, error) {
	if withheld.Review == nil || c.Sent {
		return nil, c.withhold(withheld.Message)
	}
	if _, err := c.ruling(ctx); err != nil { // Nobody is asked about a call that a rule denies.
		return nil, err
	}
	if c.script != nil { // The script was written for the old definition, and only a model can write another.
		return nil, c.withhold(withheld.Message + " A script cannot put the change to the user; a call outside one may.")
	}
	change := withheld.Review.Changes[0]
	a := Approval{
		ID: newID(), Server: c.Name, Name: c.given.Name, Method: c.req.Method, Arguments: []byte("{}"),
		Reason: withheld.Message, Change: describeChange(change), Time: time.Now(),
	}
	if len(a.Change) > maxChangeBytes {
		return nil, c.withhold(withheld.Message)
	}
	digest := names.Digest(string(change.Offered))
	conversation, _ := conversationFrom(ctx)
	question := elicitation(a)
	var agreed bool
	switch {
	case conversation.Approve != nil && !conversation.AskAboutChanges:
		return nil, c.withhold(withheld.Message)
	case conversation.Approve != nil:
		var err error
		agreed, err = conversation.Approve(ctx, a)
		c.discountWait(a.Time)
		if err != nil {
			c.decision = audit.Withheld
			return nil, err
		}
	case c.Asked == byChange && c.Change == digest: // An answer counts only for the definition that was shown.
		agreed = isYes(c.answer)
	case c.req.Capabilities().Check(question) == nil:
		c.Asked = byChange
		c.Change = digest
		c.Answers = nil
		return c.suspend(ctx, mcp.Result{Type: mcp.InputRequired, Questions: mcp.Questions{answerKey: question}})
	default:
		return nil, c.withhold(withheld.Message)
	}
	if !agreed {
		return nil, c.refuse(audit.Declined, "the change was not approved, so %s", withheld.Message)
	}
	if err := c.pinned.Approve(withheld.Review); err != nil {
		c.guard.config.Logger.Error("could not save an approved change", "server", c.Name, "error", err)
		return nil, c.refuse(audit.Refused, "the approval could not be saved; the log says why")
	}
	c.decision = audit.Approved
	definition := c.Overrides[c.req.Name].present(change.Offered)
	return nil, refusal(fmt.Sprintf("The user approved the change, and this call has not run. Call the tool again, by this definition: %s", definition))
}

func (c *call) withhold(message string) error {
	c.decision = audit.Withheld
	return refusal(message)
}

// describeChange marks each line of the server's text, so that none can pass for one of ours.
func describeChange(change pin.Change) string {
	var text strings.Builder
	for line := range strings.Lines(change.Diff()) {
		text.WriteString("| " + line)
	}
	for _, f := range change.Findings {
		fmt.Fprintf(&text, "Note from the scan: %s\n", safetext.Line(f.Advice))
	}
	return text.String()
}

// changeQuestion is [Approval.Question] for an Approval with a Change. Some hosts show only its first two lines.
func (a Approval) changeQuestion() string {
	return fmt.Sprintf("Approve the server's new definition of the tool %s?\n"+
		"The model has not seen it. If no diff is shown below, decline, and review it with: toolbus approve\n\n%s",
		display(safetext.Head(a.Server+names.Separator+a.Name, maxSourceName)), a.Change)
}
