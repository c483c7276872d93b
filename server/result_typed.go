package server

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/schema"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/internal/wire/scratch"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A Result is a tool's value together with text, content or _meta of its own.
// A tool that returns a Result[T] has the output schema of one that returns a T.
type Result[T any] struct {
	// Value is sent as if the function had returned it alone.
	Value T

	// Text, if not empty, is the first block of content. It takes the place of the text
	// that repeats Value's JSON, so it must say enough for hosts that show a model only the content.
	Text string

	// Content follows that text.
	Content []mcp.Content

	// Meta holds members of the result's _meta, which is for the client program and not for the model.
	Meta map[string]any
}

// An anyResult is a Result of any type, or a pointer to one.
type anyResult interface {
	untyped() Result[any]

	// encoder is toolEncoder for the type of Value.
	encoder(s *Server, d *draft) (encoder[any], *schema.Type)
}

func (r Result[T]) untyped() Result[any] {
	return Result[any]{r.Value, r.Text, r.Content, r.Meta}
}

func (Result[T]) encoder(s *Server, d *draft) (encoder[any], *schema.Type) {
	encodeValue, output := toolEncoder[T](s, d)
	return func(loan *scratch.Loan, out any) (*mcp.Result, error) {
		r, _ := out.(Result[T])
		if pointer, _ := out.(*Result[T]); pointer != nil {
			r = *pointer
		}
		res, err := encodeValue(loan, r.Value)
		if err != nil {
			return nil, err
		}
		return r.addTo(s, res)
	}, output
}

// zeroResult returns a zero Result if t is one or points to one, and otherwise nil.
func (d *draft) zeroResult(t reflect.Type) anyResult {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if !t.Implements(reflect.TypeFor[anyResult]()) {
		return nil
	}
	if t.PkgPath() != reflect.TypeFor[anyResult]().PkgPath() {
		d.mistake("its result embeds a server.Result or points to a pointer: return the Result itself, with your fields in its Value")
		return nil
	}
	return reflect.Zero(t).Interface().(anyResult)
}

// untypedResult encodes a Result that a function returned as an any.
func untypedResult(s *Server, loan *scratch.Loan, out anyResult) (*mcp.Result, error) {
	if v := reflect.ValueOf(out); v.Kind() == reflect.Pointer && v.IsNil() {
		return toolResult(nil)
	}
	r := out.untyped()
	res, err := schemalessResult(s, loan, r.Value)
	if err != nil {
		return nil, err
	}
	return r.addTo(s, res)
}

// addTo adds all but r's Value to res, which was made of that Value.
func (r Result[T]) addTo(s *Server, res *mcp.Result) (*mcp.Result, error) {
	var blocks [][]byte
	if r.Text != "" {
		blocks = append(blocks, textBlock(r.Text))
	}
	if r.Text == "" || res.Fields.Get("structuredContent") == nil {
		blocks = slices.AppendSeq(blocks, rawjson.Elements(res.Fields.Get("content")))
	}
	for _, block := range r.Content {
		if err := checkContent(block); err != nil {
			return nil, err
		}
		data, err := rawjson.Marshal(block)
		if err != nil {
			return nil, err
		}
		blocks = append(blocks, data)
	}
	res.Fields = res.Fields.With("content", rawjson.Array(blocks))
	for _, name := range slices.Sorted(maps.Keys(r.Meta)) {
		data, err := s.types.EncodeAny(r.Meta[name])
		if err != nil {
			return nil, fmt.Errorf("_meta %q: %w", name, err)
		}
		res.Meta = res.Meta.With(name, data)
	}
	return res, nil
}

func textBlock(text string) []byte {
	return append(rawjson.AppendQuote([]byte(`{"type":"text","text":`), text), '}')
}

// NoOutputSchema leaves the tool's output schema out of its definition. Its results
// still have structured content. [Config.NoOutputSchema] does this for every tool.
func (d *ToolDef) NoOutputSchema() *ToolDef {
	d.noOutputSchema = true
	return d
}
