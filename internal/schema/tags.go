package schema

import (
	"bytes"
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

type tag struct{ key, value string }

// parseTags lists a struct tag's pairs. Package reflect only looks up known
// keys, and passes over bad syntax in silence.
func parseTags(text string) ([]tag, error) {
	var tags []tag
	for {
		if text = strings.TrimLeft(text, " "); text == "" {
			return tags, nil
		}
		key, rest, _ := strings.Cut(text, ":")
		badKey := key == "" || strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r == '"' || r == 0x7f })
		quoted, err := strconv.QuotedPrefix(rest)
		if badKey || err != nil || quoted[0] != '"' {
			return tags, fmt.Errorf("malformed tag at `%s`; write key:\"value\" with spaces between, and double each backslash", text)
		}
		if slices.ContainsFunc(tags, func(t tag) bool { return t.key == key }) {
			return tags, fmt.Errorf("tag %s is given twice", key)
		}
		value, _ := strconv.Unquote(quoted) // QuotedPrefix has checked it.
		tags = append(tags, tag{key, value})
		text = rest[len(quoted):]
	}
}

var (
	valueKeywords = []string{
		"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf",
		"minLength", "maxLength", "pattern", "format", "enum",
	}
	listKeywords  = []string{"minItems", "maxItems", "uniqueItems"}
	otherKeywords = []string{"json", "doc", "title", "default", "examples", "deprecated", "x-mcp-header"}
)

// meantTag returns the tag that an unknown key is a near miss of, or "" if the
// key is likely to belong to another library.
func meantTag(key string) string {
	switch strings.ToLower(key) {
	case "min":
		return "minimum, minLength or minItems"
	case "max":
		return "maximum, maxLength or maxItems"
	case "minlen":
		return "minLength"
	case "maxlen":
		return "maxLength"
	case "desc", "description", "jsonschema":
		return "doc"
	case "regex", "regexp":
		return "pattern"
	case "unique":
		return "uniqueItems"
	case "bson", "cson", "hjson", "json5":
		return ""
	}
	for _, known := range slices.Concat(valueKeywords, listKeywords, otherKeywords) {
		if len(key) >= min(len(known), 4) && names.Slips(key, known) <= 1+len(known)/9 {
			return known
		}
	}
	return ""
}

func (c *compiler) applyTags(f *field, tags []tag) {
	report := func(t tag, err error) {
		if err != nil {
			c.fault(f.place(), "tag %s: %v", t.key, err)
		}
	}
	// Tags that hold values go last, to be checked against all the others.
	last := []string{"enum", "default", "examples"}
	slices.SortStableFunc(tags, func(a, b tag) int { return slices.Index(last, a.key) - slices.Index(last, b.key) })
	for _, t := range tags {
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
			c.later = append(c.later, func() { report(t, f.setHeader(t.value)) })
		case "default":
			c.later = append(c.later, func() { report(t, f.setDefault(t.value)) })
		case "examples":
			c.later = append(c.later, func() { report(t, f.setExamples(t.value)) })
		default:
			if slices.Contains(valueKeywords, t.key) {
				err = f.valueNode().constrain(t.key, t.value)
			} else if slices.Contains(listKeywords, t.key) {
				err = f.constrain(t.key, t.value)
			} else if meant := meantTag(t.key); meant != "" {
				err = fmt.Errorf("unknown; did you mean %s?", meant)
			}
		}
		report(t, err)
	}
	if len(tags) > 1 || len(tags) == 1 && tags[0].key != "json" {
		c.later = append(c.later, func() {
			if err := f.consistent(); err != nil {
				c.fault(f.place(), "%v", err)
			}
		})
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
	return n.in == asList && n.elem != nil && n.elem.in.scalar()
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
	for _, safe := range []tag{{"minimum", "-9007199254740991"}, {"maximum", "9007199254740991"}} {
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
	if err != nil {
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

func (f *field) setExamples(text string) error {
	f.examples = f.literals(text)
	for _, example := range f.examples {
		if _, err := f.parse(example); err != nil {
			return err
		}
	}
	return nil
}
