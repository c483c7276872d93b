package gateway

import (
	"slices"
	"strings"
	"sync"

	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// maxPageURIs bounds the URIs of pages that keep their spelling. Any more are qualified.
const maxPageURIs = 10_000

// pageOwners knows whose tools have named each page. A host caches a page by its URI, so
// one that two servers have ever named stays qualified for both, even if one gives it up.
type pageOwners struct {
	mu    sync.Mutex
	byURI map[string]string // by digest; "" if several servers have named it
}

func (o *pageOwners) note(uri, server string) {
	key := digest(uri)
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.byURI == nil {
		o.byURI = map[string]string{}
	}
	switch owner, known := o.byURI[key]; {
	case known && owner != server:
		o.byURI[key] = ""
	case !known && len(o.byURI) < maxPageURIs:
		o.byURI[key] = server
	}
}

// isContested reports whether a server's URI must be qualified, since it might lead to another's page.
func (o *pageOwners) isContested(uri, server string) bool {
	if isQualified(uri) { // It comes from a gateway behind this one, or poses as another server's.
		return true
	}
	if !strings.HasPrefix(uri, mcp.PageScheme) {
		return false
	}
	key := digest(uri)
	o.mu.Lock()
	defer o.mu.Unlock()
	if owner, known := o.byURI[key]; known {
		return owner != server
	}
	return len(o.byURI) >= maxPageURIs
}

// separatePages gives each offering whose tools name a contested page a catalog in which they name it qualified.
func (g *Gateway) separatePages(offerings []offering) {
	for _, o := range offerings {
		for uri := range o.Lists[catalog.Tools].Pages() {
			g.pageOwners.note(uri, o.Name)
		}
	}
	for i, o := range offerings {
		var tools []catalog.Entry
		for uri, places := range o.Lists[catalog.Tools].Pages() {
			if !g.pageOwners.isContested(uri, o.Name) {
				continue
			}
			if tools == nil {
				tools = slices.Clone(o.Lists[catalog.Tools].Entries)
			}
			for _, place := range places {
				tools[place].Raw = withPage(tools[place].Raw, uri, o.qualify(uri))
			}
		}
		if tools != nil {
			separate := *o.Catalog
			separate.Lists[catalog.Tools].Entries = tools
			offerings[i].Catalog = &separate
		}
	}
}

// withPage replaces the URI of a tool's page, also under the older names that some hosts read.
func withPage(definition []byte, old, new string) []byte {
	tool := mcp.Split(definition)
	meta := replaceValue(mcp.Split(tool.Get("_meta")), old, new)
	if ui := mcp.Split(meta.Get("ui")); ui != nil {
		meta = meta.With("ui", replaceValue(ui, old, new).JSON())
	}
	return tool.With("_meta", meta.JSON()).JSON()
}

// showsPage reports whether the profile shows a tool of the server that has its page at a URI.
func (p profile) showsPage(o offering, uri string) bool {
	tools := &o.Lists[catalog.Tools]
	return slices.ContainsFunc(tools.Pages()[uri], func(place int) bool { return p.shows(o.upstream, tools.Entries[place]) })
}
