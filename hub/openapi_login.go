package hub

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/toolbus-mcp/toolbus/auth"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/hub/internal/account"
	"github.com/toolbus-mcp/toolbus/internal/httpclient"
	"github.com/toolbus-mcp/toolbus/openapi"
)

// authorizing returns the transport for the calls of s. It uses the user's login,
// unless there is no way to log in, or the entry has credentials of its own and no OAuth client.
func (h *Hub) authorizing(s config.Server, api *loadedAPI) http.RoundTripper {
	_, hasScheme := api.OAuth()
	hasClient := s.OAuth != nil && s.OAuth.ClientID != ""
	hasCredentials := !s.OpenAPI.Credentials.IsZero() || h.headerOf(s).Get("Authorization") != ""
	if !hasScheme && s.OAuth == nil || hasCredentials && !hasClient {
		return api.direct
	}
	open := func(ctx context.Context) (*account.Account, error) { return h.apiAccount(ctx, s, api) }
	return &account.Transport{Open: open}
}

// openAPIAccount loads the document of s, for a login or a logout.
func (h *Hub) openAPIAccount(ctx context.Context, s config.Server) (*account.Account, error) {
	if err := h.admit(s); err != nil {
		return nil, err
	}
	api, err := h.loadAPI(ctx, s, h.options.Logger)
	if err != nil {
		return nil, h.explain(s, err)
	}
	defer api.close()
	return h.apiAccount(ctx, s, api)
}

// apiAccount returns the user's account at the base URL of an API.
func (h *Hub) apiAccount(ctx context.Context, s config.Server, api *loadedAPI) (*account.Account, error) {
	atBase := s
	atBase.URL = api.BaseURL()
	acct, err := h.accountAtURL(ctx, atBase)
	if err != nil {
		return nil, err
	}
	acct.API = loginOf(s, api.API)
	acct.API.Transport = api.direct
	return acct, nil
}

// loginOf returns how to log in to an API. The entry's addresses come first. Those of a fetched
// document count only at the API's own origin, so that a later version cannot send secrets elsewhere.
func loginOf(s config.Server, api *openapi.API) *account.API {
	o := s.OpenAPI
	scheme, _ := api.OAuth()
	login := &account.API{Endpoints: auth.Endpoints{Scopes: scheme.Scopes}}
	trusted := func(key, address string) string {
		if address == "" || !o.IsFetched() || httpclient.SameOriginText(address, api.BaseURL()) || httpclient.SameOriginText(address, o.TokenURL) {
			return address
		}
		login.Problem = setupErrorf(`the document of %q has its login at another origin than its calls; if you trust that one, add %q: %q to the entry's "oauth"`, s.Name, key, address)
		return ""
	}
	login.AuthorizationURL = o.AuthorizationURL
	login.TokenURL = o.TokenURL
	switch {
	case cmp.Or(o.TokenURL, scheme.TokenURL) != "":
		if o.AuthorizationURL == "" {
			login.AuthorizationURL = trusted("authorizationUrl", scheme.AuthorizationURL)
		}
		if o.TokenURL == "" {
			login.TokenURL = trusted("tokenUrl", scheme.TokenURL)
		}
	case scheme.DiscoveryURL != "":
		login.Issuer = trusted("issuer", issuerAt(scheme.DiscoveryURL))
	default:
		login.Problem = setupErrorf(`the document of %q has no OAuth scheme; give the entry "credentials" or "headers", or set "issuer" or "tokenUrl" in its "oauth"`, s.Name)
	}
	return login
}

// issuerAt returns the issuer whose metadata is at a URL, by OpenID Connect or by RFC 8414.
func issuerAt(discoveryURL string) string {
	before, after, _ := strings.Cut(discoveryURL, "/.well-known/")
	if _, path, ok := strings.Cut(after, "/"); ok {
		return before + "/" + path
	}
	return before
}
