package schema

import (
	"bytes"
	"encoding"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/internal/wire/scratch"
)

// Encode returns JSON that matches OutputSchema for v, a value of the type or a
// pointer to one. A value with no such JSON is an error that names its place:
// a NaN or a cycle.
func (t *Type) Encode(v any) ([]byte, error) {
	return scratch.Build(func(dst []byte) ([]byte, error) { return t.Append(dst, v) })
}

// Append appends what [Type.Encode] returns.
func (t *Type) Append(dst []byte, v any) ([]byte, error) {
	value := reflect.ValueOf(v)
	switch {
	case t.goType.Kind() == reflect.Interface:
		boxed := v
		value = reflect.ValueOf(&boxed).Elem()
	case v == nil || value.Type() != t.goType && (value.Kind() != reflect.Pointer || value.Type().Elem() != t.goType):
		return nil, fmt.Errorf("schema: cannot encode %T as a %s", v, t.goType)
	}
	if t.nilIsEmpty() && !follow(value).IsValid() {
		return append(dst, "{}"...), nil
	}
	return t.root.encode(dst, value, 0)
}

// An encodeError is a value that JSON cannot carry, and its place.
type encodeError struct{ at Mistakes }

func (e *encodeError) Error() string { return e.at.Error() }

// within adds a step to the place of err.
func within(step string, err error) error {
	placed, ok := err.(*encodeError)
	if !ok {
		placed = &encodeError{Mistakes{{Problem: err.Error()}}}
	}
	placed.at.within(step)
	return placed
}

// separate appends a comma, unless b has just opened a container.
func separate(b []byte) []byte {
	if last := b[len(b)-1]; last == '{' || last == '[' {
		return b
	}
	return append(b, ',')
}

// follow goes through pointers, and returns the zero Value at a nil one.
func follow(v reflect.Value) reflect.Value {
	for v.Kind() == reflect.Pointer {
		v = v.Elem()
	}
	return v
}

// pointerTo returns a pointer to v or to a copy, which has all the type's methods.
func pointerTo(v reflect.Value) any {
	if v.CanAddr() {
		return v.Addr().Interface()
	}
	pointer := reflect.New(v.Type())
	pointer.Elem().Set(v)
	return pointer.Interface()
}

func (n *node) encode(b []byte, v reflect.Value, depth int) ([]byte, error) {
	if depth > maxDepth {
		return b, errors.New("the value holds itself, or is nested too deeply")
	}
	if n.optional != nil {
		var isValue bool
		if v, isValue = n.leaveOptional(v); !isValue {
			return append(b, "null"...), nil
		}
	}
	if v = follow(v); !v.IsValid() {
		if !n.nilIsZero() {
			return append(b, "null"...), nil
		}
		v = reflect.Zero(n.typ)
	}
	switch n.out {
	case asString:
		return appendString(b, v.String()), nil
	case asBool, asInt, asUint, asFloat, asNumber:
		if !n.quoted {
			return appendPlain(b, n.out, v)
		}
		b, err := appendPlain(append(b, '"'), n.out, v)
		return append(b, '"'), err
	case asBytes:
		return append(base64.StdEncoding.AppendEncode(append(b, '"'), v.Bytes()), '"'), nil
	case asDuration:
		return appendString(b, time.Duration(v.Int()).String()), nil
	case asText:
		text, err := marshalText(pointerTo(v))
		return rawjson.AppendQuoteBytes(b, text), err
	case toCodec:
		return n.coding.encode(b, pointerTo(v))
	case asList:
		return n.encodeList(b, v, depth+1)
	case asMap:
		return n.encodeMap(b, v, depth+1)
	case asStruct:
		return n.encodeStruct(b, v, depth+1)
	case asUnion:
		return n.encodeUnion(b, v, depth)
	case asTag:
		return appendString(b, n.enum[0]), nil
	}
	return n.encodeOpen(b, v)
}

// marshalText also stands in for the method that url.URL lacks.
func marshalText(pointer any) ([]byte, error) {
	if u, ok := pointer.(*url.URL); ok {
		return u.MarshalBinary()
	}
	return pointer.(encoding.TextMarshaler).MarshalText()
}

func appendString(b []byte, s string) []byte {
	return rawjson.AppendQuote(slices.Grow(b, rawjson.QuotedSize(len(s))), s)
}

// appendPlain appends a boolean or a number.
func appendPlain(b []byte, f form, v reflect.Value) ([]byte, error) {
	switch f {
	case asBool:
		return strconv.AppendBool(b, v.Bool()), nil
	case asInt:
		return strconv.AppendInt(b, v.Int(), 10), nil
	case asUint:
		return strconv.AppendUint(b, v.Uint(), 10), nil
	case asNumber:
		text, err := json.Marshal(json.Number(v.String()))
		return append(b, text...), err
	}
	if x := v.Float(); math.IsNaN(x) || math.IsInf(x, 0) {
		return b, fmt.Errorf("JSON has no number %v", x)
	}
	return jsontext.AppendFloat(b, v.Float(), v.Type().Bits()), nil
}

