package guard

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolbus-mcp/toolbus/guard/audit"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/internal/serving"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	maxWaiting       = 64 // for each caller; the oldest makes room
	maxQuestionBytes = 1 << 20
	waitTime         = 24 * time.Hour
	grantTime        = time.Hour
	idLength         = 10
)

// ErrNotWaiting means that no call with some ID waits for approval.
var ErrNotWaiting = errors.New("no such call waits for approval: it has expired or was approved already, so make the call again")

// A Conversation is one exchange with a model, in a program that has its own way to ask the user.
type Conversation struct {
	// ID gives the conversation flow state of its own. If empty, it has its caller's.
	ID string

	// Approve is called in place of an elicitation, perhaps concurrently. Its error ends the call.
	// A script's calls ask one at a time. There, a yes can cover more, by [Approval.AllowForScript],
	// and a no ends the script's questions about that tool.
	Approve func(context.Context, Approval) (bool, error)

	// AskAboutChanges has Approve also decide on a withheld tool's new definition: see [Approval.Change].
	// Set it only if a person answers. Otherwise such a call is refused.
	AskAboutChanges bool

	// Admit, if set, hears which server a call, prompt, read or completion is for. Its error refuses that.
	Admit func(server string) error

	// OnScriptCall, if set, hears of each call that a script has made, with its arguments, as it ends.
	// It is called concurrently, and the script waits for it.
	OnScriptCall func(audit.Record)

	// Flow, if set, holds the conversation's flow state in place of Config.State, so that it can be saved with it.
	Flow *Flow
}

type conversationKey struct{}

// WithConversation returns a context whose calls belong to c. There, a tool call that no rule matches needs approval.
func WithConversation(ctx context.Context, c Conversation) context.Context {
	// It is carried, so that a task does not escape the conversation's approvals.
	return mcp.Carry(ctx, func(ctx context.Context) context.Context {
		return context.WithValue(serving.WithConversation(ctx, c.ID), conversationKey{}, c)
	})
}

func conversationFrom(ctx context.Context) (Conversation, bool) {
	c, ok := ctx.Value(conversationKey{}).(Conversation)
	return c, ok
}

func (h *handler) admit(ctx context.Context) error {
	if c, _ := conversationFrom(ctx); c.Admit != nil {
		return c.Admit(h.Name)
	}
	return nil
}

// Question returns the text to show a person. Its first line has the call with its whole arguments, as JSON in
// which every character is visible. Its second has the reason. Some hosts show no more than two.
func (a Approval) Question() string {
	if a.Change != "" {
		return a.changeQuestion()
	}
	name := display(a.Server + names.Separator + a.Name)
	arguments := visible(string(a.Arguments))
	switch a.Method {
	case mcp.MethodSample:
		return fmt.Sprintf("Allow the server %s to use the model?\n\n%s\n\nRequest: %s", display(a.Server), a.Reason, arguments)
	case mcp.MethodReadResource, mcp.MethodGetSkill, mcp.MethodReadDirectory:
		return fmt.Sprintf("Allow reading %s?\n%s", name, a.Reason)
	case mcp.MethodGetPrompt:
		return fmt.Sprintf("Allow the prompt %s with %s?\n%s", name, arguments, a.Reason)
	}
	if a.Script != "" {
		return fmt.Sprintf("Allow a script's call to %s with %s?\n%s", name, arguments, a.Reason)
	}
	return fmt.Sprintf("Allow a call to %s with %s?\n%s", name, arguments, a.Reason)
}

// display quotes a name that could pass for part of the sentence around it.
func display(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' }) {
		return visible(strconv.Quote(name))
	}
	return name
}

func visible(text string) string { return string(safetext.AppendReadable(nil, []byte(text))) }

func newID() string { return strings.ToLower(rand.Text()[:idLength]) }

// A waiter is an Approval in the store.
type waiter struct {
	Approval
	Issuer    string `json:"issuer,omitzero"`    // of the caller
	FlowKey   string `json:"flowKey,omitzero"`   // see [Guard.flowKey]
	RuleGrant string `json:"ruleGrant,omitzero"` // CALLER/CALL for the rule's question alone, if a rule asks
	key       string
}

