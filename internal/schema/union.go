package schema

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// maxUnionDepth bounds the work of decoding: a tag may come last, so each level can read all that it holds twice.
const maxUnionDepth = 100

// A unionDecl is what a program says about an interface.
type unionDecl struct {
	tag      string
	variants map[string]reflect.Type
}

// AddUnion declares that an interface holds one of some structs, or pointers
// to them, and that the member named tag has the name of which.
func (s *Set) AddUnion(of reflect.Type, tag string, variants map[string]reflect.Type) error {
	_, declared := s.unions[of]
	switch {
	case of.Kind() != reflect.Interface || of.Name() == "":
		return errors.New("it is not a named interface; declare one, as in: type Shape interface{ isShape() }")
	case declared:
		return errors.New("it is declared twice; list all its variants in one option")
	case tag == "":
		return errors.New(`its tag has no name; give one such as "kind"`)
	case len(variants) == 0:
		return errors.New("it has no variants")
	}
	for _, name := range slices.Sorted(maps.Keys(variants)) {
		if t := variants[name]; t == nil || pointee(t).Kind() != reflect.Struct {
			return fmt.Errorf("the variant %q is %v; use a struct or a pointer to one", name, t)
		}
	}
	if s.unions == nil {
		s.unions = map[reflect.Type]unionDecl{}
	}
	s.unions[of] = unionDecl{tag, variants}
	return nil
}

func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// A union is a compiled unionDecl.
type union struct {
	tag      string
	names    []string   // sorted
	variants []*variant // in the order of names
}

// A variant is a struct with the union's tag as its first field.
type variant struct {
	node
	name    string
	quoted  []byte // the name as JSON
	pointer bool   // the interface holds a pointer to the struct
	custom  *node  // the struct, if it has its own way to be encoded
	ownTag  *field // the struct's own field for the tag, if it has one
}

// compileUnion returns nil unless t was declared a union.
func (c *compiler) compileUnion(t reflect.Type) *node {
	decl, ok := c.set.unions[t]
	if !ok {
		return nil
	}
	u := &union{tag: decl.tag, names: slices.Sorted(maps.Keys(decl.variants))}
	n := &node{shape: &shape{typ: t, set: c.set, in: asUnion, out: asUnion, union: u, compiling: true}, maxSize: -1}
	c.nodes[t] = n
	place := "the union " + t.String()
	// This comes before any default that is decoded as the union.
	c.later = append(c.later, func() { c.addTags(u, place) })
	for _, name := range u.names {
		declared := decl.variants[name]
		plain := c.compile(declared, place)
		// A variant is written in place, so a cycle through it must break at the union.
		n.recursive = n.recursive || plain.compiling
		u.variants = append(u.variants, &variant{
			node:    *plain,
			name:    name,
			quoted:  rawjson.Quote(name),
			pointer: declared.Kind() == reflect.Pointer,
		})
	}
	n.compiling = false
	return n
}

// addTags gives each variant a copy of its struct's shape, which starts with the tag.
func (c *compiler) addTags(u *union, place string) {
	nameOf := map[reflect.Type]string{}
	for _, v := range u.variants {
		tag := &field{name: u.tag, label: append(rawjson.Quote(u.tag), ':'), required: true}
		tag.shape = &shape{typ: reflect.TypeFor[string](), in: asTag, out: asTag}
		tag.enum = []string{v.name}
		tag.maxSize = -1

		tagged := &shape{typ: v.typ, set: c.set, in: asStruct, out: asStruct, fields: []*field{tag}, byName: map[string]int{u.tag: 0}}
		for _, f := range v.fields {
			if f.name == u.tag {
				v.ownTag = f
				continue
			}
			tagged.byName[f.name] = len(tagged.fields)
			tagged.fields = append(tagged.fields, f)
		}
		other, repeated := nameOf[v.typ]
		switch {
		case v.in != asStruct && !c.outputOnly, v.out != asStruct && v.out != asCustom:
			c.fault(place, "%s has a JSON form of its own, which has no place for the tag; use a plain struct", v.typ)
		case v.ownTag != nil && (v.ownTag.jsonType(v.ownTag.in) != "string" || v.ownTag.optional != nil):
			c.fault(v.ownTag.place(), "the field has the name of a union's tag, so it must be a string")
		case repeated && v.ownTag == nil:
			c.fault(place, "%s is both %q and %q; give it a string field named %q in JSON, to tell which", v.typ, other, v.name, u.tag)
		}
		nameOf[v.typ] = v.name
		if v.out != asStruct {
			v.custom = new(v.node)
		}
		v.shape = tagged
	}
}

func (u *union) wanted() string {
	return fmt.Sprintf("an object whose %q is one of %s", u.tag, u.list())
}

