package input

import (
	"slices"
	"sync/atomic"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// A node is a schema that may not have been read yet.
type node struct {
	text      []byte  // in the document's dialect
	parts     []*node // in place of text: schemas that all apply
	isShared  bool    // it is an alternative of an object that has further properties
	isReading bool
	shape     atomic.Pointer[shape]
}

func known(sh *shape) *node {
	n := new(node)
	n.shape.Store(sh)
	return n
}

// A shape is one level of a schema, with $ref and allOf merged in. It never changes once a node has it.
type shape struct {
	description []byte // a JSON string
	types       types  // 0 allows all
	enum        [][]byte
	hints       []keyword // shown, and never checked
	rules       *rules

	properties []property
	index      map[string]int // of properties, if there are many
	required   []string
	others     *node // for the members that are no properties
	prefix     []*node
	items      *node
	unions     [][]*node // one alternative of each must fit

	origin *shape // the shape that this only annotates, or itself
	use    use    // of an argument

	isClosed    bool // it takes no other members
	isForbidden bool // it takes no value
	isReadOnly  bool
	isWriteOnly bool
}

type property struct {
	name string
	node *node
}

type keyword struct {
	name  string
	value []byte
}

// A use says what a value is for. It holds for all that is within the value.
type use uint8

const (
	asJSON   use = iota
	asText       // a parameter or a form, in which 5 and "5" are written alike
	asPatch      // a merge patch, in which null removes a member and none is required
	asOutput     // a result
)

var (
	anything = &shape{}
	nullNode = known(&shape{types: nullType})
)

// find returns the node of a property, or nil.
func (sh *shape) find(name string) *node {
	if sh.index != nil {
		if i, ok := sh.index[name]; ok {
			return sh.properties[i].node
		}
		return nil
	}
	for _, p := range sh.properties {
		if p.name == name {
			return p.node
		}
	}
	return nil
}

// hasParts reports whether other schemas stand within sh.
func (sh *shape) hasParts() bool {
	return len(sh.properties)+len(sh.prefix)+len(sh.unions) > 0 || sh.others != nil || sh.items != nil
}

// isHidden reports whether a property of this shape is left out for u.
func (sh *shape) isHidden(u use) bool {
	if u == asOutput {
		return sh.isWriteOnly || sh.isForbidden
	}
	return sh.isReadOnly || sh.isForbidden
}

// likelyTypes returns the types, or else those that the author forgot to state.
func (sh *shape) likelyTypes() types {
	switch {
	case sh.types != 0:
		return sh.types
	case len(sh.properties) > 0:
		return objectType
	case sh.items != nil:
		return arrayType
	}
	var all types
	for _, value := range sh.enum {
		all |= typeOf(value)
	}
	return all
}

// with returns a copy of sh to which over is added. Where the two contradict each other, over counts or both are allowed.
func (sh *shape) with(over *shape) *shape {
	m := *sh
	m.types = sh.types.and(over.types)
	if over.description != nil {
		m.description = over.description
	}
	if over.enum != nil {
		m.enum = over.enum
	}
	if over.prefix != nil {
		m.prefix = over.prefix
	}
	m.hints = overlay(sh.hints, over.hints)
	m.rules = sh.rules.with(over.rules)
	m.required = distinct(sh.required, over.required)
	m.others = both(sh.others, over.others)
	m.items = both(sh.items, over.items)
	m.unions = slices.Clip(sh.unions)
	for _, union := range over.unions {
		if !slices.ContainsFunc(m.unions, func(u []*node) bool { return u[0] == union[0] }) {
			m.unions = append(m.unions, union)
		}
	}
	if len(over.properties) > 0 {
		m.setProperties(slices.Concat(sh.properties, over.properties))
	}
	switch {
	case !sh.hasParts():
		m.origin = over.origin
	case over.hasParts():
		m.origin = &m
	}
	m.isClosed = sh.isClosed || over.isClosed
	m.isForbidden = sh.isForbidden || over.isForbidden
	m.isReadOnly = sh.isReadOnly || over.isReadOnly
	m.isWriteOnly = sh.isWriteOnly || over.isWriteOnly
	return &m
}

// setProperties takes over all, and joins the properties in it that have one name.
func (sh *shape) setProperties(all []property) {
	const many = 24
	sh.properties, sh.index = all[:0], nil
	if len(all) > many {
		sh.index = make(map[string]int, len(all))
	}
	for _, p := range all {
		i, found := sh.index[p.name]
		if sh.index == nil {
			i = slices.IndexFunc(sh.properties, func(q property) bool { return q.name == p.name })
			found = i >= 0
		}
		if found {
			sh.properties[i].node = both(sh.properties[i].node, p.node)
			continue
		}
		if sh.index != nil {
			sh.index[p.name] = len(sh.properties)
		}
		sh.properties = append(sh.properties, p)
	}
}

// both returns a node to which a and b apply. Either may be nil.
func both(a, b *node) *node {
	switch {
	case a == nil || a == b:
		return b
	case b == nil:
		return a
	}
	return &node{parts: []*node{a, b}}
}

func overlay(under, over []keyword) []keyword {
	if len(over) == 0 {
		return under
	}
	isReplaced := func(k keyword) bool { return valueOf(over, k.name) != nil }
	return append(slices.DeleteFunc(slices.Clone(under), isReplaced), over...)
}

func valueOf(keywords []keyword, name string) []byte {
	for _, k := range keywords {
		if k.name == name {
			return k.value
		}
	}
	return nil
}

// distinct returns the names of a, which all differ, and then the new ones of b.
func distinct(a, b []string) []string {
	if len(b) == 0 {
		return a
	}
	all := slices.Concat(a, b)
	seen := make(map[string]bool, len(all))
	return slices.DeleteFunc(all, func(name string) bool {
		isRepeated := seen[name]
		seen[name] = true
		return isRepeated
	})
}

// allows reports whether value is in the enum.
func (sh *shape) allows(value []byte) bool {
	if slices.ContainsFunc(sh.enum, func(v []byte) bool { return string(v) == string(value) }) {
		return true
	}
	value = rawjson.Canonical(value)
	return slices.ContainsFunc(sh.enum, func(v []byte) bool {
		if rawjson.Kind(v) == '"' && !slices.Contains(v, '\\') {
			return string(v) == string(value)
		}
		return string(rawjson.Canonical(v)) == string(value)
	})
}
