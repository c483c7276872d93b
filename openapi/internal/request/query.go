package request

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

// query returns the escaped query, and the owners of its names. It starts with what the base URL and the operation's path fix.
func (c *call) query(ofBase, template string) (string, owners, error) {
	ofPath, _, err := c.fill(template, reservedInQuery+"&+", reservedInQuery)
	if err != nil {
		return "", nil, err
	}
	parts := []string{ofBase, ofPath}
	names := c.owners(spec.InQuery)
	fixed := slices.Concat(namesIn(ofBase), namesIn(ofPath))
	for _, name := range fixed {
		names[foldName(name)] = ""
	}

	for i := range c.op.Parameters {
		p := &c.op.Parameters[i]
		value := c.arguments[p.Argument]
		var part string
		switch {
		case value == nil:
		case p.In == spec.InQuery && !slices.Contains(fixed, p.Name):
			part, err = c.queryParameter(p, value, names)
		case p.In == spec.InQueryString:
			part, err = c.wholeQuery(p, value, names)
		}
		if err != nil {
			return "", nil, argumentError(p.Argument, err)
		}
		parts = append(parts, part)
	}
	return joinQuery(parts), names, nil
}

func (c *call) queryParameter(p *spec.Parameter, value []byte, names owners) (string, error) {
	fields, err := fieldsOf(p.Name, value, p.Encoding, escaper(p.AllowReserved, reservedInQuery))
	if err != nil {
		return "", err
	}
	isLost := len(fields) == 0 && rawjson.Kind(value) == '['
	losesMember := p.Explode && p.Style != "deepObject" && hasEmptyList(value)
	if isLost && p.Required || c.changesItems() && (isLost || losesMember) {
		return "", fmt.Errorf("a query %w", errEmptyList)
	}
	return joinFields(fields, "&", escape), names.claimFields(p, fields)
}

var errEmptyList = errors.New("cannot carry an empty list, so the API would act as if it were left out; give at least one item")

// changesItems reports whether a lost filter would do harm: a change that was meant for no item could reach them all.
func (c *call) changesItems() bool {
	return slices.Contains([]string{http.MethodDelete, http.MethodPatch, http.MethodPut}, c.op.Method)
}

// hasEmptyList reports whether value is an object with a member that is an empty list, which gives no field when it is exploded.
func hasEmptyList(value []byte) bool {
	for _, member := range rawjson.Members(value) {
		if rawjson.Kind(member) == '[' && len(itemsOf(member)) == 0 {
			return true
		}
	}
	return false
}

// wholeQuery writes a querystring parameter. Text is taken as a query that is already put together.
func (c *call) wholeQuery(p *spec.Parameter, value []byte, names owners) (string, error) {
	var query string
	switch format := formatOf(p.MediaType); {
	case format == formatForm && rawjson.Kind(value) == '{':
		if c.changesItems() && hasEmptyList(value) {
			return "", fmt.Errorf("a query %w", errEmptyList)
		}
		query = joinFields(exploded(p.Name, value, escape), "&", escape)
	case format == formatJSON:
		query = escape(compact(value))
	default:
		query = escapeExcept(strings.TrimPrefix(text(value), "?"), reservedInQuery+"&+")
	}
	for _, name := range namesIn(query) {
		if err := names.claim(name, p.Argument); err != nil {
			return "", err
		}
	}
	return query, nil
}

// namesIn returns the decoded names in a query.
func namesIn(query string) []string {
	var names []string
	for pair := range strings.SplitSeq(query, "&") {
		if name, _, _ := strings.Cut(pair, "="); name != "" {
			names = append(names, unescape(strings.ReplaceAll(name, "+", " ")))
		}
	}
	return names
}

func joinFields(fields []field, separator string, escapeName func(string) string) string {
	pairs := make([]string, len(fields))
	for i, f := range fields {
		pairs[i] = escapeName(f.name) + "=" + f.value
	}
	return strings.Join(pairs, separator)
}

func joinQuery(parts []string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "&")
}
