package auth

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"time"

	"golang.org/x/oauth2"
)

// authorize fills in l through the authorization code flow.
func (c *Client) authorize(ctx context.Context, found *discovery, l, earlier *login) error {
	if err := c.checkLoginPage(ctx, found); err != nil {
		return err
	}
	callback, err := c.Browser.listen(earlier.Client.RedirectURI)
	if err != nil {
		return err
	}
	defer callback.close()
	isReused, err := c.enrol(ctx, found, l, earlier, callback.uri)
	if err != nil {
		return err
	}
	if err = c.askUser(ctx, c.newUserFlow(found, l, callback.uri), callback); err == nil {
		return nil
	}
	if isReused {
		c.retire(ctx, l.Client.ID)
	}
	return &userError{err}
}

// checkLoginPage returns an error unless it is safe to send a user to the issuer.
func (c *Client) checkLoginPage(ctx context.Context, found *discovery) error {
	if err := c.checkPKCE(found); err != nil {
		return err
	}
	page, err := parseWebURL(found.AuthorizationEndpoint)
	if err != nil {
		return fmt.Errorf("the authorization_endpoint of the issuer %.200q %w", found.Issuer, err)
	}
	if found.IsNamed {
		return nil
	}
	return c.restricted.Check(ctx, page)
}

// checkPKCE assumes nothing of an issuer that lists its methods.
func (c *Client) checkPKCE(found *discovery) error {
	const refusal = "the issuer %.200q does not list S256 in code_challenge_methods_supported, and a login without PKCE is not safe"
	switch {
	case slices.Contains(found.ChallengeMethods, "S256"):
		return nil
	case len(found.ChallengeMethods) > 0:
		return fmt.Errorf(refusal, found.Issuer)
	case c.AssumePKCE || quirksOf(found.Issuer).unlistedPKCE:
		return nil
	case c.isForMany: // No server's entry has a say in the gateway's own issuer.
		return fmt.Errorf(refusal, found.Issuer)
	}
	return fmt.Errorf(refusal+`; if you know that it supports S256, set "assumePKCE" in this server's "oauth"`, found.Issuer)
}

// enrol settles the scopes and the client of a user's login, and reports whether that client was registered earlier.
func (c *Client) enrol(ctx context.Context, found *discovery, l, earlier *login, redirectURI string) (isReused bool, err error) {
	if slices.Contains(found.IssuerScopes, "offline_access") && len(l.Scopes) > 0 { // Alone, it would displace the issuer's default scopes.
		l.Scopes = union(l.Scopes, []string{"offline_access"})
	}
	known := earlier.Client
	if !known.IsConfigured && !containsAll(earlier.Scopes, l.Scopes) {
		known = registration{} // An issuer may hold a client to the scopes that it registered with.
	}
	l.Client, isReused, err = c.identify(ctx, found, l, known, redirectURI)
	return isReused, err
}

func (c *Client) askUser(ctx context.Context, flow *codeFlow, callback *callback) error {
	state := rand.Text()
	answer, err := callback.await(ctx, flow.url(state), state)
	if err != nil {
		return err
	}
	form, err := flow.redeem(answer)
	if err != nil {
		return err
	}
	return c.requestToken(ctx, flow.Login, form)
}

// A codeFlow is a login between the user's leaving for the issuer and their return.
type codeFlow struct {
	Login        *login `json:"login"`
	Page         string `json:"page"`
	RedirectURI  string `json:"redirect_uri"`
	Verifier     string `json:"verifier"`
	SendsIssuer  bool   `json:"sends_issuer"`
	StatedIssuer string `json:"stated_issuer,omitzero"`

	params map[string]string // of the login page; an empty one is left out

	isNameless bool // The issuer's name is not known, so any at the origin of its endpoints will do.
}

func newCodeFlow(found *discovery, l *login, redirectURI string) *codeFlow {
	return &codeFlow{
		Login:        l,
		Page:         found.AuthorizationEndpoint,
		RedirectURI:  redirectURI,
		Verifier:     oauth2.GenerateVerifier(),
		SendsIssuer:  found.SendsIssuer,
		StatedIssuer: found.statedIssuer,
		isNameless:   found.isNameless,
	}
}

// newUserFlow returns the flow of a login to the server. The settings' parameters override the provider's, and those the standard ones.
func (c *Client) newUserFlow(found *discovery, l *login, redirectURI string) *codeFlow {
	f := newCodeFlow(found, l, redirectURI)
	f.params = map[string]string{"resource": l.Resource}
	if slices.Contains(l.Scopes, "offline_access") {
		f.params["prompt"] = "consent" // OpenID Connect ignores the scope otherwise.
	}
	maps.Copy(f.params, quirksOf(found.Issuer).params)
	maps.Copy(f.params, c.Params)
	return f
}

// url returns where the user goes.
func (f *codeFlow) url(state string) string {
	l := f.Login
	config := oauth2.Config{ClientID: l.Client.ID, RedirectURL: f.RedirectURI, Scopes: l.Scopes, Endpoint: oauth2.Endpoint{AuthURL: f.Page}}
	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(f.Verifier)}
	for name, value := range f.params {
		if value != "" {
			options = append(options, oauth2.SetAuthURLParam(name, value))
		}
	}
	return config.AuthCodeURL(state, options...)
}

// isFromIssuer reports whether the iss of an answer names the login's issuer, once.
func (f *codeFlow) isFromIssuer(iss []string) bool {
	if len(iss) != 1 || iss[0] == "" {
		return false
	}
	if f.isNameless {
		return haveSameOrigin(iss[0], f.Page) || haveSameOrigin(iss[0], f.Login.Provider.TokenEndpoint)
	}
	return iss[0] == f.Login.Provider.Issuer || iss[0] == f.StatedIssuer || fillsTemplate(iss[0], f.StatedIssuer)
}

// redeem returns the request for a token that the issuer's answer allows.
func (f *codeFlow) redeem(answer url.Values) (url.Values, error) {
	switch issuer := f.Login.Provider.Issuer; {
	// The issuer comes first: of an answer from another, not even the error may be shown (RFC 9207).
	case answer.Has("iss") && !f.isFromIssuer(answer["iss"]):
		return nil, fmt.Errorf("the login was answered by the issuer %.200q, and not by %.200q", answer.Get("iss"), issuer)
	case !answer.Has("iss") && f.SendsIssuer:
		return nil, fmt.Errorf("the answer to the login names no issuer, though %.200q says that its answers do", issuer)
	case answer.Has("error"):
		return nil, &IssuerError{Issuer: issuer, Code: answer.Get("error"), Description: answer.Get("error_description")}
	case answer.Get("code") == "":
		return nil, errors.New("the answer to the login has no code")
	}
	return url.Values{
		"grant_type":    {"authorization_code"},
		"code":          {answer.Get("code")},
		"code_verifier": {f.Verifier},
		"redirect_uri":  {f.RedirectURI},
	}, nil
}

// retire has the next login register again. An issuer that has forgotten a
// client tells only the browser, so any login that fails may be a sign of that.
func (c *Client) retire(ctx context.Context, clientID string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	c.update(ctx, func(r *record) error { // The login's own error matters more.
		for _, l := range r.Logins {
			if l.Client.ID == clientID {
				l.Client.RedirectURI = ""
			}
		}
		return nil
	})
}
