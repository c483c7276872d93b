package protobuf

import (
	"encoding/json"
	"iter"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/toolbus-mcp/toolbus/server"
)

// A schema has the keywords of JSON Schema that messages need.
type schema struct {
	Type                 any        `json:"type,omitempty"` // a name, or a list of names
	Description          string     `json:"description,omitempty"`
	Deprecated           bool       `json:"deprecated,omitempty"`
	Ref                  string     `json:"$ref,omitempty"`
	Format               string     `json:"format,omitempty"`
	ContentEncoding      string     `json:"contentEncoding,omitempty"`
	Pattern              string     `json:"pattern,omitempty"`
	Minimum              *int       `json:"minimum,omitempty"`
	Enum                 []string   `json:"enum,omitempty"`
	Examples             []string   `json:"examples,omitempty"`
	Items                *schema    `json:"items,omitempty"`
	Properties           properties `json:"properties,omitzero"`
	Required             []string   `json:"required,omitempty"`
	AdditionalProperties any        `json:"additionalProperties,omitempty"` // false, or a schema
	PropertyNames        *schema    `json:"propertyNames,omitempty"`
	Defs                 properties `json:"$defs,omitzero"`
}

// properties is a JSON object that keeps the order of a message's fields.
type properties []property

type property struct {
	name   string
	schema schema
}

func (ps properties) MarshalJSON() ([]byte, error) {
	b := []byte{'{'}
	for i, p := range ps {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(b, mustMarshal(p.name)...)
		b = append(b, ':')
		b = append(b, mustMarshal(p.schema)...)
	}
	return append(b, '}'), nil
}

// mustMarshal is for schemas and for values that came from JSON, which cannot fail.
func mustMarshal(v any) []byte {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		panic(err)
	}
	return []byte(strings.TrimSuffix(b.String(), "\n"))
}

// A schemaWriter makes one schema. A message that occurs once is written in place,
// and any other under $defs, so that each is written once however they refer to each other.
type schemaWriter struct {
	Options
	docs    server.FieldDocs
	input   bool
	uses    map[protoreflect.FullName]int
	defined map[protoreflect.FullName]bool
	defs    properties
}

// document returns the schema of a pointer to a message or an enum.
func (w *schemaWriter) document(v any) json.RawMessage {
	if enum, ok := v.(protoreflect.Enum); ok {
		return mustMarshal(w.enum(enum.Descriptor()))
	}
	m := v.(proto.Message).ProtoReflect()
	if m.Descriptor() == nil {
		return mustMarshal(schema{}) // Each dynamic message has a type of its own.
	}
	if form := wellKnownForms[m.Descriptor().FullName()]; form != nil {
		return mustMarshal(w.form(form))
	}
	w.uses = map[protoreflect.FullName]int{}
	w.defined = map[protoreflect.FullName]bool{}
	w.count(m.Descriptor())
	root := w.object(m, true)
	root.Defs = w.defs
	return mustMarshal(root)
}

// count records a use of a message and, the first time, of the messages in its fields.
func (w *schemaWriter) count(message protoreflect.MessageDescriptor) {
	w.uses[message.FullName()]++
	if w.uses[message.FullName()] > 1 {
		return
	}
	for field := range w.shown(message) {
		if field.IsMap() {
			field = field.MapValue()
		}
		if field.Message() != nil {
			w.count(field.Message())
		}
	}
}

// shown yields the fields that the schema lists.
func (w *schemaWriter) shown(message protoreflect.MessageDescriptor) iter.Seq[protoreflect.FieldDescriptor] {
	return func(yield func(protoreflect.FieldDescriptor) bool) {
		for field := range each(message.Fields()) {
			hidden := w.input && hasBehavior(field, outputOnly) && field.Cardinality() != protoreflect.Required
			if !hidden && !yield(field) {
				return
			}
		}
	}
}

// each yields the items of one of protoreflect's lists.
func each[T any](list interface {
	Len() int
	Get(int) T
}) iter.Seq[T] {
	return func(yield func(T) bool) {
		for i := range list.Len() {
			if !yield(list.Get(i)) {
				return
			}
		}
	}
}

