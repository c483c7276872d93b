package protobuf

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// maxDepth is how deep messages may nest, as in protobuf's C++ and Java libraries.
// It also bounds protojson's work, which reads an Any again for each Any around it.
const maxDepth = 100

var (
	unmarshal  = protojson.UnmarshalOptions{RecursionLimit: maxDepth}.Unmarshal
	errTooDeep = fmt.Errorf("is nested more than %d deep", maxDepth)
)

// decode leaves the reading to protojson. What that refuses goes to a checker, which
// either repairs it or says what is wrong in terms of fields, not lines and columns.
func (o Options) decode(data []byte, v any) error {
	if enum, ok := v.(protoreflect.Enum); ok {
		return decodeEnum(data, enum)
	}
	m := v.(proto.Message)
	descriptor := m.ProtoReflect().Descriptor()
	if descriptor == nil {
		return errors.New("cannot be sent: a dynamic message has no type to be decoded as")
	}
	if unmarshal(data, m) == nil && hasRequired(m.ProtoReflect()) {
		return nil
	}
	value, err := parse(data)
	if err != nil {
		return err
	}
	c := checker{Options: o}
	value = c.message("", descriptor, value)
	if len(c.mistakes) > 0 {
		return c.mistakes
	}
	return unmarshal(mustMarshal(value), m)
}

// hasRequired reports whether the required fields are set. One that is not may yet have been sent, as a zero.
func hasRequired(m protoreflect.Message) bool {
	for field := range each(m.Descriptor().Fields()) {
		if isRequired(field, true) && !m.Has(field) {
			return false
		}
	}
	return true
}

func decodeEnum(data []byte, enum protoreflect.Enum) error {
	value, err := parse(data)
	if err != nil {
		return err
	}
	var c checker
	number := c.enum("", enum.Descriptor(), value)
	if len(c.mistakes) > 0 {
		return c.mistakes
	}
	reflect.ValueOf(enum).Elem().SetInt(int64(number))
	return nil
}

// parse reads JSON into maps and slices, and keeps every digit of its numbers.
func parse(data []byte) (any, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	if depthOf(value) > 2*maxDepth { // A list or a map of messages takes two levels for each.
		return nil, errTooDeep
	}
	return value, nil
}

func depthOf(value any) int {
	deepest := 0
	switch value := value.(type) {
	case map[string]any:
		for _, member := range value {
			deepest = max(deepest, depthOf(member))
		}
	case []any:
		for _, item := range value {
			deepest = max(deepest, depthOf(item))
		}
	default:
		return 0
	}
	return deepest + 1
}
