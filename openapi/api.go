package openapi

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"

	"github.com/toolbus-mcp/toolbus/guard/redact"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/openapi/internal/exchange"
	"github.com/toolbus-mcp/toolbus/openapi/internal/input"
	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
	"github.com/toolbus-mcp/toolbus/server"
)

const maxTitleBytes = 200

// An API serves the operations of one document as tools. It is safe for concurrent use.
type API struct {
	doc      *spec.Document
	servers  servers
	schemas  *input.Schemas
	client   *exchange.Client
	server   *server.Server
	served   []*spec.Operation
	problems []Problem

	// refusal, if not nil, fails every call. The document still loads, so that its server can be shown to the user.
	refusal error
}

// A Problem is an operation that is not served, or a mistake in the [Options], such as a pattern that matches nothing.
type Problem struct {
	Operation string // the method and the path, or "" if it is about the options
	Err       error
}

// String returns the problem as one line that is safe to print.
func (p Problem) String() string {
	if p.Operation == "" {
		return safetext.Line(p.Err.Error())
	}
	return safetext.Line(p.Operation + ": " + p.Err.Error())
}

// newAPI takes the URL of the document, or nil if it has none.
func newAPI(ctx context.Context, source spec.Source, location *url.URL, options Options) (*API, error) {
	doc, err := spec.Parse(ctx, source)
	if err != nil {
		return nil, err
	}
	servers, err := findServers(doc, location, options)
	if err != nil {
		return nil, err
	}
	config := server.Config{Version: safetext.Head(doc.APIVersion, maxTitleBytes), Logger: options.Logger}
	a := &API{
		doc:     doc,
		servers: servers,
		schemas: input.New(doc),
		client: &exchange.Client{
			HTTP:        options.httpClient(),
			Origin:      servers.base,
			Credentials: options.credentials(),
			Structured:  options.OutputSchemas,
		},
		server: server.New(cmp.Or(safetext.Head(doc.Title, maxTitleBytes), "openapi"), config),
	}
	if a.refusal = servers.checkTrusted(location, options); a.refusal != nil {
		a.problems = append(a.problems, Problem{Err: a.refusal})
	}
	if err := a.addTools(options); err != nil {
		return nil, err
	}
	return a, nil
}

func (a *API) addTools(options Options) error {
	toolNames := toolNames(a.doc.Operations)
	chosen, problems := options.Select.choose(a.doc.Operations, toolNames)
	if options.ReadOnly {
		chosen = slices.DeleteFunc(chosen, func(op *spec.Operation) bool { return !isReadOnly(op.Method) })
	}
	reader := newSchemaTool(toolNames)
	var features []server.Feature
	for _, op := range chosen {
		t, err := a.newTool(op, toolNames[op], reader.name, options.OutputSchemas)
		if err != nil {
			problems = append(problems, Problem{route(op), err})
			continue
		}
		reader.add(t)
		a.served = append(a.served, op)
		features = append(features, server.RawTool(t.definition, t.call))
	}
	if reader.isNeeded {
		features = append(features, reader.feature())
	}
	a.problems = append(a.problems, problems...)
	return a.server.Add(features...)
}

// ServeMCP implements [mcp.Handler]. Bad arguments and an error status give a result with isError.
// A call that gets no response is an error, which wraps [mcp.ErrInterrupted] if the call may have run.
func (a *API) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	// Results have a mark in place of each credential, which must not be written over the real one.
	res, err := redact.RefuseMarks(a.server).ServeMCP(ctx, req)
	if failure, ok := errors.AsType[noResponse](err); ok {
		return nil, failure.error
	}
	return res, err
}

// Problems lists the selected operations that have no tool, and the patterns that match no operation.
func (a *API) Problems() []Problem { return slices.Clone(a.problems) }

// BaseURL returns the URL that the operations' paths are added to. Store it as [Options.BaseURL],
// and a later version of the document cannot send calls and credentials elsewhere.
func (a *API) BaseURL() string { return a.servers.base.String() }
