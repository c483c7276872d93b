package schema

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

type tag struct {
	key, value string
	from       string // the other library's tag that it stands for, if any
}

// parseTags lists a struct tag's pairs. Package reflect only looks up known
// keys, and passes over bad syntax in silence.
func parseTags(text string) ([]tag, error) {
	var tags []tag
	var repeated error
	for {
		if text = strings.TrimLeft(text, " "); text == "" {
			return tags, repeated
		}
		key, rest, _ := strings.Cut(text, ":")
		badKey := key == "" || strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r == '"' || r == 0x7f })
		quoted, err := strconv.QuotedPrefix(rest)
		if badKey || err != nil || quoted[0] != '"' {
			return tags, fmt.Errorf("malformed tag at `%s`; write key:\"value\" with spaces between, and double each backslash", text)
		}
		value, _ := strconv.Unquote(quoted) // QuotedPrefix has checked it.
		if slices.ContainsFunc(tags, func(t tag) bool { return t.key == key }) {
			repeated = fmt.Errorf("tag %s is given twice", key)
		} else {
			tags = append(tags, tag{key: key, value: value})
		}
		text = rest[len(quoted):]
	}
}

var (
	valueKeywords = []string{
		"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf",
		"minLength", "maxLength", "pattern", "format", "enum",
	}
	listKeywords = []string{"minItems", "maxItems", "uniqueItems"}
	// outputKeys are the tags that bear on a result too.
	outputKeys = []string{"json", "doc", "title", "deprecated"}
	ourKeys    = slices.Concat(valueKeywords, listKeywords, outputKeys, []string{"default", "examples", "x-mcp-header"})
)

// synonymOf returns the tag that an author who guessed at key is likely to want, or "".
func synonymOf(key string) string {
	switch strings.ToLower(key) {
	case "min":
		return "minimum, minLength or minItems"
	case "max":
		return "maximum, maxLength or maxItems"
	case "minlen":
		return "minLength"
	case "maxlen":
		return "maxLength"
	case "desc":
		return "doc"
	case "regex", "regexp":
		return "pattern"
	case "unique":
		return "uniqueItems"
	}
	return ""
}

// misspelt returns the tag that an unknown key is a near miss of, or "" if the
// key is likely to belong to another library.
func misspelt(key string) string {
	lookalikes := []string{"bson", "cson", "hjson", "json5", "jsonb", "jsonc", "ion"}
	if slices.Contains(lookalikes, key) || slices.Contains(generatorKeys, key) {
		return ""
	}
	for _, known := range ourKeys {
		if len(key) >= min(len(known), 4) && names.Slips(key, known) <= 1+len(known)/9 {
			return known
		}
	}
	return ""
}

func (c *compiler) applyTags(f *field, at candidate, tags []tag) {
	if len(tags) == 0 || len(tags) == 1 && tags[0].key == "json" {
		return
	}
	tags = c.withBorrowed(f, at, tags)
	// A type goes before the tags that depend on it. Tags that hold values go last, to be checked against all the others.
	order := func(t tag) int {
		if t.key == "type" {
			return -2
		}
		return slices.Index([]string{"required", "enum", "default", "examples"}, t.key)
	}
	slices.SortStableFunc(tags, func(a, b tag) int { return order(a) - order(b) })
	for _, t := range tags {
		switch {
		case !slices.Contains(ourKeys, t.key):
			if !c.applyForeign(f, t) {
				c.checkUnknown(at, t.key)
			}
		case c.isOthersValue(f, at, t):
		case c.readsInput() || t.key == "enum" || slices.Contains(outputKeys, t.key): // A result shows an enum as examples.
			c.applyTag(f, at, t)
		}
	}
	if !c.readsInput() {
		return
	}
	c.later = append(c.later, func() {
		if err := f.consistent(); err != nil && c.isShared(at) {
			c.warn(f.place(), "%v", err)
		} else if err != nil {
			c.fault(f.place(), "%v", err)
		}
	})
}

// applyTag applies one of our tags, or another library's that stands for one.
func (c *compiler) applyTag(f *field, at candidate, t tag) {
	report := func(err error) {
		switch {
		case err == nil || !c.readsInput() && t.key == "enum":
		case t.key == "examples" && t.from != "": // It limits nothing, so nothing is lost.
		case t.key == "x-mcp-header": // No other library has it.
			c.fault(f.place(), "tag %s: %v", t.key, err)
		default:
			c.tagFault(at, "tag %s: %v", cmp.Or(t.from, t.key), err)
		}
	}
	var err error
	switch t.key {
	case "json":
	case "doc":
		f.doc = t.value
	case "title":
		f.title = t.value
	case "deprecated":
		f.deprecated, err = parseBool(t.value)
	case "x-mcp-header":
		c.hasHeaders = true
		c.later = append(c.later, func() { report(f.setHeader(t.value)) })
	case "default":
		// Another library's default does not undo its own word that the field is required.
		if t.from == "" || !slices.Contains(invopopPairs(at.Tag.Get(t.from)), tag{key: "required", value: "true"}) {
			f.required = false
		}
		c.later = append(c.later, func() { report(f.setDefault(t.value)) })
	case "examples":
		c.later = append(c.later, func() { report(f.setExamples(t.value)) })
	case "minItems", "maxItems", "uniqueItems":
		err = f.constrain(t.key, t.value)
	default:
		err = f.valueNode().constrain(t.key, t.value)
	}
	report(err)
}

