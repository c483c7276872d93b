package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/guard/pin"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/internal/access"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const reviewsAtATime = 8

// approvePins shows how one server differs from its pins, or with no name how each does, and pins what the user agrees to.
func (a *app) approvePins(ctx context.Context, server string, f approveFlags) error {
	c, err := a.loadConfig()
	if err != nil {
		return err
	}
	servers := slices.DeleteFunc(slices.Clone(c.Servers), func(s config.Server) bool { return s.Disabled || s.Unpinned })
	if server != "" {
		t, err := a.findConfigured(server)
		if err != nil {
			return err
		} else if t.entry.Unpinned {
			return terminal.Usagef(`the server %q has "pins": false, so there is nothing to approve`, server)
		}
		servers = []config.Server{t.entry}
	}
	if f.caller != "" {
		servers = slices.DeleteFunc(servers, func(s config.Server) bool { return s.PerCaller.Mode == "" })
		if len(servers) == 0 {
			return terminal.Usagef(`--caller goes with --clear-flow, or with a server that has "perCaller"`)
		}
	}
	h, err := hub.Open(ctx, c, a.hubOptions(hub.Inspect))
	if err != nil {
		return err
	}
	defer h.Close()

	var agreed []*pin.Review
	var failures []error
	for i, outcome := range reviewAll(ctx, h, servers) {
		if ctx.Err() != nil {
			break
		}
		err := outcome.err
		if err == nil {
			var parts []*pin.Review
			parts, err = a.decideOn(ctx, servers[i].Name, questionsIn(outcome.reviews, f.caller), f.yes)
			agreed = append(agreed, parts...)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", safetext.Line(servers[i].Name), err))
		}
	}
	if err := a.pinAgreed(h.Parts().Pins, agreed); err != nil { // also after an interrupt, which takes back no answer
		failures = append(failures, err)
	} else if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if len(servers) == 0 {
		a.screen.Say("no server in %s is pinned", c.Path)
	}
	if exit, ok := errors.AsType[*terminal.ExitError](classify(errors.Join(failures...))); ok {
		return &terminal.ExitError{Status: exit.Status, Err: errors.Join(failures...)}
	}
	return nil
}

type reviewOutcome struct {
	reviews []*pin.Review
	err     error
}

// reviewAll ends every server before the user is asked anything.
func reviewAll(ctx context.Context, h *hub.Hub, servers []config.Server) []reviewOutcome {
	outcomes := make([]reviewOutcome, len(servers))
	slots := make(chan struct{}, reviewsAtATime)
	var reviews sync.WaitGroup
	for i, s := range servers {
		slots <- struct{}{}
		reviews.Go(func() {
			outcomes[i].reviews, outcomes[i].err = h.Review(ctx, s)
			<-slots
		})
	}
	reviews.Wait()
	return outcomes
}

// questionsIn returns the parts of some reviews that are each worth a question, and concern a caller if one is named.
// What only a gateway saw has a question of its own, since the server may have stopped offering it.
func questionsIn(reviews []*pin.Review, caller string) (parts []*pin.Review) {
	for _, review := range reviews {
		if caller != "" && !slices.ContainsFunc(review.Callers, func(c mcp.Caller) bool { return access.MatchesCaller(c, caller, "", "") }) {
			continue
		}
		listed := *review
		listed.Changes = nil
		late := &pin.Review{Server: review.Server}
		for _, c := range review.Changes {
			if c.Late {
				late.Changes = append(late.Changes, c)
			} else {
				listed.Changes = append(listed.Changes, c)
			}
		}
		parts = append(parts, &listed, late)
	}
	return slices.DeleteFunc(parts, func(part *pin.Review) bool { return len(part.Changes) == 0 && !part.FirstSight })
}

// decideOn returns those parts of a server's reviews that the user agrees to.
func (a *app) decideOn(ctx context.Context, server string, parts []*pin.Review, yes bool) (agreed []*pin.Review, err error) {
	if len(parts) == 0 {
		return nil, a.printNow(safetext.Line(server) + ": nothing to approve")
	}
	for _, part := range parts {
		ok, partErr := a.agreeTo(ctx, part, yes)
		if ok {
			agreed = append(agreed, part)
		}
		err = cmp.Or(err, partErr)
		if ctx.Err() != nil {
			break
		}
	}
	return agreed, err
}

// agreeTo shows a review, and asks about it unless the answer is known to be yes.
func (a *app) agreeTo(ctx context.Context, review *pin.Review, yes bool) (bool, error) {
	name, text := safetext.Line(review.Server), describeReview(review)
	if err := a.printNow(text); err != nil || yes {
		return err == nil, err
	}
	d, err := terminal.OpenDialog(ctx, a.in)
	if err != nil {
		return false, terminal.Usagef("nothing was approved, since there is no terminal to ask on; run the command on one, or add --yes")
	}
	defer d.Close()
	if !a.out.IsTerminal { // Nobody agrees to what they have not seen.
		d.Print(text)
	}
	switch answer, err := d.Confirm(ctx, "Approve this for "+name+"?", nil); {
	case errors.Is(err, io.EOF), err == nil && answer.Action != mcp.Accept:
		return false, a.printNow(name + ": not approved")
	case err != nil:
		return false, err
	}
	return true, nil
}

func (a *app) pinAgreed(lock *pin.Lock, agreed []*pin.Review) error {
	if err := lock.Approve(agreed...); err != nil {
		return &terminal.ExitError{Status: terminal.StatusFailed, Err: fmt.Errorf("nothing was approved: %w", err)}
	}
	for i, review := range agreed {
		if i == 0 || review.Server != agreed[i-1].Server {
			a.out.Lines(safetext.Line(review.Server) + ": approved")
		}
	}
	return nil
}

// printNow keeps text in order with the questions on the terminal.
func (a *app) printNow(text string) error {
	a.out.Lines(text)
	return a.out.Finish(a.screen)
}

// describeCallers quotes their names, which an issuer may let them choose.
func describeCallers(callers []mcp.Caller) string {
	var names []string
	for _, c := range callers {
		if c.ID() == "" {
			names = append(names, "you")
		} else {
			names = append(names, fmt.Sprintf("%+.200q", c.Subject))
		}
	}
	return terminal.Examples(names)
}

// describeReview indents all of the server's text, so that no line of it can pass for one of ours.
// Findings come last, where a long diff does not scroll them away.
func describeReview(review *pin.Review) string {
	var diffs, findings strings.Builder
	name := safetext.Line(review.Server)
	if review.FirstSight {
		fmt.Fprintf(&diffs, "%s: not pinned yet\n", name)
	}
	if len(review.Callers) > 0 {
		fmt.Fprintf(&diffs, "%s: offered to %s\n", name, describeCallers(review.Callers))
	} else if review.PerCaller {
		fmt.Fprintf(&diffs, "%s: the lock file holds definitions that may be one caller's\n", name)
	}
	for _, c := range review.Changes {
		subject := name + ": " + c.Kind
		if c.Name != "" {
			subject += fmt.Sprintf(" %+q", c.Name)
		}
		fmt.Fprintf(&diffs, "%s: %s\n", subject, review.Consequence(c))
		for line := range strings.Lines(c.Diff()) {
			diffs.WriteString("  | " + line)
		}
		for _, f := range c.Findings {
			severity := "note"
			if f.Blocks {
				severity = "BLOCKED by the scan"
			}
			fmt.Fprintf(&findings, "%s: %s: %s\n  | %s\n  %s\n", subject, severity, f.Kind, safetext.Line(f.Where+": "+f.Excerpt), safetext.Line(f.Advice))
		}
	}
	return diffs.String() + findings.String()
}