// waiters returns the calls under a prefix of keys, oldest first.
func (g *Guard) waiters(ctx context.Context, prefix string) ([]waiter, error) {
	keys, err := g.config.State.Keys(ctx, prefix)
	if err != nil {
		return nil, err
	}
	var all []waiter
	for _, key := range keys {
		w := waiter{key: key}
		if found, err := g.load(ctx, key, &w); err != nil {
			return nil, err
		} else if found {
			all = append(all, w)
		}
	}
	slices.SortStableFunc(all, func(a, b waiter) int { return a.Time.Compare(b.Time) })
	return all, nil
}

// hold keeps a call for a person to approve, and returns its ID, which stays when the call is repeated.
func (g *Guard) hold(ctx context.Context, caller, call string, a waiter) (id string, err error) {
	g.holding.Lock()
	defer g.holding.Unlock()
	prefix := waitingKeys + caller + "/"
	others, err := g.waiters(ctx, prefix)
	if err != nil {
		return "", err
	}
	if i := slices.IndexFunc(others, func(w waiter) bool { return w.key == prefix+call }); i >= 0 {
		a.ID = others[i].ID
		others = nil // It replaces itself, so none has to make room.
	}
	for ; len(others) >= maxWaiting; others = others[1:] {
		g.limitLog.Hit(ctx, "calls kept for approval", "value", maxWaiting)
		if _, err := g.spend(ctx, others[0].key); err != nil {
			return "", err
		}
	}
	return a.ID, g.save(ctx, prefix+call, a, waitTime)
}

// Waiting returns the calls that were refused because no person could be asked, oldest first.
func (g *Guard) Waiting(ctx context.Context) ([]Approval, error) {
	waiters, err := g.waiters(ctx, waitingKeys)
	var approvals []Approval
	for _, w := range waiters {
		approvals = append(approvals, w.Approval)
	}
	return approvals, err
}

// ApproveCall lets a waiting call through once, if its caller repeats it exactly
// within an hour. Any Guard with the same State will do. Only a person should bring this about.
func (g *Guard) ApproveCall(ctx context.Context, id string) (Approval, error) {
	return g.ApproveCallFor(ctx, id, Once)
}

// ApproveCallFor is [Guard.ApproveCall] that also allows the call's destinations to some extent.
// It returns [ErrOnlyOnce], and the call goes on waiting, if it has none or if that session is over.
func (g *Guard) ApproveCallFor(ctx context.Context, id string, extent Extent) (Approval, error) {
	waiters, err := g.waiters(ctx, waitingKeys)
	if err != nil {
		return Approval{}, err
	}
	for _, w := range waiters {
		if !strings.EqualFold(w.ID, id) {
			continue
		}
		caller := mcp.Caller{Issuer: w.Issuer, Subject: w.Caller}
		if err := g.checkExtent(ctx, w, caller, extent); err != nil {
			return Approval{}, err
		}
		if found, err := g.spend(ctx, w.key); err != nil {
			return Approval{}, err
		} else if !found {
			continue
		}
		if err := g.allow(ctx, extent, caller, w.FlowKey, w.Destinations); err != nil {
			return Approval{}, err
		}
		grant := strings.TrimPrefix(w.key, waitingKeys)
		if extent != Once { // Flow will not ask again, so only a rule's question is left to answer.
			grant = w.RuleGrant
		}
		if grant == "" {
			return w.Approval, nil
		}
		return w.Approval, g.save(ctx, grantKeys+grant, w.Approval, grantTime)
	}
	return Approval{}, fmt.Errorf("%.40q: %w", id, ErrNotWaiting)
}

// checkExtent returns an error if a waiting call cannot be approved to some extent.
func (g *Guard) checkExtent(ctx context.Context, w waiter, caller mcp.Caller, extent Extent) error {
	switch {
	case extent == Once:
		return nil
	case extent != ForSession && extent != Always:
		return fmt.Errorf("the extent %q is not %s, %s or %s", extent, Once, ForSession, Always)
	case len(w.Destinations) == 0:
		return fmt.Errorf("%w: a rule asks about it, or it is not certain where it sends data", ErrOnlyOnce)
	case extent == Always:
		return nil
	}
	record, _, lostMark, err := g.readFlow(ctx, w.FlowKey, caller)
	if err == nil && record.Expires.IsZero() && !isLost(lostMark, caller) {
		return fmt.Errorf("%w, or always: its session is over", ErrOnlyOnce)
	}
	return err
}
