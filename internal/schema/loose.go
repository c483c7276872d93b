package schema

import (
	"encoding/json"
	"errors"
	"net/url"
	"reflect"
	"sync"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// DecodeLoosely reads what [EncodeAny] writes into a value whose type was not compiled.
// Like encoding/json, it ignores unknown members and matches names in any letter case.
func DecodeLoosely(data []byte, v any) error {
	return jsonv2.Unmarshal(data, v, looseOptions())
}

// HasPlaceFor reports whether [DecodeLoosely] keeps an object's member of this name in a T.
func HasPlaceFor[T any](name string) bool {
	probe := rawjson.MustMarshal(map[string]any{name: nil})
	return jsonv2.Unmarshal(probe, new(T), looseOptions(), jsonv2.RejectUnknownMembers(true)) == nil
}

// looseOptions are the reverse of openOptions.
var looseOptions = sync.OnceValue(func() jsonv2.Options {
	open, _ := new(Set).For(reflect.TypeFor[any]())
	return jsonv2.JoinOptions(
		rawjson.Options,
		jsonv2.MatchCaseInsensitiveNames(true),
		jsonv1.FormatByteArrayAsArray(true),
		jsonv1.StringifyWithLegacySemantics(true),
		jsonv2.WithUnmarshalers(jsonv2.JoinUnmarshalers(
			jsonv2.UnmarshalFunc(func(data []byte, n *json.Number) error { return json.Unmarshal(data, n) }),
			jsonv2.UnmarshalFunc(func(data []byte, d *time.Duration) (err error) {
				if !rawjson.IsNull(data) {
					*d, err = time.ParseDuration(rawjson.String(data))
				}
				return err
			}),
			jsonv2.UnmarshalFromFunc(func(d *jsontext.Decoder, u *url.URL) error {
				if d.PeekKind() != '"' {
					return errors.ErrUnsupported // Others write its fields.
				}
				text, err := d.ReadValue()
				if err != nil {
					return err
				}
				return unmarshalText(u, []byte(rawjson.String(text)))
			}),
			jsonv2.UnmarshalFunc(func(data []byte, v *any) error {
				if rawjson.IsNull(data) {
					return nil
				}
				return open.Decode(data, v) // It keeps every digit of a large integer.
			}),
		)),
	)
})
