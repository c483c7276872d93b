package guard

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/guard/audit"
	"github.com/toolbus-mcp/toolbus/internal/serving"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// CanAllowForScript reports whether a person can answer [ForScript]: a script makes the call,
// and if the question is about flow, it names where the data goes.
func (a Approval) CanAllowForScript() bool {
	return a.Script != "" && (!a.Flow || len(a.Destinations) > 0)
}

// AllowForScript makes the yes that [Conversation.Approve] is about to return one [ForScript].
// It does nothing unless [Approval.CanAllowForScript].
func (a Approval) AllowForScript() {
	if a.extent != nil && a.CanAllowForScript() {
		*a.extent = ForScript
	}
}

// scriptAnswers are what a person has said during one script.
type scriptAnswers struct {
	turn chan struct{} // taken by the call that may ask

	mu    sync.Mutex
	tools map[scriptTool]toolAnswers
}

type scriptAnswersKey struct{}

type scriptTool struct {
	guard   *Guard
	subject subject
}

// toolAnswers are the answers about one tool that last until its script ends.
type toolAnswers struct {
	rules        []*rule  // whose questions are answered; nil stands for "no rule allows it"
	destinations []string // to which flow is allowed
	declined     bool
	unattended   bool // as in a call
}

// A scriptCall is a call's part in the script that makes it.
type scriptCall struct {
	*serving.Script
	tool    scriptTool
	hasTurn bool
}

func (s *scriptCall) answers() *scriptAnswers {
	answers, found := s.Values.Load(scriptAnswersKey{})
	if !found {
		fresh := &scriptAnswers{turn: make(chan struct{}, 1), tools: map[scriptTool]toolAnswers{}}
		answers, _ = s.Values.LoadOrStore(scriptAnswersKey{}, fresh)
	}
	return answers.(*scriptAnswers)
}

// said returns the answers so far about the call's tool.
func (s *scriptCall) said() toolAnswers {
	answers := s.answers()
	answers.mu.Lock()
	defer answers.mu.Unlock()
	return answers.tools[s.tool]
}

func (s *scriptCall) note(change func(*toolAnswers)) {
	answers := s.answers()
	answers.mu.Lock()
	defer answers.mu.Unlock()
	said := answers.tools[s.tool]
	change(&said)
	answers.tools[s.tool] = said
}

func (s *scriptCall) endTurn() {
	if s.hasTurn {
		s.hasTurn = false
		<-s.answers().turn
	}
}

// prepareQuestion reports whether a call of a script can ask about some grounds now. If not, it has taken
// an earlier answer or waited for its turn, and what is left to ask must be found anew.
func (c *call) prepareQuestion(ctx context.Context, open grounds) (ready bool, err error) {
	said := c.script.said()
	if covered := open & c.coveredBy(said); covered != 0 {
		c.Approved |= covered
		return false, nil
	}
	if said.declined {
		return false, c.refuse(audit.Declined, "the user did not approve an earlier call of this tool in this script")
	}
	if c.script.hasTurn {
		c.unattended = said.unattended
		return true, nil
	}
	defer c.discountWait(time.Now())
	select {
	case c.script.answers().turn <- struct{}{}:
		c.script.hasTurn = true
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		c.decision = audit.Refused
	}
	return false, context.Cause(ctx)
}

// coveredBy returns the grounds on which earlier answers approve the call.
func (c *call) coveredBy(said toolAnswers) (covered grounds) {
	if slices.Contains(said.rules, c.rule) {
		covered |= byRule
	}
	if len(c.Destinations) > 0 && (reach{destinations: c.Destinations}).isWithin(said.destinations) {
		covered |= byFlow
	}
	return covered
}

// allowForScript remembers a yes for the script's later calls of this tool, on the grounds that were asked about.
func (c *call) allowForScript(asked grounds) {
	c.script.note(func(said *toolAnswers) {
		if asked&byRule != 0 {
			said.rules = append(said.rules, c.rule)
		}
		if asked&byFlow != 0 {
			said.destinations = union(said.destinations, c.Destinations)
		}
	})
}

// askInScript puts a question to the script's client, and waits. It returns an error if a person
// has said no, and sets c.unattended if perhaps nobody was asked.
func (c *call) askInScript(ctx context.Context, open grounds, a Approval, question mcp.Question) error {
	c.Asked = open
	c.AskedAt = time.Now()
	answer, err := c.script.Elicit(ctx, question.Params.JSON())
	c.discountWait(c.AskedAt)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		c.unattended = true
	default:
		c.answer = answer
		if err := c.takeAnswer(ctx); err != nil {
			return err
		}
	}
	if c.unattended {
		c.script.note(func(said *toolAnswers) { said.unattended = true })
	} else if a.CanAllowForScript() && extentOf(answer) == ForScript {
		c.allowForScript(open)
	}
	return nil
}
