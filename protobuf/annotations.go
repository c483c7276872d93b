package protobuf

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/toolbus-mcp/toolbus/server"
)

// The option google.api.field_behavior, and two of its values.
const (
	fieldBehavior protowire.Number = 1052

	required   = 2
	outputOnly = 3
)

// isRequired reports whether a caller must send a field. REQUIRED counts only in the
// outermost message, since an update leaves out the fields of a resource that do not change.
func isRequired(field protoreflect.FieldDescriptor, outermost bool) bool {
	if field.Cardinality() == protoreflect.Required {
		return true
	}
	// REQUIRED on the members of a oneof means that one of them is.
	oneof := field.ContainingOneof()
	return outermost && (oneof == nil || oneof.Fields().Len() == 1) && hasBehavior(field, required)
}

var behaviorsByField sync.Map // protoreflect.FieldDescriptor to []uint64

func hasBehavior(field protoreflect.FieldDescriptor, behavior uint64) bool {
	known, ok := behaviorsByField.Load(field)
	if !ok {
		known, _ = behaviorsByField.LoadOrStore(field, readBehaviors(field))
	}
	return slices.Contains(known.([]uint64), behavior)
}

// readBehaviors reads the options' wire form, and so needs no package that declares the option.
func readBehaviors(field protoreflect.FieldDescriptor) []uint64 {
	options, err := proto.Marshal(field.Options())
	if err != nil {
		return nil
	}
	var behaviors []uint64
	for len(options) > 0 {
		number, wireType, size := protowire.ConsumeField(options)
		if size < 0 {
			break
		}
		values := options[protowire.SizeTag(number):size]
		options = options[size:]
		if number != fieldBehavior {
			continue
		}
		if wireType == protowire.BytesType { // The list is packed.
			values, _ = protowire.ConsumeBytes(values)
		}
		for len(values) > 0 {
			behavior, size := protowire.ConsumeVarint(values)
			if size < 0 {
				break
			}
			behaviors = append(behaviors, behavior)
			values = values[size:]
		}
	}
	return behaviors
}

func isDeprecated(field protoreflect.FieldDescriptor) bool {
	options, _ := field.Options().(*descriptorpb.FieldOptions)
	return options.GetDeprecated()
}

// comment returns the doc comment of a field in the generated code, where protoc-gen-go copies the .proto file's.
func comment(docs server.FieldDocs, m protoreflect.Message, field protoreflect.FieldDescriptor) string {
	if docs == nil {
		return ""
	}
	owner := reflect.TypeOf(m.Interface()).Elem()
	if oneof := field.ContainingOneof(); oneof != nil && !oneof.IsSynthetic() {
		owner = oneofWrapper(m, field)
	}
	if owner == nil || owner.Kind() != reflect.Struct {
		return ""
	}
	for f := range owner.Fields() {
		if slices.Contains(strings.Split(f.Tag.Get("protobuf"), ","), "name="+field.TextName()) {
			return docs(owner, f.Name)
		}
	}
	return ""
}

// oneofWrapper returns the generated struct that holds one member of a oneof, or nil if there is none.
func oneofWrapper(m protoreflect.Message, field protoreflect.FieldDescriptor) reflect.Type {
	probe := m.New()
	probe.Set(field, probe.NewField(field))
	for f, value := range reflect.ValueOf(probe.Interface()).Elem().Fields() {
		if f.Tag.Get("protobuf_oneof") != "" && !value.IsNil() {
			return value.Elem().Type().Elem()
		}
	}
	return nil
}
