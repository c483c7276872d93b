package protobuf

import (
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

const (
	anyMessage protoreflect.FullName = "google.protobuf.Any"
	anyValue   protoreflect.FullName = "google.protobuf.Value"
	nullValue  protoreflect.FullName = "google.protobuf.NullValue"
)

// A form is the JSON of a scalar, or of a well-known type that is not written field by field.
type form struct {
	schema  schema
	wanted  string        // completes "must be"
	message proto.Message // has this form, so that protojson can judge one value alone
}

var (
	boolForm   = &form{schema{Type: "boolean"}, "true or false", &wrapperspb.BoolValue{}}
	stringForm = &form{schema{Type: "string"}, "a string", &wrapperspb.StringValue{}}
	bytesForm  = &form{schema{Type: "string", ContentEncoding: "base64"}, "a base64 string", &wrapperspb.BytesValue{}}
	floatForm  = &form{schema{Type: "number"}, "a number that fits a 32-bit float", &wrapperspb.FloatValue{}}
	doubleForm = &form{schema{Type: "number"}, "a number", &wrapperspb.DoubleValue{}}
	int32Form  = &form{schema{Type: "integer"}, "an integer from -2147483648 to 2147483647", &wrapperspb.Int32Value{}}
	uint32Form = &form{
		schema{Type: "integer", Minimum: new(0)},
		"an integer from 0 to 4294967295",
		&wrapperspb.UInt32Value{},
	}
	int64Form = &form{
		schema{Type: "string", Pattern: "^-?[0-9]+$"},
		`a 64-bit integer in a string, such as "42"`,
		&wrapperspb.Int64Value{},
	}
	uint64Form = &form{
		schema{Type: "string", Pattern: "^[0-9]+$"},
		`an unsigned 64-bit integer in a string, such as "42"`,
		&wrapperspb.UInt64Value{},
	}
)

var scalarForms = map[protoreflect.Kind]*form{
	protoreflect.BoolKind:     boolForm,
	protoreflect.StringKind:   stringForm,
	protoreflect.BytesKind:    bytesForm,
	protoreflect.FloatKind:    floatForm,
	protoreflect.DoubleKind:   doubleForm,
	protoreflect.Int32Kind:    int32Form,
	protoreflect.Sint32Kind:   int32Form,
	protoreflect.Sfixed32Kind: int32Form,
	protoreflect.Uint32Kind:   uint32Form,
	protoreflect.Fixed32Kind:  uint32Form,
	protoreflect.Int64Kind:    int64Form,
	protoreflect.Sint64Kind:   int64Form,
	protoreflect.Sfixed64Kind: int64Form,
	protoreflect.Uint64Kind:   uint64Form,
	protoreflect.Fixed64Kind:  uint64Form,
}

var wellKnownForms = map[protoreflect.FullName]*form{
	"google.protobuf.BoolValue":   boolForm,
	"google.protobuf.StringValue": stringForm,
	"google.protobuf.BytesValue":  bytesForm,
	"google.protobuf.FloatValue":  floatForm,
	"google.protobuf.DoubleValue": doubleForm,
	"google.protobuf.Int32Value":  int32Form,
	"google.protobuf.UInt32Value": uint32Form,
	"google.protobuf.Int64Value":  int64Form,
	"google.protobuf.UInt64Value": uint64Form,
	"google.protobuf.Timestamp": {
		schema{Type: "string", Format: "date-time"},
		`an RFC 3339 time, such as "2026-01-31T09:30:00Z"`,
		&timestamppb.Timestamp{},
	},
	"google.protobuf.Duration": {
		schema{Type: "string", Description: `Seconds, such as "90s" or "0.5s".`, Pattern: `^-?[0-9]+(\.[0-9]{1,9})?s$`},
		`seconds with an s after them, such as "90s" or "0.5s"`,
		&durationpb.Duration{},
	},
	"google.protobuf.FieldMask": {
		schema{Type: "string", Description: `Field paths in lowerCamelCase, such as "title,author.displayName".`},
		`a string of field paths in lowerCamelCase, such as "title,author.displayName"`,
		&fieldmaskpb.FieldMask{},
	},
	"google.protobuf.Struct":    {schema{Type: "object", Properties: properties{}}, "an object", &structpb.Struct{}},
	"google.protobuf.ListValue": {schema{Type: "array", Items: &schema{}}, "an array", &structpb.ListValue{}},
	anyValue:                    {schema{}, "JSON whose numbers fit a 64-bit float", &structpb.Value{}},
	anyMessage: {
		schema{Type: "object", Properties: properties{{"@type", schema{
			Type:        "string",
			Description: `"type.googleapis.com/" and the full name of a message. Its fields go beside this one.`,
		}}}},
		`an object with a message's fields and its "@type", such as "type.googleapis.com/package.Message"`,
		&anypb.Any{},
	},
}
