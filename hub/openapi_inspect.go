package hub

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/openapi"
)

// An APISummary is what an entry's OpenAPI document gives.
type APISummary struct {
	BaseURL  string
	Tools    int
	Problems []openapi.Problem
	Schemes  []openapi.SecurityScheme

	// The document's own addresses for a login. It has an Issuer or a TokenURL, or neither.
	AuthorizationURL string
	TokenURL         string
	Issuer           string
}

// ReadAPIOptions are the options of [Hub.InspectAPI].
type ReadAPIOptions struct {
	Logger *slog.Logger // Nil means the Hub's.
	DryRun bool         // A fetched document is not cached.
}

// InspectAPI reads the OpenAPI document of s, and calls nothing. Unlike a connection,
// it takes a document that names another origin, so that a person can decide to trust that.
func (h *Hub) InspectAPI(ctx context.Context, s config.Server, options ReadAPIOptions) (*APISummary, error) {
	if s.OpenAPI == nil {
		return nil, setupErrorf(`%s has no "openapi"`, Label(s))
	}
	if err := h.admit(s); err != nil {
		return nil, h.explain(s, err)
	}
	options.Logger = h.options.Secrets.logger(cmp.Or(options.Logger, h.options.Logger))
	api, err := h.readAPI(ctx, s, options)
	if err != nil {
		return nil, h.explain(s, err)
	}
	defer api.close()
	summary := &APISummary{BaseURL: api.BaseURL(), Problems: api.Problems(), Schemes: api.SecuritySchemes()}
	for _, err := range client.New(api).Tools(ctx) {
		if err != nil {
			return nil, err
		}
		summary.Tools++
	}
	if login, _ := api.OAuth(); login.TokenURL != "" {
		summary.AuthorizationURL = login.AuthorizationURL
		summary.TokenURL = login.TokenURL
	} else {
		summary.Issuer = issuerAt(login.DiscoveryURL)
	}
	return summary, nil
}
