package server

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/schema"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/internal/wire/scratch"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	textOpen  = `[{"type":"text","text":`
	textClose = `}]`
)

// An encoder makes the result for a tool's output. The loan may be nil.
type encoder[Out any] func(loan *scratch.Loan, out Out) (*mcp.Result, error)

// toolEncoder returns the encoder of a tool's outputs, and their type if they are structured.
func toolEncoder[Out any](s *Server, d *draft) (encoder[Out], *schema.Type) {
	switch any((*Out)(nil)).(type) {
	case *any, *string, *struct{}, *mcp.Content, **mcp.Content, *[]mcp.Content, *mcp.ToolResult, **mcp.ToolResult:
		return func(loan *scratch.Loan, out Out) (*mcp.Result, error) { return schemalessResult(s, loan, out) }, nil
	}
	if r := d.zeroResult(reflect.TypeFor[Out]()); r != nil {
		encode, output := r.encoder(s, d)
		return func(loan *scratch.Loan, out Out) (*mcp.Result, error) { return encode(loan, out) }, output
	}
	output := d.compile(s, reflect.TypeFor[Out]())
	return func(loan *scratch.Loan, out Out) (*mcp.Result, error) {
		return structuredResult(loan, func(dst []byte) ([]byte, error) { return output.Append(dst, out) })
	}, output
}

// schemalessResult goes by the value's own type, so that an any gives what it holds would give.
func schemalessResult[Out any](s *Server, loan *scratch.Loan, out Out) (*mcp.Result, error) {
	switch out := any(out).(type) {
	case string:
		return textResult(loan, out)
	case nil, struct{}:
		return toolResult(nil)
	case mcp.Content:
		return toolResult(&mcp.ToolResult{Content: []mcp.Content{out}})
	case *mcp.Content:
		if out == nil {
			return toolResult(nil)
		}
		return toolResult(&mcp.ToolResult{Content: []mcp.Content{*out}})
	case []mcp.Content:
		return toolResult(&mcp.ToolResult{Content: out})
	case mcp.ToolResult:
		return toolResult(&out)
	case *mcp.ToolResult:
		return toolResult(out)
	case anyResult:
		return untypedResult(s, loan, out)
	}
	return structuredResult(loan, func(dst []byte) ([]byte, error) {
		data, err := s.types.EncodeAny(out)
		return append(dst, data...), err
	})
}

func textResult(loan *scratch.Loan, text string, more ...mcp.Member) (*mcp.Result, error) {
	content, err := loan.Build(func(dst []byte) ([]byte, error) {
		return append(rawjson.AppendQuote(openText(dst, len(text)), text), textClose...), nil
	})
	return contentResult(content, more...), err
}

// structuredResult gives the JSON that appendValue writes twice, as it is and as text. Both share one buffer.
func structuredResult(loan *scratch.Loan, appendValue func(dst []byte) ([]byte, error)) (*mcp.Result, error) {
	var valueEnd int
	both, err := loan.Build(func(dst []byte) ([]byte, error) {
		value, err := appendValue(dst)
		if err != nil {
			return nil, err
		}
		valueEnd = len(value)
		return append(rawjson.AppendQuoteBytes(openText(value, len(value)), value), textClose...), nil
	})
	if err != nil {
		return nil, err
	}
	return contentResult(both[valueEnd:], mcp.Member{Name: "structuredContent", Value: slices.Clip(both[:valueEnd])}), nil
}

// openText starts content that is one text block, and leaves room to quote a text of that size.
func openText(dst []byte, size int) []byte {
	dst = slices.Grow(dst, len(textOpen)+rawjson.QuotedSize(size)+len(textClose))
	return append(dst, textOpen...)
}

// contentResult makes a Result and its Fields in one allocation.
func contentResult(content []byte, more ...mcp.Member) *mcp.Result {
	r := new(struct {
		mcp.Result
		room [2]mcp.Member
	})
	r.room[0] = mcp.Member{Name: "content", Value: slices.Clip(content)}
	r.Fields = slices.Clip(append(r.room[:1], more...))
	return &r.Result
}

func toolResult(given *mcp.ToolResult) (*mcp.Result, error) {
	var r mcp.ToolResult
	if given != nil {
		r = *given
	}
	if len(r.Content) == 0 && r.StructuredContent != nil {
		// Some hosts show a model only the content.
		r.Content = []mcp.Content{mcp.Text(string(r.StructuredContent))}
	}
	for _, block := range r.Content {
		if err := checkContent(block); err != nil {
			return nil, err
		}
	}
	return mcp.NewResult(r)
}

// checkContent catches the blocks that would make a client refuse the whole result.
func checkContent(block mcp.Content) error {
	if block.Type == "" || block.Type == mcp.ContentResource && block.Resource == nil {
		return errors.New("a content block is incomplete: make it with mcp.Text, Image, Audio, Embed or Link")
	}
	return nil
}

// sendable marks an encoder's error as the server's own fault.
func sendable(res *mcp.Result, err error) (*mcp.Result, error) {
	if err != nil {
		return nil, unsendable{fmt.Errorf("encoding the result: %w", err)}
	}
	return res, nil
}
