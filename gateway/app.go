package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/lifetime"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// An App is a server with a tool whose result a host draws as a page. The page calls tools by their
// bare names: those that its server gave them, with no prefix and before any override.
//
// A host takes the gateway for one server, and its calls do not say whether a page or the model made them.
// So only the host can keep the two apart, and it does so by the visibility of each listed tool.

// The two values of a tool's visibility that the gateway sets.
var (
	modelOnly = json.RawMessage(`["model"]`)
	pagesOnly = json.RawMessage(`["app"]`)
)

// drawsPages reports whether the result of a request goes to a host that draws pages. That of a script's call does not.
func (g *Gateway) drawsPages(ctx context.Context, req *mcp.Request) bool {
	return req.DrawsPages() && !g.isAddedToolCalling(ctx)
}

// isWithheld reports whether only the names of a tool are known. A call of it goes to the guard, which says why.
func isWithheld(e catalog.Entry) bool { return e.Raw == nil }

// isApp reports whether the profile shows a tool of the server that has a page.
func (p profile) isApp(o offering) bool {
	return slices.ContainsFunc(o.Lists[catalog.Tools].Entries, func(e catalog.Entry) bool {
		return e.UI.Page != "" && p.shows(o.upstream, e)
	})
}

// bareName returns what a page calls the tool that the server's Handler calls own.
func (u *upstream) bareName(own string) string {
	if former, ok := u.FormerNames[own]; ok {
		return former
	}
	return own
}

// isTaken reports whether a name means something at the gateway already, so that no App can have it as a bare name.
func (g *Gateway) isTaken(name string) bool {
	prefix, _, hasPrefix := strings.Cut(name, separator)
	return hasPrefix && g.mounted.Load().byPrefix[prefix] != nil || slices.ContainsFunc(*g.own.Load(), isNamed(name))
}

// A pageTool is a tool that an App's page may call.
type pageTool struct {
	server *upstream
	catalog.Entry
}

// pageTools returns the tools that the Apps' pages may call, by their bare names. It includes those that the profile hides
// or a guard withholds: a page still calls them, and its call must not go to another App's tool of the same name.
func (p profile) pageTools(offerings []offering) map[string][]pageTool {
	byName := map[string][]pageTool{}
	add := func(u *upstream, e catalog.Entry) {
		name := u.bareName(e.Own)
		isKnown := slices.ContainsFunc(byName[name], func(t pageTool) bool { return t.server == u })
		if !isKnown && !p.isTaken(name) {
			byName[name] = append(byName[name], pageTool{u, e})
		}
	}
	for _, o := range offerings {
		if !p.isApp(o) {
			continue
		}
		for _, e := range o.Lists[catalog.Tools].Entries {
			if e.UI.ForPages {
				add(o.upstream, e)
			}
		}
		for _, own := range o.Withheld(catalog.Tools) {
			add(o.upstream, catalog.Entry{Own: own, Shown: shownName(o.Name, own)})
		}
	}
	return byName
}

// callBare answers a call from a host that draws pages, whose name has no server's prefix.
func (p profile) callBare(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	offerings, err := p.offerings(ctx, catalog.Tools)
	if err != nil {
		return nil, err
	}
	tools := p.pageTools(offerings)[req.Name]
	if !slices.ContainsFunc(tools, func(t pageTool) bool { return p.shows(t.server, t.Entry) }) {
		return nil, errNoPrefix(catalog.Tools, req.Name)
	}
	if len(tools) > 1 {
		return nil, errAmbiguous(req.Name, tools)
	}
	prefixed := *req
	prefixed.Name = tools[0].Shown
	return p.callTool(ctx, &prefixed, func(sent *mcp.Request, u *upstream, e catalog.Entry) error {
		if !e.UI.ForPages && !isWithheld(e) { // The catalog above may have come from the cache.
			return errNoPrefix(catalog.Tools, req.Name)
		}
		return setName(sent, u, e)
	})
}

func errAmbiguous(name string, tools []pageTool) error {
	var servers []string
	for _, t := range tools {
		servers = append(servers, fmt.Sprintf("%q", t.server.Name))
	}
	return mcp.Errorf(mcp.CodeInvalidParams, "the Apps %s each have a tool %.200q, and a call does not say whose page made it; "+
		"give each App its own entry in the host, which runs 'toolbus proxy NAME' or serves a profile with only that App",
		strings.Join(servers, " and "), name)
}

// setUndrawnName is [setName] for a call that no page can have made, and whose result no host will draw.
func setUndrawnName(ctx context.Context, req *mcp.Request, u *upstream, e catalog.Entry) error {
	if !e.UI.ForModel && !isWithheld(e) {
		return mcp.Errorf(mcp.CodeInvalidParams, "not run: %s is only for its App's page to call", e.Shown)
	}
	// A legacy server runs once for each set of capabilities, and a second process would lack the state of the first.
	if expectsDrawing(req, e) && u.view(ctx).Known().IsStateless() {
		capabilities := mcp.Split(req.Meta.Get(mcp.MetaClientCapabilities))
		extensions := mcp.Split(capabilities.Get("extensions")).Without(mcp.ExtensionUI)
		req.Meta = req.Meta.With(mcp.MetaClientCapabilities, capabilities.With("extensions", extensions.JSON()).JSON())
	}
	return setName(req, u, e)
}

// expectsDrawing reports whether the server that gets a call will take it that the tool's page is drawn.
func expectsDrawing(call *mcp.Request, tool catalog.Entry) bool {
	return tool.UI.Page != "" && call.DrawsPages()
}

// withUndrawnNote tells the model that no page came with a result, though its server may say so.
func withUndrawnNote(call *mcp.Request, res *mcp.Result, tool catalog.Entry) *mcp.Result {
	noted, _ := lifetime.WithText(call, res, fmt.Sprintf("Toolbus: the user was shown no page or form. To show one, call %s directly.", tool.Shown))
	return noted
}

// appListing returns the list of tools for a host that draws pages, where the profile has an App. Own has
// the definitions of the gateway's own tools, and isListed chooses the servers' tools that a model is shown.
func (p profile) appListing(offerings []offering, own [][]byte, isListed func(*upstream, catalog.Entry) bool) (listed [][]byte) {
	for _, definition := range own {
		listed = append(listed, withVisibility(mcp.Split(definition), modelOnly))
	}
	var bare [][]byte
	pageTools := p.pageTools(offerings)
	for _, o := range offerings {
		isApp := p.isApp(o)
		for _, e := range o.Lists[catalog.Tools].Entries {
			if !p.shows(o.upstream, e) {
				continue
			}
			if !isApp {
				if e.UI.ForModel && isListed(o.upstream, e) {
					listed = append(listed, withVisibility(mcp.Split(e.Raw), modelOnly))
				}
				continue
			}
			// Its visibility stays, since some pages learn their prefix from the host and call the listed names.
			if !e.UI.ForModel || isListed(o.upstream, e) {
				listed = append(listed, e.Raw)
			}
			if name := o.bareName(e.Own); e.UI.ForPages && len(pageTools[name]) == 1 && pageTools[name][0].Shown == e.Shown {
				bare = append(bare, withVisibility(mcp.Split(e.Raw).With("name", rawjson.Quote(name)), pagesOnly))
			}
		}
	}
	return append(listed, bare...)
}

func withVisibility(tool mcp.Object, visibility json.RawMessage) []byte {
	meta := mcp.Split(tool.Get("_meta"))
	ui := mcp.Split(meta.Get("ui")).With("visibility", visibility)
	return tool.With("_meta", meta.With("ui", ui.JSON()).JSON()).JSON()
}
