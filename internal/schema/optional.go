package schema

import (
	"reflect"
	"strings"
)

// The indexes of server.Optional's fields.
const (
	optionalValue = iota
	optionalValid
	optionalNull
)

// isOptionalType recognizes server.Optional by name, as that package imports this one.
func isOptionalType(t reflect.Type) bool {
	return t.PkgPath() == "github.com/toolbus-mcp/toolbus/server" && strings.HasPrefix(t.Name(), "Optional[")
}

// compileOptional returns the node of an Optional's value, so that tags apply to that.
func (c *compiler) compileOptional(t reflect.Type, place string) *node {
	n := *c.compile(t.Field(optionalValue).Type, place)
	if n.optional != nil {
		c.fault(place, "an Optional cannot hold another; use one")
	}
	n.optional = t
	return &n
}

// enterOptional returns where the value at the cursor goes, or takes a null and returns false.
// A value from a tag is decoded into the bare type, so v need not be an Optional.
func (d *decoder) enterOptional(n *node, v reflect.Value) (reflect.Value, bool) {
	if v = allocate(v, n.typ); v.Type() != n.optional {
		return v, true
	}
	if d.peek() == 'n' {
		d.next()
		v.Field(optionalNull).SetBool(true)
		return v, false
	}
	v.Field(optionalValid).SetBool(true)
	return v.Field(optionalValue), true
}

// leaveOptional returns the value in an Optional, and false if it is written as null.
func (n *node) leaveOptional(v reflect.Value) (reflect.Value, bool) {
	if v = follow(v); !v.IsValid() || v.Type() != n.optional {
		return v, v.IsValid()
	}
	value := follow(v.Field(optionalValue))
	return value, v.Field(optionalValid).Bool() && value.IsValid()
}

// isMissing reports whether an Optional is neither a value nor null.
func isMissing(optional reflect.Value) bool {
	return !optional.Field(optionalValid).Bool() && !optional.Field(optionalNull).Bool()
}

// offersNull reports whether n is an Optional that is written as a choice. A form has no null.
func (w *writer) offersNull(n *node) bool {
	return n.optional != nil && (w.nulls || !w.input)
}

// orNull writes an Optional's keywords. More model APIs take anyOf than take a list of types.
func (w *writer) orNull(n *node, description string) {
	w.text("title", n.title)
	w.text("description", description)
	value := *n
	value.optional = nil
	value.title = ""
	w.raw("anyOf", "[")
	w.alternative(&value, "")
	w.b = append(w.b, `,{"type":"null"}]`...)
}

// alternative writes the next schema of an anyOf.
func (w *writer) alternative(n *node, description string) {
	w.b = append(separate(w.b), '{')
	start := len(w.b) - 1
	w.keywords(n, description, false)
	w.supplied(n, start)
	w.end()
}
