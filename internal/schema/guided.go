package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// This file is about types that decode themselves. Their UnmarshalJSON gets the
// caller's value as it came. A guide describes that value, and holds it to its tags.

// advisor returns the compiler of guides, and of the parts of a type that are never
// walked in this direction. Its faults are dropped, as the type's methods may cope.
func (c *compiler) advisor() *compiler {
	if c.advisory {
		return c
	}
	if c.guides == nil {
		c.guides = &compiler{set: c.set, outputOnly: true, advisory: true, guidesInput: !c.outputOnly, validated: c.validated, nodes: map[reflect.Type]*node{}}
	}
	return c.guides
}

// guideByFields gives a struct with UnmarshalJSON the schema of its fields, if the method reads them.
func (c *compiler) guideByFields(n *node, place string) {
	if c.outputOnly || n.in != asCustom || n.supplied != nil || n.typ.Kind() != reflect.Struct {
		return
	}
	if guide := c.advisor().compile(n.typ, place); guide.in == asStruct {
		n.in, n.guidedType, n.guide = asGuided, "object", guide
	}
}

// advise compiles the parts of a node in a guide. There, a struct that reads its own fields counts as plain.
func (c *compiler) advise(n *node, place string) {
	n.advisory = true
	switch {
	case n.in == asDuration || n.typ == urlType:
		n.in, n.common = asAny, nil // These forms are ours, and the method does not know them.
	case n.in == asCustom && n.supplied == nil && n.typ.Kind() == reflect.Struct:
		n.in = asStruct
		c.structFields(n.shape, place)
		if !n.probeFields() {
			n.in = asCustom
		}
	default:
		c.parts(n, place)
	}
	c.later = append(c.later, func() {
		for _, f := range n.fields {
			f.header, f.fallback, f.required = "", nil, false
		}
	})
}

// probeFields reports whether UnmarshalJSON reads an object by the names of the fields:
// it stores a member in its field, or complains of that member's type. A field whose sample
// it refuses may have another form, as a time that comes as a number does, so that one is left open.
func (s *shape) probeFields() bool {
	_, emptyErr := tryDecode(s.typ, emptyObject)
	reads := false
	for _, f := range s.fields {
		sample := f.sample()
		if sample == nil {
			continue
		}
		v, err := tryDecode(s.typ, f.member(sample))
		if stored, absent := v.FieldByIndexErr(f.index); absent == nil && !stored.IsZero() && err == nil {
			reads = true
			continue
		}
		// An error that the empty object has too is about some other member.
		if err != nil && (emptyErr == nil || err.Error() != emptyErr.Error()) && (isTypeError(err) || emptyErr == nil) {
			f.leaveOpen()
			continue
		}
		if !reads {
			wrong := "[]"
			if sample[0] == '[' {
				wrong = "true"
			}
			_, err = tryDecode(s.typ, f.member([]byte(wrong)))
			reads = isTypeError(err) && !isTypeError(emptyErr)
		}
	}
	return reads
}

func isTypeError(err error) bool {
	_, ok := errors.AsType[*json.UnmarshalTypeError](err)
	return ok
}

// member returns an object with this field alone.
func (f *field) member(value []byte) []byte {
	return slices.Concat([]byte("{"), f.label, value, []byte("}"))
}

// leaveOpen makes the field take any value.
func (f *field) leaveOpen() {
	open := *f.shape
	open.in, open.common, open.supplied, open.suppliedType, open.guide = asAny, nil, nil, "", nil
	f.node = node{shape: &open, title: f.title, description: f.description, deprecated: f.deprecated, rules: f.rules, pointer: f.pointer, maxSize: -1}
}

// sample returns a value of n's type that is not the zero one, or nil if none is known.
func (n *node) sample() []byte {
	switch {
	case n.enum != nil:
		return n.enumValues(n.in)[len(n.enum)-1]
	case n.typ == timeType:
		return []byte(`"2030-01-31T09:30:00Z"`)
	case n.in == asBool && n.quoted:
		return []byte(`"true"`)
	case n.in == asBool:
		return []byte("true")
	case n.in == asString || n.in == asBytes || n.quoted:
		return []byte(`"1234"`)
	case n.in.numeric():
		return []byte("1")
	case n.in == asList && n.listsScalars() && n.elem.sample() != nil:
		return rawjson.Array([][]byte{n.elem.sample()})
	case n.in == asList:
		return []byte("[]")
	case n.in == asMap || n.in == asStruct:
		return emptyObject
	}
	return nil
}

