package protobuf

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/server"
)

// These keep a report small enough for a model to read.
const (
	maxMistakes = 20
	maxListed   = 30
	maxEcho     = 60
)

// A checker compares parsed JSON with a message's descriptor, and notes each mistake with its path.
// Its methods return the value repaired: where a model has put JSON inside a string, it is taken out.
type checker struct {
	Options
	depth    int  // in messages
	strict   bool // within JSON that came in a string, strings are not parsed again
	mistakes server.Mistakes
}

func (c *checker) full() bool { return len(c.mistakes) == maxMistakes }

func (c *checker) fail(path, format string, args ...any) {
	if !c.full() {
		c.mistakes = append(c.mistakes, server.Mistake{Path: path, Problem: fmt.Sprintf(format, args...)})
	}
}

func (c *checker) mismatch(path, wanted string, value any) {
	if !c.full() {
		c.fail(path, "must be %s, got %s", wanted, clip(string(mustMarshal(value))))
	}
}

func clip(text string) string {
	if len(text) > maxEcho {
		return strings.ToValidUTF8(text[:maxEcho], "") + "…"
	}
	return text
}

// member returns the path of an object's member, and quotes a name that could be misread.
func member(path, name string) string {
	switch {
	case len(name) > maxEcho || !protoreflect.Name(name).IsValid():
		return path + "[" + strconv.Quote(clip(name)) + "]"
	case path == "":
		return name
	}
	return path + "." + name
}

func listOf(words []string) string {
	text := `"` + strings.Join(words[:min(len(words), maxListed)], `", "`) + `"`
	if len(words) > maxListed {
		text += fmt.Sprintf(" and %d more", len(words)-maxListed)
	}
	return text
}

// inside returns the JSON that a string holds, or else the value as it is.
func (c *checker) inside(value any) any {
	text, ok := value.(string)
	if !ok || c.strict || !json.Valid([]byte(text)) {
		return value
	}
	if inner, err := parse([]byte(text)); err == nil && inner != nil {
		return inner
	}
	return value
}

// visit calls check with the object or array that value is, or holds in a string.
func visit[T map[string]any | []any](c *checker, path, wanted string, value any, check func(T)) any {
	container, ok := c.inside(value).(T)
	if !ok {
		c.mismatch(path, wanted, value)
		return value
	}
	if _, wasString := value.(string); wasString {
		c.strict = true
		defer func() { c.strict = false }()
	}
	check(container)
	return container
}

func (c *checker) message(path string, message protoreflect.MessageDescriptor, value any) any {
	c.depth++
	defer func() { c.depth-- }()
	form := wellKnownForms[message.FullName()]
	switch {
	case c.depth > maxDepth:
		c.fail(path, "%v", errTooDeep)
		return value
	case message.FullName() == anyMessage:
		return visit(c, path, form.wanted, value, func(object map[string]any) { c.packed(path, object) })
	case form != nil:
		return c.leaf(path, form, value)
	}
	return visit(c, path, "an object", value, func(object map[string]any) { c.fields(path, message, object) })
}

// packed checks the object of an Any.
func (c *checker) packed(path string, object map[string]any) {
	if len(object) == 0 {
		return
	}
	url, _ := object["@type"].(string)
	packed, err := protoregistry.GlobalTypes.FindMessageByURL(url)
	if err != nil {
		c.mismatch(member(path, "@type"), `"type.googleapis.com/" and the full name of a message that the server knows`, object["@type"])
		return
	}
	message := packed.Descriptor()
	if wellKnownForms[message.FullName()] != nil {
		object["value"] = c.message(member(path, "value"), message, object["value"])
		return
	}
	delete(object, "@type")
	c.message(path, message, object)
	object["@type"] = url
}

func (c *checker) fields(path string, message protoreflect.MessageDescriptor, object map[string]any) {
	named := map[protoreflect.FieldNumber]string{}
	given := map[protoreflect.FieldNumber]bool{}
	chosen := map[protoreflect.OneofDescriptor]string{}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		if c.full() {
			return
		}
		at := member(path, name)
		field := findField(message, name)
		if field == nil {
			c.unknown(at, message, name)
			continue
		}
		if other, ok := named[field.Number()]; ok {
			c.fail(at, "is the same field as %q; send it once", other)
			continue
		}
		named[field.Number()] = name
		if object[name] == nil && !takesNull(field) {
			continue
		}
		given[field.Number()] = true
		if oneof := field.ContainingOneof(); oneof != nil {
			if other, ok := chosen[oneof]; ok {
				c.fail(at, "cannot be sent with %q; send one of them", other)
				continue
			}
			chosen[oneof] = name
		}
		object[name] = c.field(at, field, object[name])
	}
	for field := range each(message.Fields()) {
		if !given[field.Number()] && isRequired(field, c.depth == 1) {
			c.fail(member(path, c.nameOf(field)), "is required; send %s", wanted(field))
		}
	}
}

