// Package protobuf lets tools take and return protocol buffer messages, in the
// JSON that protojson reads and writes. With [Messages], a unary method of a gRPC
// service is a tool as it stands. The mapping is in docs/reference/protobuf.md.
//
// It is a module of its own, so that other servers do not depend on protobuf.
package protobuf

import (
	"bytes"
	"encoding/json"
	"reflect"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/toolbus-mcp/toolbus/server"
)

// Messages is the option that gives generated messages and enums protojson's
// form, wherever they are in a tool's arguments or results.
func Messages() server.Option {
	return Options{}.Messages()
}

// Options change the JSON as the fields of the same names in [protojson.MarshalOptions] do.
type Options struct {
	// UseProtoNames has schemas and results say user_id, not userId. Arguments may use either.
	UseProtoNames bool

	// EmitDefaultValues writes a false, 0, "" or empty list that would be left out,
	// so that a model need not infer it. Fields that track presence stay out until set.
	EmitDefaultValues bool
}

// Messages is the function [Messages] with these options.
func (o Options) Messages() server.Option {
	return server.Codec{
		Handles: isGenerated,
		InputSchema: func(t reflect.Type, docs server.FieldDocs) json.RawMessage {
			w := schemaWriter{Options: o, docs: docs, input: true}
			return w.document(reflect.New(t).Interface())
		},
		OutputSchema: func(t reflect.Type, docs server.FieldDocs) json.RawMessage {
			w := schemaWriter{Options: o, docs: docs}
			return w.document(reflect.New(t).Interface())
		},
		Decode: o.decode,
		Encode: o.encode,
	}
}

// isGenerated reports whether t is a message or an enum, and not a struct that only embeds one.
func isGenerated(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Int32:
		return t.Implements(reflect.TypeFor[protoreflect.Enum]())
	case reflect.Struct:
		if !reflect.PointerTo(t).Implements(reflect.TypeFor[proto.Message]()) {
			return false
		}
		for f := range t.Fields() {
			if f.Anonymous {
				return false
			}
		}
		return true
	}
	return false
}

// nameOf returns the name of a field in schemas and results.
func (o Options) nameOf(field protoreflect.FieldDescriptor) string {
	if o.UseProtoNames {
		return field.TextName()
	}
	return field.JSONName()
}

func (o Options) encode(v any) ([]byte, error) {
	if enum, ok := v.(protoreflect.Enum); ok {
		return encodeEnum(enum)
	}
	marshal := protojson.MarshalOptions{UseProtoNames: o.UseProtoNames, EmitDefaultValues: o.EmitDefaultValues}
	data, err := marshal.Marshal(v.(proto.Message))
	if err != nil {
		return nil, err
	}
	// protojson adds spaces that differ from one build to the next.
	compact := bytes.NewBuffer(make([]byte, 0, len(data)))
	err = json.Compact(compact, data)
	return compact.Bytes(), err
}

func encodeEnum(enum protoreflect.Enum) ([]byte, error) {
	if enum.Descriptor().FullName() == nullValue {
		return []byte("null"), nil
	}
	if value := enum.Descriptor().Values().ByNumber(enum.Number()); value != nil {
		return json.Marshal(value.Name())
	}
	return json.Marshal(enum.Number())
}
