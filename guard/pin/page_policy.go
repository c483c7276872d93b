package pin

import (
	"context"
	"errors"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// maxPolicyDepth is how far a policy is taken apart. Those of the specification have two levels.
const maxPolicyDepth = 4

// grantsOf is grantsIn for a listed resource, or a content of a read.
func grantsOf(resource []byte) []string { return grantsIn(mcp.Split(rawjson.Get(resource, "_meta"))) }

// grantsIn returns a line for each thing that a _meta asks of a host, such as "csp.connectDomains https://example.com"
// or "permissions.camera". An unknown setting counts, since some host may grant it.
func grantsIn(meta mcp.Object) (grants []string) {
	for _, m := range meta {
		switch m.Name {
		case "ui":
			for name, setting := range rawjson.Members(m.Value) {
				if string(name) != "prefersBorder" {
					grants = appendGrants(grants, string(name), setting, 1)
				}
			}
		case "openai/widgetCSP", "openai/widgetDomain": // ChatGPT's own names for the same
			grants = appendGrants(grants, m.Name, m.Value, 1)
		}
	}
	return grants
}

func appendGrants(grants []string, path string, value []byte, depth int) []string {
	switch kind := rawjson.Kind(value); {
	case kind == 'n' || kind == 'f':
	case kind == 't':
		grants = append(grants, path)
	case kind == '"':
		grants = append(grants, path+" "+rawjson.String(value))
	case kind == '[' && depth < maxPolicyDepth:
		for element := range rawjson.Elements(value) {
			grants = appendGrants(grants, path, element, depth+1)
		}
	case kind == '{' && depth < maxPolicyDepth:
		if depth > 1 { // A permission is an empty object.
			grants = append(grants, path)
		}
		for name, member := range rawjson.Members(value) {
			grants = appendGrants(grants, path+"."+string(name), member, depth+1)
		}
	default:
		grants = append(grants, path+" "+string(rawjson.Canonical(value)))
	}
	return grants
}

// beyond returns the grants that are not among those allowed.
func beyond(grants, allowed []string) []string {
	sorted := slices.Sorted(slices.Values(allowed))
	return slices.DeleteFunc(slices.Clone(grants), func(grant string) bool {
		_, found := slices.BinarySearch(sorted, grant)
		return found
	})
}

// listedPolicies are those in a list of resources. A host may use one where the page itself has none.
type listedPolicies struct {
	byURI map[string][]string
	catalog.Moment
}

func (s source) listPolicies(ctx context.Context) (*listedPolicies, error) {
	listing, err := s.server.List(ctx, catalog.Resources, s.meta(), s.logger)
	if _, refused := errors.AsType[*mcp.Error](err); err != nil && !refused {
		return nil, err
	}
	policies := &listedPolicies{map[string][]string{}, listing.Moment}
	for _, resource := range listing.Entries {
		if grants := grantsOf(resource); grants != nil {
			policies.byURI[rawjson.String(rawjson.Get(resource, "uri"))] = grants
		}
	}
	return policies, nil
}

func (p *Pinned) listedPolicies(ctx context.Context, s *view, from source) (map[string][]string, error) {
	if known := s.policies.Load(); known != nil && p.isFresh(catalog.Resources, known.Moment) {
		return known.byURI, nil
	}
	policies, err := from.listPolicies(catalog.ForCall(ctx))
	if err != nil {
		return nil, err
	}
	s.policies.Store(policies)
	return policies.byURI, nil
}

// asksForMore reports whether a listed resource is a page whose policy there goes beyond its pin.
func (p *Pinned) asksForMore(s *view, resource []byte) bool {
	if grantsOf(resource) == nil {
		return false
	}
	resource = p.lock.redactions.hide(resource)
	forms := p.pins(s).forms(pageKind, rawjson.String(rawjson.Get(resource, "uri")))
	allows := func(pinned []byte) bool { return len(beyond(grantsOf(resource), parsePage(pinned).Policy)) == 0 }
	return forms != nil && !slices.ContainsFunc(forms, allows)
}
