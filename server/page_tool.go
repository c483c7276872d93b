package server

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// Page has hosts that support MCP Apps draw the page for the tool's result. The model, and every
// other host, get the result's content as usual, so that must make sense alone: see [Result].
//
// Several tools may share a page. It is served for as long as one of them is, to the callers who see one of them,
// and is in no list of resources. [Server.Replace] changes it for all of them.
func (d *ToolDef) Page(page *PageDef) *ToolDef {
	if page == nil {
		d.mistake("its page is nil")
	}
	d.pageDef = page
	return d
}

// ForPagesOnly keeps the tool from models: it is for the server's own pages to call. A client that does
// not draw pages would give it to its model, so it is not listed to such a client, nor callable by one.
//
// Any client can claim to draw pages. To limit who may call, use [ToolDef.RequireScopes] or [ToolDef.VisibleIf].
func (d *ToolDef) ForPagesOnly() *ToolDef {
	d.forPagesOnly = true
	return d
}

// DrawsPages reports whether the client of the request that ctx serves has declared that it draws pages.
func DrawsPages(ctx context.Context) bool {
	c := callFrom(ctx)
	return c != nil && c.req.DrawsPages()
}

// declareUI compiles the tool's page, and writes its _meta.ui.
func (t *tool) declareUI(s *Server) {
	if t.pageDef != nil {
		for _, mistake := range t.pageDef.mistakes {
			t.mistake("its page %q: %w", t.pageDef.name, mistake)
		}
		t.page = new(t.pageDef.compile(s.name))
		t.setUI("resourceUri", rawjson.Quote(t.page.uri))
	}
	if t.page != nil && t.returnsNothing && !t.forPagesOnly {
		t.mistake("it has a page and returns struct{}: return text too, for the model and for hosts that draw no pages")
	}
	if t.forPagesOnly {
		t.setUI("visibility", json.RawMessage(`["app"]`))
	}
}

func (t *tool) setUI(name string, value json.RawMessage) {
	ui := mcp.Split(t.spec.Meta.Get("ui"))
	if ui.Get(name) != nil {
		t.mistake("its _meta has ui.%s already: leave that to Page and ForPagesOnly", name)
	}
	t.spec.Meta = t.spec.Meta.With("ui", ui.With(name, value).JSON())
}

func (t *tool) isPartOfApp() bool { return t.page != nil || t.forPagesOnly }

// pageClashes returns the mistakes of a feature that wants a URI which a page or a resource has. It needs s.mu held.
func (s *Server) pageClashes(d declaration, replacing bool) []error {
	var found draft
	if _, isPage := s.pages[d.key]; isPage && d.kind == "resource" {
		found.mistake("duplicate: a tool's page has that URI")
	}
	if d.page == nil {
		return found.mistakes
	}
	if _, isResource := s.taken[identity{"resource", d.page.uri}]; isResource {
		found.mistake("duplicate: a resource has the URI of its page, %s", d.page.uri)
	}
	if earlier, ok := s.pages[d.page.uri]; ok && earlier != *d.page && !replacing {
		found.mistake("duplicate: an earlier tool has a different page at %s; share one page, or give this one another name", d.page.uri)
	}
	return found.mistakes
}

// keepPage stores a tool's page, and reports whether that changed what its URI gives. It needs s.mu held.
func (s *Server) keepPage(p page) (changed bool) {
	changed = s.pages[p.uri] != p
	s.pages[p.uri] = p
	return changed
}

// dropUnusedPages forgets the pages that no tool has any more. It needs s.mu held.
func (s *Server) dropUnusedPages() {
	if len(s.pages) == 0 {
		return
	}
	used := toolsByPage(s.declared.tools)
	maps.DeleteFunc(s.pages, func(uri string, _ page) bool { return used[uri] == nil })
}

func toolsByPage(tools []*tool) map[string][]*tool {
	byURI := map[string][]*tool{}
	for _, t := range tools {
		if t.page != nil {
			byURI[t.page.uri] = append(byURI[t.page.uri], t)
		}
	}
	return byURI
}

// resource returns what serves the page to the callers who see one of its tools.
// Clients may keep it for as long as the list that names it.
func (p page) resource(tools []*tool, listCache Cache) *resource {
	contents := mcp.ResourceContents{Text: p.html}
	if p.policy != "{}" {
		contents.Meta = mcp.Object{{Name: "ui", Value: json.RawMessage(p.policy)}}
	}
	r := &resource{}
	r.spec = mcp.Resource{URI: p.uri, MIMEType: mcp.PageMIMEType}
	r.cache = listCache
	r.run = func(*call, map[string][]string) (*mcp.ResourceResult, error) {
		return &mcp.ResourceResult{Contents: []mcp.ResourceContents{contents}}, nil
	}
	if !slices.ContainsFunc(tools, func(t *tool) bool { return t.visible == nil }) {
		r.visible = func(ctx context.Context) bool {
			return slices.ContainsFunc(tools, func(t *tool) bool { return t.visible(ctx) })
		}
	}
	return r
}
