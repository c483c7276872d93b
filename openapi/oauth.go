package openapi

import (
	"cmp"
	"maps"
	"slices"

	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

// OAuth is what a document says about getting a token. Its URLs are absolute, or "" if the document has none.
type OAuth struct {
	AuthorizationURL string // "" if there is only the client credentials flow
	TokenURL         string
	DiscoveryURL     string   // of the issuer's metadata
	Scopes           []string // those that the served operations ask for, sorted
}

// OAuth returns the document's OAuth or OpenID Connect scheme, if it has one that a login can use.
// It prefers the authorization code flow, then discovery, then client credentials.
func (a *API) OAuth() (OAuth, bool) {
	for _, kind := range []string{"authorizationCode", "", "clientCredentials"} {
		for _, name := range slices.Sorted(maps.Keys(a.doc.Schemes)) {
			scheme := a.doc.Schemes[name]
			var flow spec.Flow
			if i := slices.IndexFunc(scheme.Flows, func(f spec.Flow) bool { return f.Kind == kind }); i >= 0 {
				flow = scheme.Flows[i]
			}
			found := OAuth{
				AuthorizationURL: a.absolute(flow.AuthorizationURL),
				TokenURL:         a.absolute(flow.TokenURL),
				DiscoveryURL:     a.absolute(scheme.DiscoveryURL),
			}
			if cmp.Or(found.TokenURL, found.DiscoveryURL) != "" && (kind == "" || found.TokenURL != "") {
				found.Scopes = a.scopes(name)
				return found, true
			}
		}
	}
	return OAuth{}, false
}

// absolute resolves a URL of a security scheme. It returns "" for one that is missing or not for HTTP.
func (a *API) absolute(ref string) string {
	if ref == "" {
		return ""
	}
	u, err := resolveServer(ref, a.servers.base)
	if err != nil {
		return ""
	}
	return u.String()
}

func (a *API) scopes(scheme string) []string {
	var scopes []string
	for _, op := range a.served {
		for _, requirement := range op.Security {
			scopes = append(scopes, requirement[scheme]...)
		}
	}
	slices.Sort(scopes)
	return slices.Compact(scopes)
}
