package server

import (
	"bytes"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/serving"
)

// Alias lets callers reach the tool by other names, such as those that it used to have.
// An alias is not listed, and a call to it is in all else a call to the tool.
// Middleware and [RequestFrom] see the name that the client sent.
func (d *ToolDef) Alias(names ...string) *ToolDef {
	for _, name := range names {
		switch {
		case !validName(name):
			d.mistake("its alias %q: %s", name, nameRule)
		case name == d.spec.Name || slices.Contains(d.aliases, name):
			d.mistake("its alias %q: the tool already has that name", name)
		default:
			d.aliases = append(slices.Clip(d.aliases), name)
		}
	}
	return d
}

// shareHeadersWithAliases names the aliases in the definition of a tool that has x-mcp-header arguments.
// The HTTP transport learns from the list which headers to check, and would let a call to an alias pass unchecked.
func (t *tool) shareHeadersWithAliases() {
	if len(t.aliases) > 0 && t.hasHeaderArguments() {
		t.setMeta(&t.spec.Meta, serving.MetaAliases, t.aliases)
	}
}

func (t *tool) hasHeaderArguments() bool {
	return bytes.Contains(t.inputSchemaJSON(), []byte(`"x-mcp-header"`))
}

// indexWithAliases returns the tools by every name that they answer to.
func indexWithAliases(tools []*tool) map[string]*tool {
	byName := index(tools)
	for _, t := range tools {
		for _, alias := range t.aliases {
			byName[alias] = t
		}
	}
	return byName
}
