package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/keyvalue"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// maxNamed is the most names that an error lists.
const maxNamed = 20

// A listKind is one of a server's lists. Its entries are read undecoded, so
// that one with a malformed member can still be shown and used.
type listKind struct {
	noun       string
	heading    string
	method     string
	member     string // of the output of list --json
	key        string // the member that names an entry
	capability string
	schema     func(entry mcp.Object) []byte // nil if entries take no arguments
}

var (
	tools     = listKind{"tool", "Tools", mcp.MethodListTools, "tools", "name", "tools", toolSchema}
	resources = listKind{"resource", "Resources", mcp.MethodListResources, "resources", "uri", "resources", nil}
	templates = listKind{"resource template", "Resource templates", mcp.MethodListTemplates, "resourceTemplates", "uriTemplate", "resources", nil}
	prompts   = listKind{"prompt", "Prompts", mcp.MethodListPrompts, "prompts", "name", "prompts", promptSchema}
	skills    = listKind{"skill", "Skills", mcp.MethodListSkills, "skills", "uri", "extensions", nil}
)

func toolSchema(tool mcp.Object) []byte { return tool.Get("inputSchema") }

// entries returns the whole list.
func (k listKind) entries(ctx context.Context, c *client.Client) ([]mcp.Object, error) {
	var entries []mcp.Object
	for entry, err := range c.List(ctx, k.method) {
		if err != nil {
			return entries, err
		}
		entries = append(entries, mcp.Split(entry))
	}
	return entries, nil
}

// schemaOf returns the schema of an entry's arguments. That of no entry allows anything.
func (k listKind) schemaOf(entry mcp.Object) keyvalue.Schema {
	if entry == nil {
		return keyvalue.Schema{}
	}
	return keyvalue.Read(k.schema(entry))
}

// find returns the entry of that name, or nil if the list cannot tell whether there is one.
func (k listKind) find(ctx context.Context, c *client.Client, name string) (mcp.Object, error) {
	var known []string
	for raw, err := range c.List(ctx, k.method) {
		if catalog.LacksMethod(err) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		entry := mcp.Split(raw)
		if entry.Text(k.key) == name {
			return entry, nil
		}
		known = append(known, entry.Text(k.key))
	}
	// A gateway lists nothing of a server that is down, and only a call makes it say why.
	if server, _, ok := strings.Cut(name, "__"); ok && !slices.ContainsFunc(known, func(listed string) bool { return strings.HasPrefix(listed, server+"__") }) {
		if _, isTypo := names.Closest(name, known); !isTypo {
			return nil, nil
		}
	}
	return nil, k.notFound(name, known)
}

func (k listKind) notFound(name string, known []string) error {
	if closest, ok := names.Closest(name, known); ok {
		return terminal.Usagef("the server has no %s %q; did you mean %q?", k.noun, name, closest)
	}
	switch {
	case len(known) == 0:
		return terminal.Usagef("the server has no %ss", k.noun)
	case len(known) > maxNamed:
		return terminal.Usagef("the server has no %s %q; 'toolbus list' shows the %d that it has", k.noun, name, len(known))
	}
	return terminal.Usagef("the server has no %s %q; it has %s", k.noun, name, strings.Join(known, ", "))
}
