package protobuf_test

import (
	"fmt"
	"strings"
	"sync"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
)

// An order is a Go type for a message that has every kind of field, with no generated code.
type order struct{ message *dynamicpb.Message }

func (o *order) ProtoReflect() protoreflect.Message {
	if o.message == nil {
		o.message = dynamicpb.NewMessage(orderDescriptor())
	}
	return o.message
}

var orderDescriptor = sync.OnceValue(func() protoreflect.MessageDescriptor {
	fields := []string{
		`name: "order_id" type: TYPE_INT64`,
		`name: "etag" type: TYPE_STRING`,
		`name: "paid" type: TYPE_BOOL`,
		`name: "count" type: TYPE_UINT32`,
		`name: "serial" type: TYPE_FIXED64`,
		`name: "weight" type: TYPE_DOUBLE`,
		`name: "ratio" type: TYPE_FLOAT options {deprecated: true}`,
		`name: "photo" type: TYPE_BYTES`,
		`name: "state" type_name: "State"`,
		`name: "card" type: TYPE_STRING oneof_index: 0`,
		`name: "voucher" type: TYPE_SINT32 oneof_index: 0`,
		`name: "floor" type: TYPE_INT32 oneof_index: 1 proto3_optional: true`,
		`name: "parts" type_name: "Order" label: LABEL_REPEATED`,
		`name: "stock" type_name: "Order.StockEntry" label: LABEL_REPEATED`,
		`name: "flags" type_name: "Order.FlagsEntry" label: LABEL_REPEATED`,
		`name: "renamed" json_name: "other-name" type: TYPE_STRING`,
		`name: "nothing" type_name: ".google.protobuf.NullValue"`,
	}
	for _, known := range []string{
		"Timestamp", "Duration", "FieldMask", "Any", "Struct", "Value", "ListValue", "Empty", "BoolValue", "StringValue",
		"BytesValue", "FloatValue", "DoubleValue", "Int32Value", "UInt32Value", "Int64Value", "UInt64Value",
	} {
		fields = append(fields, fmt.Sprintf(`name: %q type_name: ".google.protobuf.%s"`, strings.ToLower(known), known))
	}
	text := `name: "order.proto" syntax: "proto3"`
	for _, name := range []string{"timestamp", "duration", "field_mask", "any", "struct", "empty", "wrappers"} {
		text += fmt.Sprintf(` dependency: "google/protobuf/%s.proto"`, name)
	}
	text += `
		enum_type {name: "State" value {name: "STATE_UNSPECIFIED" number: 0} value {name: "OPEN" number: 1}}
		message_type {
			name: "Order" oneof_decl {name: "payment"} oneof_decl {name: "_floor"}
			nested_type {name: "StockEntry" options {map_entry: true}
				field {name: "key" number: 1 type: TYPE_INT32} field {name: "value" number: 2 type_name: "State"}}
			nested_type {name: "FlagsEntry" options {map_entry: true}
				field {name: "key" number: 1 type: TYPE_BOOL} field {name: "value" number: 2 type_name: "Order"}}`
	for i, field := range fields {
		text += fmt.Sprintf(" field {number: %d %s}", i+1, field)
	}
	var source descriptorpb.FileDescriptorProto
	if err := prototext.Unmarshal([]byte(text+"}"), &source); err != nil {
		panic(err)
	}
	// google.api.field_behavior: order_id is IMMUTABLE and REQUIRED, packed, and etag is OUTPUT_ONLY, not packed.
	setOptions(source.MessageType[0].Field[0], protowire.AppendBytes(protowire.AppendTag(nil, 1052, protowire.BytesType), []byte{5, 2}))
	setOptions(source.MessageType[0].Field[1], protowire.AppendVarint(protowire.AppendTag(nil, 1052, protowire.VarintType), 3))
	file, err := protodesc.NewFile(&source, protoregistry.GlobalFiles)
	if err != nil {
		panic(err)
	}
	return file.Messages().Get(0)
})

func setOptions(field *descriptorpb.FieldDescriptorProto, wire []byte) {
	field.Options = new(descriptorpb.FieldOptions)
	field.Options.ProtoReflect().SetUnknown(wire)
}
