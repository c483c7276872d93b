// Package request turns a tool's checked arguments into an HTTP request.
//
// Arguments are data, and never syntax: none can change the host, leave its place in the path, add a header,
// or stand in for another parameter or a credential.
package request

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

// A call is an operation with its arguments, which are raw JSON by name. See [takesNull] for those that are null.
type call struct {
	doc       *spec.Document
	op        *spec.Operation
	arguments map[string][]byte
}

// New returns the request for one call of op, below base and without credentials.
// Its errors are for the model: they name the argument, and say what to send instead.
func New(ctx context.Context, doc *spec.Document, base *url.URL, op *spec.Operation, arguments []byte) (*http.Request, error) {
	c := call{doc: doc, op: op, arguments: map[string][]byte{}}
	for name, value := range rawjson.Members(arguments) {
		if !rawjson.IsNull(value) || takesNull(op, string(name)) {
			c.arguments[string(name)] = value
		}
	}

	pathTemplate, queryTemplate := splitTemplate(op.Path)
	path, err := c.path(pathTemplate)
	if err != nil {
		return nil, err
	}
	query, queryNames, err := c.query(base.RawQuery, queryTemplate)
	if err != nil {
		return nil, err
	}
	body, err := c.body(queryNames)
	if err != nil {
		return nil, argumentError("body", err)
	}

	// The URL is put together from its fields, and never parsed, so nothing in the path can be taken for a host.
	req, err := http.NewRequestWithContext(ctx, op.Method, "", bytes.NewReader(body.data))
	if err != nil {
		return nil, err
	}
	req.Host = base.Host
	req.URL = &url.URL{Scheme: base.Scheme, User: base.User, Host: base.Host, RawQuery: query}
	req.URL.RawPath = strings.TrimRight(base.EscapedPath(), "/") + path
	req.URL.Path = unescape(req.URL.RawPath)

	if err := c.addHeaders(req.Header); err != nil {
		return nil, err
	}
	if err := c.addCookies(req.Header); err != nil {
		return nil, err
	}
	req.Header.Set("Accept", accept(op.Produces))
	if body.mediaType != "" {
		req.Header.Set("Content-Type", body.mediaType)
	}
	return req, nil
}

// takesNull reports whether an argument is required and written as JSON. For any other, null counts as absent.
func takesNull(op *spec.Operation, argument string) bool {
	if content := ContentOf(op); content != nil && argument == "body" {
		format := formatOf(content.MediaType)
		return op.Body.Required && (format == formatJSON || format == formatAny)
	}
	return slices.ContainsFunc(op.Parameters, func(p spec.Parameter) bool {
		return p.Argument == argument && p.Required && p.In != spec.InPath && formatOf(p.MediaType) == formatJSON
	})
}

// splitTemplate returns the path and the query of an operation's path. Documents put a query or a fragment
// there to have two operations on one path and method.
func splitTemplate(template string) (path, query string) {
	template, _, _ = strings.Cut(template, "#")
	path, query, _ = strings.Cut(template, "?")
	return "/" + strings.TrimPrefix(path, "/"), query
}

func argumentError(argument string, err error) error {
	return fmt.Errorf("argument %q: %w", argument, err)
}
