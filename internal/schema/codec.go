package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// FieldDocs is [Docs] as a function.
type FieldDocs = func(owner reflect.Type, goFieldName string) string

// A Codec takes over the JSON of a family of types. server.Codec states its contract.
type Codec struct {
	Handles      func(t reflect.Type) bool
	InputSchema  func(t reflect.Type, docs FieldDocs) json.RawMessage
	OutputSchema func(t reflect.Type, docs FieldDocs) json.RawMessage
	Decode       func(data []byte, v any) error
	Encode       func(v any) ([]byte, error)
}

// codecFor returns the first codec that handles t, or nil.
func (s *Set) codecFor(t reflect.Type) *Codec {
	for i := range s.Codecs {
		if s.Codecs[i].Handles(t) {
			return &s.Codecs[i]
		}
	}
	return nil
}

// A coding is what is known of a type that a Codec handles.
type coding struct {
	*Codec
	inType, outType string // the schemas' types, or "" for one that has none or several
}

// byCodec completes n if a codec handles its type, and reports whether one does.
func (c *compiler) byCodec(n *node) bool {
	codec := c.set.codecFor(n.typ)
	if codec == nil {
		c.checkEmbedded(n.typ)
		c.checkUncoded(n.typ)
		return false
	}
	n.in = fromCodec
	n.out = toCodec
	n.coding = &coding{
		Codec:   codec,
		inType:  c.checkCodecSchema(n.typ, codec.InputSchema(n.typ, nil)),
		outType: c.checkCodecSchema(n.typ, codec.OutputSchema(n.typ, nil)),
	}
	c.nodes[n.typ] = n
	return true
}

// checkEmbedded refuses a struct that would promote the fields of a codec's type, out of the codec's reach.
func (c *compiler) checkEmbedded(t reflect.Type) {
	if len(c.set.Codecs) == 0 || t.Kind() != reflect.Struct {
		return
	}
	for f := range t.Fields() {
		inner := f.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if f.Anonymous && name == "" && inner.Kind() == reflect.Struct && c.set.codecFor(inner) != nil {
			c.fault(placeOf(t, f.Name), "a %s has JSON of its own, and cannot be embedded; give the field a name", inner)
		}
	}
}

// checkCodecSchema returns the schema's type.
func (c *compiler) checkCodecSchema(t reflect.Type, schema []byte) string {
	if !valid(schema) || rawjson.Kind(schema) != '{' {
		c.fault(t.String(), "its Codec's schema is not a JSON object")
		return ""
	}
	for name := range rawjson.Members(rawjson.Get(schema, "$defs")) {
		if !bytes.Contains(name, []byte(".")) {
			c.fault(t.String(), "its Codec's schema has %q under $defs; put a dot in the name, as in \"package.Type\"", name)
		}
	}
	return rawjson.String(rawjson.Get(schema, "type"))
}

// coded writes the keywords of a codec's type, and keeps its $defs for the end of the document.
func (w *writer) coded(n *node, description string) {
	schemaOf := n.coding.OutputSchema
	if w.input {
		schemaOf = n.coding.InputSchema
	}
	var docs FieldDocs
	if w.docs != nil {
		docs = w.docs.FieldDoc
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, schemaOf(n.typ, docs)) // It was found valid when compiled.
	schema := compact.Bytes()

	w.text("title", n.title)
	w.text("description", strings.TrimSpace(description+" "+rawjson.String(rawjson.Get(schema, "description"))))
	if n.deprecated {
		w.raw("deprecated", "true")
	}
	for name, value := range rawjson.Members(schema) {
		switch name := string(name); {
		case name == "$defs":
			w.keepCodecDefs(value)
		case name == "description", name == "title" && n.title != "", name == "deprecated" && n.deprecated:
		default:
			w.raw(name, string(value))
		}
	}
}

// A codecDef is a member of the $defs of a codec's schema.
type codecDef struct{ name, schema string }

func (w *writer) keepCodecDefs(defs []byte) {
	for name, schema := range rawjson.Members(defs) {
		if !slices.ContainsFunc(w.codecDefs, func(kept codecDef) bool { return kept.name == string(name) }) {
			w.codecDefs = append(w.codecDefs, codecDef{string(name), string(schema)})
		}
	}
}

// coded decodes a value of a codec's type.
func (d *decoder) coded(n *node, v reflect.Value, value []byte) {
	err := n.coding.Decode(value, v.Addr().Interface())
	mistakes, _ := errors.AsType[Mistakes](err)
	if len(mistakes) == 0 {
		d.refused(err, value)
		return
	}
	for _, m := range mistakes {
		if d.stopped {
			return
		}
		d.fail("%s", m.Problem)
		d.mistakes[len(d.mistakes)-1].Path = clip(m.Path, maxPath)
	}
}

// encode appends the JSON of the value that pointer points to.
func (c *Codec) encode(b []byte, pointer any) ([]byte, error) {
	data, err := c.Encode(pointer)
	if err != nil {
		return b, err
	}
	if rawjson.Check(data) != nil {
		return b, fmt.Errorf("the Codec of %T wrote %s, which is not JSON", pointer, echo(data))
	}
	return append(b, data...), nil
}

// EncodeAny is the function [EncodeAny] with the set's codecs.
func (s *Set) EncodeAny(v any) ([]byte, error) {
	if len(s.Codecs) == 0 {
		return EncodeAny(v)
	}
	s.codecOptionsOnce.Do(func() {
		usual, _ := jsonv2.GetOption(openOptions(), jsonv2.WithMarshalers)
		s.codecOptions = jsonv2.JoinOptions(openOptions(), jsonv2.WithMarshalers(jsonv2.JoinMarshalers(s.codecMarshalers(), usual)))
	})
	return jsonv2.Marshal(v, s.codecOptions)
}

// codecMarshalers reach the codecs' types inside a value that was not compiled.
func (s *Set) codecMarshalers() *jsonv2.Marshalers {
	return jsonv2.MarshalToFunc(func(e *jsontext.Encoder, pointer any) error {
		codec := s.codecFor(reflect.TypeOf(pointer).Elem())
		if codec == nil {
			return errors.ErrUnsupported
		}
		data, err := codec.Encode(pointer)
		if err != nil {
			return err
		}
		return e.WriteValue(data)
	})
}
