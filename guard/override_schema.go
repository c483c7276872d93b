package guard

import (
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/jsonref"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// maxBranchDepth bounds the search for the branches of a schema. An argument that is declared
// deeper stays in the listed schema, and still cannot be set.
const maxBranchDepth = 32

// withoutProperties returns an input schema that lacks some arguments, also where it declares them through
// combinations and references. A property of the same name inside another argument stays.
func withoutProperties(schema []byte, unwanted []string) []byte {
	r := propertyRemover{unwanted: unwanted, branches: map[*byte]bool{}}
	for _, branch := range jsonref.New(schema).Branches(schema) {
		if len(branch) > 0 {
			r.branches[&branch[0]] = true
		}
	}
	return r.rewrite(schema, 0)
}

type propertyRemover struct {
	unwanted []string
	branches map[*byte]bool // the schemas of the arguments as a whole that are still to come, by their first byte
}

func (r propertyRemover) rewrite(value []byte, depth int) []byte {
	if len(r.branches) == 0 || depth > maxBranchDepth {
		return value
	}
	switch rawjson.Kind(value) {
	case '[':
		var elements [][]byte
		for element := range rawjson.Elements(value) {
			elements = append(elements, r.rewrite(element, depth+1))
		}
		return rawjson.Array(elements)
	case '{':
		isBranch := r.branches[&value[0]]
		delete(r.branches, &value[0])
		var object mcp.Object
		for name, member := range rawjson.Members(value) {
			object = append(object, mcp.Member{Name: string(name), Value: r.rewrite(member, depth+1)})
		}
		if isBranch {
			object = r.strip(object)
		}
		return object.JSON()
	}
	return value
}

// strip takes the arguments out of one branch.
func (r propertyRemover) strip(branch mcp.Object) mcp.Object {
	if declared := branch.Get("properties"); rawjson.Kind(declared) == '{' {
		branch = branch.With("properties", mcp.Split(declared).Without(r.unwanted...).JSON())
	}
	if dependent := branch.Get("dependentRequired"); rawjson.Kind(dependent) == '{' {
		lists := mcp.Split(dependent).Without(r.unwanted...)
		for _, list := range lists {
			lists = lists.With(list.Name, rawjson.Array(r.wanted(list.Value)))
		}
		branch = branch.With("dependentRequired", lists.JSON())
	}
	if required := r.wanted(branch.Get("required")); len(required) > 0 {
		return branch.With("required", rawjson.Array(required))
	}
	return branch.Without("required") // Older drafts forbid an empty list.
}

// wanted returns the names in a JSON array that stay.
func (r propertyRemover) wanted(list []byte) [][]byte {
	return slices.DeleteFunc(slices.Collect(rawjson.Elements(list)), func(name []byte) bool {
		return slices.Contains(r.unwanted, rawjson.String(name))
	})
}
