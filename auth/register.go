package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// The ways in which a client proves itself at the token endpoint.
const (
	authNone  = "none"
	authBasic = "client_secret_basic"
	authPost  = "client_secret_post"
)

// noEndpointStatuses are how a server that takes only fixed tokens answers at a path that it does not have.
var noEndpointStatuses = []int{http.StatusUnauthorized, http.StatusNotFound, http.StatusMethodNotAllowed}

// A registration is who the client is to one issuer.
type registration struct {
	ID           string `json:"client_id"`
	Secret       string `json:"client_secret,omitzero"`
	SecretExpiry int64  `json:"client_secret_expires_at,omitzero"`
	AuthMethod   string `json:"token_endpoint_auth_method,omitzero"`

	RedirectURI  string `json:"redirect_uri,omitzero"` // empty if the registration is not to be used again
	IsConfigured bool   `json:"configured,omitzero"`   // The id came from the settings.
}

// configured returns the client that the settings name, if the issuer can take it.
func (c *Client) configured(found *discovery) (registration, bool) {
	switch {
	case c.ClientID != "":
		return registration{ID: c.ClientID, IsConfigured: true}, true
	case c.ClientMetadataURL != "" && (found.TakesMetadataURL || c.Grant != nil):
		return registration{ID: c.ClientMetadataURL}, true
	}
	return registration{}, false
}

// checkBinding keeps a client that was registered beforehand from being presented to a second issuer.
func (c *Client) checkBinding(stored *record, issuer string) error {
	if c.fixedIssuer() != "" || c.ClientID == "" && c.Grant == nil {
		return nil
	}
	for _, l := range stored.Logins {
		if !c.suits(l) && (c.ClientID == "" || l.Client.ID != c.ClientID) {
			continue
		}
		if l.Provider.Issuer != issuer {
			return fmt.Errorf("the server has moved from the issuer %.200q, which the client's credentials are for, to %.200q; if you trust that one, set it as this server's issuer", l.Provider.Issuer, issuer)
		}
		break
	}
	return nil
}

// identify returns the client for a login that ends at redirectURI, and whether it is one that was registered earlier.
func (c *Client) identify(ctx context.Context, found *discovery, l *login, earlier registration, redirectURI string) (client registration, isReused bool, err error) {
	if client, ok := c.configured(found); ok {
		if client.ID == earlier.ID {
			client.Secret = earlier.Secret
		}
		// The secret is kept so that a program with no settings can refresh the token.
		client.Secret, client.RedirectURI = cmp.Or(c.ClientSecret, client.Secret), redirectURI
		return client, false, nil
	}
	if earlier.IsConfigured {
		earlier.RedirectURI = redirectURI
		return earlier, false, nil
	}
	if earlier.RedirectURI == redirectURI && (earlier.SecretExpiry == 0 || time.Now().Unix() < earlier.SecretExpiry) {
		return earlier, true, nil
	}
	client, err = c.register(ctx, found, l.Scopes, redirectURI)
	return client, false, err
}

// register registers a new client (RFC 7591).
func (c *Client) register(ctx context.Context, found *discovery, scopes []string, redirectURI string) (client registration, err error) {
	if found.RegistrationEndpoint == "" {
		return client, fmt.Errorf("the issuer %.200q does not let clients register themselves; register one there with the redirect URI %s, and set its client id and that port", found.Issuer, redirectURI)
	}
	method := authNone
	if len(found.AuthMethods) > 0 && !slices.Contains(found.AuthMethods, authNone) {
		method = secretMethod(found.AuthMethods)
	}
	grantTypes := []string{"authorization_code"}
	if len(found.GrantTypes) == 0 || slices.Contains(found.GrantTypes, "refresh_token") {
		grantTypes = append(grantTypes, "refresh_token")
	}
	request := map[string]any{
		"client_name":                cmp.Or(c.Name, "Toolbus"),
		"application_type":           "native",
		"redirect_uris":              []string{redirectURI},
		"grant_types":                grantTypes,
		"response_types":             []string{"code"},
		"token_endpoint_auth_method": method,
	}
	if strings.HasPrefix(redirectURI, "https:") {
		request["application_type"] = "web"
	}
	if len(scopes) > 0 {
		request["scope"] = strings.Join(scopes, " ")
	}
	body, err := rawjson.Marshal(request)
	if err != nil {
		return client, err
	}
	header := http.Header{"Content-Type": {"application/json"}}
	reply, err := exchange(ctx, c.transportFor(found.IsNamed), http.MethodPost, found.RegistrationEndpoint, header, body)
	if err != nil {
		return client, err
	}
	refusal := reply.refusal(found.Issuer)
	switch {
	case refusal == nil && reply.decode(&client) == nil && client.ID != "":
		client.AuthMethod, client.RedirectURI, client.IsConfigured = cmp.Or(client.AuthMethod, method), redirectURI, false
		return client, nil
	case found.isGuess && (refusal == nil || refusal.Code == "" || slices.Contains(noEndpointStatuses, refusal.StatusCode)):
		return client, fmt.Errorf("%s wants credentials but offers no OAuth login; pass its token or key in a header (with the toolbus command, --header 'Authorization: Bearer TOKEN')", found.Issuer)
	case refusal != nil:
		return client, fmt.Errorf("registering a client: %w; if it admits only known clients, set a client id", refusal)
	}
	return client, errors.New("registering a client: the answer is malformed, or has no client_id")
}

// secretMethod chooses how to send a secret. Every issuer must take Basic, unless it says otherwise.
func secretMethod(supported []string) string {
	if slices.Contains(supported, authPost) && !slices.Contains(supported, authBasic) {
		return authPost
	}
	return authBasic
}