func (u *union) list() string {
	quoted := make([][]byte, len(u.variants))
	for i, v := range u.variants {
		quoted[i] = v.quoted
	}
	return listOf(quoted)
}

// union decodes the value at the cursor into the interface v.
func (d *decoder) union(n *node, v reflect.Value) {
	if d.peek() != '{' {
		value := d.next()
		if inner, ok := inside(value, "object"); ok && !d.strict {
			d.decodeOther(n, v, inner)
		} else {
			d.mismatch(n, value)
		}
		return
	}
	u := n.union
	if d.unionDepth == maxUnionDepth {
		d.fail("is nested more than %d deep", maxUnionDepth)
		d.stopped = true
		return
	}
	before := len(d.mistakes)
	chosen := d.choose(u)
	if chosen == nil {
		d.mistakes[before:].within(NameStep(u.tag))
		d.next()
		return
	}
	value := reflect.New(chosen.typ)
	if own := chosen.ownTag; own != nil {
		d.decodeOther(&own.node, own.of(value.Elem()), chosen.quoted)
		d.mistakes[before:].within(NameStep(u.tag))
	}
	d.unionDepth++
	d.decode(&chosen.node, value.Elem())
	d.unionDepth--
	if !chosen.pointer {
		value = value.Elem()
	}
	v.Set(value)
}

// choose looks ahead for the tag of the object at the cursor. It returns nil after a mistake.
func (d *decoder) choose(u *union) *variant {
	ahead := d.cursor
	for ahead.pos++; ahead.more(); {
		name, value := ahead.next(), ahead.next()
		if rawjson.String(name) != u.tag {
			continue
		}
		text := rawjson.String(value)
		if i, known := slices.BinarySearch(u.names, text); known && rawjson.Kind(value) == '"' {
			return u.variants[i]
		}
		hint := ""
		if meant, ok := names.Closest(text, u.names); ok && text != "" {
			hint = fmt.Sprintf("; did you mean %q?", meant)
		}
		d.fail("must be one of %s, got %s%s", u.list(), echo(value), hint)
		return nil
	}
	d.fail("is required; send one of %s", u.list())
	return nil
}

// encodeUnion writes the variant that the interface v holds.
func (n *node) encodeUnion(b []byte, v reflect.Value, depth int) ([]byte, error) {
	held := follow(v.Elem())
	switch {
	case !held.IsValid() && depth == 0:
		return b, fmt.Errorf("a nil %s, where the schema promises a value; return a value or an error", n.typ)
	case !held.IsValid():
		return append(b, "null"...), nil
	}
	var first *variant
	count := 0
	for _, candidate := range n.union.variants {
		if candidate.typ != held.Type() {
			continue
		}
		if candidate.isNamedBy(held) {
			return candidate.encodeTagged(b, held, depth)
		}
		if count++; count == 1 {
			first = candidate
		}
	}
	switch count {
	case 0:
		return b, fmt.Errorf("a %s is not a variant of %s; add it to server.Union", held.Type(), n.typ)
	case 1:
		return first.encodeTagged(b, held, depth)
	}
	return b, fmt.Errorf("a %s has several names in %s; set its field %s to one of them", held.Type(), n.typ, first.ownTag.goName)
}

// encodeTagged writes the variant's struct with its tag. A struct's own MarshalJSON has the last word on all else.
func (v *variant) encodeTagged(b []byte, held reflect.Value, depth int) ([]byte, error) {
	if v.custom == nil {
		return v.encode(b, held, depth)
	}
	data, err := v.custom.encode(nil, held, depth)
	if err != nil {
		return b, err
	}
	if rawjson.Kind(data) != '{' {
		return b, fmt.Errorf("a %s is written as %s, but a variant must be an object", v.typ, echo(data))
	}
	return append(b, mcp.Split(data).With(v.fields[0].name, v.quoted).JSON()...), nil
}

// isNamedBy reports whether a struct's own tag field, if it has one, holds the variant's name.
func (v *variant) isNamedBy(held reflect.Value) bool {
	if v.ownTag == nil {
		return true
	}
	value, err := held.FieldByIndexErr(v.ownTag.index)
	if err != nil {
		return false
	}
	name, err := v.ownTag.encode(nil, value, 0)
	return err == nil && rawjson.String(name) == v.name
}

// variants writes a union as anyOf with an enum for each tag, since some model APIs refuse oneOf and const.
func (w *writer) variants(u *union, orNull bool) {
	w.raw("anyOf", "[")
	for _, v := range u.variants {
		written := v.node
		if v.custom != nil && !w.input { // Only the tag is sure to be there.
			written.shape = &shape{typ: v.typ, out: asStruct, fields: v.fields[:1]}
		}
		w.alternative(&written, v.description)
	}
	if orNull {
		w.b = append(w.b, `,{"type":"null"}`...)
	}
	w.b = append(w.b, ']')
}