func (w *schemaWriter) message(m protoreflect.Message) schema {
	name := m.Descriptor().FullName()
	if form := wellKnownForms[name]; form != nil {
		return w.form(form)
	}
	if w.uses[name] == 1 {
		return w.object(m, false)
	}
	key := string(name)
	if name.Parent() == "" {
		key = "proto." + key // A Codec's names have a dot.
	}
	if !w.defined[name] {
		w.defined[name] = true
		definition := w.object(m, false)
		w.defs = append(w.defs, property{key, definition})
	}
	return schema{Type: "object", Ref: "#/$defs/" + key, Properties: properties{}}
}

func (w *schemaWriter) object(m protoreflect.Message, outermost bool) schema {
	s := schema{Type: "object", Properties: properties{}}
	for field := range w.shown(m.Descriptor()) {
		member := w.field(m, field)
		member.Description = joinSentences(comment(w.docs, m, field), member.Description, w.oneofRule(field))
		member.Deprecated = isDeprecated(field)
		s.Properties = append(s.Properties, property{w.nameOf(field), member})
		if field.Cardinality() == protoreflect.Required || w.input && isRequired(field, outermost) {
			s.Required = append(s.Required, w.nameOf(field))
		}
	}
	if w.input && m.Descriptor().ExtensionRanges().Len() == 0 {
		s.AdditionalProperties = false
	}
	return s
}

func joinSentences(sentences ...string) string {
	var text string
	for _, sentence := range sentences {
		text = strings.TrimSpace(text + " " + sentence)
	}
	return text
}

// oneofRule says in words what oneOf would, which some model APIs refuse.
func (w *schemaWriter) oneofRule(field protoreflect.FieldDescriptor) string {
	oneof := field.ContainingOneof()
	if !w.input || oneof == nil || oneof.Fields().Len() == 1 {
		return ""
	}
	if oneof.Fields().Len() > maxListed {
		return "Set at most one field of the group " + string(oneof.Name()) + "."
	}
	var names []string
	for member := range each(oneof.Fields()) {
		names = append(names, w.nameOf(member))
	}
	return "Set at most one of " + strings.Join(names, ", ") + "."
}

func (w *schemaWriter) field(m protoreflect.Message, field protoreflect.FieldDescriptor) schema {
	empty := m.NewField(field)
	switch {
	case field.IsList():
		return schema{Type: "array", Items: new(w.single(field, empty.List().NewElement()))}
	case field.IsMap():
		return schema{
			Type:                 "object",
			Properties:           properties{},
			AdditionalProperties: w.single(field.MapValue(), empty.Map().NewValue()),
			PropertyNames:        keySchema(field.MapKey()),
		}
	}
	return w.single(field, empty)
}

// single returns the schema of one value of a field. The empty value leads to a message's Go type.
func (w *schemaWriter) single(field protoreflect.FieldDescriptor, empty protoreflect.Value) schema {
	switch {
	case field.Message() != nil:
		return w.message(empty.Message())
	case field.Enum() != nil:
		return w.enum(field.Enum())
	}
	return w.form(scalarForms[field.Kind()])
}

func (w *schemaWriter) form(f *form) schema {
	if !w.input && f.schema.Type == "number" {
		return schema{Type: []string{"number", "string"}} // "NaN", "Infinity" and "-Infinity"
	}
	return f.schema
}

func (w *schemaWriter) enum(enum protoreflect.EnumDescriptor) schema {
	switch {
	case enum.FullName() == nullValue:
		return schema{Type: "null"}
	case w.input:
		return schema{Type: "string", Enum: valueNames(enum)}
	}
	// A value that this program has no name for is written as its number.
	return schema{Type: []string{"string", "integer"}, Examples: valueNames(enum)}
}

func valueNames(enum protoreflect.EnumDescriptor) []string {
	var names []string
	for value := range each(enum.Values()) {
		names = append(names, string(value.Name()))
	}
	return names
}

// keySchema returns the schema of a map's keys, or nil if any string will do.
func keySchema(key protoreflect.FieldDescriptor) *schema {
	switch scalarForms[key.Kind()] {
	case boolForm:
		return &schema{Type: "string", Enum: []string{"true", "false"}}
	case int32Form, int64Form:
		return &int64Form.schema
	case uint32Form, uint64Form:
		return &uint64Form.schema
	}
	return nil
}
