package pin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/toolbus-mcp/toolbus/guard/internal/scan"
	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/compat"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// apps is what some pins say of Apps.
type apps struct {
	present bool            // some tool has a part in one
	used    bool            // they have had their first use
	pages   map[string]bool // that the tools name
}

func appsIn(p pins) apps {
	a := apps{pages: map[string]bool{}, used: len(p.definitions[appToolKind])+len(p.definitions[pageKind]) > 0}
	a.present = a.used
	for _, k := range []kind{toolKind, appToolKind} {
		for name, pinned := range p.definitions[k] {
			for _, tool := range append([][]byte{pinned}, p.alternatives[k][name]...) {
				a.present = a.present || isInApp(tool)
				if page := catalog.UIOf(tool).Page; page != "" {
					a.pages[page] = true
				}
			}
		}
	}
	return a
}

// namesPage reports whether a pinned tool has that page. R may be nil.
func (r *record) namesPage(uri string) bool { return r != nil && r.apps().pages[uri] }

func isInApp(tool []byte) bool { return catalog.UIOf(tool) != mcp.UIOf(nil) }

// mayHavePages reports whether a server could serve a page. Few declare the extension, but pages are resources.
func mayHavePages(discovery *mcp.Result) bool {
	return declares(discovery, templateKind) || declaresApps(discovery)
}

func declaresApps(discovery *mcp.Result) bool {
	return rawjson.Get(discovery.Fields.Get("capabilities"), "extensions", mcp.ExtensionUI) != nil
}

// showsApp reports whether a server declares Apps to s, or gives it a tool that is part of one, if it draws pages.
func (s source) showsApp(ctx context.Context, discovery *mcp.Result) bool {
	if declaresApps(discovery) {
		return true
	}
	if catalog.AudienceOf(s.meta()) != catalog.Drawing {
		return false
	}
	s.server = catalog.NewSource(s.server) // Nothing watches for changes yet, so this answer must not be reused.
	tools, _ := s.list(ctx, appToolKind)   // The listing that follows reports a failure.
	return slices.ContainsFunc(tools.definitions, func(d definition) bool { return isInApp(d.canonical) })
}

// kindFor returns the kind under which a request's client gets the entries of a list.
func (p *Pinned) kindFor(s *view, req *mcp.Request, k kind) kind {
	if pins := p.pins(s); k == toolKind && pins != nil && pins.apps().present && req.DrawsPages() {
		return appToolKind
	}
	return k
}

// addApps adds what s, which draws pages, is offered.
func (s source) addApps(ctx context.Context, o *offer) error {
	found, err := s.server.Discover(ctx, &mcp.Request{Method: mcp.MethodDiscover, Meta: s.meta()})
	var tools snapshot
	if err == nil {
		s.beforeListing(ctx, found)
		tools, err = s.list(ctx, appToolKind)
	}
	if _, refused := errors.AsType[*mcp.Error](err); refused {
		o.refused[appToolKind] = err
		return nil
	} else if err != nil {
		return err
	}
	o.definitions[appToolKind] = tools.definitions
	common := byName(o.definitions[instructionsKind])[""]
	for _, d := range s.instructionsOf(found) {
		if !bytes.Equal(d.canonical, common.canonical) {
			d.name = appInstructions
			o.definitions[instructionsKind] = append(o.definitions[instructionsKind], d)
		}
	}
	return nil
}

// distinct returns the definitions of a kind, less the tools that both kinds of client get alike.
func (o *offer) distinct(k kind) []definition {
	if k != appToolKind {
		return o.definitions[k]
	}
	common := byName(o.definitions[toolKind])
	return slices.DeleteFunc(slices.Clone(o.definitions[k]), func(d definition) bool { return bytes.Equal(d.canonical, common[d.name].canonical) })
}

// trustApps gives Apps their first use where the pins were made without them, as by an earlier release.
// Tools are those of a client that draws pages. The caller holds the view's turn.
func (p *Pinned) trustApps(ctx context.Context, s *view, from source, tools []definition) error {
	if p.lock.Frozen || s.triedApps || p.pins(s).firstApps(tools, nil) == nil {
		return nil
	}
	common, ok := from.standard().listToCompare(ctx, toolKind)
	err := context.Cause(ctx)
	if ok {
		err = p.extend(ctx, s, func(r *record) []Change { return r.firstApps(tools, common) })
	}
	s.triedApps = err == nil
	return err
}

