package openapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/openapi/internal/request"
	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

const (
	// maxDefinitionBytes is 16 KB, for a tool as it is listed.
	maxDefinitionBytes = 16_000

	// frameBytes is kept for all but the description and the schemas:
	// the name, a gateway's prefix, the hints, the note on a cut and the JSON around them.
	frameBytes = 600

	maxDescriptionBytes = 6_000
)

// A tool serves one operation.
type tool struct {
	api        *API
	op         *spec.Operation
	inputs     *spec.Operation // op, without the parameters that no argument may set
	base       *url.URL
	definition mcp.Tool
	isCut      bool // The definition lacks some of the description or of the input schema.
}

func (a *API) newTool(op *spec.Operation, name, schemaToolName string, withOutput bool) (*tool, error) {
	switch {
	case op.Problem != nil:
		return nil, op.Problem
	case name == "":
		return nil, errors.New("the document has this method and path twice")
	case op.Method == http.MethodTrace:
		return nil, errors.New("TRACE echoes the request, which would show its credentials to the model")
	}
	base, err := a.servers.of(op, name)
	if err != nil {
		return nil, err
	}
	t := &tool{api: a, op: op, inputs: withoutIgnored(a.client.Credentials.Inputs(a.doc, op)), base: base}
	return t, t.define(name, schemaToolName, withOutput)
}

// withoutIgnored returns op without the header parameters that are never sent, such as Host.
func withoutIgnored(op *spec.Operation) *spec.Operation {
	if !slices.ContainsFunc(op.Parameters, request.Ignores) {
		return op
	}
	inputs := *op
	inputs.Parameters = slices.DeleteFunc(slices.Clone(op.Parameters), request.Ignores)
	return &inputs
}

// define shares the room of a definition: first the description, then the input schema, then the output schema.
func (t *tool) define(name, schemaToolName string, withOutput bool) error {
	whole := describe(t.op)
	description, size := clipQuoted(whole, maxDescriptionBytes)
	ending, endingSize := clipQuoted(route(t.op), maxDescriptionBytes)
	room := maxDefinitionBytes - frameBytes - size - endingSize
	schema, isCut, err := t.api.schemas.Listed(t.inputs, room)
	if err != nil {
		return err
	}
	if err := rawjson.Check(schema); err != nil { // A default or an enum may repeat a name, and the server would refuse all tools for it.
		return fmt.Errorf("the schema of its arguments is not valid JSON: %w", err)
	}
	t.isCut = isCut || description != whole
	if t.isCut {
		description += fmt.Sprintf("\n\nThis definition was shortened. For what is left out, call %s with the tool %q.", schemaToolName, name)
	}
	// The route comes last, where pins look for it. It also leaves no tool without a description.
	description = strings.TrimSpace(description + "\n\n" + ending)
	t.definition = mcp.Tool{Name: name, Description: description, InputSchema: schema, Annotations: hints(t.op.Method)}
	if withOutput {
		t.definition.OutputSchema = t.api.schemas.Output(t.op, room-len(schema))
	}
	return nil
}

// describe returns what the document says of an operation.
func describe(op *spec.Operation) string {
	var parts []string
	if op.Deprecated {
		parts = append(parts, "Deprecated.")
	}
	summary := strings.TrimSpace(op.Summary)
	details := strings.TrimSpace(op.Description)
	if !strings.HasPrefix(details, summary) {
		parts = append(parts, summary)
	}
	if details != "" {
		parts = append(parts, details)
	}
	return strings.Join(parts, "\n\n")
}

// clipQuoted shortens text until it takes at most limit bytes as a JSON string, and returns that size too.
func clipQuoted(text string, limit int) (clipped string, size int) {
	clipped = text
	for keep := len(text); ; {
		size = len(rawjson.Quote(clipped))
		if size <= limit {
			return clipped, size
		}
		keep = int(int64(keep) * int64(limit) / int64(size+len("…")))
		clipped = safetext.Clip(text, keep)
	}
}

func isReadOnly(method string) bool {
	return method == http.MethodGet || method == http.MethodHead || method == http.MethodOptions || method == "QUERY"
}

// hints follow the method. A POST can do anything, so it keeps the protocol's cautious defaults.
func hints(method string) *mcp.ToolAnnotations {
	switch {
	case isReadOnly(method):
		return &mcp.ToolAnnotations{ReadOnly: new(true)}
	case method == http.MethodPut || method == http.MethodDelete:
		return &mcp.ToolAnnotations{ReadOnly: new(false), Destructive: new(true), Idempotent: new(true)}
	case method == http.MethodPatch:
		return &mcp.ToolAnnotations{ReadOnly: new(false), Destructive: new(true)}
	}
	return &mcp.ToolAnnotations{ReadOnly: new(false)}
}

func (t *tool) call(ctx context.Context, arguments json.RawMessage) (*mcp.ToolResult, error) {
	if t.api.refusal != nil {
		return nil, t.api.refusal
	}
	arguments, err := t.api.schemas.Check(t.inputs, arguments)
	if err != nil {
		return nil, err
	}
	req, err := request.New(ctx, t.api.doc, t.base, t.inputs, arguments)
	if err != nil {
		return nil, err
	}
	result, err := t.api.client.Do(t.api.doc, t.op, req)
	if err != nil {
		return nil, &mcp.Error{Code: mcp.CodeInternal, Cause: noResponse{err}}
	}
	if t.definition.OutputSchema != nil && !result.IsError {
		result.StructuredContent = orEmpty(result.StructuredContent, t.definition.OutputSchema)
	}
	return result, nil
}

// orEmpty gives a success with no JSON, such as a 204, a value that fits the output schema. Clients fail the call without one.
func orEmpty(structured, schema json.RawMessage) json.RawMessage {
	switch {
	case !rawjson.IsNull(structured):
		return structured
	case rawjson.String(rawjson.Get(schema, "type")) == "object":
		return json.RawMessage("{}")
	}
	return json.RawMessage("null")
}

// A noResponse carries a failure to reach the API through package server, which makes text of any error but an [*mcp.Error].
type noResponse struct{ error }
