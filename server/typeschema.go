package server

import (
	"encoding/json"
	"reflect"
)

// TypeSchema is the [Option] that gives a JSON Schema to a type that you cannot add
// methods to. It stands in for a JSONSchema method, and wins over one. Of two for
// one type, the last counts.
//
//	server.TypeSchema[semver.Version](`{"type": "string", "examples": ["1.4.2"]}`)
//
// The schema describes the JSON that T already has, and does not change it. It must not use $ref.
func TypeSchema[T any, JSON ~string | ~[]byte](schema JSON) Option {
	return typeSchema{reflect.TypeFor[T](), json.RawMessage(string(schema))}
}

type typeSchema struct {
	of     reflect.Type
	schema json.RawMessage
}

func (o typeSchema) apply(s *Server) { s.types.SetSchema(o.of, o.schema) }
