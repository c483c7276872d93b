package schema

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// A number is held in the one field that suits its Go type, so integers compare exactly.
type number struct {
	i int64
	u uint64
	f float64
}

func (a number) compare(b number) int {
	return cmp.Or(cmp.Compare(a.i, b.i), cmp.Compare(a.u, b.u), cmp.Compare(a.f, b.f))
}

var errFraction = errors.New("must be an integer")

// parseNumber reads a JSON number that must fit n's Go type.
func (n *node) parseNumber(value []byte) (x number, err error) {
	if n.in == asFloat || n.in == asNumber {
		x.f, err = strconv.ParseFloat(string(value), 64)
		if n.in == asFloat && (err != nil || n.typ.Bits() == 32 && math.IsInf(float64(float32(x.f)), 0)) {
			return x, fmt.Errorf("must fit a %d-bit floating-point number", n.typ.Bits())
		}
		return x, nil
	}
	if x, err = n.parseInteger(string(value)); err == nil {
		return x, nil
	}
	digits, ok := integerDigits(value)
	if !ok {
		return x, errFraction
	}
	if x, err = n.parseInteger(digits); err != nil {
		least, most := n.integerRange()
		return x, fmt.Errorf("must be from %d to %d", least, most)
	}
	return x, nil
}

func (n *node) parseInteger(digits string) (x number, err error) {
	if n.in == asInt {
		x.i, err = strconv.ParseInt(digits, 10, n.typ.Bits())
	} else {
		x.u, err = strconv.ParseUint(digits, 10, n.typ.Bits())
	}
	return x, err
}

// integerRange returns what n's Go type holds.
func (n *node) integerRange() (least int64, most uint64) {
	bits := n.typ.Bits()
	if n.in == asUint {
		return 0, math.MaxUint64 >> (64 - bits)
	}
	return -1 << (bits - 1), 1<<(bits-1) - 1
}

// integerDigits spells a JSON number such as 5.0 or 1e3 as a plain integer.
// One that is far beyond 64 bits keeps its exponent.
func integerDigits(value []byte) (digits string, ok bool) {
	text, negative := strings.CutPrefix(strings.ToLower(string(value)), "-")
	mantissa, exponent, _ := strings.Cut(text, "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	padded := strings.TrimLeft(whole+fraction, "0")
	if digits = strings.TrimRight(padded, "0"); digits == "" {
		return "0", true
	}
	zeros, _ := strconv.ParseInt(exponent, 10, 32) // 0 if absent, and clamped if huge.
	zeros += int64(len(padded) - len(digits) - len(fraction))
	if negative {
		digits = "-" + digits
	}
	switch {
	case zeros < 0:
		return "", false
	case zeros > 20:
		return digits + "e" + strconv.FormatInt(zeros, 10), true
	}
	return digits + strings.Repeat("0", int(zeros)), true
}

// PlainInteger spells a JSON number such as 5.0 or 1e3 in digits alone.
// It returns nil for a fraction, and for a number too large to write out.
func PlainInteger(number []byte) []byte {
	const maxZeros = 100 // A few bytes must not grow into many.
	digits, ok := integerDigits(number)
	_, exponent, _ := strings.Cut(digits, "e")
	zeros, _ := strconv.Atoi(exponent) // 0 if absent.
	if !ok || zeros > maxZeros {
		return nil
	}
	return expandExponent(digits)
}

// maxSafeInteger is the largest that a float64 tells from its neighbours.
const maxSafeInteger = 1<<53 - 1

// openNumber decodes a number for an any: a float64, unless that could round
// an integer or overflow.
func openNumber(value []byte) any {
	f, err := strconv.ParseFloat(string(value), 64)
	if err != nil || math.Abs(f) > maxSafeInteger {
		return json.Number(value)
	}
	return f
}

// A bound is one of the numeric keywords.
type bound struct {
	keyword string
	text    string
	limit   number
}

func (n *node) addBound(keyword, text string) error {
	if text = strings.TrimSpace(text); !isNumber([]byte(text)) {
		return fmt.Errorf("%q is not a number", text)
	}
	limit, err := n.parseNumber([]byte(text))
	switch {
	case err != nil:
		return fmt.Errorf("%w, got %s", err, text)
	case math.IsInf(limit.f, 0):
		return fmt.Errorf("%s is too large", text)
	case keyword == "multipleOf" && limit.compare(number{}) <= 0:
		return fmt.Errorf("must be greater than 0, got %s", text)
	}
	others := slices.DeleteFunc(slices.Clone(n.bounds), func(b bound) bool { return b.keyword == keyword })
	n.bounds = append(others, bound{keyword, text, limit})
	return nil
}

func isNumber(text []byte) bool {
	return rawjson.Kind(text) == '0' && valid(text)
}

func (b bound) isLower() bool { return b.keyword == "minimum" || b.keyword == "exclusiveMinimum" }
func (b bound) isUpper() bool { return b.keyword == "maximum" || b.keyword == "exclusiveMaximum" }

func (b bound) allows(x number) bool {
	switch b.keyword {
	case "minimum":
		return x.compare(b.limit) >= 0
	case "maximum":
		return x.compare(b.limit) <= 0
	case "exclusiveMinimum":
		return x.compare(b.limit) > 0
	case "exclusiveMaximum":
		return x.compare(b.limit) < 0
	}
	switch {
	case b.limit.i != 0:
		return x.i%b.limit.i == 0
	case b.limit.u != 0:
		return x.u%b.limit.u == 0
	}
	// In decimal, as the caller wrote it: 0.3 is a multiple of 0.1.
	value, finite := decimal(x.f)
	step, _ := decimal(b.limit.f)
	return finite && value.Quo(value, step).IsInt()
}

func decimal(f float64) (*big.Rat, bool) {
	return new(big.Rat).SetString(strconv.FormatFloat(f, 'g', -1, 64))
}

func (b bound) String() string {
	switch b.keyword {
	case "minimum":
		return "at least " + b.text
	case "maximum":
		return "at most " + b.text
	case "exclusiveMinimum":
		return "greater than " + b.text
	case "exclusiveMaximum":
		return "less than " + b.text
	}
	return "a multiple of " + b.text
}

func (d *decoder) number(n *node, v reflect.Value, value []byte) {
	x, err := n.parseNumber(value)
	if err != nil {
		d.fail("%v, got %s", err, echo(value))
		return
	}
	for _, b := range n.bounds {
		if !b.allows(x) {
			d.fail("must be %s, got %s", b, echo(value))
		}
	}
	switch n.in {
	case asInt:
		v.SetInt(x.i)
	case asUint:
		v.SetUint(x.u)
	case asFloat:
		v.SetFloat(x.f)
	default:
		v.SetString(string(value))
	}
}
