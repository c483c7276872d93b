package schema

import (
	"reflect"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// namesNull reports whether a supplied schema lists null among its types, its values or its alternatives.
func namesNull(schema []byte) bool {
	if types := rawjson.Get(schema, "type"); types != nil {
		isNullType := func(name []byte) bool { return rawjson.String(name) == "null" }
		return isNullType(types) || anyElement(types, isNullType)
	}
	return string(rawjson.Get(schema, "const")) == "null" ||
		anyElement(rawjson.Get(schema, "enum"), rawjson.IsNull) ||
		anyElement(rawjson.Get(schema, "anyOf"), namesNull) ||
		anyElement(rawjson.Get(schema, "oneOf"), namesNull)
}

func anyElement(array []byte, test func([]byte) bool) bool {
	return slices.ContainsFunc(slices.Collect(rawjson.Elements(array)), test)
}

// limitsValues reports whether a supplied schema says which kinds of value it takes.
func limitsValues(schema []byte) bool {
	return slices.ContainsFunc([]string{"type", "const", "enum", "anyOf", "oneOf", "allOf", "not"}, func(keyword string) bool {
		return rawjson.Get(schema, keyword) != nil
	})
}

// takesNull reports whether null is a value of n. For an optional field that does
// not take it, null means absent, since models send it for what they leave out.
func (n *node) takesNull() bool {
	switch {
	case n.nullable || n.optional != nil:
		return true
	case n.in == fromCodec:
		return n.coding.inType == "" || n.coding.inType == "null"
	case !n.in.open() || limitsValues(n.supplied):
		return false
	case n.in == asCustom || n.in == asGuided:
		return n.keepsNull()
	}
	return true
}

// keepsNull asks a type with its own UnmarshalJSON, and no schema that says. Many
// refuse null or ignore it, and a *big.Int must not become 0 because it was null.
func (n *node) keepsNull() bool {
	v := reflect.New(n.typ)
	if rawjson.Unmarshal([]byte("null"), v.Interface()) != nil {
		return false
	}
	if !v.Elem().IsZero() {
		return true
	}
	written, err := n.encode(nil, v, 0)
	return err == nil && rawjson.IsNull(written)
}
