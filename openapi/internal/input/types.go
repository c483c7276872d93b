package input

import (
	"bytes"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// types is a set of JSON Schema's types.
type types uint8

const (
	stringType types = 1 << iota
	integerType
	fractionType
	booleanType
	objectType
	arrayType
	nullType

	numberType = integerType | fractionType
)

var typeNames = []struct {
	types        types
	name, phrase string
}{
	{stringType, "string", "a string"},
	{numberType, "number", "a number"},
	{integerType, "integer", "an integer"},
	{booleanType, "boolean", "true or false"},
	{objectType, "object", "an object"},
	{arrayType, "array", "an array"},
	{nullType, "null", "null"},
}

// readTypes reads the value of "type". A name that it does not know allows all.
func readTypes(value []byte) types {
	var all types
	for element := range rawjson.Elements(value) {
		one := typeNamed(element)
		if one == 0 {
			return 0
		}
		all |= one
	}
	return all | typeNamed(value)
}

func typeNamed(value []byte) types {
	name := strings.ToLower(rawjson.String(value))
	if name == "file" {
		return stringType
	}
	if rawjson.Kind(value) == 'n' { // YAML's reading of a bare null
		return nullType
	}
	for _, t := range typeNames {
		if t.name == name {
			return t.types
		}
	}
	return 0
}

// typeOf goes by spelling, so 5.0 is a fraction.
func typeOf(value []byte) types {
	switch rawjson.Kind(value) {
	case '"':
		return stringType
	case 't', 'f':
		return booleanType
	case '{':
		return objectType
	case '[':
		return arrayType
	case '0':
		if bytes.ContainsAny(value, ".eE") {
			return fractionType
		}
		return integerType
	}
	return nullType
}

// and returns what both allow, or what either does if they contradict each other. One is enough to allow null.
func (t types) and(other types) types {
	if common := t & other &^ nullType; common != 0 {
		return common | (t|other)&nullType
	}
	return t | other
}

// each yields the name and the phrase of each type.
func (t types) each(yield func(name, phrase string) bool) {
	for _, one := range typeNames {
		if t&one.types == one.types {
			t &^= one.types
			if !yield(one.name, one.phrase) {
				return
			}
		}
	}
}
