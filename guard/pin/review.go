package pin

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/toolbus-mcp/toolbus/guard/internal/scan"
	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A Review is how a server differs from its pins at one moment.
type Review struct {
	Server     string   `json:"server"`
	FirstSight bool     `json:"firstSight"` // The server has no pins at all.
	Changes    []Change `json:"changes"`    // Take some out to approve only the rest.

	// PerCaller says that it comes from [Lock.ReviewCallers]. Callers are those who wait for its
	// changes; an approval also holds for any other whom the server offers exactly the same.
	PerCaller bool         `json:"perCaller,omitzero"`
	Callers   []mcp.Caller `json:"callers,omitzero"`
}

// A Change is one definition that differs from its pin.
type Change struct {
	Kind       string          `json:"kind"` // "tool", "prompt", "template", "instructions", "App tool", "page", "skill" or "skill file"
	Name       string          `json:"name"` // or the URI, or URI template; empty for the instructions that all clients get
	Difference Difference      `json:"difference"`
	Pinned     json.RawMessage `json:"pinned,omitzero"`
	Offered    json.RawMessage `json:"offered,omitzero"`
	Findings   []Finding       `json:"findings,omitzero"` // in Offered

	// Late says that Offered comes from [Lock.Sightings], since the review's own listing lacks it.
	// Once it is approved, no review counts it as [Removed]. If its name has a pin with other
	// parameters, it is pinned beside that one, and the server may offer either.
	Late bool `json:"late,omitzero"`

	// FirstUse says that it is a part of an App that nobody has used yet. It waits for no approval unless the Lock is Frozen.
	FirstUse bool `json:"firstUse,omitzero"`
}

// A Finding is something that the scan found in a definition.
type Finding struct {
	Kind    string `json:"kind"`
	Blocks  bool   `json:"blocks"` // It keeps a definition from being pinned on first use.
	Where   string `json:"where"`
	Excerpt string `json:"excerpt"`
	Advice  string `json:"advice"`
}

// Review lists a server and compares it with the pins under a name. It pins nothing.
// H is the server as [Lock.Server] is given it, not the [Pinned].
//
// If ctx has a caller, nothing counts as [Removed], since other callers may still be offered it.
func (l *Lock) Review(ctx context.Context, name string, h mcp.Handler) (*Review, error) {
	logger := l.logger().With("server", name)
	o, err := l.newSource(name, catalog.NewSource(h), logger, nil).wholeOffer(ctx, l.record(name))
	if err != nil {
		return nil, err
	}
	record := l.record(name)
	var late [len(kinds)][]pendingDefinition
	if _, err := l.updatePending(ctx, name, func(all []pendingDefinition) []pendingDefinition {
		for k := range instructionsKind {
			late[k] = record.lateAmong(all, k, o.definitions[k])
		}
		kept := map[pendingDefinition]bool{}
		for _, s := range slices.Concat(late[:]...) {
			kept[s] = true
		}
		return slices.DeleteFunc(all, func(s pendingDefinition) bool { return !kept[s] })
	}); err != nil {
		logger.Warn("the review may lack what the server offers only once it is in use", "error", err)
	}

	changes := slices.DeleteFunc(record.changesIn(o, late), func(c Change) bool {
		k, _ := c.kind()
		return c.Difference == Removed && (o.refused[k] != nil || mcp.CallerFrom(ctx).ID() != "")
	})
	return &Review{Server: name, FirstSight: record == nil, Changes: changes}, nil
}

// changesIn returns how an offer and some late pending definitions differ from r, which may be nil.
func (r *record) changesIn(o *offer, late [len(kinds)][]pendingDefinition) (changes []Change) {
	for k := range instructionsKind + 1 {
		against := r
		if k == appToolKind && changes != nil { // What both kinds of client get is shown once.
			against = r.after(changes)
		}
		changes = append(changes, against.changesTo(k, o.definitions[k], late[k])...)
	}
	r.markFirstUses(changes, o)
	return changes
}

