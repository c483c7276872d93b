package auth

import (
	"context"
	"fmt"

	"github.com/toolbus-mcp/toolbus/internal/httpclient"
)

// Endpoints say how to log in to an HTTP API that publishes no metadata, as an OpenAPI document does.
// They are trusted, so take them from the user and not from the server. A login uses PKCE, and names no resource.
type Endpoints struct {
	// AuthorizationURL and TokenURL are not used if the [Client] has an Issuer, whose metadata then has them.
	AuthorizationURL string // empty if there is only a [Grant]
	TokenURL         string

	// Scopes are asked for if the Client has none.
	Scopes []string
}

// describeEndpoints is discovery for a Client with Endpoints. The token endpoint stands in for the issuer's name.
func (c *Client) describeEndpoints(ctx context.Context) (*discovery, error) {
	e := c.Endpoints
	if c.Issuer != "" {
		found, err := c.describeIssuer(ctx, c.Issuer, true)
		if err != nil {
			return nil, err
		}
		found.resourceScopes = e.Scopes
		return found, nil
	}
	for _, endpoint := range []string{e.AuthorizationURL, e.TokenURL} {
		if at, err := parseWebURL(endpoint); err == nil && at.Scheme != "https" && c.server.Scheme == "https" {
			return nil, fmt.Errorf("secrets would travel unencrypted to the login's endpoint at %.200q; give its https address", originOf(at))
		}
	}
	return &discovery{
		provider:              provider{Issuer: e.TokenURL, TokenEndpoint: e.TokenURL, IsNamed: true},
		AuthorizationEndpoint: e.AuthorizationURL,
		ChallengeMethods:      []string{"S256"},
		resourceScopes:        e.Scopes,
		isNameless:            true,
	}, nil
}

// fixedIssuer returns the only issuer that the settings allow, or "" if the server may name one.
func (c *Client) fixedIssuer() string {
	if c.Issuer == "" && c.Endpoints != nil {
		return c.Endpoints.TokenURL
	}
	return c.Issuer
}

func haveSameOrigin(a, b string) bool {
	first, err := parseWebURL(a)
	if err != nil {
		return false
	}
	second, err := parseWebURL(b)
	return err == nil && httpclient.SameOrigin(first, second)
}
