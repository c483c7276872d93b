package auth

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// A Grant obtains tokens with no browser: [ClientCredentials], [WorkloadIdentity] or [Enterprise].
type Grant interface {
	name() string
	check(*Client) error

	// form returns the parameters of the request for l's token.
	form(ctx context.Context, c *Client, l *login) (url.Values, error)
}

func (c *Client) grantName() string {
	if c.Grant == nil {
		return ""
	}
	return c.Grant.name()
}

// obtain gives l a token by the client's Grant.
func (c *Client) obtain(ctx context.Context, l *login) error {
	form, err := c.Grant.form(ctx, c, l)
	if err != nil {
		return err
	}
	err = c.requestToken(ctx, l, withScopes(form, l.Scopes))
	if err == nil && l.Token.AccessToken == form.Get("subject_token") {
		return fmt.Errorf("the issuer %.200q gave the caller's own token back, which must not reach another server", l.Provider.Issuer)
	}
	l.Token.RefreshToken = "" // The grant itself renews the token.
	return err
}

func withScopes(form url.Values, scopes []string) url.Values {
	if len(scopes) > 0 {
		form.Set("scope", strings.Join(scopes, " "))
	}
	return form
}

// ClientCredentials is the [Grant] of a program that acts for itself, with the
// [Client]'s ClientID and its ClientSecret or PrivateKey.
type ClientCredentials struct{}

func (ClientCredentials) name() string { return "client_credentials" }

func (ClientCredentials) check(c *Client) error {
	if c.ClientSecret == "" && c.PrivateKey == nil {
		return errors.New("the client credentials grant needs a client id with a secret or a private key")
	}
	return nil
}

func (ClientCredentials) form(context.Context, *Client, *login) (url.Values, error) {
	return url.Values{"grant_type": {"client_credentials"}}, nil
}

// WorkloadIdentity is the [Grant] of a program whose platform vouches for it
// with a JWT, such as a Kubernetes service account token (RFC 7523).
type WorkloadIdentity struct {
	// Assertion returns a current JWT whose audience is issuer. If it returns
	// the same one whatever the issuer, set the [Client]'s Issuer too: otherwise
	// the server chooses who receives it.
	Assertion func(ctx context.Context, issuer string) (string, error)
}

func (WorkloadIdentity) name() string { return "workload_identity" }

func (w WorkloadIdentity) check(*Client) error {
	if w.Assertion == nil {
		return errors.New("WorkloadIdentity needs its Assertion")
	}
	return nil
}

func (w WorkloadIdentity) form(ctx context.Context, _ *Client, l *login) (url.Values, error) {
	assertion, err := w.Assertion(ctx, l.Provider.Issuer)
	if err != nil {
		return nil, fmt.Errorf("getting the workload's assertion: %w", err)
	}
	return assertionForm(assertion), nil
}

func assertionForm(assertion string) url.Values {
	return url.Values{"grant_type": {"urn:ietf:params:oauth:grant-type:jwt-bearer"}, "assertion": {strings.TrimSpace(assertion)}}
}

// Enterprise is the [Grant] of enterprise-managed authorization: the company's
// identity provider, where the user has signed in, decides on access to the
// server. The user's ID token goes only to that provider.
type Enterprise struct {
	// Issuer names the identity provider.
	Issuer string

	// ClientID and ClientSecret are the client's at the identity provider. Those
	// of the [Client] are for the server's issuer.
	ClientID, ClientSecret string

	// IDToken returns the user's current ID token.
	IDToken func(ctx context.Context) (string, error)
}

func (e Enterprise) name() string { return "enterprise " + e.Issuer }

func (e Enterprise) check(*Client) error {
	if e.Issuer == "" || e.IDToken == nil {
		return errors.New("the Enterprise grant needs its Issuer and IDToken")
	}
	return nil
}

// form exchanges the ID token for an assertion that only l's issuer takes (RFC 8693).
func (e Enterprise) form(ctx context.Context, c *Client, l *login) (url.Values, error) {
	const assertionType = "urn:ietf:params:oauth:token-type:id-jag"
	found, err := c.describeIssuer(ctx, e.Issuer, true)
	if err != nil {
		return nil, err
	}
	idToken, err := e.IDToken(ctx)
	if err != nil {
		return nil, fmt.Errorf("getting the user's ID token: %w", err)
	}
	atProvider := &login{Provider: found.provider, Client: registration{ID: e.ClientID}}
	got, err := c.callTokenEndpoint(ctx, atProvider, clientProof{secret: e.ClientSecret}, withScopes(url.Values{
		"grant_type":           {exchangeGrantType},
		"requested_token_type": {assertionType},
		"subject_token_type":   {"urn:ietf:params:oauth:token-type:id_token"},
		"subject_token":        {strings.TrimSpace(idToken)},
		"audience":             {l.Provider.Issuer},
		"resource":             {l.Resource},
	}, l.Scopes))
	if err != nil {
		return nil, err
	}
	if got.IssuedType != assertionType { // Any other kind of token is not for the server's issuer to see.
		return nil, fmt.Errorf("the identity provider %q issued a token of the type %.100q, and not %s", e.Issuer, got.IssuedType, assertionType)
	}
	return assertionForm(got.AccessToken), nil
}
