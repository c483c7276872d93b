package pin

import (
	"bytes"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/compat"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A Difference is how what a server offers differs from its pin.
type Difference string

// The differences.
const (
	same       Difference = ""
	Added      Difference = "new"        // It has no pin, and is withheld.
	Changed    Difference = "changed"    // The change breaks calls that fit the pin, and those are withheld.
	Compatible Difference = "compatible" // Its parameters or annotations differ, but calls that fit the pin still work. It is served as pinned.
	Reworded   Difference = "reworded"   // Anything else differs, and it is served as pinned.
	Removed    Difference = "removed"    // It is no longer offered.
)

// altersContract reports whether more differs than the wording.
func (d Difference) altersContract() bool { return d == Changed || d == Compatible }

// A wordingRule says which pins may be served in place of a definition that is only worded otherwise.
type wordingRule int

const (
	anyWording wordingRule = iota

	// commonWording leaves out late pins. Those were seen in one caller's session, and may speak of that caller.
	commonWording
)

// wordingFor returns the rule for a caller of a server whose pins all callers share.
func wordingFor(callerID string) wordingRule {
	if callerID == "" {
		return anyWording
	}
	return commonWording
}

// match holds a canonical definition against all that is pinned under its name, and returns
// the pin that the difference refers to. That is nil for [Added]. R may be nil.
func (r *record) match(k kind, name string, offered []byte, rule wordingRule) ([]byte, Difference) {
	k, name = r.home(k, name)
	pinned := r.pinned(k)[name]
	if pinned == nil || bytes.Equal(pinned, offered) {
		return pinned, compare(k, pinned, offered)
	}
	forms := r.forms(k, name)
	if slices.ContainsFunc(forms, func(form []byte) bool { return bytes.Equal(form, offered) }) {
		return offered, same
	}
	i := slices.IndexFunc(forms, func(form []byte) bool { return compare(k, form, offered) == Reworded })
	switch {
	case i < 0 && rule == commonWording && r.late(k)[name]:
		return nil, Added
	case i < 0:
		return pinned, compare(k, pinned, offered)
	case rule == commonWording && (i > 0 || r.late(k)[name]):
		return nil, Added
	}
	return forms[i], Reworded
}

// differing returns the definitions that are not as they are pinned.
func (r *record) differing(k kind, listed []definition, rule wordingRule) (differing []definition) {
	for _, d := range listed {
		if _, difference := r.match(k, d.name, d.canonical, rule); difference != same {
			differing = append(differing, d)
		}
	}
	return differing
}

// compare takes canonical definitions, of which nil is none.
func compare(k kind, pinned, offered []byte) Difference {
	switch {
	case bytes.Equal(pinned, offered):
		return same
	case pinned == nil:
		return Added
	case offered == nil:
		return Removed
	}
	switch changes := contractChanges(k, pinned, offered); {
	case len(changes) == 0:
		return Reworded
	case compat.Breaks(changes):
		return Changed
	}
	return Compatible
}

// contractChanges returns the changes to the parts of a definition that a caller relies on.
func contractChanges(k kind, pinned, offered []byte) []compat.Change {
	switch k {
	case toolKind, appToolKind:
		return slices.Concat(compat.Tool(pinned, offered), routeChanges(pinned, offered), uiChanges(pinned, offered))
	case pageKind:
		return pageChanges(pinned, offered)
	case skillKind, flaggedKind:
		return skillChanges(pinned, offered)
	case promptKind:
		return compat.Prompt(pinned, offered)
	}
	return nil
}

// bareSchema returns a schema, or an array of them, without its wording. It follows only the keywords
// that hold schemas, so a parameter named "description", or that member of a default, is no wording.
func bareSchema(schema []byte) []byte {
	switch rawjson.Kind(schema) {
	case 'n':
		return nil
	case '[':
		var each [][]byte
		for element := range rawjson.Elements(schema) {
			each = append(each, bareSchema(element))
		}
		return rawjson.Array(each)
	case '{':
		var bare mcp.Object
		for _, m := range mcp.Split(schema) {
			if m.Value = bareKeyword(m.Name, m.Value); m.Value != nil {
				bare = append(bare, m)
			}
		}
		return bare.JSON()
	}
	return schema
}

func bareKeyword(keyword string, value []byte) []byte {
	switch keyword {
	case "description", "title", "examples", "$comment":
		return nil
	case "properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies":
		named := mcp.Split(value)
		for i := range named {
			named[i].Value = bareSchema(named[i].Value)
		}
		return named.JSON()
	case "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "additionalProperties", "unevaluatedProperties",
		"propertyNames", "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "contentSchema":
		return bareSchema(value)
	case "required", "enum", "type": // Sets, which some servers list in another order on each run.
		if rawjson.Kind(value) == '[' {
			return rawjson.Array(slices.SortedFunc(rawjson.Elements(value), bytes.Compare))
		}
	}
	return value
}
