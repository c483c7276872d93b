package pin

import (
	"bytes"
	"context"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/compat"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A judgement is a snapshot compared with some pins. It is replaced, never changed.
type judgement struct {
	snapshot
	against  *record
	verdicts map[string]verdict
	listed   [][]byte // what is served, and the placeholders of withheld tools
	withheld []string
	waiting  int  // how many definitions wait for approval
	outdated bool // Another version was approved while this one kept running.
}

// A verdict is what becomes of one definition.
type verdict struct {
	kind       kind
	offered    definition // zero if the server has no such thing
	pinned     []byte     // what difference refers to
	served     []byte     // nil if it is withheld
	difference Difference
	writes     bool // withheld by Options.ReadOnly
	superseded bool // It is served by a pin that an approval has since replaced.

	// For a tool that is served as pinned although its parameters differ:
	changes  []compat.Change // the calls that these affect are withheld
	defaults mcp.Object      // pinned defaults that the server no longer applies
}

// allows reports whether a request may go to the server.
func (v verdict) allows(req *mcp.Request) bool {
	if v.changes == nil {
		return v.served != nil
	}
	arguments := v.withPinnedDefaults(req).Arguments()
	return v.served != nil && !slices.ContainsFunc(v.changes, func(c compat.Change) bool { return c.Affects(arguments) })
}

// withPinnedDefaults spells out the defaults that the model was shown, where the server would now apply others.
func (v verdict) withPinnedDefaults(req *mcp.Request) *mcp.Request {
	if v.defaults == nil {
		return req
	}
	arguments := mcp.Split(req.Arguments())
	for _, d := range v.defaults {
		if arguments.Get(d.Name) == nil {
			arguments = arguments.With(d.Name, d.Value)
		}
	}
	filled := *req
	filled.Params = req.Params.With("arguments", arguments.JSON())
	return &filled
}

func (p *Pinned) judge(s *view, k kind, list snapshot) *judgement {
	j := &judgement{snapshot: list, against: p.pins(s), verdicts: make(map[string]verdict, len(list.definitions))}
	var previous *judgement
	if k < listedKinds {
		previous = s.latest[k].Load()
	}
	var unapproved, asPinned []string
	for _, d := range list.definitions {
		v := p.verdictOn(k, d, j.against, s.wording())
		if !p.lock.Frozen && k != skillKind && previous.stillServes(v, j.against) {
			v = previous.verdicts[d.name]
			v.superseded = true
		}
		j.verdicts[d.name] = v
		j.verdicts[d.offeredName(k)] = v
		if v.served != nil {
			j.listed = append(j.listed, v.served)
			if v.difference != same && !v.superseded {
				asPinned = append(asPinned, d.name)
			}
			continue
		}
		j.withheld = append(j.withheld, d.name)
		if v.writes {
			continue
		}
		unapproved = append(unapproved, d.name)
		if k.isTool() && v.pinned != nil { // A new tool's very name is unapproved text.
			j.listed = append(j.listed, p.placeholder(v))
		}
	}
	j.waiting = len(unapproved) + len(asPinned)
	j.outdated = j.lagsBehindApproval(k, previous)
	s.log.names("withheld until approved", kinds[k].noun, unapproved, "review", p.command())
	s.log.names("changed, and served as pinned until approved", kinds[k].noun, asPinned, "review", p.command())
	return j
}

// judgeUnlisted returns the verdict on a definition that came in no list, and leaves it for a review unless it is as pinned.
func (p *Pinned) judgeUnlisted(ctx context.Context, s *view, k kind, d definition) (verdict, error) {
	only := []definition{d}
	if s.own != nil {
		if err := s.own.applyApprovals(ctx, k, only); err != nil {
			return verdict{}, err
		}
	} else if p.pins(s).differing(k, only, s.wording()) != nil {
		p.lock.catchUp(p.name) // It may have been approved a moment ago.
	}
	j := &judgement{snapshot: snapshot{definitions: only}, against: p.pins(s)}
	v := p.verdictOn(k, d, j.against, s.wording())
	j.verdicts = map[string]verdict{d.name: v}
	if v.served == nil {
		s.log.names("withheld until approved", kinds[k].noun, []string{d.name}, "review", p.command())
	}
	if s.own == nil {
		p.savePending(ctx, s, k, j)
	}
	return v, nil
}

func (p *Pinned) verdictOn(k kind, d definition, pins *record, rule wordingRule) verdict {
	v := verdict{kind: k, offered: d}
	v.pinned, v.difference = pins.match(k, d.name, d.canonical, rule)
	switch {
	case v.difference == Added:
	case k.isTool() && p.opts.ReadOnly && !isReadOnly(v.pinned):
		v.writes = true
	case v.difference == same:
		v.served = d.raw // It keeps the server's order of parameters.
	case k.isTool() && v.difference.altersContract():
		v.changes = contractChanges(toolKind, v.pinned, d.canonical)
		if !slices.ContainsFunc(v.changes, compat.Change.BreaksEveryCall) {
			v.served = d.servedAs(k, v.pinned)
			v.defaults = compat.ChangedSwitches(v.pinned, d.canonical)
		}
	case v.difference != Changed:
		v.served = d.servedAs(k, v.pinned)
	}
	return v
}

func isReadOnly(tool []byte) bool {
	return rawjson.Kind(rawjson.Get(tool, "annotations", "readOnlyHint")) == 't'
}

// stillServes reports whether j served the very definition that now differs only because its pin was replaced.
// That is an old process after the approval of a new version. It keeps working as it did. J may be nil.
func (j *judgement) stillServes(now verdict, pins *record) bool {
	if j == nil || now.difference != Changed || now.writes {
		return false
	}
	before := j.verdicts[now.offered.name]
	pinReplaced := before.superseded || j.against != pins && !bytes.Equal(before.pinned, now.pinned)
	return pinReplaced && before.served != nil && bytes.Equal(before.offered.raw, now.offered.raw)
}

// lagsBehindApproval reports whether the server does not offer something that was approved since the previous judgement, which may be nil.
func (j *judgement) lagsBehindApproval(k kind, previous *judgement) bool {
	if previous == nil {
		return false
	}
	if previous.outdated && slices.EqualFunc(previous.definitions, j.definitions, func(a, b definition) bool { return bytes.Equal(a.raw, b.raw) }) {
		return true
	}
	if previous.against == j.against {
		return false
	}
	lacks := func(from kind) bool {
		for name, pinned := range j.against.pinned(from) {
			home, _ := j.against.home(k, name)
			if home == from && !bytes.Equal(pinned, previous.against.pinned(from)[name]) && !bytes.Equal(pinned, j.verdicts[name].offered.canonical) {
				return true
			}
		}
		return false
	}
	return lacks(k) || k == appToolKind && lacks(toolKind)
}
