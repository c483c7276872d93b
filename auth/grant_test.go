package auth_test

import (
	"context"
	"errors"
	"net/http"
	"testing"

	"github.com/toolbus-mcp/toolbus/auth"
	"github.com/toolbus-mcp/toolbus/internal/testkit/authtest"
)

func TestGrantsRenewThemselves(t *testing.T) {
	assertion := func(_ context.Context, issuer string) (string, error) { return "for " + issuer, nil }
	for kind, grant := range map[string]auth.Grant{
		"client_credentials":                          auth.ClientCredentials{},
		"urn:ietf:params:oauth:grant-type:jwt-bearer": auth.WorkloadIdentity{Assertion: assertion},
	} {
		s := newSite(t)
		c := s.daemon()
		c.Grant, c.ClientID, c.ClientSecret = grant, "robot", "secret"
		mustEcho(t, c)
		s.Expire()
		mustEcho(t, c)
		s.wantRequests(t, map[string]int{kind: 2, "refresh_token": 0})
		if err := postEcho(s.daemon()); !errors.Is(err, auth.ErrLoginRequired) {
			t.Errorf("a client without the grant: %v", err)
		}
	}
}

func TestSecretStaysWithItsIssuer(t *testing.T) {
	s, next := newSite(t), authtest.Start(t)
	c := s.daemon()
	c.Grant, c.ClientID, c.ClientSecret = auth.ClientCredentials{}, "robot", "secret"
	mustEcho(t, c)
	s.serve(next.Protect(echoBody))
	wantFailure(t, postEcho(c), "has moved", s.URL, next.URL)
	if len(next.Requests("client_credentials")) > 0 {
		t.Error("the new issuer got the secret")
	}
}

func TestDPoPNeedsTheServersWord(t *testing.T) {
	for _, forced := range []bool{false, true} {
		s := newSite(t)
		s.Metadata = map[string]any{"dpop_signing_alg_values_supported": []string{"ES256"}}
		s.Intercept = func(_ http.ResponseWriter, r *http.Request) bool {
			if proved := r.Header.Get("DPoP") != ""; r.URL.Path == "/token" && proved != forced {
				t.Errorf("with DPoP %v, a %s request has a proof: %v", forced, r.Form.Get("grant_type"), proved)
			}
			return false
		}
		c := s.user()
		c.DPoP = forced
		mustEcho(t, c)
		s.Expire()
		mustEcho(t, s.daemon())
	}
}

func TestClientChecksItsSettings(t *testing.T) {
	const endpoint = "http://localhost/mcp"
	for want, c := range map[string]*auth.Client{
		"server's address": {ServerURL: "host/mcp"},
		"the issuer":       {ServerURL: endpoint, Issuer: "login"},
		"its client id":    {ServerURL: endpoint, ClientSecret: "secret"},
		"have a path":      {ServerURL: endpoint, ClientMetadataURL: "https://app.example"},
		"a secret or":      {ServerURL: endpoint, Grant: auth.ClientCredentials{}},
		"Assertion":        {ServerURL: endpoint, Grant: auth.WorkloadIdentity{}},
		"IDToken":          {ServerURL: endpoint, Grant: auth.Enterprise{}},
	} {
		wantFailure(t, c.LogOut(t.Context()), want)
	}
}
