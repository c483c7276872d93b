package schema

import (
	"bytes"
	"reflect"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// This file is about nil pointers in output. A struct leaves a nil field out. Anywhere
// else one is null, and the schema says so. The exception is a whole result that is an
// object: older revisions allow no other type there, so it is an empty object.

// nilIsZero reports whether a nil pointer is written as an empty list, map or string of bytes.
func (n *node) nilIsZero() bool {
	return n.typ.Kind() == reflect.Slice && !n.out.open() || n.out == asMap
}

// nilIsNull reports whether a value of type t, which n stands for, can be written as null.
func (n *node) nilIsNull(t reflect.Type) bool {
	return t.Kind() == reflect.Pointer && !n.nilIsZero()
}

// nilIsEmpty reports whether a nil result is written as an empty object.
func (t *Type) nilIsEmpty() bool {
	return t.goType.Kind() == reflect.Pointer && t.root.jsonType(t.root.out) == "object"
}

// admitNil widens the output schema of a whole result to a nil one.
func (t *Type) admitNil(schema []byte) []byte {
	switch {
	case t.nilIsEmpty():
		return withoutRequired(schema)
	case t.root.nilIsNull(t.goType):
		return withNull(schema)
	}
	return schema
}

// element writes the schema of the items of a list, or the values of a map.
func (w *writer) element(name string, n *node) {
	start := len(w.b)
	w.schema(name, n.elem, nil)
	complete := len(w.b) <= w.sharing.limit
	if complete && !w.input && n.elem.nilIsNull(n.typ.Elem()) {
		start += bytes.IndexByte(w.b[start:], '{')
		w.b = append(w.b[:start], withNull(w.b[start:])...)
	}
}

// withNull returns an output schema that also takes null.
func withNull(schema []byte) []byte {
	types := rawjson.Get(schema, "type")
	switch {
	case namesNull(schema):
		return schema
	case rawjson.Get(schema, "$ref") != nil || rawjson.Get(schema, "anyOf") != nil:
		// A $ref leads to a type of its own. Definitions must stay at the top.
		either := slices.Concat([]byte(`{"anyOf":[`), withMember(schema, "$defs", nil), []byte(`,{"type":"null"}]`))
		if defs := rawjson.Get(schema, "$defs"); defs != nil {
			either = append(append(either, `,"$defs":`...), defs...)
		}
		return append(either, '}')
	case types == nil:
		return schema
	}
	return withMember(schema, "type", slices.Concat([]byte("["), bytes.Trim(types, "[]"), []byte(`,"null"]`)))
}

func withoutRequired(schema []byte) []byte {
	return withMember(schema, "required", nil)
}

// withMember returns a copy of an object, with one member's value replaced. Nil removes the member.
func withMember(object []byte, name string, value []byte) []byte {
	b := append(make([]byte, 0, len(object)+len(value)), '{')
	for key, old := range rawjson.Members(object) {
		if string(key) == name {
			old = value
		}
		if old != nil {
			b = append(append(rawjson.AppendQuoteBytes(separate(b), key), ':'), old...)
		}
	}
	return append(b, '}')
}
