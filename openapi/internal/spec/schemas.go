package spec

import (
	"bytes"
	"cmp"
	"errors"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// loadSchemas reads the files that the operations' schemas lead to, so that Resolve need read none.
// A file that is refused or missing costs the operations that take input by it, and others their Output.
func (r *reader) loadSchemas(operations []*Operation) {
	if len(r.files.others) == 0 && !refersToFiles(r.root.json) {
		return
	}
	g := schemaGraph{reader: r, nodes: map[*byte]*schemaNode{}}
	for _, op := range operations {
		for _, p := range op.Parameters {
			op.Problem = cmp.Or(op.Problem, g.fault(p.Schema))
		}
		if op.Body != nil {
			op.Problem = cmp.Or(op.Problem, g.keepSound(op.Body))
		}
		if g.fault(op.Output) != nil {
			op.Output = nil
		}
	}
}

func refersToFiles(data []byte) bool {
	for start := range refStrings(data) {
		if data[start+1] != '#' {
			return true
		}
	}
	return false
}

// A schemaGraph finds the schemas that lead to a bad file. It reads each schema once.
type schemaGraph struct {
	*reader
	nodes  map[*byte]*schemaNode // by the schema's first byte
	unread []*schemaNode
}

type schemaNode struct {
	schema Schema
	users  []*schemaNode
	err    error
}

// keepSound drops the media types of a body that have a fault, and returns the fault if none would be left.
func (g *schemaGraph) keepSound(body *Body) error {
	var sound []Content
	var first error
	for _, content := range body.Contents {
		if err := g.fault(content.Schema); err != nil {
			first = cmp.Or(first, err)
		} else {
			sound = append(sound, content)
		}
	}
	if sound == nil {
		return first
	}
	body.Contents = sound
	return nil
}

// fault loads all that a schema leads to, and returns what went wrong on the way.
func (g *schemaGraph) fault(schema Schema) error {
	if schema == nil {
		return nil
	}
	start := g.node(schema)
	for len(g.unread) > 0 {
		node := g.unread[0]
		g.unread = g.unread[1:]
		for _, ref := range appendRefs(nil, node.schema) {
			g.link(node, ref)
		}
	}
	return start.err
}

func (g *schemaGraph) node(schema Schema) *schemaNode {
	node := g.nodes[&schema[0]]
	if node == nil {
		node = &schemaNode{schema: schema}
		g.nodes[&schema[0]] = node
		g.unread = append(g.unread, node)
	}
	return node
}

func (g *schemaGraph) link(user *schemaNode, ref string) {
	target, err := g.files.resolve(ref, g.load)
	if err == nil {
		used := g.node(target.Value)
		used.users = append(used.users, user)
		err = used.err
	}
	// A reference to nothing in a file that was read is left to whoever reads the schema, as in a document of one file.
	if err != nil && !errors.Is(err, errDangling) {
		user.fail(err)
	}
}

// fail gives an error to a schema and to all that lead to it.
func (n *schemaNode) fail(err error) {
	for todo := []*schemaNode{n}; len(todo) > 0; todo = todo[1:] {
		if node := todo[0]; node.err == nil {
			node.err = err
			todo = append(todo, node.users...)
		}
	}
}

// appendRefs appends the references in a schema, or in a list of them. Those in examples and extensions are only data.
func appendRefs(refs []string, schema []byte) []string {
	if !bytes.Contains(schema, []byte("$ref")) {
		return refs
	}
	for element := range rawjson.Elements(schema) {
		refs = appendRefs(refs, element)
	}
	for name, value := range rawjson.Members(schema) {
		switch keyword := string(name); keyword {
		case "$ref":
			if ref := rawjson.String(value); ref != "" {
				refs = append(refs, ref)
			}
		case "properties", "patternProperties", "dependentSchemas", "dependencies":
			for _, property := range rawjson.Members(value) {
				refs = appendRefs(refs, property)
			}
		case "example", "examples", "default", "const", "enum", "externalDocs", "$defs", "definitions":
		default:
			if !strings.HasPrefix(keyword, "x-") {
				refs = appendRefs(refs, value)
			}
		}
	}
	return refs
}
