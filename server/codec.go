package server

import (
	"encoding/json"
	"errors"
	"reflect"

	"github.com/toolbus-mcp/toolbus/internal/schema"
)

// A Codec is the [Option] that takes over the JSON of a family of types, wherever
// they are in arguments or results. Package protobuf makes one for generated messages.
// All its functions must be set, and safe for concurrent use.
type Codec struct {
	// Handles reports whether t, which is never a pointer, is of the family.
	// If several codecs handle a type, the first that was given to [New] is used.
	Handles func(t reflect.Type) bool

	// InputSchema and OutputSchema return the JSON Schemas of what Decode takes and
	// Encode writes. The server enforces neither. docs is nil if the server has none.
	//
	// A schema may have $defs, and refer to them as "#/$defs/NAME", but not to "#".
	// They move to the top of the tool's schema, so a name must have the same meaning
	// for every type, and a dot in it, which keeps it apart from the server's own names.
	InputSchema  func(t reflect.Type, docs FieldDocs) json.RawMessage
	OutputSchema func(t reflect.Type, docs FieldDocs) json.RawMessage

	// Decode reads one valid JSON value into v, a pointer to a zero value, and keeps no
	// reference to data. A model reads its error, which names fields if it is [Mistakes].
	Decode func(data []byte, v any) error

	// Encode returns the JSON, on one line, of what v points to. v is not nil.
	Encode func(v any) ([]byte, error)
}

// FieldDocs returns the doc comment of a field of the struct type owner, or "".
type FieldDocs = func(owner reflect.Type, goFieldName string) string

// A Mistake is one thing wrong with an argument. Its Path, such as filters[2].name, is empty
// for the value as a whole. Its Problem reads on from there: "must be at most 50, got 70".
type Mistake = schema.Mistake

// Mistakes is an error that lists what is wrong with a value. The server puts
// the value's own place in front of each path, and reports the first 20.
type Mistakes = schema.Mistakes

func (c Codec) apply(s *Server) {
	if c.Handles == nil || c.InputSchema == nil || c.OutputSchema == nil || c.Decode == nil || c.Encode == nil {
		s.mistakes = append(s.mistakes, errors.New("a Codec needs Handles, InputSchema, OutputSchema, Decode and Encode"))
		return
	}
	s.types.Codecs = append(s.types.Codecs, schema.Codec(c))
}

func (s *Server) warnOfMessage(goType, cure string) {
	s.logger().Warn("a protobuf message is treated as a plain struct, so its JSON is not protojson's", "type", goType, "cure", cure)
}
