package schema

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// InputSchema returns the schema of what Decode takes. Docs may be nil.
func (t *Type) InputSchema(docs Docs) json.RawMessage {
	w := writer{docs: docs, input: true, nulls: true, allowsExtra: t.allowsExtra}
	return w.document(t.root)
}

// FormSchema is InputSchema for a form, whose fields have one type and are never null.
func (t *Type) FormSchema(docs Docs) json.RawMessage {
	w := writer{docs: docs, input: true}
	return w.document(t.root)
}

// OutputSchema returns the schema of what Encode writes. It promises only what
// the Go type does: clients refuse a result that breaks its schema, and nothing
// holds a program's values to their tags. Docs may be nil.
func (t *Type) OutputSchema(docs Docs) json.RawMessage {
	w := writer{docs: docs}
	return t.admitNil(w.document(t.root))
}

type writer struct {
	docs        Docs
	input       bool
	nulls       bool // a supplied schema that names null keeps it
	allowsExtra bool
	field       *field // the latest to be started
	sharing     sharing
	b           []byte
	defs        []*shape
	defNames    []string
	codecDefs   []codecDef
}

func (w *writer) key(name string) {
	w.b = append(rawjson.AppendQuote(separate(w.b), name), ':')
}

func (w *writer) raw(name, value string) {
	w.key(name)
	w.b = append(w.b, value...)
}

// text writes a member whose value is a string, unless that is empty.
func (w *writer) text(name, value string) {
	if value != "" {
		w.key(name)
		w.b = rawjson.AppendQuote(w.b, value)
	}
}

// array writes a member whose value is an array, unless that is empty.
func (w *writer) array(name string, values [][]byte) {
	if len(values) > 0 {
		w.raw(name, string(rawjson.Array(values)))
	}
}

// types writes "type", as a list if there are several.
func (w *writer) types(names []string) {
	if len(names) == 1 {
		w.text("type", names[0])
	} else {
		w.raw("type", string(rawjson.MustMarshal(names)))
	}
}

func (w *writer) end() {
	w.b = append(w.b, '}')
}

func (w *writer) form(n *node) form {
	if w.input {
		return n.in
	}
	return n.out
}

// write returns the schema of root, or anything longer than the limit if the schema is.
func (w *writer) write(root *node) []byte {
	w.b = append(make([]byte, 0, 512), '{')
	w.keywords(root, root.description, true)
	w.supplied(root, 0)
	if len(w.defs) > 0 || len(w.codecDefs) > 0 {
		w.raw("$defs", "{")
		for i := 0; i < len(w.defs); i++ { // Writing one may add another.
			w.raw(w.defNames[i], "{")
			def := &node{shape: w.defs[i]}
			w.text("type", def.jsonType(w.form(def)))
			w.structure(def)
			w.end()
		}
		for _, def := range w.codecDefs {
			w.raw(def.name, def.schema)
		}
		w.end()
	}
	w.end()
	return w.b
}

// schema writes a member whose value is the schema of n, which is f's if f is not nil.
func (w *writer) schema(name string, n *node, f *field) {
	if len(w.b) > w.sharing.limit {
		return
	}
	w.raw(name, "{")
	start := len(w.b) - 1
	if f == nil {
		w.keywords(n, n.description, false)
	} else {
		w.field = f
		w.keywords(n, f.describe(w.docs), false)
	}
	if f != nil && w.input {
		if f.fallback != nil {
			w.raw("default", string(f.fallback))
		}
		w.text("x-mcp-header", f.header)
	}
	w.supplied(n, start)
	w.end()
}

func (w *writer) keywords(n *node, description string, isRoot bool) {
	if w.offersNull(n) {
		w.orNull(n, description)
		return
	}
	if n.coding != nil {
		w.coded(n, description)
		return
	}
	if w.input {
		n, description = w.withConstants(n.shown().withRules(description))
	}
	form := w.form(n)
	if !w.input && n.written != nil {
		w.types(n.written)
	} else if isRoot || !w.nulls || !n.nullable { // Otherwise the supplied schema has the types.
		w.text("type", n.jsonType(form))
	}
	w.text("title", n.title)
	if hint := n.hint(); hint != "" && w.input {
		description = strings.TrimSpace(description + " (" + hint + ")")
	}
	w.text("description", description)
	if n.deprecated {
		w.raw("deprecated", "true")
	}
	switch {
	case n.typ == timeType && form == asText:
		w.text("format", "date-time")
	case n.common != nil:
		w.common(n)
	case form == asBytes:
		w.text("contentEncoding", "base64")
	case w.input:
		w.text("format", n.format)
	}
	switch {
	case w.input && n.supplied != nil:
	case !isRoot && w.byReference(n):
		w.text("$ref", "#/$defs/"+w.define(n.shape))
		w.placeholders(n.jsonType(form), nil)
	case form == asUnion && isRoot:
		w.text("type", "object")
		w.variants(n.union, false)
	default:
		w.structure(n)
	}
	if w.input {
		w.constraints(n)
		w.array("examples", n.examples)
	} else if form == asTag {
		w.array("enum", n.enumValues(form))
	} else {
		w.array("examples", n.enumValues(n.in))
	}
}

