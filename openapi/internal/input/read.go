package input

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// A longer example or default is left out.
const (
	maxExampleBytes = 80
	maxDefaultBytes = 200
)

// A textKey names a schema by its place in memory, which all users of a shared parameter or body have in common.
type textKey struct {
	start  *byte
	length int
}

// nodeOf returns the node of a schema that an operation holds.
func (s *Schemas) nodeOf(text []byte) *node {
	if len(text) == 0 {
		return known(anything)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	key := textKey{&text[0], len(text)}
	if s.byText[key] == nil {
		s.byText[key] = &node{text: text}
	}
	return s.byText[key]
}

func (s *Schemas) shapeOf(n *node) *shape {
	if sh := n.shape.Load(); sh != nil {
		return sh
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.read(n)
}

// read is shapeOf for one who holds the lock.
func (s *Schemas) read(n *node) *shape {
	if sh := n.shape.Load(); sh != nil {
		return sh
	}
	if n.isReading { // A schema that is part of itself adds nothing by that.
		return anything
	}
	n.isReading = true
	r := reading{Schemas: s, own: new(shape), parts: n.parts}
	r.own.origin = r.own
	r.own.isForbidden = rawjson.Kind(n.text) == 'f'
	for name, value := range rawjson.Members(n.text) {
		r.keyword(name, value)
	}
	sh := r.finish(n)
	n.shape.Store(sh)
	return sh
}

// target returns the node that a reference leads to. One that leads nowhere allows all.
func (s *Schemas) target(ref string) *node {
	if s.byRef[ref] == nil {
		text, _ := s.doc.Resolve(ref)
		s.byRef[ref] = &node{text: text}
	}
	return s.byRef[ref]
}

// A reading gathers the keywords of one schema.
type reading struct {
	*Schemas
	own   *shape
	parts []*node
	rules []keyword
	title []byte

	hasOwn        bool // It has more than $ref and allOf.
	isNullable    bool
	isIntOrString bool
	hasPatterns   bool
}

func (r *reading) keyword(name, value []byte) {
	sh, kind := r.own, rawjson.Kind(value)
	switch string(name) {
	case "$ref":
		r.parts = append(r.parts, r.target(rawjson.String(value)))
		return
	case "allOf":
		r.parts = append(r.parts, nodes(value)...)
		return
	case "anyOf", "oneOf":
		if union := nodes(value); union != nil {
			sh.unions = append(sh.unions, union)
		}
	case "type":
		sh.types = readTypes(value)
	case "nullable", "x-nullable":
		r.isNullable = r.isNullable || kind == 't'
	case "x-kubernetes-int-or-string":
		r.isIntOrString = r.isIntOrString || kind == 't'
	case "enum":
		for element := range rawjson.Elements(value) {
			sh.enum = append(sh.enum, compact(element))
		}
	case "const":
		sh.enum = [][]byte{compact(value)}
	case "properties":
		r.properties(value)
	case "required":
		for element := range rawjson.Elements(value) {
			if rawjson.Kind(element) == '"' {
				sh.required = append(sh.required, rawjson.String(element))
			}
		}
	case "additionalProperties":
		sh.isClosed = kind == 'f'
		if kind == '{' {
			sh.others = &node{text: value}
		}
	case "patternProperties":
		r.hasPatterns = true
	case "items", "prefixItems":
		if kind == '[' {
			sh.prefix = nodes(value)
		} else if kind == '{' {
			sh.items = &node{text: value}
		}
	case "readOnly":
		sh.isReadOnly = kind == 't'
	case "writeOnly":
		sh.isWriteOnly = kind == 't'
	default:
		if !r.annotation(name, value) && !r.rule(name, value) {
			return
		}
	}
	r.hasOwn = true
}

// annotation reads a keyword that only informs, and reports whether it was of use.
func (r *reading) annotation(name, value []byte) bool {
	kind := rawjson.Kind(value)
	isText := kind == '"' && len(value) > len(`""`)
	switch string(name) {
	case "description":
		if isText {
			r.own.description = value
		}
		return isText
	case "title":
		if isText {
			r.title = value
		}
		return isText
	case "format":
		if string(value) == `"int-or-string"` {
			r.isIntOrString = true
			return true
		}
		return isText && r.hint("format", value)
	case "contentEncoding", "contentMediaType":
		return isText && r.hint(string(name), value)
	case "deprecated":
		return kind == 't' && r.hint("deprecated", value)
	case "default":
		value = compact(value)
		return kind != 'n' && len(value) <= maxDefaultBytes && r.hint("default", value)
	case "example":
		return r.example(value)
	case "examples":
		for first := range rawjson.Elements(value) {
			return r.example(first)
		}
	}
	return false
}

func (r *reading) example(value []byte) bool {
	isPlain := typeOf(value)&(stringType|numberType) != 0
	return isPlain && len(value) <= maxExampleBytes && r.hint("examples", rawjson.Array([][]byte{value}))
}

// hint adds a hint, unless there is one of that name.
func (r *reading) hint(name string, value []byte) bool {
	isNew := valueOf(r.own.hints, name) == nil
	if isNew {
		r.own.hints = append(r.own.hints, keyword{name, value})
	}
	return isNew
}

func (r *reading) rule(name, value []byte) bool {
	i := slices.Index(ruleNames, string(name))
	if i >= 0 && valueOf(r.rules, ruleNames[i]) == nil {
		r.rules = append(r.rules, keyword{ruleNames[i], value})
	}
	return i >= 0
}

func (r *reading) properties(object []byte) {
	var all []property
	for name, value := range rawjson.Members(object) {
		p := property{string(name), &node{text: value}}
		all = append(all, p)
		if bytes.Contains(value, []byte(`"required"`)) && rawjson.Kind(rawjson.Get(value, "required")) == 't' {
			r.own.required = append(r.own.required, p.name)
		}
	}
	r.own.setProperties(all)
}

// finish merges what was read for n, and settles what depends on several keywords.
func (r *reading) finish(n *node) *shape {
	if len(r.parts) == 1 && !r.hasOwn && !n.isShared {
		if part := r.read(r.parts[0]); len(part.unions) == 0 || n.text == nil || rawjson.Get(n.text, "allOf") == nil {
			return part
		}
	}
	sh := r.own
	sh.rules = newRules(r.rules)
	sh.required = distinct(nil, sh.required)
	if r.title != nil && len(sh.enum) == 1 { // It is the name of a constant.
		r.hint("title", r.title)
	}
	if len(r.parts) > 0 {
		merged := r.read(r.parts[0])
		for _, part := range r.parts[1:] {
			merged = merged.with(r.read(part))
		}
		sh = merged.with(sh)
	}
	if r.isIntOrString {
		sh.types = stringType | integerType
	}
	if r.hasPatterns {
		sh.others = nil
	}
	if r.hasPatterns || n.isShared || len(sh.unions) > 0 {
		sh.isClosed = false
	}
	sh.settleEnum()
	if r.isNullable && sh.types != 0 {
		sh.types |= nullType
	}
	isNullable := r.isNullable || sh.types&nullType != 0
	if isNullable && sh.enum != nil && !sh.allows(null) {
		sh.enum = append(slices.Clip(sh.enum), null)
	}
	r.settleUnions(sh, n, isNullable)
	return sh
}

var null = []byte("null")

// settleEnum mends an enum of which no value has the stated type.
func (sh *shape) settleEnum() {
	var listed types
	for _, value := range sh.enum {
		listed |= typeOf(value)
	}
	switch {
	case listed == 0 || sh.types == 0 || listed&sh.types&^nullType != 0:
	case sh.types&arrayType != 0: // It is meant for the items.
		sh.items = both(sh.items, known(&shape{enum: sh.enum}))
		sh.enum = nil
	case listed&fractionType != 0:
		sh.types = listed | numberType | sh.types&nullType
	default:
		sh.types = listed | sh.types&nullType
	}
}

func (r *reading) settleUnions(sh *shape, n *node, isNullable bool) {
	var unions [][]*node
	for _, union := range sh.unions {
		if r.isAlternative(n, union) {
			continue
		}
		if isNullable && !slices.Contains(union, nullNode) {
			union = append(slices.Clip(union), nullNode)
		}
		if len(sh.properties) > 0 && !union[0].isShared {
			union = slices.Clone(union)
			for i, alternative := range union {
				if alternative != nullNode {
					union[i] = &node{text: alternative.text, parts: alternative.parts, isShared: true}
				}
			}
		}
		unions = append(unions, union)
	}
	sh.unions = unions
}

// isAlternative reports whether union has a reference to n, as when Cat extends a Pet that is one of Cat and Dog.
func (r *reading) isAlternative(n *node, union []*node) bool {
	return len(r.parts) > 0 && slices.ContainsFunc(union, func(alternative *node) bool {
		ref := rawjson.String(rawjson.Get(alternative.text, "$ref"))
		return ref != "" && r.target(ref) == n
	})
}

func nodes(array []byte) (all []*node) {
	for element := range rawjson.Elements(array) {
		all = append(all, &node{text: element})
	}
	return all
}

// compact returns a value without white space.
func compact(value []byte) []byte {
	if typeOf(value)&(objectType|arrayType) == 0 {
		return value
	}
	compacted := jsontext.Value(bytes.Clone(value))
	if compacted.Compact() != nil {
		return value
	}
	return compacted
}
