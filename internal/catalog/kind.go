package catalog

import "github.com/toolbus-mcp/toolbus/mcp"

// A Kind is one of the things that a server lists. Replicas exchange its number.
type Kind int

// The kinds.
const (
	Tools Kind = iota
	Prompts
	Resources
	Templates
	Skills // by the URI of each SKILL.md

	// Kinds is how many there are, to range over.
	Kinds
)

var kinds = [Kinds]struct{ noun, method, member, key, capability, notice string }{
	Tools:     {"tool", mcp.MethodListTools, "tools", "name", "tools", mcp.NotifyToolsChanged},
	Prompts:   {"prompt", mcp.MethodListPrompts, "prompts", "name", "prompts", mcp.NotifyPromptsChanged},
	Resources: {"resource", mcp.MethodListResources, "resources", "uri", "resources", mcp.NotifyResourcesChanged},
	Templates: {"template", mcp.MethodListTemplates, "resourceTemplates", "uriTemplate", "resources", mcp.NotifyResourcesChanged},
	Skills:    {"skill", mcp.MethodListSkills, "skills", "uri", "resources", mcp.NotifyResourcesChanged}, // They have no notice of their own.
}

// KindOf returns the kind that a method lists, if it lists one.
func KindOf(method string) (Kind, bool) {
	for k := range Kinds {
		if k.Method() == method {
			return k, true
		}
	}
	return 0, false
}

// Noun is the word for one entry.
func (k Kind) Noun() string { return kinds[k].noun }

// Method asks for the list.
func (k Kind) Method() string { return kinds[k].method }

// Member holds the entries in a result.
func (k Kind) Member() string { return kinds[k].member }

// Key is the member that identifies an entry.
func (k Kind) Key() string { return kinds[k].key }

// Capability is the one that says whether the list's changes are announced.
func (k Kind) Capability() string { return kinds[k].capability }

// DeclaredIn reports whether a server with these capabilities has the list.
func (k Kind) DeclaredIn(capabilities []byte) bool {
	if k == Skills {
		return declares(capabilities, "extensions", mcp.ExtensionSkills)
	}
	return declares(capabilities, k.Capability())
}

// Notice is the method of the notification that the list has changed.
func (k Kind) Notice() string { return kinds[k].notice }