// placeholders adds the members that some model APIs demand, unless schema has them.
func (w *writer) placeholders(jsonType string, schema []byte) {
	if jsonType == "object" && rawjson.Get(schema, "properties") == nil {
		w.raw("properties", "{}")
	}
	if jsonType == "array" && rawjson.Get(schema, "items") == nil {
		w.raw("items", "{}")
	}
}

// supplied adds a type's own keywords to the open schema at start, where tags have not replaced them.
func (w *writer) supplied(n *node, start int) {
	if !w.input || n.supplied == nil || w.offersNull(n) {
		return
	}
	written := w.b[start:]
	for name, value := range rawjson.Members(n.supplied) {
		if name := string(name); name != "$schema" && rawjson.Get(written, name) == nil {
			var compact bytes.Buffer
			_ = json.Compact(&compact, value) // It was found valid when compiled.
			w.raw(name, compact.String())
		}
	}
	w.placeholders(n.jsonType(n.in), n.supplied)
}

func (w *writer) structure(n *node) {
	switch form := w.form(n); form {
	case asList:
		w.element("items", n)
	case asMap:
		w.raw("properties", "{}")
		w.element("additionalProperties", n)
		if w.input && (n.key.quoted || n.key.enum != nil || n.key.rules != nil) {
			w.schema("propertyNames", n.key, nil)
		}
	case asUnion:
		w.variants(n.union, !w.input)
	case asStruct:
		var required [][]byte
		w.raw("properties", "{")
		for _, f := range n.fields {
			if f.hidden && !(w.input && f.required) {
				continue
			}
			w.schema(f.name, &f.node, f)
			if w.input && f.required || !w.input && !f.omissible {
				required = append(required, f.label[:len(f.label)-1])
			}
		}
		w.end()
		w.array("required", required)
		if w.input && !n.advisory {
			w.raw("additionalProperties", strconv.FormatBool(w.allowsExtra))
		}
	default:
		w.placeholders(n.jsonType(form), nil)
	}
}

func (w *writer) constraints(n *node) {
	for _, keyword := range n.extra {
		w.raw(keyword.key, keyword.value)
	}
	enum := n.enumValues(n.in)
	if len(enum) > 0 && w.nulls && n.nullable {
		enum = append(enum, []byte("null"))
	}
	w.array("enum", enum)
	integer := n.in == asInt || n.in == asUint
	if n.quoted {
		if integer {
			w.text("pattern", "^-?[0-9]+$")
		}
		return
	}
	for _, b := range n.bounds {
		w.raw(b.keyword, b.text)
	}
	if integer && n.enum == nil {
		// The limits of the wider types would only be noise.
		least, most := n.integerRange()
		narrow := n.typ.Bits() <= 16
		if (narrow || least == 0) && !slices.ContainsFunc(n.bounds, bound.isLower) {
			w.raw("minimum", strconv.FormatInt(least, 10))
		}
		if narrow && !slices.ContainsFunc(n.bounds, bound.isUpper) {
			w.raw("maximum", strconv.FormatUint(most, 10))
		}
	}
	unit := "Length"
	if n.in == asList {
		unit = "Items"
	}
	if n.minSize > 0 {
		w.raw("min"+unit, strconv.Itoa(n.minSize))
	}
	if n.maxSize >= 0 {
		w.raw("max"+unit, strconv.Itoa(n.maxSize))
	}
	if n.pattern != nil {
		w.text("pattern", n.pattern.String())
	}
	if n.uniqueness {
		w.raw("uniqueItems", "true")
	}
}

// define returns the name of a recursive or shared type under $defs.
func (w *writer) define(s *shape) string {
	if w.sharing.surveying {
		w.sharing.referred = append(w.sharing.referred, s)
	}
	if i := slices.Index(w.defs, s); i >= 0 {
		return w.defNames[i]
	}
	base, _, _ := strings.Cut(s.typ.Name(), "[")
	if base == "" || strings.ContainsFunc(base, func(r rune) bool { return r > unicode.MaxASCII }) {
		base = "Value"
	}
	base = cmp.Or(w.sharing.names[s], base)
	name := base
	for i := 2; slices.Contains(w.defNames, name); i++ {
		name = base + strconv.Itoa(i)
	}
	w.defs, w.defNames = append(w.defs, s), append(w.defNames, name)
	return name
}
