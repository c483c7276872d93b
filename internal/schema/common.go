package schema

import (
	"cmp"
	"net/url"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// A commonType describes a type whose methods hide a well-known JSON form. It tells
// a caller what to send. The type's own method still decides what is accepted.
type commonType struct {
	sent    string   // the "type" for a caller to send, if UnmarshalJSON reads it
	choices string   // the "anyOf", where no one type will do
	written []string // the types that MarshalJSON writes, if it has that method
	format  string
	exact   bool   // what it writes has the format too
	wanted  string // what to send, in words
	numeric bool   // parsed with no limit on its precision
}

var urlType = reflect.TypeFor[url.URL]()

const aUUID = `a UUID such as "123e4567-e89b-12d3-a456-426614174000"`

var (
	commonUUID     = &commonType{format: "uuid", exact: true, wanted: aUUID}
	commonNullUUID = &commonType{sent: "string", written: []string{"string", "null"}, format: "uuid", exact: true, wanted: aUUID}
	commonIP       = &commonType{wanted: `an IP address such as "192.0.2.1" or "2001:db8::1"`}
)

const aDecimal = `a decimal number in a string, such as "12.50"`

// commonTypes go by package path and name, so that no program links a module that it does not use.
var commonTypes = map[[2]string]*commonType{
	{"github.com/google/uuid", "UUID"}:       commonUUID,
	{"github.com/google/uuid", "NullUUID"}:   commonNullUUID,
	{"github.com/gofrs/uuid", "UUID"}:        commonUUID,
	{"github.com/gofrs/uuid/v5", "UUID"}:     commonUUID,
	{"github.com/gofrs/uuid/v5", "NullUUID"}: commonNullUUID,

	// A variable of that package makes it write numbers.
	{"github.com/shopspring/decimal", "Decimal"}:     {sent: "string", written: []string{"string", "number"}, wanted: aDecimal, numeric: true},
	{"github.com/shopspring/decimal", "NullDecimal"}: {sent: "string", written: []string{"string", "number", "null"}, wanted: aDecimal, numeric: true},

	{"math/big", "Int"}:   {sent: "integer", written: []string{"integer"}, wanted: "an integer", numeric: true},
	{"math/big", "Float"}: {wanted: aDecimal, numeric: true},
	{"math/big", "Rat"}:   {wanted: `a fraction or a decimal number in a string, such as "1/3" or "0.25"`, numeric: true},

	{"net", "IP"}:             commonIP,
	{"net/netip", "Addr"}:     commonIP,
	{"net/netip", "AddrPort"}: {wanted: `an IP address and a port, such as "192.0.2.1:443" or "[2001:db8::1]:443"`},
	{"net/netip", "Prefix"}:   {wanted: `a network in CIDR notation, such as "192.0.2.0/24"`},
	{"net/url", "URL"}:        {wanted: `a URL such as "https://example.com/path"`},

	{"k8s.io/apimachinery/pkg/apis/meta/v1", "Duration"}: {sent: "string", written: []string{"string"}, wanted: aDuration},
	{"k8s.io/apimachinery/pkg/api/resource", "Quantity"}: {sent: "string", written: []string{"string"}, wanted: `a quantity such as "500m" or "2Gi"`, numeric: true},
	{"k8s.io/apimachinery/pkg/util/intstr", "IntOrString"}: {
		choices: `[{"type":"integer"},{"type":"string"}]`,
		written: []string{"integer", "string"},
		wanted:  "a 32-bit integer or a string",
	},
}

// recognize gives n the description of its type, if that is a common one.
func (n *node) recognize() {
	if n.in != asText && n.in != asCustom || n.typ == timeType {
		return
	}
	common := commonTypes[[2]string{n.typ.PkgPath(), n.typ.Name()}]
	if common == nil && n.in == asCustom {
		common = wrappedTime(n.typ)
	}
	if common == nil {
		return
	}
	n.common = common
	if n.in == asCustom {
		n.in, n.guidedType = asGuided, common.sent
	}
	if n.out == asCustom {
		n.written = common.written
	}
}

// timeLayouts are those that a wrapper of time.Time is tried with, in order.
var timeLayouts = []struct{ layout, format, wanted string }{
	{time.RFC3339, "date-time", aTime},
	{"2006-01-02T15:04:05.000000Z07:00", "", `a date and time with six decimals and its zone, such as "2030-01-31T09:30:00.000000Z"`},
	{time.DateOnly, "date", `a date such as "2030-01-31"`},
}

// wrappedTime describes a struct that embeds time.Time. Such a struct often exists to
// change the layout, so its methods are tried. It returns nil for a layout that is not known.
func wrappedTime(t reflect.Type) *commonType {
	if t.Kind() != reflect.Struct {
		return nil
	}
	embedded, ok := t.FieldByName("Time")
	if !ok || !embedded.Anonymous || embedded.Type != timeType {
		return nil
	}
	sample := time.Date(2030, time.January, 31, 9, 30, 15, 0, time.UTC)
	for _, known := range timeLayouts {
		text := sample.Format(known.layout)
		v, err := tryDecode(t, rawjson.Quote(text))
		if err != nil {
			continue
		}
		inner, err := v.FieldByIndexErr(embedded.Index)
		if err != nil {
			continue
		}
		// An instant may be moved to the local zone, and a date may be read in it.
		if got := inner.Interface().(time.Time); !got.Equal(sample) && got.Format(known.layout) != text {
			continue
		}
		common := &commonType{sent: "string", format: known.format, wanted: known.wanted}
		// With more fields, what it writes could depend on them.
		if t.Size() == timeType.Size() {
			common.learnOutput(known.layout, tryEncode(v), tryEncode(reflect.New(t).Elem()))
		}
		return common
	}
	return nil
}

// learnOutput takes a time's output types from what it wrote for some instant, and for the zero time.
func (c *commonType) learnOutput(layout string, some, zero []byte) {
	follows := func(value []byte) bool {
		_, err := time.Parse(layout, rawjson.String(value))
		return err == nil
	}
	switch {
	case rawjson.Kind(some) != '"':
	case rawjson.Kind(zero) == '"':
		c.written, c.exact = []string{"string"}, follows(some) && follows(zero)
	case string(zero) == "null":
		c.written, c.exact = []string{"string", "null"}, follows(some)
	}
}

// common writes the keywords of a common type, other than its type.
func (w *writer) common(n *node) {
	switch {
	case w.input:
		w.text("format", cmp.Or(n.format, n.common.format))
	case n.common.exact:
		w.text("format", n.common.format)
	}
	if w.input && n.common.choices != "" {
		w.raw("anyOf", n.common.choices)
	}
}

// hint returns the words that a description needs, because the keywords do not say what to send.
func (n *node) hint() string {
	switch {
	case n.in == asDuration:
		return aDuration
	case n.common == nil || n.common.format != "" || n.common.sent == "integer" || n.common.choices != "":
		return ""
	}
	return n.common.wanted
}

// maxNumberText and hugeExponent bound the work of arbitrary precision: the
// ten characters of 1e99999999 stand for a hundred million digits.
const maxNumberText = 10_000

var hugeExponent = regexp.MustCompile(`[0-9.][eEpP][-+]?[0_]*[1-9](_?[0-9]){4}`)

// tooLarge refuses a number that would be slow to parse or to use.
func (d *decoder) tooLarge(n *node, text string) bool {
	if n.common == nil || !n.common.numeric || len(text) <= maxNumberText && !hugeExponent.MatchString(text) {
		return false
	}
	d.fail("must have at most %d characters and an exponent of at most four digits, got %s", maxNumberText, clip(text, maxEcho))
	return true
}

// commonValue decodes a common type that has UnmarshalJSON.
func (d *decoder) commonValue(n *node, v reflect.Value, value []byte) {
	text, given := string(value), value
	if rawjson.Kind(value) == '"' {
		text = rawjson.String(value)
	}
	if d.tooLarge(n, text) {
		return
	}
	// An integer gets the leniency of the others. JavaScript can send a large one only in a string.
	if n.guidedType == "integer" && isNumber([]byte(text)) {
		if digits, ok := integerDigits([]byte(text)); ok {
			value = expandExponent(digits)
		}
	}
	if unmarshal(value, v) != nil {
		d.mismatch(n, given)
	}
}

// expandExponent writes out the zeros that integerDigits left in an exponent.
func expandExponent(integer string) []byte {
	digits, exponent, _ := strings.Cut(integer, "e")
	zeros, _ := strconv.Atoi(exponent) // 0 if absent.
	return []byte(digits + strings.Repeat("0", zeros))
}
