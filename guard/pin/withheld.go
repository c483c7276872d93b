package pin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/guard/internal/scan"
	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/compat"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A WithheldError is the refusal of a tool, prompt, page or skill that the server has.
type WithheldError struct {
	Message string // why, and what to do; it holds none of the server's text

	// Review has the one change that stands in a tool call's way, for [Lock.Approve]. Show it to a person, never to a model.
	// It is nil where the caller's user may not decide: under [Lock.Frozen], for an identified
	// caller, who would decide for the others too, and for a definition that the scan blocks.
	Review *Review `json:"-"`
}

func (e *WithheldError) Error() string { return e.Message }

// Unwrap gives transports the error to send.
func (e *WithheldError) Unwrap() error { return mcp.Errorf(mcp.CodeInvalidParams, "%s", e.Message) }

// Refusal returns nil if a request may go to the server, and a [*WithheldError] if its tool or prompt is withheld.
// It lists the server first unless it has done so lately, and so also fails for an unknown name or a failed listing.
func (p *Pinned) Refusal(ctx context.Context, req *mcp.Request) error {
	_, err := p.admit(ctx, req)
	return err
}

// admit is Refusal, with the verdict on a request that may go.
func (p *Pinned) admit(ctx context.Context, req *mcp.Request) (verdict, error) {
	k, name, ok := usedBy(req)
	if !ok {
		return verdict{}, nil
	}
	v, err := p.find(ctx, req, k, name)
	if err == nil && v.offered.raw != nil && !v.allows(req) && p.lock.catchUp(p.name) { // It may have been approved a moment ago.
		v, err = p.find(ctx, req, k, name)
	}
	switch {
	case err != nil && !catalog.LacksMethod(err):
		return v, err
	case v.allows(req):
		return v, nil
	case v.offered.raw == nil:
		return v, mcp.Errorf(mcp.CodeInvalidParams, "unknown %s %.200q", kinds[k].noun, name)
	}
	withheld := &WithheldError{Message: fmt.Sprintf("the %s %.200q of the server %q is withheld: %s", kinds[k].noun, name, p.name, p.reason(v))}
	if k == toolKind && !v.writes && !p.lock.Frozen && mcp.CallerFrom(ctx).ID() == "" {
		withheld.Review = p.reviewOf(v)
	}
	return v, withheld
}

// withhold returns the refusal of something that has a URI.
func (p *Pinned) withhold(k kind, uri, why string) error {
	return &WithheldError{Message: fmt.Sprintf("the %s %.200q of the server %q is withheld: %s. A person can review it with: %s",
		kinds[k].noun, p.lock.redactions.hideText(uri), p.name, why, p.command())}
}

// reviewOf returns the review of one tool, or nil if the scan blocks it.
func (p *Pinned) reviewOf(v verdict) *Review {
	change := Change{
		Kind: kinds[v.kind].noun, Name: v.offered.name, Difference: v.difference,
		Pinned: slices.Clone(v.pinned), Offered: slices.Clone(v.offered.canonical),
		Findings: findingsIn(v.offered.canonical),
		Late:     v.offered.inUse || v.superseded, // Neither may replace the pin that a new connection needs.
	}
	if slices.ContainsFunc(change.Findings, func(f Finding) bool { return f.Blocks }) {
		return nil
	}
	return &Review{Server: p.name, PerCaller: p.opts.PerCaller, Changes: []Change{change}}
}

func (p *Pinned) reason(v verdict) string {
	why := "it is new"
	if v.writes && !isReadOnly(v.offered.raw) {
		return `the server is set to "readOnly", and the tool is not pinned as read-only`
	} else if v.served != nil {
		why = "this call depends on parameters that have changed, though other calls still work"
	} else if v.pinned != nil {
		why = "its parameters or annotations have changed"
		if slices.ContainsFunc(uiChanges(v.pinned, v.offered.canonical), compat.Change.BreaksEveryCall) {
			why = "the server has changed who may call it"
		}
	} else if _, blocked := scan.Blocks(v.offered.raw); blocked {
		why = "the scan found something suspect in its definition"
	}
	return why + ". A person can review it with: " + p.command()
}

// placeholder returns what is listed for a withheld tool: its pin, with a note. The annotations are left out, since they may no longer be true.
func (p *Pinned) placeholder(v verdict) []byte {
	tool := mcp.Split(v.pinned)
	description := "Withheld by Toolbus: the server has changed this tool, and it will not run until a person approves the change. " +
		"Call it to ask the user, or to get the command for that.\n\n" + tool.Text("description")
	return tool.Without("annotations").
		With("name", rawjson.Get(v.offered.raw, "name")).
		With("description", rawjson.Quote(strings.TrimSpace(description))).
		With("_meta", placeholderUI(v.pinned, v.offered.raw).With(catalog.MetaPlaceholder, []byte("true")).JSON()).
		JSON()
}

// command is the line that reviews this server.
func (p *Pinned) command() string {
	name := p.name
	if strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789_.-") != "" {
		name = "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
	}
	return cmp.Or(p.lock.Command, "toolbus approve") + " " + name
}

// Approve is [Lock.Approve] on the Lock that p belongs to.
func (p *Pinned) Approve(review *Review) error { return p.lock.Approve(review) }
