package input

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/schema"
	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

const (
	// partBytes is the size of a part that [Schemas.Whole] gives.
	partBytes = 32 << 10

	// widePartBytes applies if the part's own properties or values do not fit, since no longer path would show them.
	widePartBytes = 256 << 10

	maxPathBytes = 2000
)

// Whole returns the schema at a path such as body.spec.containers[0].env, or that of all arguments for "".
// Indexes may be left out. What lies too deep to fit in one part is cut, and is at a longer path.
func (s *Schemas) Whole(op *spec.Operation, path string) ([]byte, error) {
	if len(path) > maxPathBytes {
		return nil, fmt.Errorf("the path is longer than the limit of %d bytes", maxPathBytes)
	}
	found := []*shape{s.argumentsOf(op)}
	var u use
	for rest := trimStep(path); rest != ""; {
		within := s.within(found)
		name := firstStep(within, rest)
		if found = s.membersNamed(within, name); found == nil {
			problem := "is not a known name; there are none here"
			if known := s.namesIn(within...); len(known) > 0 {
				problem = schema.UnknownName(name, known)
			}
			return nil, fmt.Errorf("%.200s: %s", path[:len(path)-len(rest)]+name, problem)
		}
		u = cmp.Or(u, found[0].use)
		rest = trimStep(rest[len(name):])
	}
	root := &place{shape: anyOf(found), use: u}
	text, _ := s.fit(root, partBytes, ownProperties)
	if root.isNarrowed() {
		text, _ = s.fit(root, widePartBytes, ownProperties)
	}
	return text, nil
}

// isNarrowed reports whether something is cut that no property leads to.
func (p *place) isNarrowed() bool {
	return p.omitted > 0 || !p.isOpen && !p.isTooDeep() ||
		slices.ContainsFunc(p.parts, func(part place) bool { return part.level == 0 && part.isNarrowed() })
}

// trimStep removes the dots and indexes that a path starts with.
func trimStep(path string) string {
	for {
		path = strings.TrimLeft(path, ". ")
		index, isIndex := strings.CutPrefix(path, "[")
		rest, isClosed := strings.CutPrefix(strings.TrimLeft(index, "0123456789*"), "]")
		if !isIndex || !isClosed {
			return path
		}
		path = rest
	}
}

// firstStep returns the name that path starts with. A property's name may have dots and brackets of its own.
func firstStep(within []*shape, path string) string {
	step := path
	if end := strings.IndexAny(path[1:], ".["); end >= 0 {
		step = path[:end+1]
	}
	for _, sh := range within {
		for _, p := range sh.properties {
			rest, ok := strings.CutPrefix(path, p.name)
			if ok && len(p.name) > len(step) && (rest == "" || rest[0] == '.' || rest[0] == '[') {
				step = p.name
			}
		}
	}
	return step
}

// within returns shapes with all their items and alternatives, through which a path passes without a step.
func (s *Schemas) within(shapes []*shape) []*shape {
	all := slices.Clone(shapes)
	seen := map[*node]bool{nil: true}
	for i := 0; i < len(all) && i < maxAlternatives; i++ {
		for _, n := range slices.Concat(slices.Concat(all[i].unions...), all[i].prefix, []*node{all[i].items}) {
			if !seen[n] {
				seen[n] = true
				all = append(all, s.shapeOf(n))
			}
		}
	}
	return all
}

// maxAlternatives bounds a search among alternatives that have alternatives.
const maxAlternatives = 10_000

// membersNamed returns the shapes that a member of this name may have.
func (s *Schemas) membersNamed(objects []*shape, name string) []*shape {
	var properties, others []*shape
	for _, sh := range objects {
		if n := sh.find(name); n != nil {
			if member := s.shapeOf(n); !member.isHidden(asJSON) && !slices.Contains(properties, member) {
				properties = append(properties, member)
			}
		} else if sh.others != nil {
			others = append(others, s.shapeOf(sh.others))
		}
	}
	if properties == nil {
		return others
	}
	return properties
}

// namesIn returns the names of the properties that are inputs.
func (s *Schemas) namesIn(objects ...*shape) []string {
	var all []string
	for _, sh := range objects {
		for _, p := range sh.properties {
			if !s.shapeOf(p.node).isHidden(asJSON) {
				all = append(all, p.name)
			}
		}
	}
	return distinct(nil, all)
}

func anyOf(shapes []*shape) *shape {
	if len(shapes) == 1 {
		return shapes[0]
	}
	union := make([]*node, len(shapes))
	for i, sh := range shapes {
		union[i] = known(sh)
	}
	return &shape{unions: [][]*node{union}}
}
