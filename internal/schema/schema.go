// Package schema makes one Go declaration give a JSON Schema, a decoder, the
// defaults and the checks. The rules are in docs/reference/schemas.md.
package schema

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// A Type is a compiled Go type. It is safe for concurrent use.
type Type struct {
	goType reflect.Type
	root   *node

	validator func(any) error // nil if there is none

	allowsExtra bool // see Set.AllowingExtra
}

// Docs describes the struct fields that have no doc tag. The owner of a
// promoted field is the embedded struct that declares it.
type Docs interface {
	FieldDoc(owner reflect.Type, goFieldName string) string
}

// A Set compiles types in the light of what one program says about them. The zero Set
// is ready. Its fields must not change after its first use.
type Set struct {
	// Constants, if not nil, lists the values that a type's source declares.
	Constants func(reflect.Type) []Constant

	Codecs           []Codec
	codecOptions     jsontext.Options // for EncodeAny
	codecOptionsOnce sync.Once

	// WarnOfMessage, if set, is told of the first protobuf message that no codec handles.
	WarnOfMessage   func(goType, cure string)
	warnedOfMessage sync.Once

	schemas map[reflect.Type]json.RawMessage // see SetSchema
	unions  map[reflect.Type]unionDecl

	// Validator, if set, is the last check of Decode for a struct, to which it gets a pointer.
	Validator func(any) error

	// Warn, if set, is told once of each tag of an input that has no effect.
	Warn   func(field, problem string)
	warned sync.Map

	compiled sync.Map // reflect.Type to *Type
	outputs  sync.Map // the same, for types that are only encoded
}

// For compiles t, once. Its error has a line for each bad tag and each field
// that JSON cannot carry.
func (s *Set) For(t reflect.Type) (*Type, error) {
	return s.compile(t, &s.compiled, false)
}

// ForOutput is For for a type that is only encoded. What would keep it from being
// decoded is no fault, so the result is only good for Encode and OutputSchema.
func (s *Set) ForOutput(t reflect.Type) (*Type, error) {
	return s.compile(t, &s.outputs, true)
}

func (s *Set) compile(t reflect.Type, cache *sync.Map, outputOnly bool) (*Type, error) {
	if known, ok := cache.Load(t); ok {
		return known.(*Type), nil
	}
	c := compiler{set: s, outputOnly: outputOnly, nodes: map[reflect.Type]*node{}}
	validator := s.validatorFor(t)
	c.validated = validator != nil
	root := c.compile(t, t.String())
	c.finish(root)
	if err := errors.Join(c.faults...); err != nil {
		return nil, err
	}
	known, _ := cache.LoadOrStore(t, &Type{goType: t, root: root, validator: validator})
	return known.(*Type), nil
}

// JSONType returns the "type" of the input schema, or "" if any value will do.
func (t *Type) JSONType() string {
	if t.root.optional != nil {
		return ""
	}
	return t.root.jsonType(t.root.in)
}

// A Field is a member of a struct, as a caller sends it.
type Field struct {
	Name        string
	Title       string
	Description string
	Type        string // JSON Schema's name for it, or "" if any value will do.
	Required    bool
	Enum        []string // Of the field or, for an array, of its items.
}

// Fields lists a struct's fields in order, and nothing for any other type.
func (t *Type) Fields(docs Docs) []Field {
	root := t.root.shown()
	if root.in != asStruct {
		return nil
	}
	fields := make([]Field, len(root.fields))
	for i, f := range root.fields {
		shown, _ := f.withRules("")
		if f.in == asList {
			shown, _ = shown.elem.withRules("")
		}
		fields[i] = Field{
			Name:        f.name,
			Title:       f.title,
			Description: f.describe(docs),
			Type:        f.jsonType(f.in),
			Required:    f.required,
			Enum:        slices.Clone(shown.enum),
		}
	}
	return fields
}

// valid reports whether data is one JSON value with no repeated names.
func valid(data []byte) bool {
	return jsontext.Value(data).IsValid(rawjson.Options)
}
