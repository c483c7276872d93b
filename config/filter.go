package config

import (
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/toolfilter"
)

// A ToolFilter chooses among a server's tools, by patterns for their own names. The zero value hides none.
type ToolFilter struct {
	Allow [][]string // a tool must match in each list
	Deny  []string   // and none of these
}

// IsZero reports whether f has nothing to apply.
func (f ToolFilter) IsZero() bool { return len(f.Allow) == 0 && len(f.Deny) == 0 }

// Shows reports whether f lets a tool be listed and called.
func (f ToolFilter) Shows(tool string) bool {
	misses := func(patterns []string) bool {
		return !slices.ContainsFunc(patterns, func(pattern string) bool { return names.Match(pattern, tool) })
	}
	return misses(f.Deny) && !slices.ContainsFunc(f.Allow, misses)
}

func (e *entry) readToolFilter(m member) {
	var patterns []string
	for _, element := range e.list(m) {
		name, _, _ := strings.Cut(e.expand(element, e.text(element)), "(") // Gemini also takes NAME(...).
		patterns = append(patterns, strings.TrimSpace(name))
	}
	switch filter := &e.server.Tools; {
	case !toolfilter.MayHide(m.key, patterns):
	case slices.Contains(toolfilter.DenyKeys, m.key):
		filter.Deny = append(filter.Deny, patterns...)
	default:
		filter.Allow = append(filter.Allow, patterns)
		if patterns == nil {
			e.warn(m, "%q is empty, which hides every tool of %q; name some, or remove it", m.key, e.server.Name)
		}
	}
}