// checkUnknown reports a key that looks like a mistake for one of ours.
func (c *compiler) checkUnknown(at candidate, key string) {
	meant, report := synonymOf(key), c.tagFault
	if meant == "" {
		meant, report = misspelt(key), c.typo
	}
	if meant != "" && (c.readsInput() || slices.Contains(outputKeys, meant)) {
		report(at, "tag %s: unknown; did you mean %s?", key, meant)
	}
}

// valueNode returns the node that a keyword for single values applies to:
// the field's, or for a list of scalars its own copy of the items' node.
func (f *field) valueNode() *node {
	if !f.listsScalars() {
		return &f.node
	}
	list, items := *f.shape, *f.elem
	list.elem, f.shape = &items, &list
	return &items
}

func (n *node) listsScalars() bool {
	return n.in == asList && n.elem != nil && n.elem.in.scalar() && n.elem.optional == nil
}

func parseBool(text string) (bool, error) {
	if text != "true" && text != "false" {
		return false, fmt.Errorf("%q is neither true nor false", text)
	}
	return text == "true", nil
}

func (f *field) setHeader(name string) error {
	const tokenChars = "!#$%&'*+-.^_`|~0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	if name == "" || strings.Trim(name, tokenChars) != "" {
		return fmt.Errorf("%q cannot be part of an HTTP header's name", name)
	}
	if kind := f.jsonType(f.in); kind != "string" && kind != "integer" && kind != "boolean" {
		return fmt.Errorf("it is for strings, integers and booleans, not %s", f.typ)
	}
	f.header = name
	f.nullable = false // A mirrored value has one type.
	if f.quoted || f.in != asInt && f.in != asUint || f.typ.Bits() < 64 {
		return nil
	}
	// The specification keeps a mirrored integer within JavaScript's range.
	for _, safe := range []tag{{key: "minimum", value: "-9007199254740991"}, {key: "maximum", value: "9007199254740991"}} {
		edge, err := f.parseNumber([]byte(safe.value))
		excluded := slices.ContainsFunc(f.bounds, func(b bound) bool {
			return (b.isLower() && safe.key == "minimum" || b.isUpper() && safe.key == "maximum") && !b.allows(edge)
		})
		if err == nil && !excluded {
			err = f.addBound(safe.key, safe.value)
		}
		if err != nil && f.in == asInt { // An unsigned type needs no minimum.
			return err
		}
	}
	return nil
}

// literal returns the JSON for a value as a tag spells it: strings go without
// quotes, and lists of scalars may go without brackets.
func (n *node) literal(text string) []byte {
	switch {
	case n.listsScalars():
		return rawjson.Array(n.elem.literals(text))
	case n.in == asGuided && rawjson.Kind([]byte(text)) == '"' && valid([]byte(text)):
		return []byte(text)
	case n.jsonType(n.in) != "string" && valid([]byte(text)):
		return []byte(strings.TrimSpace(text))
	}
	return rawjson.Quote(text)
}

// literals reads a JSON array, or else values with commas between them.
func (n *node) literals(text string) [][]byte {
	if data := []byte(text); rawjson.Kind(data) == '[' && valid(data) {
		return slices.Collect(rawjson.Elements(data))
	}
	if text == "" {
		return nil
	}
	var values [][]byte
	for item := range strings.SplitSeq(text, ",") {
		values = append(values, n.literal(strings.TrimSpace(item)))
	}
	return values
}

// parse decodes a value that the author wrote, with no leniency.
func (n *node) parse(value []byte) (reflect.Value, error) {
	v := reflect.New(n.typ).Elem()
	d := decoder{cursor: cursor{data: value}, strict: true}
	if d.decode(n, v); len(d.mistakes) > 0 {
		return v, errors.New(d.mistakes[0].String())
	}
	return v, nil
}

func (f *field) setDefault(text string) error {
	f.fallback = f.literal(text) // Set first, to find a default that holds itself.
	v, err := f.parse(f.fallback)
	if err == nil && f.rules != nil {
		var d decoder
		if d.checkRules(&f.node, f.asDeclared(v), f.fallback); len(d.mistakes) > 0 {
			err = errors.New(d.mistakes[0].String())
		}
	}
	if err != nil {
		f.fallback = nil
		return err
	}
	if f.in.scalar() && f.in != asBytes && (f.in != asText || f.typ == timeType) {
		f.constant = v
	}
	var compact bytes.Buffer
	err = json.Compact(&compact, f.fallback)
	f.fallback = compact.Bytes()
	return err
}

// asDeclared returns a parsed value behind a pointer, if the field is one.
func (f *field) asDeclared(v reflect.Value) reflect.Value {
	if f.pointer {
		return v.Addr()
	}
	return v
}

func (f *field) setExamples(text string) error {
	examples := f.literals(text)
	for _, example := range examples {
		if _, err := f.parse(example); err != nil {
			return err
		}
	}
	f.examples = examples
	return nil
}
