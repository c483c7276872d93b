package pin

import (
	"bytes"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A Difference is how what a server offers differs from its pin.
type Difference string

// The differences.
const (
	same     Difference = ""
	Added    Difference = "new"      // It has no pin, and is withheld.
	Changed  Difference = "changed"  // Its parameters or annotations differ, and it is withheld.
	Reworded Difference = "reworded" // Anything else differs, and it is served as pinned.
	Removed  Difference = "removed"  // It is no longer offered.
)

// compare takes canonical definitions, of which nil is none.
func compare(k kind, pinned, offered []byte) Difference {
	switch {
	case bytes.Equal(pinned, offered):
		return same
	case pinned == nil:
		return Added
	case offered == nil:
		return Removed
	case bytes.Equal(contract(k, pinned), contract(k, offered)):
		return Reworded
	}
	return Changed
}

// contract returns the part of a definition that a caller relies on, so that the pinned one cannot stand in if it differs.
func contract(k kind, definition []byte) []byte {
	members := mcp.Split(definition)
	var parts [][]byte
	switch k {
	case toolKind:
		parts = [][]byte{
			bareSchema(members.Get("inputSchema")),
			bareSchema(members.Get("outputSchema")),
			mcp.Split(members.Get("annotations")).Without("title").JSON(),
		}
	case promptKind:
		for argument := range rawjson.Elements(members.Get("arguments")) {
			part := slices.Clone(rawjson.Get(argument, "name"))
			if rawjson.Kind(rawjson.Get(argument, "required")) == 't' {
				part = append(part, '!')
			}
			parts = append(parts, part)
		}
		slices.SortFunc(parts, bytes.Compare)
	}
	return rawjson.Array(parts)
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
