package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/toolbus-mcp/toolbus/guard/pin"
	"github.com/toolbus-mcp/toolbus/internal/config"
	"github.com/toolbus-mcp/toolbus/internal/redact"
	"github.com/toolbus-mcp/toolbus/internal/roots"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	reviewTime     = 2 * time.Minute // for one server to start and be listed
	reviewsAtATime = 8
)

// approvePins shows how one server differs from its pins, or with no name how each does, and pins what the user agrees to.
func (a *app) approvePins(ctx context.Context, server string, yes bool) error {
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
			return usagef(`the server %q has "pins": false, so there is nothing to approve`, server)
		}
		servers = []config.Server{t.entry}
	}
	lock, err := a.openPins(c, guardOptions{})
	if err != nil {
		return err
	}

	var failures []error
	for i, outcome := range a.reviewAll(ctx, c, lock, servers) {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		err := outcome.err
		if err == nil {
			err = a.decideOn(ctx, lock, outcome.review, yes)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", safetext.Line(servers[i].Name), err))
		}
	}
	if len(servers) == 0 {
		a.screen.say("no server in %s is pinned", c.Path)
	}
	if exit, ok := errors.AsType[*exitError](classify(errors.Join(failures...))); ok {
		return &exitError{exit.status, errors.Join(failures...)}
	}
	return nil
}

type reviewOutcome struct {
	review *pin.Review
	err    error
}

// reviewAll ends every server before the user is asked anything.
func (a *app) reviewAll(ctx context.Context, c *config.Config, lock *pin.Lock, servers []config.Server) []reviewOutcome {
	a.runsMany = true
	var secrets redact.Secrets
	a.addSecrets = secrets.Add
	for _, s := range c.Servers {
		secrets.Add(s.Credentials...)
	}
	outcomes, slots := make([]reviewOutcome, len(servers)), make(chan struct{}, reviewsAtATime)
	for i, s := range servers {
		slots <- struct{}{}
		go func() {
			defer func() { <-slots }()
			outcomes[i].review, outcomes[i].err = a.reviewServer(ctx, lock, s, &secrets)
		}()
	}
	for range reviewsAtATime {
		slots <- struct{}{}
	}
	return outcomes
}

// reviewServer sees the server as serve does, with its roots and without secrets, or their pins would differ.
func (a *app) reviewServer(ctx context.Context, lock *pin.Lock, s config.Server, secrets *redact.Secrets) (*pin.Review, error) {
	conn, err := a.dialConfigured(s)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeoutCause(ctx, reviewTime, fmt.Errorf("it was not listed within %v", reviewTime))
	defer cancel()
	given, _ := configuredRoots(s) // Dialling has checked them.
	return lock.Review(ctx, s.Name, roots.Replace(secrets.Middleware(conn), given))
}

func (a *app) decideOn(ctx context.Context, lock *pin.Lock, review *pin.Review, yes bool) error {
	name := safetext.Line(review.Server)
	say := func(text string) error {
		a.out.lines(text)
		return a.out.finish(a.screen)
	}
	if len(review.Changes) == 0 && !review.FirstSight {
		return say(name + ": nothing to approve")
	}
	text := describeReview(review)
	if err := say(text); err != nil {
		return err
	}
	if !yes {
		terminal, err := openTerminal()
		if err != nil {
			return usagef("nothing was approved, since there is no terminal to ask on; run the command on one, or add --yes")
		}
		defer terminal.Close()
		d := dialog{a.in, terminal}
		if !a.out.terminal { // Nobody agrees to what they have not seen.
			d.print(text)
		}
		answer, err := d.confirm(ctx, "Approve this for "+name+"?", nil)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		} else if err != nil || answer.Action != mcp.Accept {
			return say(name + ": not approved")
		}
	}
	if err := lock.Approve(review); err != nil {
		return &exitError{statusFailed, err}
	}
	return say(name + ": approved")
}

var consequences = map[pin.Difference]string{
	pin.Added:    "new",
	pin.Changed:  "other parameters or annotations; withheld until approved",
	pin.Reworded: "reworded; served as pinned until approved",
	pin.Removed:  "no longer offered",
}

// describeReview indents all of the server's text, so that no line of it can pass for one of ours.
// Findings come last, where a long diff does not scroll them away.
func describeReview(review *pin.Review) string {
	var diffs, findings strings.Builder
	name := safetext.Line(review.Server)
	if review.FirstSight {
		fmt.Fprintf(&diffs, "%s: not pinned yet\n", name)
	}
	for _, c := range review.Changes {
		subject := name + ": " + c.Kind
		if c.Name != "" {
			subject += fmt.Sprintf(" %+q", c.Name)
		}
		fmt.Fprintf(&diffs, "%s: %s\n", subject, consequences[c.Difference])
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
