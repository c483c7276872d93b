package schema

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// A compiler turns one Go type, and all that it refers to, into nodes.
type compiler struct {
	set        *Set
	outputOnly bool // the type is only ever encoded
	nodes      map[reflect.Type]*node
	later      []func() // work that needs every node to be complete
	hasHeaders bool
	faults     []error
}

func (c *compiler) fault(place, format string, args ...any) {
	err := fmt.Errorf("%s: %s", place, fmt.Sprintf(format, args...))
	// A struct that is embedded twice is compiled twice.
	if !slices.ContainsFunc(c.faults, func(known error) bool { return known.Error() == err.Error() }) {
		c.faults = append(c.faults, err)
	}
}

// inputFault is a fault that matters only if the type is decoded.
func (c *compiler) inputFault(place, format string, args ...any) {
	if !c.outputOnly {
		c.fault(place, format, args...)
	}
}

// compile returns t's node, which is shared: copy it to add keywords.
// Within a cycle, its elem and fields are not yet set.
func (c *compiler) compile(t reflect.Type, place string) *node {
	// The bound is for a pointer type that points to itself.
	for i := 0; i < 8 && t.Kind() == reflect.Pointer; i++ {
		t = t.Elem()
	}
	if n := c.nodes[t]; n != nil {
		n.recursive = n.recursive || n.compiling
		return n
	}
	n := &node{shape: &shape{typ: t, set: c.set, compiling: true}, maxSize: -1}
	defer func() { n.compiling = false }()
	if c.byCodec(n) {
		return n
	}
	if n.in, n.out = formsOf(t); n.in == unsupported && n.out == unsupported {
		c.fault(place, "JSON cannot carry a %s; use another type, or leave the field out with `json:\"-\"`", t)
		return n
	}
	if t.Kind() == reflect.Array && n.in == asList {
		n.minSize, n.maxSize = t.Len(), t.Len()
	}
	if t.PkgPath() != "" || t.Kind() == reflect.Struct {
		c.nodes[t] = n
		c.suppliedSchema(n)
		c.suppliedEnum(n)
	}
	switch plain := plainForm(t); {
	case n.in != plain && n.out != plain:
	case plain == asList:
		n.elem = c.compile(t.Elem(), place)
	case plain == asMap:
		n.key = c.mapKey(t.Key(), place)
		n.elem = c.compile(t.Elem(), place)
	case plain == asStruct:
		c.structFields(n.shape, place)
	}
	return n
}

func (c *compiler) mapKey(t reflect.Type, place string) *node {
	key := *c.compile(t, place)
	integer := func(f form) bool { return f == asInt || f == asUint }
	name := func(f form) bool { return f == asString || f == asText || integer(f) }
	if t.Kind() == reflect.Pointer || !name(key.in) || !name(key.out) {
		c.fault(place, "a %s cannot be a key in JSON; use a string or an integer", t)
	}
	key.quoted = integer(key.in) || integer(key.out)
	return &key
}

// suppliedSchema takes a type's own schema, and enforces the keywords at its
// top level that could have been tags.
func (c *compiler) suppliedSchema(n *node) {
	supplier, ok := reflect.New(n.typ).Interface().(interface{ JSONSchema() json.RawMessage })
	if !ok {
		return
	}
	place := n.typ.String() + ".JSONSchema"
	schema := supplier.JSONSchema()
	if !valid(schema) || rawjson.Kind(schema) != '{' {
		c.fault(place, "the result is not a JSON object")
		return
	}
	if bytes.Contains(schema, []byte(`"$ref"`)) {
		c.fault(place, "the schema is written into others, where a $ref would point elsewhere; inline it")
	}
	n.supplied = schema
	n.nullable = namesNull(schema)
	n.suppliedType = rawjson.String(rawjson.Get(schema, "type"))
	actual := n.jsonType(n.in)
	if n.suppliedType != "" && n.suppliedType != actual {
		c.fault(place, "the schema says %q, but the type is decoded as %q; give it an UnmarshalJSON method", n.suppliedType, actual)
		return
	}
	n.title = rawjson.String(rawjson.Get(schema, "title"))
	n.description = rawjson.String(rawjson.Get(schema, "description"))
	for name, value := range rawjson.Members(schema) {
		text := string(value)
		if rawjson.Kind(value) == '"' {
			text = rawjson.String(value)
		}
		// What a tag could not say stays in the schema, for the type itself to check.
		_ = n.constrain(string(name), text)
	}
}

// suppliedEnum takes the values of a method Enum() []T.
func (c *compiler) suppliedEnum(n *node) {
	method := reflect.New(n.typ).MethodByName("Enum")
	if !method.IsValid() || n.in == asStruct { // A struct's would be promoted from a field.
		return
	}
	signature := method.Type()
	if signature.NumIn() != 0 || signature.NumOut() != 1 || signature.Out(0).Kind() != reflect.Slice {
		return // Generated protocol buffers have an Enum method that means something else.
	}
	place := n.typ.String() + ".Enum"
	if elem := signature.Out(0).Elem(); elem.Kind() != n.typ.Kind() || !elem.ConvertibleTo(n.typ) {
		c.fault(place, "it must return []%s", n.typ)
		return
	}
	if !n.in.scalar() || n.jsonType(n.in) != n.jsonType(n.out) {
		c.fault(place, "the type must be a string, number or boolean, or have both MarshalText and UnmarshalText")
		return
	}
	var values [][]byte
	for _, v := range method.Call(nil)[0].Seq2() {
		value, err := n.encode(nil, v.Convert(n.typ), 0)
		if err != nil {
			c.fault(place, "%v", err)
			return
		}
		values = append(values, value)
	}
	if err := n.setEnum(string(rawjson.Array(values))); err != nil {
		c.fault(place, "%v", err)
	}
}

func (c *compiler) finish(root *node) {
	for _, work := range c.later {
		work()
	}
	if c.hasHeaders {
		c.checkHeaders(root, true, map[string]*field{}, map[*shape]bool{})
	}
}

// checkHeaders holds x-mcp-header to the specification: names are unique, and
// each is reached from the root through properties alone.
func (c *compiler) checkHeaders(n *node, reachable bool, taken map[string]*field, seen map[*shape]bool) {
	if reachable = reachable && !n.recursive; !reachable {
		if seen[n.shape] {
			return
		}
		seen[n.shape] = true
	}
	if n.elem != nil {
		c.checkHeaders(n.elem, false, taken, seen)
	}
	for _, f := range n.fields {
		switch name := strings.ToLower(f.header); {
		case name == "":
			c.checkHeaders(&f.node, reachable, taken, seen)
		case !reachable:
			c.fault(f.place(), "tag x-mcp-header: not allowed inside a slice, a map or a recursive type")
		case taken[name] != nil:
			c.fault(f.place(), "tag x-mcp-header: %q is already used by %s", f.header, taken[name].place())
		default:
			taken[name] = f
		}
	}
}
