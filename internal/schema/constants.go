package schema

import (
	"bytes"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// A Constant is a declared value of a type: a string's text, or an integer in decimal.
type Constant struct{ Name, Value string }

// withConstants returns n with its type's constants as an enum, and a description that names any numbers.
// Only a tool's input schema shows them. Decoding takes other values too, as source cannot prove that there are none.
func (w *writer) withConstants(n *node, description string) (*node, string) {
	if !w.nulls || n.set == nil || n.set.Constants == nil || n.typ.PkgPath() == "" || n.in != n.out || n.statesValues() {
		return n, description
	}
	var enum, legend []string
	for _, constant := range n.set.Constants(n.typ) {
		text, ok := n.constantText(constant.Value)
		if !ok {
			return n, description
		}
		if !slices.Contains(enum, text) {
			enum = append(enum, text)
		}
		if n.in.numeric() {
			legend = append(legend, text+" = "+constant.Name)
		}
	}
	if len(enum) < 2 || w.field != nil && !w.field.keepsTo(enum) {
		return n, description
	}
	listed := *n
	listed.enum = enum
	if legend != nil {
		description = strings.TrimSpace(description + " (" + strings.Join(legend, ", ") + ")")
	}
	return &listed, description
}

// statesValues reports whether tags or methods already say which values n takes.
func (n *node) statesValues() bool {
	return n.enum != nil || n.supplied != nil || n.pattern != nil || n.format != "" || n.bounds != nil || n.quoted
}

// keepsTo reports whether a field gives no sign of values outside enum.
func (f *field) keepsTo(enum []string) bool {
	defaults := [][]byte{f.fallback}
	if f.fallback == nil || rawjson.Kind(f.fallback) == '[' {
		defaults = slices.Collect(rawjson.Elements(f.fallback))
	}
	return f.examples == nil && !slices.ContainsFunc(defaults, func(value []byte) bool {
		return !slices.Contains(enum, string(bytes.Trim(value, `"`)))
	})
}

// constantText spells a constant as enumText would, if a caller can send it.
func (n *node) constantText(value string) (text string, ok bool) {
	defer func() {
		if recover() != nil { // MarshalText often indexes a table of names, which a last constant may lie beyond.
			ok = false
		}
	}()
	v := reflect.New(n.typ).Elem()
	number, err := strconv.ParseInt(value, 10, 64)
	switch {
	case !n.in.scalar():
		return "", false
	case v.Kind() == reflect.String:
		v.SetString(value)
	case v.CanInt() && err == nil:
		v.SetInt(number)
	case v.CanUint() && err == nil:
		v.SetUint(uint64(number))
	default:
		return "", false
	}
	written, err := n.encode(nil, v, 0)
	if err != nil {
		return "", false
	}
	read, err := n.parse(written)
	return n.enumText(read, written), err == nil
}
