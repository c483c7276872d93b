package schema

import (
	"reflect"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// This file is about fields that JSON cannot carry, in a struct that is useful without them.

// isOmittedFuncOrChan reports whether a field is a function or a channel that its tag leaves out while it is nil.
func (c *compiler) isOmittedFuncOrChan(at candidate) bool {
	kind := at.Type.Kind()
	if kind != reflect.Func && kind != reflect.Chan {
		return false
	}
	in, out := formsOf(at.Type)
	omitted := slices.Contains(at.options, "omitempty") || slices.Contains(at.options, "omitzero")
	return omitted && in == unsupported && out == unsupported && c.set.codecFor(at.Type) == nil
}

// nilOnlyField is such a field in a result. One that is set fails the call, since it may
// hold data, as an iterator does.
func (c *compiler) nilOnlyField(from candidate) *field {
	return &field{
		node:      node{shape: &shape{typ: from.Type, set: c.set, out: asAny}, maxSize: -1},
		name:      from.name,
		label:     append(rawjson.Quote(from.name), ':'),
		owner:     from.owner,
		goName:    from.Name,
		index:     from.Index,
		omissible: true,
		omitEmpty: true,
		hidden:    true,
	}
}

// isForeignInterface reports whether an input's field holds interfaces that cannot be decoded,
// in a dependency's struct, where the program cannot tag it "-". One with rules may be needed, so it does not count.
func (c *compiler) isForeignInterface(at candidate) bool {
	if c.outputOnly || at.Tag.Get("validate") != "" || at.Tag.Get("binding") != "" {
		return false
	}
	return c.holdsUndecodable(at.Type) && isDependency(at.pkg)
}

// holdsUndecodable reports whether t is an interface with no known variants, or a container of them.
func (c *compiler) holdsUndecodable(t reflect.Type) bool {
	// The bound is for a container of itself.
	for range 8 {
		if t.Kind() != reflect.Interface && t.Kind() != reflect.Pointer && !hasItems(t) || c.set.codecFor(t) != nil {
			return false
		}
		switch in, _ := formsOf(t); {
		case t.Kind() == reflect.Interface:
			_, isUnion := c.set.unions[t]
			return in == unsupported && !isUnion
		case t.Kind() != reflect.Pointer && in != asList && in != asMap:
			return false
		}
		t = t.Elem()
	}
	return false
}

// reportLeftOut tells of the interface fields that an input goes without. If it has no others, it cannot be an input.
func (c *compiler) reportLeftOut(s *shape, leftOut []candidate) {
	for _, at := range leftOut {
		place := placeOf(at.owner, at.Name)
		if len(s.fields) == 0 {
			c.compile(at.Type, place) // It reports the interface.
			continue
		}
		c.warn(place, "left out of the arguments, because a %s cannot be decoded; to accept it, list the interface's variants with server.Union", at.Type)
	}
}
