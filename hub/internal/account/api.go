package account

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/toolbus-mcp/toolbus/auth"
)

// An API says how to log in to a server that is known by its OpenAPI document.
type API struct {
	auth.Endpoints
	Issuer    string // in place of the endpoints
	Problem   error  // why there is no login, unless the user names an issuer
	Transport http.RoundTripper
}

// adapt makes c a client of the API. Where there is no login page, a client with a secret logs in as itself.
func (a *API) adapt(c *auth.Client) {
	c.Base = a.Transport
	c.Endpoints = &a.Endpoints
	c.Issuer = cmp.Or(c.Issuer, a.Issuer)
	switch {
	case c.Issuer != "":
	case a.Problem != nil:
		c.Grant = nil // A refusal then asks for a login, and that tells of the problem.
	case a.AuthorizationURL == "" && c.ClientSecret != "":
		c.Grant = auth.ClientCredentials{}
	}
}

// check returns the reason why c, which was adapted, cannot log in.
func (a *API) check(c *auth.Client) error {
	switch {
	case c.Issuer != "":
		return nil
	case a.Problem != nil:
		return a.Problem
	case a.AuthorizationURL == "" && c.Grant == nil:
		return errors.New(`the API has no login page, and takes a client's own credentials; set "clientId" and "clientSecret" in the entry's "oauth"`)
	}
	return nil
}
