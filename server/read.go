package server

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server/internal/uri"
)

// maxURIBytes bounds the work of matching a URI against every template.
const maxURIBytes = 64 << 10

func (cat *catalog) readResource(c *call) (*mcp.Result, error) {
	asked := c.req.Name
	if len(asked) > maxURIBytes {
		return nil, mcp.Errorf(mcp.CodeInvalidParams, "the URI has %d bytes, and the limit is %d", len(asked), maxURIBytes)
	}
	r, variables, err := cat.find(asked)
	if r == nil || r.hiddenFrom(c) {
		return nil, ErrNotFound
	}
	if err != nil {
		return nil, mcp.Errorf(mcp.CodeInvalidParams, "%s: %v", r.spec.URI, err)
	}
	c.feature = r.spec.URI
	result, err := r.run(c, variables)
	if err != nil {
		return nil, err
	}
	if len(result.Contents) == 0 {
		return nil, ErrNotFound
	}
	result.Contents = slices.Clone(result.Contents)
	for i := range result.Contents {
		contents := &result.Contents[i]
		contents.URI = cmp.Or(contents.URI, asked)
		contents.MIMEType = cmp.Or(contents.MIMEType, r.spec.MIMEType)
	}
	result.CacheHint = r.cacheHint(c.req, result.CacheHint)
	return mcp.NewResult(result)
}

// find is [catalog.route] for a URI as a client has spelled it.
func (cat *catalog) find(spelling string) (*resource, map[string][]string, error) {
	normal := uri.Normalize(strings.TrimSpace(spelling))
	r, variables, err := cat.route(normal)
	if trimmed, slashed := strings.CutSuffix(normal, "/"); r == nil && slashed {
		return cat.route(trimmed)
	}
	return r, variables, err
}

// route returns the resource that serves a normalized URI, or nil, and its variables or what is wrong with them.
func (cat *catalog) route(normal string) (*resource, map[string][]string, error) {
	if r, ok := cat.resourceByURI[normal]; ok {
		return r, nil, nil
	}
	for _, i := range cat.templateIndex.Candidates(normal) {
		r := cat.bySpecificity[i]
		if variables, err := r.pattern.Match(normal); err != uri.ErrNoMatch {
			return r, variables, err
		}
	}
	return nil, nil, nil
}

// An instance is a resource that a template has listed.
type instance struct {
	spec   mcp.Resource
	normal string
}

func (i *instance) key() string             { return i.normal }
func (i *instance) encode() ([]byte, error) { return i.spec.MarshalJSON() }

// listResources lists the fixed resources and the instances of templates that the caller may see, each URI once.
func (cat *catalog) listResources(c *call) (*mcp.Result, error) {
	if len(cat.listers) == 0 && !cat.hidesResources {
		return cat.resourceList.page(c)
	}
	view := resourceView{call: c}
	items := view.filter(cat.resources)
	seen := map[string]bool{}
	for _, r := range cat.listers {
		if view.hides(r) {
			continue
		}
		c.feature = r.spec.URI
		specs, err := r.list(c)
		if err != nil {
			return nil, c.handlerError(err)
		}
		for _, spec := range specs {
			if spec.URI == "" {
				return nil, c.handlerError(errors.New("a listed instance has no URI"))
			}
			normal := uri.Normalize(spec.URI)
			if seen[normal] || cat.resourceByURI[normal] != nil {
				continue
			}
			seen[normal] = true
			if cat.hidesURI(&view, normal) {
				continue
			}
			spec.Name = cmp.Or(spec.Name, spec.URI)
			spec.MIMEType = cmp.Or(spec.MIMEType, r.spec.MIMEType)
			items = append(items, &instance{spec, normal})
		}
	}
	return newList(cat.resourceList.member, items, cat.resourceList.cache).page(c)
}
