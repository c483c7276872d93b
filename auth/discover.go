package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// A provider is the part of an authorization server's metadata that is kept with its tokens.
type provider struct {
	Issuer             string   `json:"issuer"`
	TokenEndpoint      string   `json:"token_endpoint"`
	RevocationEndpoint string   `json:"revocation_endpoint,omitzero"`
	AuthMethods        []string `json:"token_endpoint_auth_methods_supported,omitempty"`
	AuthAlgorithms     []string `json:"token_endpoint_auth_signing_alg_values_supported,omitempty"`

	IsNamed bool `json:"named_by_user,omitzero"` // so its addresses are trusted
}

// A discovery is how to log in to a server: its issuer's metadata (RFC 8414), and what its own adds.
type discovery struct {
	provider
	AuthorizationEndpoint string   `json:"authorization_endpoint"`
	RegistrationEndpoint  string   `json:"registration_endpoint"`
	IssuerScopes          []string `json:"scopes_supported"`
	GrantTypes            []string `json:"grant_types_supported"`
	ChallengeMethods      []string `json:"code_challenge_methods_supported"`
	TakesMetadataURL      bool     `json:"client_id_metadata_document_supported"`
	SendsIssuer           bool     `json:"authorization_response_iss_parameter_supported"`
	ProofAlgorithms       []string `json:"dpop_signing_alg_values_supported"`

	statedIssuer   string // what the metadata calls the issuer, if that is an alias
	resource       string
	resourceScopes []string
	wantsDPoP      bool
	isGuess        bool // Nothing was published.
	isNameless     bool // Only its endpoints are known.
}

// A protectedResource is a server's metadata (RFC 9728).
type protectedResource struct {
	Resource        string   `json:"resource"`
	Issuers         []string `json:"authorization_servers"`
	Scopes          []string `json:"scopes_supported"`
	ProofAlgorithms []string `json:"dpop_signing_alg_values_supported"`
	RequiresDPoP    bool     `json:"dpop_bound_access_tokens_required"`
}

var errNoMetadata = errors.New("no metadata")

func (c *Client) discover(ctx context.Context, d demand) (found *discovery, err error) {
	if c.Endpoints != nil {
		return c.describeEndpoints(ctx)
	}
	resource, err := c.describeServer(ctx, d.metadataURL)
	if errors.Is(err, errNoMetadata) && d.metadataURL == "" {
		resource = &protectedResource{Resource: originOf(c.server) + strings.TrimSuffix(c.server.EscapedPath(), "/")}
	} else if err != nil {
		return nil, err
	}
	switch {
	case c.Issuer != "":
		found, err = c.describeIssuer(ctx, c.Issuer, true)
	case len(resource.Issuers) > 0:
		found, err = c.chooseIssuer(ctx, resource.Issuers)
	default:
		found, err = c.describeOrigin(ctx, d)
	}
	if err != nil {
		return nil, err
	}
	found.resource, found.resourceScopes = resource.Resource, resource.Scopes
	// An issuer's support alone is not enough: a server that knows only bearer tokens would refuse a bound one.
	takesDPoP := d.takesDPoP || len(resource.ProofAlgorithms) > 0
	found.wantsDPoP = resource.RequiresDPoP || takesDPoP && slices.Contains(found.ProofAlgorithms, string(proofAlgorithm))
	return found, nil
}

func (c *Client) describeServer(ctx context.Context, advertised string) (*protectedResource, error) {
	root := originOf(c.server) + "/.well-known/oauth-protected-resource"
	path := c.server.EscapedPath()
	places := union([]string{advertised, root + strings.TrimSuffix(path, "/")})
	if len(path) > 1 {
		places = union(places, []string{root + path, root})
	}
	resource, err := fetchFirst(ctx, c.transportFor(false), places, func(r *protectedResource) bool { return r.Resource != "" })
	if err != nil {
		return nil, fmt.Errorf("finding out how to log in to %s: %w", originOf(c.server), err)
	}
	if !covers(resource.Resource, c.server) {
		return nil, fmt.Errorf("the server at %s asks for a token for another resource, %.200q; if that is its address, use it instead", originOf(c.server), resource.Resource)
	}
	return resource, nil
}

// covers reports whether a resource identifier is the server's address, or one above it.
func covers(resource string, server *url.URL) bool {
	u, err := parseWebURL(resource)
	return err == nil && u.Fragment == "" && originOf(u) == originOf(server) &&
		strings.HasPrefix(server.EscapedPath()+"/", strings.TrimSuffix(u.EscapedPath(), "/")+"/")
}

