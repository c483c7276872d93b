package server

import (
	"context"

	"github.com/toolbus-mcp/toolbus/mcp"
)

// VisibleIf offers the resource or template only to the callers for whom visible is true: see
// [mcp.CallerFrom]. To all others it is in no list, is not found when read or completed, and sends
// no updates. Its URIs do not pass to a wider template. What is read from it is never cached as Public.
func (d *ResourceDef) VisibleIf(visible func(context.Context) bool) *ResourceDef {
	d.visible = visible
	return d
}

func (r *resource) variesByCaller() bool { return r.visible != nil }

func (r *resource) hiddenFrom(c *call) bool { return r.variesByCaller() && !r.visible(c) }

// A resourceView asks each VisibleIf once for a list, however many instances depend on its answer.
type resourceView struct {
	call   *call
	hidden map[*resource]bool
}

func (v *resourceView) hides(r *resource) bool {
	if !r.variesByCaller() {
		return false
	}
	hidden, asked := v.hidden[r]
	if !asked {
		hidden = r.hiddenFrom(v.call)
		if v.hidden == nil {
			v.hidden = map[*resource]bool{}
		}
		v.hidden[r] = hidden
	}
	return hidden
}

// filter returns the resources that the caller may see.
func (v *resourceView) filter(resources []*resource) []item {
	shown := make([]item, 0, len(resources))
	for _, r := range resources {
		if !v.hides(r) {
			shown = append(shown, r)
		}
	}
	return shown
}

// hidesURI reports whether a read of the URI would go to something hidden. One template may list what another serves.
func (cat *catalog) hidesURI(view *resourceView, uri string) bool {
	if !cat.hidesResources && !cat.hidesTemplates {
		return false
	}
	r, _, _ := cat.find(uri)
	return r != nil && view.hides(r)
}

// listTemplates lists the templates that the caller may see.
func (cat *catalog) listTemplates(c *call) (*mcp.Result, error) {
	if !cat.hidesTemplates {
		return cat.templateList.page(c)
	}
	view := resourceView{call: c}
	return newList(cat.templateList.member, view.filter(cat.templates), cat.templateList.cache).page(c)
}
