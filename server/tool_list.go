package server

import (
	"slices"
	"sync"

	"github.com/toolbus-mcp/toolbus/mcp"
)

// A toolList is the tools of one kind of client: those that draw pages, or those that do not.
type toolList struct {
	tools   []*tool
	whole   *list
	encoded []item // like tools, or nil if every caller sees them all
}

func newToolList(tools []*tool, cache Cache) *toolList {
	l := &toolList{tools: tools}
	if slices.ContainsFunc(tools, func(t *tool) bool { return t.visible != nil }) {
		for _, t := range tools {
			l.encoded = append(l.encoded, &encodedOnce{t, sync.OnceValues(t.encode)})
		}
	}
	l.whole = newList("tools", tools, cache.privateIf(l.encoded != nil))
	return l
}

// newToolLists returns the same list twice unless some tool is for pages only.
func newToolLists(tools []*tool, cache Cache) (withPages, withoutPages *toolList) {
	forPagesOnly := func(t *tool) bool { return t.forPagesOnly }
	if !slices.ContainsFunc(tools, forPagesOnly) {
		all := newToolList(tools, cache)
		return all, all
	}
	cache.Public = false // A shared cache would give one kind of client the other's list.
	return newToolList(tools, cache), newToolList(slices.DeleteFunc(slices.Clone(tools), forPagesOnly), cache)
}

// page lists the tools that the caller may see.
func (l *toolList) page(c *call) (*mcp.Result, error) {
	if l.encoded == nil {
		return l.whole.page(c)
	}
	shown := make([]item, 0, len(l.tools))
	for i, t := range l.tools {
		if !t.hiddenFrom(c) {
			shown = append(shown, l.encoded[i])
		}
	}
	if len(shown) == len(l.tools) {
		return l.whole.page(c)
	}
	return newList(l.whole.member, shown, l.whole.cache).page(c)
}

// toolsOf returns the list for the call's kind of client.
func (cat *catalog) toolsOf(c *call) *toolList {
	if cat.toolsWithPages != cat.toolsWithoutPages && DrawsPages(c) {
		return cat.toolsWithPages
	}
	return cat.toolsWithoutPages
}