// findField looks a name up as protojson does, and returns nil for an unknown one.
func findField(message protoreflect.MessageDescriptor, name string) protoreflect.FieldDescriptor {
	if strings.HasPrefix(name, "[") && strings.HasSuffix(name, "]") {
		extension, err := protoregistry.GlobalTypes.FindExtensionByName(protoreflect.FullName(name[1 : len(name)-1]))
		if err != nil || extension.TypeDescriptor().ContainingMessage().FullName() != message.FullName() {
			return nil
		}
		return extension.TypeDescriptor()
	}
	if field := message.Fields().ByJSONName(name); field != nil {
		return field
	}
	return message.Fields().ByTextName(name)
}

// takesNull reports whether null is a value of the field. For any other, it means absent.
func takesNull(field protoreflect.FieldDescriptor) bool {
	return field.Message() != nil && field.Message().FullName() == anyValue ||
		field.Enum() != nil && field.Enum().FullName() == nullValue
}

func (c *checker) unknown(path string, message protoreflect.MessageDescriptor, name string) {
	var known []string
	for field := range each(message.Fields()) {
		if !hasBehavior(field, outputOnly) {
			known = append(known, c.nameOf(field))
		}
	}
	if meant, ok := names.Closest(name, known); ok {
		c.fail(path, "is not a known name; did you mean %q?", meant)
	} else if len(known) > 0 {
		c.fail(path, "is not a known name; the names are %s", listOf(known))
	} else {
		c.fail(path, "is not a known name; send an empty object")
	}
}

// wanted says in words what a field takes.
func wanted(field protoreflect.FieldDescriptor) string {
	switch {
	case field.IsList():
		return "an array"
	case field.Enum() != nil:
		return "one of " + listOf(valueNames(field.Enum()))
	case field.Message() == nil:
		return scalarForms[field.Kind()].wanted
	}
	if form := wellKnownForms[field.Message().FullName()]; form != nil {
		return form.wanted
	}
	return "an object"
}

func (c *checker) field(path string, field protoreflect.FieldDescriptor, value any) any {
	switch {
	case field.IsList():
		return visit(c, path, "an array", value, func(items []any) {
			for i := 0; i < len(items) && !c.full(); i++ {
				items[i] = c.single(path+"["+strconv.Itoa(i)+"]", field, items[i])
			}
		})
	case field.IsMap():
		return visit(c, path, "an object", value, func(entries map[string]any) {
			for _, key := range slices.Sorted(maps.Keys(entries)) {
				at := member(path, key)
				c.key(at, field.MapKey(), key)
				entries[key] = c.single(at, field.MapValue(), entries[key])
			}
		})
	}
	return c.single(path, field, value)
}

func (c *checker) key(path string, field protoreflect.FieldDescriptor, key string) {
	form := scalarForms[field.Kind()]
	fits := key == "true" || key == "false"
	if form != boolForm {
		fits = form.accepts(key)
	}
	if !fits {
		c.fail(path, "the name must be %s", form.wanted)
	}
}

func (c *checker) single(path string, field protoreflect.FieldDescriptor, value any) any {
	switch {
	case field.Message() != nil:
		return c.message(path, field.Message(), value)
	case field.Enum() != nil:
		return c.enum(path, field.Enum(), value)
	}
	return c.leaf(path, scalarForms[field.Kind()], value)
}

func (c *checker) enum(path string, enum protoreflect.EnumDescriptor, value any) protoreflect.EnumNumber {
	name, isString := value.(string)
	if known := enum.Values().ByName(protoreflect.Name(name)); known != nil {
		return known.Number()
	}
	if value == nil && enum.FullName() == nullValue {
		return 0
	}
	var number wrapperspb.Int32Value
	if isString || unmarshal(mustMarshal(value), &number) != nil {
		c.mismatch(path, "one of "+listOf(valueNames(enum)), value)
	}
	return protoreflect.EnumNumber(number.GetValue())
}

func (c *checker) leaf(path string, form *form, value any) any {
	if form.accepts(value) {
		return value
	}
	if inner := c.inside(value); form.schema.Type != "string" && form.accepts(inner) {
		return inner
	}
	if depthOf(value) >= maxDepth {
		c.fail(path, "%v", errTooDeep)
	} else {
		c.mismatch(path, form.wanted, value)
	}
	return value
}

func (f *form) accepts(value any) bool {
	return unmarshal(mustMarshal(value), f.message.ProtoReflect().New().Interface()) == nil
}
