package mcphttp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/era/hop"
	"github.com/toolbus-mcp/toolbus/internal/serving"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const paramKeyword = "x-mcp-header"

// These bound the work that one tool's schema can cause.
const (
	maxParams     = 256
	maxParamDepth = 32
)

// A param is an argument of a tool that modern requests repeat in a header.
type param struct {
	header string
	path   []string
}

// paramsOf returns the arguments that a tool's schema marks, or an error if the marks break the specification's rules.
func paramsOf(tool []byte) ([]param, error) {
	var params []param
	err := findParams(rawjson.Get(tool, "inputSchema"), []string{}, 0, &params)
	return params, err
}

// findParams walks a schema, up to its first mistake. Path is nil below anything but a chain of "properties".
func findParams(schema []byte, path []string, depth int, params *[]param) error {
	if !bytes.Contains(schema, []byte(paramKeyword)) {
		return nil
	}
	if depth > maxParamDepth {
		return fmt.Errorf("%s is more than %d schemas deep", paramKeyword, maxParamDepth)
	}
	for element := range rawjson.Elements(schema) {
		if err := findParams(element, nil, depth+1, params); err != nil {
			return err
		}
	}
	for keyword, value := range rawjson.Members(schema) {
		var err error
		switch string(keyword) {
		case paramKeyword:
			err = addParam(rawjson.String(value), schema, path, params)
		case "properties", "patternProperties", "dependentSchemas", "$defs", "definitions":
			for name, property := range rawjson.Members(value) {
				var below []string
				if path != nil && string(keyword) == "properties" {
					below = append(slices.Clip(path), string(name))
				}
				if err = findParams(property, below, depth+1, params); err != nil {
					break
				}
			}
		case "default", "const", "enum", "examples": // These hold data, not schemas.
		default:
			err = findParams(value, nil, depth+1, params)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func addParam(name string, schema []byte, path []string, params *[]param) error {
	p := param{http.CanonicalHeaderKey(headerParam + name), path}
	switch {
	case name == "" || !isPlain(name) || strings.ContainsAny(name, ` "(),/:;<=>?@[\]{}`):
		return fmt.Errorf("%s %.40q is no header name", paramKeyword, name)
	case len(path) == 0:
		return fmt.Errorf("%s %.40q is not on a property that a chain of properties leads to", paramKeyword, name)
	case !isScalarType(rawjson.Get(schema, "type")):
		return fmt.Errorf("%s %.40q is not on a string, an integer or a boolean", paramKeyword, name)
	case len(*params) == maxParams:
		return fmt.Errorf("%s is on more than %d properties", paramKeyword, maxParams)
	case slices.ContainsFunc(*params, func(other param) bool { return other.header == p.header }):
		return fmt.Errorf("%s %.40q is used twice", paramKeyword, name)
	}
	*params = append(*params, p)
	return nil
}

func isScalarType(types []byte) bool {
	for one := range rawjson.Elements(types) {
		if rawjson.String(one) != "null" && !isScalarType(one) {
			return false
		}
	}
	return rawjson.Kind(types) == '[' || slices.Contains([]string{"string", "integer", "boolean"}, rawjson.String(types))
}

const (
	headerCacheTime  = time.Minute
	maxCachedCallers = 4096
)

// A headerCache knows the params of a Handler's tools, from its own tools/list. Lists may differ by caller,
// and for a client that draws pages.
type headerCache struct {
	mu      sync.Mutex
	callers map[listKey]*toolParams
}

type listKey struct {
	caller     string
	drawsPages bool
}

func listKeyOf(ctx context.Context, meta mcp.Object) listKey {
	req := mcp.Request{Meta: meta}
	return listKey{mcp.CallerFrom(ctx).ID(), req.DrawsPages()}
}

type toolParams struct {
	ready   chan struct{} // closed once byTool or err is set
	byTool  map[string][]param
	err     error
	expires time.Time
}

// lookup returns a tool's params. Of concurrent lookups, one lists the tools.
func (c *headerCache) lookup(ctx context.Context, h mcp.Handler, meta mcp.Object, tool string) ([]param, error) {
	for {
		entry, isNew := c.entry(listKeyOf(ctx, meta))
		if isNew {
			if entry.byTool, entry.err = listParams(ctx, h, meta); entry.err != nil {
				c.forget(ctx, meta)
			}
			close(entry.ready)
			return entry.byTool[tool], entry.err
		}
		if err := entry.await(ctx); err != nil {
			return nil, err
		}
		if entry.err == nil { // Otherwise the failure may have been that request's alone.
			return entry.byTool[tool], nil
		}
	}
}

func (p *toolParams) await(ctx context.Context) error {
	select {
	case <-p.ready: // As a rule it is, and then ctx need not make its channel.
		return nil
	default:
	}
	select {
	case <-p.ready:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (c *headerCache) entry(key listKey) (entry *toolParams, isNew bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if entry := c.callers[key]; entry != nil && time.Until(entry.expires) > 0 {
		return entry, false
	}
	if c.callers == nil || len(c.callers) >= maxCachedCallers {
		c.callers = map[listKey]*toolParams{}
	}
	entry = &toolParams{ready: make(chan struct{}), expires: time.Now().Add(headerCacheTime)}
	c.callers[key] = entry
	return entry, true
}

// learn takes a caller's whole list of tools, which has passed by anyway.
func (c *headerCache) learn(ctx context.Context, meta mcp.Object, byTool map[string][]param) {
	c.forget(ctx, meta)
	if entry, isNew := c.entry(listKeyOf(ctx, meta)); isNew {
		entry.byTool = byTool
		close(entry.ready)
	}
}

func (c *headerCache) forget(ctx context.Context, meta mcp.Object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.callers, listKeyOf(ctx, meta))
}

func listParams(ctx context.Context, h mcp.Handler, meta mcp.Object) (map[string][]param, error) {
	var index paramIndex
	err := hop.EachTool(ctx, h, hop.ClientMeta(meta), func(tool []byte) { index.add(tool) })
	if failure, ok := errors.AsType[*mcp.Error](err); ok && failure.Code == mcp.CodeMethodNotFound {
		err = nil
	}
	return index.byName(), err
}

// A paramIndex gathers the params of a list of tools.
type paramIndex []indexedTool

type indexedTool struct {
	name    string
	aliases []byte // a JSON array, or nil
	params  []param
}

func (x *paramIndex) add(tool []byte) error {
	params, err := paramsOf(tool)
	if err != nil {
		return err
	}
	entry := indexedTool{name: rawjson.String(rawjson.Get(tool, "name")), params: params}
	if params != nil {
		entry.aliases = rawjson.Get(rawjson.Get(tool, "_meta"), serving.MetaAliases)
	}
	*x = append(*x, entry)
	return nil
}

// byName returns the params for each name and alias that has any. No alias displaces a listed tool, which may be another server's.
func (x paramIndex) byName() map[string][]param {
	byName := map[string][]param{}
	for _, tool := range x {
		for alias := range rawjson.Elements(tool.aliases) {
			byName[rawjson.String(alias)] = tool.params
		}
	}
	for _, tool := range x {
		delete(byName, tool.name)
	}
	for _, tool := range x {
		if tool.params != nil {
			byName[tool.name] = tool.params
		}
	}
	return byName
}
