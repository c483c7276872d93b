package server

import (
	"fmt"
	"reflect"

	"github.com/toolbus-mcp/toolbus/internal/schema"
)

// Docs is the [Option] that supplies descriptions which declarations leave out.
// Package doccomment makes one from the doc comments of a program's source, and so does the
// command toolbus-docs. A server may have several: the last that knows an answer gives it.
type Docs struct {
	// Func describes the function of a tool, resource or prompt, or returns "".
	Func func(fn any) string

	// Field describes a field of the struct type owner, or returns "".
	Field func(owner reflect.Type, goFieldName string) string

	// Constants lists the values of a named type, or returns nil. A tool's input
	// schema shows them as an enum, but other values are not refused.
	Constants func(t reflect.Type) []Constant

	// Err says why the source could not be read. It is a start-up mistake.
	Err error
}

// A Constant is a declared value of a type.
type Constant struct {
	Name  string
	Value string // a string's text, or an integer in decimal
}

func (d Docs) apply(s *Server) {
	earlier := s.docs
	if d.Func != nil {
		s.docs.Func = func(fn any) string { return earlier.describe(d.Func(fn), fn) }
	}
	if d.Field != nil {
		s.docs.Field = func(owner reflect.Type, goFieldName string) string {
			if text := d.Field(owner, goFieldName); text != "" || earlier.Field == nil {
				return text
			}
			return earlier.Field(owner, goFieldName)
		}
	}
	if earlierConstants := s.types.Constants; d.Constants != nil {
		s.types.Constants = func(t reflect.Type) (constants []schema.Constant) {
			for _, constant := range d.Constants(t) {
				constants = append(constants, schema.Constant(constant))
			}
			if constants == nil && earlierConstants != nil {
				return earlierConstants(t)
			}
			return constants
		}
	}
	if d.Err != nil {
		s.mistakes = append(s.mistakes, fmt.Errorf("doc comments: %w", d.Err))
	}
}

// describe returns the description that was given, or else the doc comment of fn.
func (d Docs) describe(given string, fn any) string {
	if given != "" || d.Func == nil || fn == nil {
		return given
	}
	return d.Func(fn)
}

func (d Docs) fields() schema.Docs {
	if d.Field == nil {
		return nil
	}
	return fieldDocs(d.Field)
}

type fieldDocs func(owner reflect.Type, goFieldName string) string

func (f fieldDocs) FieldDoc(owner reflect.Type, goFieldName string) string {
	return f(owner, goFieldName)
}