func (n *node) encodeList(b []byte, v reflect.Value, depth int) (_ []byte, err error) {
	b = append(b, '[')
	for i := range v.Len() {
		if b, err = n.elem.encode(separate(b), v.Index(i), depth); err != nil {
			return b, within(indexStep(i), err)
		}
	}
	return append(b, ']'), nil
}

func (n *node) encodeMap(b []byte, v reflect.Value, depth int) (_ []byte, err error) {
	type member struct {
		name  []byte
		value reflect.Value
	}
	members := make([]member, 0, v.Len())
	for items := v.MapRange(); items.Next(); {
		name, err := n.key.encode(nil, items.Key(), depth)
		if err != nil {
			return b, err
		}
		if name[0] != '"' { // The key is a nil pointer.
			name = []byte(`""`)
		}
		members = append(members, member{name, items.Value()})
	}
	slices.SortFunc(members, func(x, y member) int { return bytes.Compare(x.name, y.name) })
	b = append(b, '{')
	for i, m := range members {
		if i > 0 && bytes.Equal(m.name, members[i-1].name) {
			return b, fmt.Errorf("two keys are both written as %s", echo(m.name))
		}
		b = append(append(separate(b), m.name...), ':')
		if b, err = n.elem.encode(b, m.value, depth); err != nil {
			return b, within(NameStep(rawjson.String(m.name)), err)
		}
	}
	return append(b, '}'), nil
}

func (n *node) encodeStruct(b []byte, v reflect.Value, depth int) ([]byte, error) {
	b = append(b, '{')
	for _, f := range n.fields {
		value, err := v.FieldByIndexErr(f.index)
		if err != nil || f.omissible && f.omits(value) { // The error is a nil embedded pointer.
			continue
		}
		if b, err = f.encode(append(separate(b), f.label...), value, depth); err != nil {
			return b, within(NameStep(f.name), err)
		}
	}
	return append(b, '}'), nil
}

// omits follows encoding/json, and also leaves out a nil pointer.
func (f *field) omits(v reflect.Value) bool {
	if !follow(v).IsValid() {
		return true
	}
	if f.optional != nil {
		return isMissing(follow(v))
	}
	if f.omitEmpty {
		switch v.Kind() {
		case reflect.Array, reflect.Map, reflect.Slice:
			if v.Len() == 0 {
				return true
			}
		case reflect.Struct:
		default:
			if v.IsZero() {
				return true
			}
		}
	}
	if !f.omitZero {
		return false
	}
	if f.typ.PkgPath() != "" && v.CanInterface() {
		if zeroer, ok := pointerTo(follow(v)).(interface{ IsZero() bool }); ok {
			return zeroer.IsZero()
		}
	}
	return v.IsZero()
}

// openOptions make the library write what is inside an any as a field would be written.
var openOptions = sync.OnceValue(func() jsonv2.Options {
	return jsonv2.JoinOptions(
		rawjson.Options,
		jsonv1.OmitEmptyWithLegacySemantics(true),
		jsonv1.FormatByteArrayAsArray(true),
		jsonv1.StringifyWithLegacySemantics(true),
		jsonv1.ReportErrorsWithLegacySemantics(true), // A struct with no exported fields is {}, and an odd tag is no error.
		jsonv2.WithMarshalers(jsonv2.JoinMarshalers(
			jsonv2.MarshalToFunc(func(e *jsontext.Encoder, n json.Number) error { return jsonv1.Number(n).MarshalJSONTo(e) }),
			jsonv2.MarshalFunc(func(d time.Duration) ([]byte, error) { return rawjson.Quote(d.String()), nil }),
			jsonv2.MarshalFunc(func(u url.URL) ([]byte, error) { return rawjson.Quote(u.String()), nil }),
		)),
	)
})

// EncodeAny returns the JSON of a value whose type was not compiled, in the form that Decode takes.
func EncodeAny(v any) ([]byte, error) {
	return jsonv2.Marshal(v, openOptions())
}

// encodeOpen writes a value whose JSON the Go type does not fix.
func (n *node) encodeOpen(b []byte, v reflect.Value) ([]byte, error) {
	if n.out == asRaw && v.Len() == 0 {
		return append(b, "null"...), nil
	}
	data, err := n.set.EncodeAny(pointerTo(v))
	if err != nil {
		return b, err
	}
	promised := n.written
	if promised == nil && n.suppliedType != "" {
		promised = []string{n.suppliedType}
	}
	if promised != nil && !slices.ContainsFunc(promised, func(kind string) bool { return hasType(data, kind) }) {
		return b, fmt.Errorf("a %s is written as %s, but its JSONSchema says %q", n.typ, echo(data), promised[0])
	}
	return append(b, data...), nil
}

// hasType is isKind, but tells an integer from a fraction.
func hasType(value []byte, jsonType string) bool {
	fits := isKind(value, jsonType)
	if fits && jsonType == "integer" {
		_, fits = integerDigits(value)
	}
	return fits
}
