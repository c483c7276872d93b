package request

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

// maxDeepObjectDepth limits the nesting of a deepObject, in which every field repeats the names above it.
const maxDeepObjectDepth = 32

// A field is a name and a value in a query, a form, a cookie or a path. The name is not yet escaped, and the value is.
type field struct {
	name, value string
	isMember    bool // of an exploded object, so the argument chose the name
}

// delimiters are what stands between the items of a value that is not exploded, where that is not a comma.
var delimiters = map[string]string{"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}

// fieldsOf splits a value into fields by its style. An empty array or object gives none, as in RFC 6570.
func fieldsOf(name string, value []byte, e spec.Encoding, escape func(string) string) ([]field, error) {
	value, err := joinInner(value, e.InnerDelimiters)
	if err != nil {
		return nil, err
	}
	kind := rawjson.Kind(value)
	switch {
	case e.Style == "" && e.MediaType != "":
		return []field{{name: name, value: escape(textAs(e.MediaType, value))}}, nil
	case kind != '[' && kind != '{':
		return []field{{name: name, value: escape(text(value))}}, nil
	case e.Style == "deepObject":
		if rawjson.Depth(value) > maxDeepObjectDepth {
			return nil, fmt.Errorf("it is nested more than %d deep", maxDeepObjectDepth)
		}
		return appendDeep(nil, name, value, escape)
	case e.Explode:
		return exploded(name, value, escape), nil
	}

	items := itemsOf(value)
	if len(items) == 0 {
		return nil, nil
	}
	delimiter, isSpecial := delimiters[e.Style]
	separator := ","
	if isSpecial {
		if err := checkItems(items, delimiter); err != nil {
			return nil, err
		}
		separator = escape(delimiter)
	}
	for i, item := range items {
		items[i] = escape(item)
	}
	return []field{{name: name, value: strings.Join(items, separator)}}, nil
}

// checkItems refuses items that hold a delimiter which is itself encoded, so that a server cannot tell it from data.
func checkItems(items []string, delimiter string) error {
	if slices.ContainsFunc(items, func(item string) bool { return strings.Contains(item, delimiter) }) {
		return fmt.Errorf("an item cannot contain %q, which this API puts between items", delimiter)
	}
	return nil
}

// joinInner turns the arrays within an array into strings. It takes a delimiter for each level, from the outside in.
func joinInner(array []byte, delimiters string) ([]byte, error) {
	if delimiters == "" || rawjson.Kind(array) != '[' {
		return array, nil
	}
	elements := slices.Collect(rawjson.Elements(array))
	for i, element := range elements {
		if rawjson.Kind(element) != '[' {
			continue
		}
		inner, err := joinInner(element, delimiters[1:])
		if err != nil {
			return nil, err
		}
		items := itemsOf(inner)
		if err := checkItems(items, delimiters[:1]); err != nil {
			return nil, err
		}
		elements[i] = rawjson.Quote(strings.Join(items, delimiters[:1]))
	}
	return rawjson.Array(elements), nil
}

func exploded(name string, value []byte, escape func(string) string) []field {
	var fields []field
	add := func(name string, value []byte, isMember bool) {
		if !rawjson.IsNull(value) {
			fields = append(fields, field{name: name, value: escape(text(value)), isMember: isMember})
		}
	}
	for item := range rawjson.Elements(value) {
		add(name, item, false)
	}
	for key, member := range rawjson.Members(value) {
		if rawjson.Kind(member) != '[' {
			add(string(key), member, true)
		}
		for item := range rawjson.Elements(member) {
			add(string(key), item, true)
		}
	}
	return fields
}

// itemsOf returns the items of an array, or an object's names and values by turns.
func itemsOf(value []byte) []string {
	var items []string
	for item := range rawjson.Elements(value) {
		if !rawjson.IsNull(item) {
			items = append(items, text(item))
		}
	}
	for key, member := range rawjson.Members(value) {
		if !rawjson.IsNull(member) {
			items = append(items, string(key), text(member))
		}
	}
	return items
}

// appendDeep writes nested values as a[b][0]=c. OpenAPI defines one level; the rest is as Stripe reads it.
func appendDeep(fields []field, name string, value []byte, escape func(string) string) ([]field, error) {
	var err error
	switch rawjson.Kind(value) {
	case 'n':
	case '{':
		for key, member := range rawjson.Members(value) {
			if len(key) == 0 || bytes.ContainsAny(key, "[]") {
				return nil, fmt.Errorf("the name %q is empty or has a square bracket; nest objects instead", key)
			}
			if fields, err = appendDeep(fields, name+"["+string(key)+"]", member, escape); err != nil {
				return nil, err
			}
		}
	case '[':
		count := 0
		for item := range rawjson.Elements(value) {
			if fields, err = appendDeep(fields, name+"["+strconv.Itoa(count)+"]", item, escape); err != nil {
				return nil, err
			}
			count++
		}
		if count == 0 {
			// An empty value clears the list. With no field, the server would keep its items.
			fields = append(fields, field{name: name})
		}
	default:
		fields = append(fields, field{name: name, value: escape(text(value))})
	}
	return fields, nil
}

// expand writes a parameter in the simple, label or matrix style.
func expand(p *spec.Parameter, value []byte, escape func(string) string) (string, error) {
	fields, err := fieldsOf(p.Name, value, p.Encoding, escape)
	if err != nil {
		return "", err
	}
	parts := make([]string, len(fields))
	for i, f := range fields {
		switch {
		case p.Style == "matrix" && f.value == "":
			parts[i] = escape(f.name)
		case p.Style == "matrix" || f.isMember:
			parts[i] = escape(f.name) + "=" + f.value
		default:
			parts[i] = f.value
		}
	}
	switch p.Style {
	case "matrix":
		return ";" + strings.Join(parts, ";"), nil
	case "label":
		return "." + strings.Join(parts, "."), nil
	}
	return strings.Join(parts, ","), nil
}

// text returns a string without its quotes, and any other value as JSON.
func text(value []byte) string {
	switch rawjson.Kind(value) {
	case '"':
		return rawjson.String(value)
	case '0':
		return plainNumber(string(value))
	}
	return compact(value)
}

// compact returns JSON on one line, with its numbers as they were written.
func compact(value []byte) string {
	line := jsontext.Value(bytes.Clone(value))
	if err := line.Compact(rawjson.Options); err != nil {
		return string(value)
	}
	return string(line)
}

// textAs returns a value in a media type.
func textAs(mediaType string, value []byte) string {
	if formatOf(mediaType) == formatJSON {
		return compact(value)
	}
	return text(value)
}

// plainNumber writes an integer such as 1e3 or 5.0 in digits alone, since JSON Schema calls those integers and servers do not.
func plainNumber(number string) string {
	const longest = 100
	if !strings.ContainsAny(number, ".eE") || len(number) > longest {
		return number
	}
	// The float only keeps a huge exponent from being worked out.
	size, _ := strconv.ParseFloat(number, 64)
	if size = math.Abs(size); size > 1e100 || size < 1 && strings.ContainsAny(number, "eE") {
		return number
	}
	if exact, ok := new(big.Rat).SetString(number); ok && exact.IsInt() {
		return exact.Num().String()
	}
	return number
}
