package schema

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// A compiler turns one Go type, and all that it refers to, into nodes.
type compiler struct {
	set         *Set
	outputOnly  bool // the type is only ever encoded
	advisory    bool // see advisor
	guides      *compiler
	guidesInput bool // it is the advisor of a type that is decoded
	nodes       map[reflect.Type]*node
	later       []func() // work that needs every node to be complete
	last        []func() // work that needs every default too
	pkg         string   // of the field that is being compiled
	validated   bool     // the program's validator will see the type
	hasHeaders  bool
	faults      []error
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
	if isOptionalType(t) {
		return c.compileOptional(t, place)
	}
	if n := c.compileUnion(t); n != nil {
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
	if t.Kind() == reflect.Interface && n.in == unsupported {
		c.inputFault(place, "%s is an interface, so it can be a result but cannot be decoded; use a concrete type, list its variants with server.Union, or leave the field out with `json:\"-\"`", t)
	}
	if t.Kind() == reflect.Array && n.in == asList {
		n.minSize, n.maxSize = t.Len(), t.Len()
	}
	if t.PkgPath() != "" || t.Kind() == reflect.Struct || c.set.schemas[t] != nil {
		c.nodes[t] = n
		if c.suppliedSchema(n); n.supplied == nil {
			n.recognize()
		}
		c.suppliedEnum(n)
	}
	used := n.in
	if c.outputOnly {
		used = n.out
	}
	switch plain := plainForm(t); {
	case c.advisory:
		c.advise(n, place)
	case used == plain:
		c.parts(n, place)
	case n.in == plain || n.out == plain:
		// Its parts are walked only in the other direction, where nothing is a fault.
		other := c.advisor().compile(t, place)
		n.elem, n.key, n.fields, n.byName = other.elem, other.key, other.fields, other.byName
	}
	c.guideByFields(n, place)
	return n
}

// parts compiles the items or the fields of a container, unless its methods hide them.
func (c *compiler) parts(n *node, place string) {
	switch plain := plainForm(n.typ); {
	case n.in != plain && n.out != plain:
	case plain == asList:
		n.elem = c.compile(n.typ.Elem(), place)
	case plain == asMap:
		n.key = c.mapKey(n.typ.Key(), place)
		n.elem = c.compile(n.typ.Elem(), place)
	case plain == asStruct:
		c.structFields(n.shape, place)
	}
}

func (c *compiler) mapKey(t reflect.Type, place string) *node {
	key := *c.compile(t, place)
	if !key.in.scalar() || !key.out.scalar() {
		key = node{shape: keyShape(key.shape), maxSize: -1}
	}
	integer := func(f form) bool { return f == asInt || f == asUint }
	name := func(f form) bool { return f == asString || f == asText || integer(f) }
	readable := name(key.in) && t.Kind() != reflect.Pointer
	writable := name(key.out) && (t.Kind() != reflect.Pointer || key.out == asText)
	if isOptionalType(t) || c.outputOnly && !writable || !c.outputOnly && !readable {
		c.fault(place, "a %s cannot be a key in JSON; use a string or an integer", t)
	}
	key.quoted = integer(key.in) || integer(key.out)
	return &key
}

// keyShape is for a key whose type has JSON methods. As in encoding/json, a key does not use those.
func keyShape(s *shape) *shape {
	key := &shape{typ: s.typ, in: plainForm(s.typ), out: plainForm(s.typ), common: s.common}
	pointer := reflect.New(s.typ).Interface()
	if _, ok := pointer.(encoding.TextUnmarshaler); ok {
		key.in = asText
	}
	if _, ok := pointer.(encoding.TextMarshaler); ok {
		key.out = asText
	}
	return key
}

// SetSchema gives t a schema, in place of a JSONSchema method.
func (s *Set) SetSchema(t reflect.Type, schema json.RawMessage) {
	if s.schemas == nil {
		s.schemas = map[reflect.Type]json.RawMessage{}
	}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	s.schemas[t] = append(json.RawMessage{}, schema...)
}

// suppliedSchema takes a type's own schema, and enforces the keywords at its
// top level that could have been tags.
func (c *compiler) suppliedSchema(n *node) {
	schema, foreign := c.set.schemas[n.typ]
	supplier, own := reflect.New(n.typ).Interface().(interface{ JSONSchema() json.RawMessage })
	var place, cure string
	switch {
	case foreign:
		place, cure = "TypeSchema["+n.typ.String()+"]", "describe the JSON that the type has"
	case own:
		place, cure = n.typ.String()+".JSONSchema", "give it an UnmarshalJSON method"
		schema = supplier.JSONSchema()
	default:
		return
	}
	if !valid(schema) || rawjson.Kind(schema) != '{' {
		c.fault(place, "the schema is not a JSON object")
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
		c.inputFault(place, "the schema says %q, but the type is decoded as %q; %s", n.suppliedType, actual, cure)
		return
	}
	// The author of a TypeSchema cannot add checks to the type's methods, nor keep them from writing null.
	if foreign && n.in == asCustom {
		n.guide = guideByKeywords(n.suppliedType, schema)
	}
	if foreign && n.out == asCustom && n.suppliedType != "" {
		n.written = []string{n.suppliedType, "null"}
	}
	n.title = rawjson.String(rawjson.Get(schema, "title"))
	n.description = rawjson.String(rawjson.Get(schema, "description"))
	n.constrainBy(schema)
}

// constrainBy takes the keywords at the top of a schema that could have been tags.
func (n *node) constrainBy(schema []byte) {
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
	if c.guides != nil {
		c.guides.runLater()
	}
	c.runLater()
	if c.hasHeaders {
		c.checkHeaders(root, true, map[string]*field{}, map[*shape]bool{})
	}
}

func (c *compiler) runLater() {
	for _, work := range slices.Concat(c.later, c.last) {
		work()
	}
}

// checkHeaders holds x-mcp-header to the specification: names are unique, and
// each is reached from the root through properties alone.
func (c *compiler) checkHeaders(n *node, reachable bool, taken map[string]*field, seen map[*shape]bool) {
	if reachable = reachable && !n.recursive && n.optional == nil; !reachable {
		if seen[n.shape] {
			return
		}
		seen[n.shape] = true
	}
	if n.elem != nil {
		c.checkHeaders(n.elem, false, taken, seen)
	}
	if n.union != nil {
		for _, v := range n.union.variants {
			c.checkHeaders(&v.node, false, taken, seen)
		}
	}
	for _, f := range n.fields {
		switch name := strings.ToLower(f.header); {
		case name == "":
			c.checkHeaders(&f.node, reachable, taken, seen)
		case !reachable || f.optional != nil:
			c.fault(f.place(), "tag x-mcp-header: not allowed inside a slice, a map or a recursive type, nor in a union or an Optional")
		case taken[name] != nil:
			c.fault(f.place(), "tag x-mcp-header: %q is already used by %s", f.header, taken[name].place())
		default:
			taken[name] = f
		}
	}
}