// chooseIssuer stays with the issuer in use, or else takes the first that works.
func (c *Client) chooseIssuer(ctx context.Context, issuers []string) (*discovery, error) {
	const maxTried = 4
	stored, err := c.load(ctx)
	if err != nil {
		return nil, err
	}
	if l := c.current(stored); l != nil && slices.Contains(issuers, l.Provider.Issuer) {
		return c.describeIssuer(ctx, l.Provider.Issuer, l.Provider.IsNamed)
	}
	var failures []error
	for _, issuer := range issuers[:min(len(issuers), maxTried)] {
		found, err := c.describeIssuer(ctx, issuer, false)
		if err == nil {
			return found, nil
		}
		failures = append(failures, err)
	}
	return nil, errors.Join(failures...)
}

func (c *Client) describeIssuer(ctx context.Context, issuer string, isNamed bool) (*discovery, error) {
	found, err := c.fetchIssuer(ctx, issuer, isNamed)
	if err != nil || found.Issuer == issuer {
		return found, err
	}
	stated := found.Issuer
	isAlias := quirksOf(issuer).isAlias
	isAllowed := isAlias != nil && isAlias(issuer, stated) || isNamed && fillsTemplate(issuer, stated)
	if !isAllowed {
		return nil, errOtherIssuer(issuer, stated)
	}
	found.Issuer = issuer // Tokens stay bound to the address that the metadata came from.
	found.statedIssuer = stated
	return found, nil
}

func errOtherIssuer(expected, stated string) error {
	if fillsTemplate(expected, stated) {
		return fmt.Errorf("the issuer %.200q serves many tenants; if you trust it, set it, or your own tenant's address, as this server's issuer", expected)
	}
	return fmt.Errorf("the metadata of the issuer %.200q names another issuer, %.200q; if you trust that one, set it as this server's issuer", expected, stated)
}

func (c *Client) fetchIssuer(ctx context.Context, issuer string, isNamed bool) (*discovery, error) {
	u, err := parseWebURL(issuer)
	if err != nil {
		return nil, fmt.Errorf("the issuer %.200q %w", issuer, err)
	}
	found, err := fetchFirst(ctx, c.transportFor(isNamed), issuerMetadataPlaces(u), func(d *discovery) bool { return d.TokenEndpoint != "" })
	if err != nil {
		return nil, fmt.Errorf("the issuer %.200q: %w", issuer, err)
	}
	if isNamed && u.Scheme == "https" { // Its addresses are trusted, but the way to them is not.
		for _, endpoint := range []string{found.AuthorizationEndpoint, found.TokenEndpoint, found.RegistrationEndpoint, found.RevocationEndpoint} {
			if at, err := parseWebURL(endpoint); err == nil && at.Scheme != "https" {
				return nil, fmt.Errorf("the issuer %.200q lists an endpoint at %.200q, where secrets would travel unencrypted; its metadata must give https addresses", issuer, originOf(at))
			}
		}
	}
	found.IsNamed = isNamed // whatever the document says
	return found, nil
}

// describeOrigin is for the first revision with authorization, where the
// server's origin is the issuer, and need not publish anything.
func (c *Client) describeOrigin(ctx context.Context, d demand) (*discovery, error) {
	origin := originOf(c.server)
	found, err := c.fetchIssuer(ctx, origin, false)
	switch {
	case err == nil && strings.TrimSuffix(found.Issuer, "/") != origin: // No spelling was advertised to hold it to.
		return nil, errOtherIssuer(origin, found.Issuer)
	case !errors.Is(err, errNoMetadata):
		return found, err
	case d.status != http.StatusUnauthorized:
		return nil, fmt.Errorf("%s asks for no login, and names no issuer", origin)
	}
	return &discovery{
		provider:              provider{Issuer: origin, TokenEndpoint: origin + "/token"},
		AuthorizationEndpoint: origin + "/authorize",
		RegistrationEndpoint:  origin + "/register",
		ChallengeMethods:      []string{"S256"},
		isGuess:               true,
	}, nil
}

// fetchFirst returns the first document that is valid. Only if every place says
// that it has none is the error errNoMetadata: an outage is no reason to fall back.
func fetchFirst[T any](ctx context.Context, via http.RoundTripper, places []string, isValid func(*T) bool) (*T, error) {
	var outage error
	for _, place := range places {
		reply, err := exchange(ctx, via, http.MethodGet, place, http.Header{}, nil)
		document := new(T)
		switch {
		case err != nil:
			return nil, err
		case reply.status >= 500 || reply.status == http.StatusTooManyRequests:
			outage = cmp.Or(outage, fmt.Errorf("%s answered %d %s", reply.origin, reply.status, http.StatusText(reply.status)))
		case reply.status == http.StatusOK:
			if err := reply.decode(document); err == nil && isValid(document) {
				return document, nil
			} else if err != nil && reply.isJSON() {
				outage = cmp.Or(outage, fmt.Errorf("the metadata from %s is malformed: %.200q", reply.origin, err))
			}
		}
	}
	return nil, cmp.Or(outage, fmt.Errorf("%w was found", errNoMetadata))
}