// lateAmong returns the pending definitions of a kind that a new connection's listing does not account for.
// The others must not pass for late once the server has dropped them.
func (r *record) lateAmong(all []pendingDefinition, k kind, listed []definition) (late []pendingDefinition) {
	offered := byName(listed)
	for _, s := range all {
		if s.Kind != kinds[k].noun {
			continue
		}
		now, isListed := offered[s.Name]
		_, difference := r.match(k, s.Name, []byte(s.Canonical), wordingFor(s.Caller))
		changedInUse := s.InUse && compare(k, now.canonical, []byte(s.Canonical)).altersContract()
		wordedForItsCaller := difference == Added && r.pinned(k)[s.Name] != nil && s.Canonical != string(now.canonical)
		if !isListed || changedInUse || wordedForItsCaller {
			late = append(late, s)
		}
	}
	return late
}

// changesTo returns how a listing and some late pending definitions differ from r, which may be nil, in the order of their names.
func (r *record) changesTo(k kind, listed []definition, late []pendingDefinition) (changes []Change) {
	offered := map[string]bool{}
	shown := map[string]bool{} // Several callers may have seen the same.
	add := func(c Change) {
		offered[c.Name] = true
		if content := c.Name + string(c.Offered); c.Difference != same && !shown[content] {
			shown[content] = true
			c.Findings = findingsIn(c.Offered)
			changes = append(changes, c)
		}
	}
	for _, d := range listed {
		add(r.changeTo(k, d.name, d.canonical, anyWording))
	}
	for _, s := range late {
		c := r.changeTo(k, s.Name, []byte(s.Canonical), wordingFor(s.Caller))
		c.Late = true
		add(c)
	}
	for name, pinned := range r.pinned(k) {
		if !offered[name] && !r.late(k)[name] {
			changes = append(changes, Change{Kind: kinds[k].noun, Name: name, Difference: Removed, Pinned: slices.Clone(pinned)})
		}
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return cmp.Compare(a.Name, b.Name) })
	return changes
}

// changeTo returns how a canonical definition differs from r, which may be nil. It has no findings yet.
func (r *record) changeTo(k kind, name string, offered []byte, rule wordingRule) Change {
	pinned, difference := r.match(k, name, offered, rule)
	return Change{Kind: kinds[k].noun, Name: name, Difference: difference, Pinned: slices.Clone(pinned), Offered: offered}
}

func findingsIn(definition []byte) (findings []Finding) {
	for _, f := range scan.Definition(definition) {
		findings = append(findings, Finding{string(f.Kind), f.Severity == scan.Block, f.Where, f.Excerpt, f.Advice})
	}
	return findings
}

// Diff returns the change as lines that start with "-", "+" or a space, and "..." where
// unchanged ones are left out. Characters that a reader would not see are spelled as escapes.
func (c Change) Diff() string {
	var out strings.Builder
	if len(c.Pinned) == 0 { // As each definition is on first use.
		for line := range bytes.Lines(reviewText(c.Offered)) {
			out.WriteByte('+')
			out.Write(line)
		}
		return out.String()
	}
	inHunk := false
	for line := range strings.Lines(string(diff.Diff("", reviewText(c.Pinned), "", reviewText(c.Offered)))) {
		if starts := strings.HasPrefix(line, "@@"); starts && inHunk {
			out.WriteString("...\n")
		} else if starts {
			inHunk = true
		} else if inHunk {
			out.WriteString(line)
		}
	}
	return out.String()
}

// reviewText lays a definition out further than the lock file does, and breaks its strings after each \n.
func reviewText(definition []byte) []byte {
	if len(definition) == 0 {
		return nil
	}
	text := appendLayout(nil, rawjson.Canonical(definition), 0, 4*definitionLevels, safetext.AppendReadable)
	return []byte(reviewBreaks.Replace(string(text)) + "\n")
}

var reviewBreaks = strings.NewReplacer(`\\`, `\\`, `\n`, "\\n\n    ", "\t", "  ")
