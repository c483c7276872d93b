package schema

import (
	"bytes"
	"encoding"
	"encoding/base64"
	"fmt"
	"net/url"
	"reflect"
	"strings"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

const (
	// maxDepth stops a cyclic result. It is the JSON library's limit too.
	maxDepth = 10_000

	// maxInnerDepth bounds JSON that no transport has measured: what comes
	// inside a string, and a default that holds itself.
	maxInnerDepth = 1000
)

// Decode fills *dst, a zero value of the type, from valid JSON with no repeated
// names. No data, or null, stands for an empty object. It applies defaults and
// checks, and keeps no reference to data. What is wrong with data comes as
// [Mistakes], and *dst is then not to be used.
func (t *Type) Decode(data []byte, dst any) error {
	v := reflect.ValueOf(dst)
	if v.Kind() != reflect.Pointer || v.IsNil() || v.Type().Elem() != t.goType {
		return fmt.Errorf("schema: cannot decode a %s into %T", t.goType, dst)
	}
	if rawjson.IsNull(data) {
		data = emptyObject
	}
	d := decoder{cursor: cursor{data: data}, allowsExtra: t.allowsExtra}
	if d.decode(t.root, v.Elem()); len(d.mistakes) > 0 {
		return d.mistakes
	}
	if t.validator != nil {
		return t.validate(v.Elem())
	}
	return nil
}

var emptyObject = []byte("{}")

type decoder struct {
	cursor
	depth    int
	strict   bool // JSON inside a string is not decoded
	stopped  bool
	mistakes Mistakes

	allowsExtra bool // unknown names are skipped
	unionDepth  int
}

func (d *decoder) fail(format string, args ...any) {
	if !d.stopped {
		d.mistakes = append(d.mistakes, Mistake{Problem: fmt.Sprintf(format, args...)})
		d.stopped = len(d.mistakes) == maxMistakes
	}
}

func (d *decoder) mismatch(n *node, value []byte) {
	d.fail("must be %s, got %s", n.wanted(), echo(value))
}

// enter goes into the container at the cursor. The caller lowers depth again.
func (d *decoder) enter() {
	d.pos++
	limit := maxDepth
	if d.strict {
		limit = maxInnerDepth
	}
	if d.depth++; d.depth > limit {
		d.fail("is nested more than %d deep", limit)
		d.stopped = true
	}
}

func (d *decoder) more() bool {
	return !d.stopped && d.cursor.more()
}

// decode reads the value at the cursor into v.
func (d *decoder) decode(n *node, v reflect.Value) {
	if n.optional != nil {
		var isValue bool
		if v, isValue = d.enterOptional(n, v); !isValue {
			return
		}
	}
	v = allocate(v, n.typ)
	switch first := d.peek(); {
	case first == '{' && n.in == asStruct:
		d.object(n, v)
	case first == '{' && n.in == asMap:
		d.dictionary(n, v)
	case first == '[' && n.in == asList:
		d.list(n, v)
	case n.in == asUnion:
		d.union(n, v)
	case n.in == asTag:
		d.next() // It chose the variant.
	case first == 'n' && n.nullable && !n.in.open():
		d.next() // It is the zero value.
	case n.in == fromCodec:
		d.coded(n, v, d.next())
	case n.in == asAny:
		if value := d.open(); value != nil {
			v.Set(reflect.ValueOf(value))
		}
	default:
		d.leaf(n, v, d.next())
	}
}

// allocate follows pointers from v to a value of type t, and makes the missing ones.
func allocate(v reflect.Value, t reflect.Type) reflect.Value {
	for v.Kind() == reflect.Pointer && v.Type() != t {
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		v = v.Elem()
	}
	return v
}

// decodeOther decodes data in place of the input, with no leniency.
func (d *decoder) decodeOther(n *node, v reflect.Value, data []byte) {
	outer, strict, depth := d.cursor, d.strict, d.depth
	if !strict {
		d.depth = 0
	}
	d.cursor, d.strict = cursor{data: data}, true
	d.decode(n, v)
	d.cursor, d.strict, d.depth = outer, strict, depth
}

// isKind reports whether a value looks like JSON Schema's type of that name.
func isKind(value []byte, jsonType string) bool {
	switch rawjson.Kind(value) {
	case '"':
		return jsonType == "string"
	case '0':
		return jsonType == "integer" || jsonType == "number"
	case 't', 'f':
		return jsonType == "boolean"
	case '[':
		return jsonType == "array"
	case '{':
		return jsonType == "object"
	}
	return jsonType == "null"
}

// inside returns the JSON that a string holds, if it is of the given type.
func inside(value []byte, jsonType string) ([]byte, bool) {
	inner := bytes.TrimSpace([]byte(rawjson.String(value)))
	return inner, isKind(inner, jsonType) && valid(inner)
}

// leaf decodes a value that is not walked, or is of the wrong kind.
func (d *decoder) leaf(n *node, v reflect.Value, value []byte) {
	if n.in == asGuided {
		d.guided(n, v, value)
		return
	}
	if kind := n.jsonType(n.in); kind != "" && !isKind(value, kind) {
		if inner, ok := inside(value, kind); ok && !d.strict && kind != "string" {
			d.decodeOther(n, v, inner)
		} else {
			d.mismatch(n, value)
		}
		return
	}
	if n.quoted && n.in != asText {
		kind := "number"
		if n.in == asBool {
			kind = "boolean"
		}
		inner, ok := inside(value, kind)
		if !ok {
			d.mismatch(n, value)
			return
		}
		value = inner
	}
	before := len(d.mistakes)
	switch n.in {
	case asString:
		text := rawjson.String(value)
		d.checkText(n, text, value)
		v.SetString(text)
	case asInt, asUint, asFloat, asNumber:
		d.number(n, v, value)
	case asBool:
		v.SetBool(value[0] == 't')
	case asRaw:
		v.SetBytes(bytes.Clone(value))
	case asCustom:
		if n.guide == nil || d.passes(n.guide, value) {
			d.refused(unmarshal(value, v), value)
		}
	case asBytes, asDuration, asText:
		d.text(n, v, value)
	default:
		d.fail("cannot be sent: a %s has no way to be decoded", n.typ)
	}
	if n.enum != nil && len(d.mistakes) == before {
		d.checkEnum(n, v, value)
	}
}

// text decodes the types that are parsed from a string.
func (d *decoder) text(n *node, v reflect.Value, value []byte) {
	text := rawjson.String(value)
	var err error
	switch n.in {
	case asBytes:
		alphabet := base64.RawStdEncoding
		if strings.ContainsAny(text, "-_") {
			alphabet = base64.RawURLEncoding
		}
		var data []byte
		data, err = alphabet.DecodeString(strings.TrimRight(text, "=\r\n"))
		v.SetBytes(data)
	case asDuration:
		var duration time.Duration
		duration, err = time.ParseDuration(text)
		v.SetInt(int64(duration))
	default:
		if d.tooLarge(n, text) {
			return
		}
		d.checkText(n, text, value)
		err = unmarshalText(v.Addr().Interface(), []byte(text))
	}
	if err != nil && (n.in != asText || n.typ == timeType || n.common != nil || n.enum != nil) {
		d.mismatch(n, value)
	} else {
		d.refused(err, value)
	}
}

// unmarshalText also stands in for the method that url.URL lacks.
func unmarshalText(pointer any, text []byte) error {
	if u, ok := pointer.(*url.URL); ok {
		return u.UnmarshalBinary(text)
	}
	return pointer.(encoding.TextUnmarshaler).UnmarshalText(text)
}

// refused reports the error, if any, of a type's own decoding.
func (d *decoder) refused(err error, value []byte) {
	if err != nil {
		d.fail("cannot be %s: %s", echo(value), clip(err.Error(), maxReason))
	}
}

// open decodes the value at the cursor for an any.
func (d *decoder) open() any {
	switch d.peek() {
	case '{':
		members := map[string]any{}
		for d.enter(); d.more(); {
			name := rawjson.String(d.next())
			members[name] = d.open()
		}
		d.depth--
		return members
	case '[':
		items := []any{}
		for d.enter(); d.more(); {
			items = append(items, d.open())
		}
		d.depth--
		return items
	}
	switch value := d.next(); rawjson.Kind(value) {
	case '"':
		return rawjson.String(value)
	case '0':
		return openNumber(value)
	case 't', 'f':
		return value[0] == 't'
	}
	return nil
}
