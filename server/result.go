package server

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/schema"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	textOpen  = `[{"type":"text","text":`
	textClose = `}]`
)

// toolEncoder returns what makes results of a tool's outputs, and their type if they are structured.
func toolEncoder[Out any](s *Server, d *draft) (func(Out) (*mcp.Result, error), *schema.Type) {
	switch any((*Out)(nil)).(type) {
	case *any, *string, *struct{}, *mcp.Content, **mcp.Content, *[]mcp.Content, *mcp.ToolResult, **mcp.ToolResult:
		return func(out Out) (*mcp.Result, error) { return schemalessResult(s, out) }, nil
	}
	if r := d.zeroResult(reflect.TypeFor[Out]()); r != nil {
		encode, output := r.encoder(s, d)
		return func(out Out) (*mcp.Result, error) { return encode(out) }, output
	}
	output := d.compile(s, reflect.TypeFor[Out]())
	return func(out Out) (*mcp.Result, error) { return structuredResult(output.Encode(out)) }, output
}

// schemalessResult goes by the value's own type, so that an any gives what it holds would give.
func schemalessResult[Out any](s *Server, out Out) (*mcp.Result, error) {
	switch out := any(out).(type) {
	case string:
		return textResult(out), nil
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
		return untypedResult(s, out)
	}
	return structuredResult(s.types.EncodeAny(out))
}

func textResult(text string, more ...mcp.Member) *mcp.Result {
	return quotedResult(rawjson.AppendQuote(textBuffer(rawjson.QuotedSize(len(text))), text), more...)
}

func structuredResult(data []byte, err error) (*mcp.Result, error) {
	if err != nil {
		return nil, err
	}
	content := rawjson.AppendQuoteBytes(textBuffer(rawjson.QuotedJSONSize(data)), data)
	return quotedResult(content, mcp.Member{Name: "structuredContent", Value: data}), nil
}

// textBuffer starts content that is one text block, with room for the quoted text.
func textBuffer(quotedSize int) []byte {
	return append(make([]byte, 0, len(textOpen)+quotedSize+len(textClose)), textOpen...)
}

// quotedResult ends what textBuffer started. The Result and its Fields are one allocation.
func quotedResult(content []byte, more ...mcp.Member) *mcp.Result {
	r := new(struct {
		mcp.Result
		room [2]mcp.Member
	})
	r.room[0] = mcp.Member{Name: "content", Value: append(content, textClose...)}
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
