package server

import (
	"maps"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server/internal/uri"
)

// declared holds features in the order they were added. A slice grows or is replaced, so a copy is a snapshot.
type declared struct {
	tools     []*tool
	prompts   []*prompt
	resources []*resource // with a fixed URI
	templates []*resource
}

// A catalog is the features of a server at one moment, indexed. Requests share it without a lock.
type catalog struct {
	declared
	err error

	toolByName    map[string]*tool // and by alias
	promptByName  map[string]*prompt
	resourceByURI map[string]*resource // and the pages, which are in no list
	bySpecificity []*resource          // templates, in the order they are tried
	templateIndex uri.Index            // of bySpecificity
	listers       []*resource          // templates that list their instances

	hidesPrompts, hidesResources, hidesTemplates bool // from some callers

	toolsWithPages, toolsWithoutPages *toolList // by whether the client draws pages

	promptList, resourceList, templateList *list
}

func (s *Server) catalog() *catalog {
	if c := s.current.Load(); c != nil {
		return c
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current.Load() == nil {
		s.serving = true
		s.current.Store(newCatalog(s.declared, s.pages, s.config.ListCache, listMistakes(s.mistakes)))
	}
	return s.current.Load()
}

func newCatalog(d declared, pages map[string]page, cache Cache, err error) *catalog {
	listers := slices.DeleteFunc(slices.Clone(d.templates), func(r *resource) bool { return r.list == nil })
	toolsWithPages, toolsWithoutPages := newToolLists(d.tools, cache)
	resourceByURI := index(d.resources)
	for uri, tools := range toolsByPage(d.tools) {
		resourceByURI[uri] = pages[uri].resource(tools, cache)
	}
	hidesPrompts := slices.ContainsFunc(d.prompts, func(p *prompt) bool { return p.visible != nil })
	hidesResources := slices.ContainsFunc(d.resources, (*resource).variesByCaller)
	hidesTemplates := slices.ContainsFunc(d.templates, (*resource).variesByCaller)
	bySpecificity := slices.SortedStableFunc(slices.Values(d.templates), func(a, b *resource) int {
		return b.pattern.Specificity() - a.pattern.Specificity()
	})
	var templateIndex uri.Index
	for _, r := range bySpecificity {
		templateIndex.Add(r.pattern)
	}
	return &catalog{
		declared: d,
		err:      err,

		toolByName:    indexWithAliases(d.tools),
		promptByName:  index(d.prompts),
		resourceByURI: resourceByURI,
		bySpecificity: bySpecificity,
		templateIndex: templateIndex,
		listers:       listers,
		hidesPrompts:  hidesPrompts,

		hidesResources: hidesResources,
		hidesTemplates: hidesTemplates,

		toolsWithPages:    toolsWithPages,
		toolsWithoutPages: toolsWithoutPages,

		promptList:   newList("prompts", d.prompts, cache.privateIf(hidesPrompts)),
		resourceList: newList("resources", d.resources, cache.privateIf(hidesResources || len(listers) > 0)),
		templateList: newList("resourceTemplates", d.templates, cache.privateIf(hidesTemplates)),
	}
}

func index[T item](items []T) map[string]T {
	byKey := make(map[string]T, len(items))
	for _, item := range items {
		byKey[item.key()] = item
	}
	return byKey
}

// find returns the tool or prompt that a call names.
func find[T item](c *call, kind string, byName map[string]T) (T, error) {
	return findNamed(c, kind, c.req.Name, byName)
}

func findNamed[T item](c *call, kind, name string, byName map[string]T) (T, error) {
	if found, ok := byName[name]; ok {
		c.feature = name
		return found, nil
	}
	err := mcp.Errorf(mcp.CodeInvalidParams, "unknown %s %.200q", kind, name)
	if closest, ok := names.Closest(name, slices.Sorted(maps.Keys(byName))); ok {
		err.Message += `; did you mean "` + closest + `"?`
	}
	return *new(T), err
}

func (cat *catalog) listPrompts(c *call) (*mcp.Result, error) {
	if !cat.hidesPrompts {
		return cat.promptList.page(c)
	}
	return newList(cat.promptList.member, cat.visiblePrompts(c), cat.promptList.cache).page(c)
}

// promptsOf returns, by name, the prompts that the caller may see.
func (cat *catalog) promptsOf(c *call) map[string]*prompt {
	if !cat.hidesPrompts {
		return cat.promptByName
	}
	return index(cat.visiblePrompts(c))
}

func (cat *catalog) visiblePrompts(c *call) []*prompt {
	return slices.DeleteFunc(slices.Clone(cat.prompts), func(p *prompt) bool { return p.visible != nil && !p.visible(c) })
}
