package schema

import (
	"encoding"
	"encoding/json"
	"reflect"
	"regexp"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A form is the way that a Go type appears in JSON.
type form uint8

const (
	unsupported form = iota
	asBool
	asInt
	asUint
	asFloat
	asNumber // json.Number
	asString
	asBytes // base64
	asDuration
	asText // through MarshalText or UnmarshalText
	asList
	asMap
	asStruct
	asUnion // an interface with declared variants
	asTag   // the member that names a variant
	asAny
	asRaw     // json.RawMessage
	asCustom  // through the type's JSON methods
	fromCodec // through a Codec, on the way in
	toCodec   // and on the way out
	asGuided  // in only: through UnmarshalJSON, with a schema that tells what to send
)

func (f form) numeric() bool { return asInt <= f && f <= asNumber }
func (f form) scalar() bool  { return asBool <= f && f <= asText }

// open reports whether the form takes any JSON value, null included.
func (f form) open() bool { return f >= asAny }

// A shape is what all uses of a Go type share. A type with only one of a pair
// of marshalling methods has different forms on the way in and on the way out.
type shape struct {
	typ       reflect.Type // never a pointer
	in, out   form
	elem, key *node
	fields    []*field
	byName    map[string]int // indexes fields
	union     *union
	compiling bool
	recursive bool // written under $defs, which breaks a cycle

	supplied     []byte // the result of the type's JSONSchema method
	suppliedType string

	set    *Set    // compiled it
	coding *coding // nil unless a Codec handles the type

	common     *commonType
	guide      *node    // describes what UnmarshalJSON reads
	guidedType string   // the "type" of asGuided
	written    []string // the JSON types that MarshalJSON may write, where the supplied one is not all
	advisory   bool     // part of a guide, so it may have other members
}

// A node is one use of a shape, with the keywords that apply there.
type node struct {
	*shape
	quoted   bool // a number or boolean that travels in a string
	nullable bool // its supplied schema names null

	optional reflect.Type // the server.Optional that holds the value, if one does

	title, description string
	deprecated         bool
	examples           [][]byte

	enum       []string // as enumText spells them
	bounds     []bound
	minSize    int // characters or items
	maxSize    int // negative if there is no limit
	pattern    *regexp.Regexp
	format     string
	uniqueness bool

	rules   []*ruleChain // of validate and binding tags
	pointer bool         // as declared, which changes what those rules mean
	extra   []tag        // more keywords of the input schema, with their JSON
}

// A field is a member of a struct, its own or promoted.
type field struct {
	node
	name   string
	label  []byte // the quoted name and a colon
	owner  reflect.Type
	goName string
	index  []int

	required  bool // in input
	omissible bool // from output
	omitEmpty bool
	omitZero  bool
	hidden    bool // from schemas, though it is decoded and encoded
	header    string
	doc       string

	fallback []byte        // the default, as JSON
	constant reflect.Value // the default, if calls can share it
}

func (f *field) place() string { return placeOf(f.owner, f.goName) }

func placeOf(owner reflect.Type, goName string) string {
	if owner.Name() == "" {
		return "struct{...}." + goName
	}
	return owner.String() + "." + goName
}

// jsonType returns JSON Schema's name for one of n's two forms.
func (n *node) jsonType(f form) string {
	if n.quoted {
		return "string"
	}
	switch f {
	case asBool:
		return "boolean"
	case asInt, asUint:
		return "integer"
	case asFloat, asNumber:
		return "number"
	case asString, asBytes, asDuration, asText, asTag:
		return "string"
	case asList:
		return "array"
	case asGuided:
		return n.guidedType
	case asMap, asStruct:
		return "object"
	case fromCodec:
		return n.coding.inType
	case toCodec:
		return n.coding.outType
	}
	return n.suppliedType
}

var timeType = reflect.TypeFor[time.Time]()

// formsOf returns how t is decoded and encoded.
func formsOf(t reflect.Type) (in, out form) {
	switch t {
	case timeType, urlType:
		return asText, asText
	case reflect.TypeFor[time.Duration]():
		return asDuration, asDuration
	case reflect.TypeFor[json.Number]():
		return asNumber, asNumber
	case reflect.TypeFor[json.RawMessage](), reflect.TypeFor[jsontext.Value]():
		return asRaw, asRaw
	}
	in = plainForm(t)
	out = in
	if t.Kind() == reflect.Interface {
		return in, asAny // What it holds can be written, though nothing says what to decode.
	}
	if t.PkgPath() == "" && t.Kind() != reflect.Struct {
		return in, out // It can have no methods.
	}
	pointer := reflect.New(t).Interface()
	switch pointer.(type) {
	case jsonv2.Unmarshaler, jsonv2.UnmarshalerFrom:
		in = asCustom
	case encoding.TextUnmarshaler:
		in = asText
	}
	switch pointer.(type) {
	case jsonv2.Marshaler, jsonv2.MarshalerTo:
		out = asCustom
	case encoding.TextMarshaler:
		out = asText
	}
	return in, out
}

func plainForm(t reflect.Type) form {
	switch t.Kind() {
	case reflect.Bool:
		return asBool
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		return asInt
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64, reflect.Uintptr:
		return asUint
	case reflect.Float32, reflect.Float64:
		return asFloat
	case reflect.String:
		return asString
	case reflect.Slice:
		if t.Elem() == reflect.TypeFor[byte]() {
			return asBytes
		}
		return asList
	case reflect.Array:
		return asList
	case reflect.Map:
		return asMap
	case reflect.Struct:
		return asStruct
	case reflect.Interface:
		if t.NumMethod() == 0 {
			return asAny
		}
	}
	return unsupported
}