// tryDecode gives a new value of a type some JSON that its method may not expect.
func tryDecode(t reflect.Type, data []byte) (v reflect.Value, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	v = reflect.New(t).Elem()
	return v, unmarshal(data, v)
}

// tryEncode returns what v's method writes, or nil if that fails.
func tryEncode(v reflect.Value) []byte {
	defer func() { _ = recover() }()
	data, err := EncodeAny(pointerTo(v))
	if err != nil {
		return nil
	}
	return data
}

// unmarshal calls v's own method, and returns the method's own error.
func unmarshal(data []byte, v reflect.Value) error {
	err := rawjson.Unmarshal(data, v.Addr().Interface())
	if wrapped, ok := errors.AsType[*jsonv2.SemanticError](err); ok && wrapped.Err != nil {
		return wrapped.Err
	}
	return err
}

// guided decodes a value by the type's method, once it has passed the guide.
func (d *decoder) guided(n *node, v reflect.Value, value []byte) {
	if n.common != nil {
		d.commonValue(n, v, value)
		return
	}
	if !d.passes(n.guide, value) {
		return
	}
	err := unmarshal(value, v)
	inner, holdsObject := inside(value, "object")
	switch typeErr, _ := errors.AsType[*json.UnmarshalTypeError](err); {
	case err == nil:
		d.checkRulesWithin(n.guide, v, 0)
	case !d.strict && holdsObject:
		v.SetZero()
		d.decodeOther(n, v, inner)
	case typeErr != nil && typeErr.Field != "":
		d.fail("cannot have a JSON %s as its %s", clip(typeErr.Value, maxEcho), clip(typeErr.Field, maxPath))
	case typeErr != nil && !isKind(value, n.guidedType):
		d.mismatch(n, value)
	default:
		d.refused(err, value)
	}
}

// passes reports whether a value keeps to the constraints in a guide.
func (d *decoder) passes(guide *node, value []byte) bool {
	outer, before := d.cursor, len(d.mistakes)
	d.cursor = cursor{data: value}
	d.vet(guide)
	d.cursor = outer
	return len(d.mistakes) == before
}

// vet checks the constraints of the value at the cursor. A missing or unknown
// member, and a value of another kind, are for the type's method to judge.
func (d *decoder) vet(n *node) {
	switch first := d.peek(); {
	case first == '{' && (n.in == asStruct || n.in == asMap):
		for d.enter(); d.more(); {
			name, before := d.next(), len(d.mistakes)
			if n.in == asMap {
				d.vet(n.elem)
			} else if i, known := n.lookup(name); known {
				d.vet(&n.fields[i].node)
			} else {
				d.next()
			}
			if len(d.mistakes) > before {
				d.mistakes[before:].within(NameStep(rawjson.String(name)))
			}
		}
		d.depth--
	case first == '[' && n.in == asList:
		d.vetList(n)
	default:
		value := d.next()
		constrained := n.enum != nil || n.bounds != nil || n.minSize > 0 || n.maxSize >= 0 || n.pattern != nil || n.format != ""
		if constrained && n.in.scalar() && isKind(value, n.jsonType(n.in)) {
			d.leaf(n, reflect.New(n.typ).Elem(), value)
		}
	}
}

func (d *decoder) vetList(n *node) {
	count := 0
	firstAt := map[string]int{}
	for d.enter(); d.more(); count++ {
		start, before := d.pos, len(d.mistakes)
		d.vet(n.elem)
		if n.uniqueness {
			d.checkUnique(firstAt, string(rawjson.Canonical(d.data[start:d.pos])), count)
		}
		if len(d.mistakes) > before {
			d.mistakes[before:].within(indexStep(count))
		}
	}
	d.depth--
	if n.typ.Kind() == reflect.Slice {
		d.checkSize(n, count, "item")
	}
}

// guideByKeywords returns a guide with the constraints in a schema for a string or a number, or nil.
func guideByKeywords(jsonType string, schema []byte) *node {
	var t reflect.Type
	switch jsonType {
	case "string":
		t = reflect.TypeFor[string]()
	case "integer", "number":
		t = reflect.TypeFor[json.Number]()
	default:
		return nil
	}
	guide := &node{shape: &shape{typ: t}, maxSize: -1}
	guide.in, guide.out = formsOf(t)
	guide.constrainBy(schema)
	return guide
}

// shown returns the node that callers see in place of n: a guided struct shows its guide.
func (n *node) shown() *node {
	if n.in != asGuided || n.guide == nil {
		return n
	}
	guided := *n
	guided.shape = n.guide.shape
	return &guided
}
