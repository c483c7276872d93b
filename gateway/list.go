package gateway

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// An offering is a server's catalog, for one caller at one moment.
type offering struct {
	view
	*catalog.Catalog
}

// offerings returns the catalogs that are known, or become known in time, in the order of their servers' names.
func (p profile) offerings(ctx context.Context, k catalog.Kind) ([]offering, error) {
	type pending struct {
		view
		done  <-chan struct{}
		until time.Time
	}
	if ctx.Err() != nil { // A gateway above this one may only be looking for guards.
		return nil, context.Cause(ctx)
	}
	var all []pending
	p.hasListed.Store(true)
	scope, _ := scopeFrom(ctx)
	if scope.Applied != nil {
		scope.Applied()
	}
	for _, u := range p.mounted.Load().sorted {
		if p.reaches(u) && !slices.Contains(scope.Off, u.Name) {
			v := u.view(ctx)
			done, until := v.ForListing(ctx, k)
			all = append(all, pending{v, done, until})
		}
	}
	for _, v := range all {
		if v.done == nil {
			continue
		}
		select {
		case <-v.done:
		case <-time.After(time.Until(v.until)):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	var offerings []offering
	for _, v := range all {
		if c := v.Show(); c != nil {
			offerings = append(offerings, offering{v.view, c})
		}
	}
	p.separatePages(offerings)
	return offerings, nil
}

func (p profile) list(ctx context.Context, req *mcp.Request, k catalog.Kind) (*mcp.Result, error) {
	if !rawjson.IsNull(req.Params.Get("cursor")) {
		return nil, mcp.Errorf(mcp.CodeInvalidParams, "the gateway gives a list on one page, so it has no cursors")
	}
	offerings, err := p.offerings(ctx, k)
	if err != nil {
		return nil, err
	}
	if k == catalog.Tools {
		return listResult(k, p.toolListing(ctx, req, offerings)), nil
	}
	var raws [][]byte
	owners := map[string]string{}
	for _, o := range offerings {
		for _, e := range o.Lists[k].Entries {
			if !p.shows(o.upstream, e) && !(k == catalog.Resources && p.mayRead(o, e.Own)) {
				continue
			}
			if k != catalog.Prompts && p.pageOwners.isContested(e.Own, o.Name) {
				raws = append(raws, mcp.Split(e.Raw).With(k.Key(), rawjson.Quote(o.qualify(e.Own))).JSON())
				continue
			}
			if k == catalog.Resources || k == catalog.Templates {
				if owner, taken := owners[e.Own]; taken {
					p.reportCollision(e.Own, owner, o.Name)
					continue
				}
				owners[e.Own] = o.Name
			}
			raws = append(raws, e.Raw)
		}
	}
	return listResult(k, raws), nil
}

func listResult(k catalog.Kind, raws [][]byte) *mcp.Result {
	return &mcp.Result{Fields: mcp.Object{{Name: k.Member(), Value: rawjson.Array(raws)}}}
}

// reportCollision logs, once for each pair of servers, that one hides a resource of the other.
func (g *Gateway) reportCollision(uri, owner, hidden string) {
	if _, reported := g.collisions.LoadOrStore([2]string{owner, hidden}, true); !reported {
		g.config.Logger.Warn("resource URIs collide: the first server by name is read; a profile can reach the other",
			"uri", uri, "read", owner, "hidden", hidden)
	}
}

func (p profile) discover(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	offerings, err := p.offerings(ctx, catalog.Tools)
	if err != nil {
		return nil, err
	}
	// Servers come and go, and a legacy client reads capabilities only once. So all are declared.
	found := mcp.Discovery{SupportedVersions: mcp.Versions(), Capabilities: mcp.ServerCapabilities{
		Tools:       &mcp.ListCapability{ListChanged: true},
		Prompts:     &mcp.ListCapability{ListChanged: true},
		Resources:   &mcp.ListCapability{ListChanged: true, Subscribe: true},
		Completions: mcp.Object{},
		Logging:     mcp.Object{},
		Extensions: mcp.Object{
			{Name: mcp.ExtensionTasks, Value: json.RawMessage("{}")},
			{Name: mcp.ExtensionUI, Value: json.RawMessage("{}")},
			{Name: mcp.ExtensionSkills, Value: json.RawMessage(`{"directoryRead":true}`)},
		},
	}}
	var sections []string
	s := p.search.Load()
	searching := p.searches(ctx, s, offerings)
	if searching { // The other servers' instructions come with their tools.
		sections, offerings = []string{searchInstructions}, p.inView(s, offerings, p.drawsPages(ctx, req))
	}
	if slices.ContainsFunc(p.ownListed(ctx, searching), isNamed(runScript)) {
		sections = append(sections, scriptInstructions)
	}
	var briefings []briefing
	for _, o := range offerings {
		if text := o.Instructions(); text != "" {
			briefings = append(briefings, briefing{o.Name, text})
		}
	}
	found.Instructions = mergeInstructions(sections, briefings)
	return mcp.NewResult(found)
}
