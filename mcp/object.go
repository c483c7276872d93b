package mcp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// An Object is a JSON object split one level deep, its members in order and
// their values still raw. What passes through one keeps every digit and every
// member that Toolbus does not know. No method changes the receiver's members.
type Object []Member

// A Member is one name and value of an [Object]. The value is valid JSON.
type Member struct {
	Name  string
	Value json.RawMessage
}

// Split returns the members of a valid JSON object. They alias data, which must
// not change afterwards. The result is nil for any other value, and never for an object.
func Split(data json.RawMessage) Object {
	if rawjson.Kind(data) != '{' {
		return nil
	}
	o := make(Object, 0, 4)
	for name, value := range rawjson.Members(data) {
		o = append(o, Member{unsafe.String(unsafe.SliceData(name), len(name)), value})
	}
	return o
}

// ObjectOf encodes v, which must encode as a JSON object or null.
func ObjectOf(v any) (Object, error) {
	encode := rawjson.Marshal
	if isResult(v) {
		encode = encodeOpen
	}
	data, err := encode(v)
	if err != nil {
		return nil, err
	}
	o := Split(data)
	if o == nil && !rawjson.IsNull(data) {
		return nil, fmt.Errorf("%T does not encode as a JSON object", v)
	}
	return o, nil
}

// Get returns the value of a member, or nil.
func (o Object) Get(name string) json.RawMessage {
	if i := o.index(name); i >= 0 {
		return o[i].Value
	}
	return nil
}

// Text returns the value of a member that is a string, or "".
func (o Object) Text(name string) string {
	return rawjson.String(o.Get(name))
}

// With returns o with a member set.
func (o Object) With(name string, value json.RawMessage) Object {
	with := append(make(Object, 0, len(o)+1), o...)
	if i := o.index(name); i >= 0 {
		with[i].Value = value
		return with
	}
	return append(with, Member{name, value})
}

// Without returns o less the named members.
func (o Object) Without(names ...string) Object {
	named := func(m Member) bool { return slices.Contains(names, m.Name) }
	switch i := slices.IndexFunc(o, named); {
	case i < 0:
		return o
	case i == len(o)-1:
		return o[:i:i]
	case i == 0 && !slices.ContainsFunc(o[1:], named):
		return slices.Clip(o[1:])
	}
	return slices.DeleteFunc(slices.Clone(o), named)
}

// Decode stores the object in the value that v points to.
func (o Object) Decode(v any) error {
	if target := reflect.ValueOf(v); isResult(v) && target.Kind() == reflect.Pointer && !target.IsNil() {
		return layoutOf(target.Type().Elem()).decode(o, target.Elem())
	}
	return rawjson.Unmarshal(o.JSON(), v)
}

// isResult reports whether v is one of the results that can be large.
func isResult(v any) bool {
	switch v.(type) {
	case ToolResult, *ToolResult, ResourceResult, *ResourceResult, PromptResult, *PromptResult:
		return true
	}
	return false
}

// JSON joins the members into one value. A nil Object gives {}.
func (o Object) JSON() json.RawMessage {
	return o.AppendJSON(nil)
}

// AppendJSON appends what [Object.JSON] returns.
func (o Object) AppendJSON(dst []byte) []byte {
	size := len("{}")
	for _, m := range o {
		size += len(m.Name) + len(m.Value) + len(`"":,`)
	}
	dst = append(slices.Grow(dst, size), '{')
	for i, m := range o {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(rawjson.AppendQuote(dst, m.Name), ':')
		if len(m.Value) == 0 {
			dst = append(dst, "null"...)
		}
		dst = append(dst, m.Value...)
	}
	return append(dst, '}')
}

// MarshalJSON implements [json.Marshaler].
func (o Object) MarshalJSON() ([]byte, error) {
	return o.JSON(), nil
}

// UnmarshalJSON implements [json.Unmarshaler].
func (o *Object) UnmarshalJSON(data []byte) error {
	if *o = Split(bytes.Clone(data)); *o == nil && !rawjson.IsNull(data) {
		return fmt.Errorf("want a JSON object, got %.20s", data)
	}
	return nil
}

func (o Object) index(name string) int {
	for i := range o {
		if o[i].Name == name {
			return i
		}
	}
	return -1
}