// firstApps returns what a client that draws pages may have without approval, if r, which may be nil, knows of no such client.
// That is nothing that a model reads: the tools for pages only, and the other tools' part in an App.
// What other clients get too is not among it, since there it is a change.
func (r *record) firstApps(tools, common []definition) (changes []Change) {
	if r == nil || r.apps().used {
		return nil
	}
	others := byName(common)
	for _, d := range tools {
		pinned := r.pinned(toolKind)[d.name]
		if !isInApp(d.canonical) || isInApp(pinned) || isInApp(others[d.name].canonical) {
			continue
		}
		trusted := d.canonical
		if pinned != nil {
			trusted = withUIOf(pinned, d.canonical)
		} else if catalog.UIOf(d.canonical).ForModel {
			continue
		}
		if _, blocked := scan.Blocks(trusted); !blocked {
			changes = append(changes, Change{Kind: kinds[appToolKind].noun, Name: d.name, Offered: trusted})
		}
	}
	return changes
}

// markFirstUses sets [Change.FirstUse] in the changes that an offer makes to r, which may be nil.
func (r *record) markFirstUses(changes []Change, o *offer) {
	if r == nil {
		return
	}
	if first := r.firstApps(o.definitions[appToolKind], o.definitions[toolKind]); first != nil {
		r = r.after(first)
	}
	for i, c := range changes {
		switch c.Kind {
		case kinds[appToolKind].noun:
			changes[i].FirstUse = c.Offered != nil && bytes.Equal(c.Offered, r.pinned(appToolKind)[c.Name])
		case kinds[pageKind].noun:
			changes[i].FirstUse = c.Difference == Added && r.namesPage(c.Name)
		}
	}
}

// withUIOf returns a canonical tool with the part that another has in an App.
func withUIOf(tool, other []byte) []byte {
	meta := mcp.Split(rawjson.Get(tool, "_meta"))
	for _, key := range []string{"ui", "ui/resourceUri"} {
		meta = meta.Without(key)
		if value := rawjson.Get(other, "_meta", key); value != nil {
			meta = meta.With(key, value)
		}
	}
	if len(meta) == 0 {
		return rawjson.Canonical(mcp.Split(tool).Without("_meta").JSON())
	}
	return rawjson.Canonical(mcp.Split(tool).With("_meta", meta.JSON()).JSON())
}

// withCommonParameters replaces each tool that has other parameters for a client that draws pages, and has no pin
// for those, by the tool that other clients get. So it is served as pinned and still works, as with any other capability.
func (s source) withCommonParameters(ctx context.Context, pins *record, tools []definition) error {
	var common map[string]definition
	for i, d := range tools {
		pinned, _ := pins.match(appToolKind, d.name, d.canonical, anyWording)
		shared := pins.pinned(toolKind)[d.name]
		if shared == nil || len(compat.Tool(pinned, d.canonical)) == 0 || !bytes.Equal(withUIOf(shared, pinned), pinned) {
			continue
		}
		if common == nil {
			listed, ok := s.standard().listToCompare(ctx, toolKind)
			if !ok {
				return context.Cause(ctx)
			}
			common = byName(listed)
		}
		if other := common[d.name]; bytes.Equal(other.canonical, shared) {
			tools[i].raw = withUIOf(other.raw, d.raw)
			tools[i].canonical = withUIOf(other.canonical, d.canonical)
		}
	}
	return nil
}

// uiChanges returns the changes to a tool's page, and to who may call it.
func uiChanges(pinned, offered []byte) (changes []compat.Change) {
	before := catalog.UIOf(pinned)
	now := catalog.UIOf(offered)
	if before.Page != now.Page {
		changes = append(changes, compat.Change{Path: []string{"_meta", "ui", "resourceUri"}, Summary: fmt.Sprintf("was %.200q, and is now %.200q", before.Page, now.Page)})
	}
	audience := func(who string, could, can bool) {
		path := []string{"_meta", "ui", "visibility"}
		if can && !could {
			changes = append(changes, compat.Change{Path: path, Summary: "is now also for " + who})
		} else if could && !can {
			changes = append(changes, compat.Change{Path: path, Summary: "is no longer for " + who, Breaking: true})
		}
	}
	audience("the model", before.ForModel, now.ForModel)
	audience("pages", before.ForPages, now.ForPages)
	return changes
}

// placeholderUI returns a _meta that shows a tool only to those whom both of its forms are for. It keeps
// the pinned page: that may be open, and its calls reach its own server only while that counts as an App.
func placeholderUI(pinned, offered []byte) mcp.Object {
	var ui mcp.Object
	if page := catalog.UIOf(pinned).Page; page != "" {
		ui = ui.With("resourceUri", rawjson.Quote(page))
	}
	audiences := []string{}
	if catalog.UIOf(pinned).ForModel && catalog.UIOf(offered).ForModel {
		audiences = append(audiences, "model")
	}
	if catalog.UIOf(pinned).ForPages && catalog.UIOf(offered).ForPages {
		audiences = append(audiences, "app")
	}
	if len(audiences) < 2 {
		ui = ui.With("visibility", rawjson.MustMarshal(audiences))
	}
	if ui == nil {
		return nil
	}
	return mcp.Object{{Name: "ui", Value: ui.JSON()}}
}
