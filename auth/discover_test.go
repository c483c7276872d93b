package auth

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/reach"
)

// A pretendWeb answers in memory with the documents at its URLs. Only server.test is public.
type pretendWeb struct {
	documents map[string]string
	visited   map[string]bool
}

func (w *pretendWeb) RoundTrip(r *http.Request) (*http.Response, error) {
	w.visited[r.URL.Host] = true
	answer := httptest.NewRecorder()
	if document, ok := w.documents[r.URL.String()]; ok {
		answer.WriteString(document)
	} else {
		answer.WriteHeader(http.StatusUnauthorized)
	}
	return answer.Result(), nil
}

func (*pretendWeb) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	if host == "server.test" {
		return []netip.Addr{netip.MustParseAddr("93.184.216.34")}, nil
	}
	return []netip.Addr{netip.MustParseAddr("10.0.0.1")}, nil
}

func TestServerCannotPointInward(t *testing.T) {
	const outer, inner = "https://server.test", "https://intranet.test"
	for _, test := range []struct {
		name, issuer, page, register, token string
		isNamed                             bool
	}{
		{"issuer", inner, inner, inner, inner, false},
		{"login page", outer, inner, outer, outer, false},
		{"registration", outer, outer, inner, outer, false},
		{"token", outer, outer, outer, inner, false},
		{"named issuer", inner, inner, inner, inner, true},
	} {
		t.Run(test.name, func(t *testing.T) {
			web := &pretendWeb{visited: map[string]bool{}, documents: map[string]string{
				outer + "/.well-known/oauth-protected-resource": `{"resource":"` + outer + `","authorization_servers":["` + test.issuer + `"]}`,
				test.issuer + "/.well-known/oauth-authorization-server": `{"issuer":"` + test.issuer + `","named_by_user":true,
					"code_challenge_methods_supported":["S256"],"authorization_endpoint":"` + test.page + `/authorize",
					"registration_endpoint":"` + test.register + `/register","token_endpoint":"` + test.token + `/token"}`,
				test.token + "/token": `{"access_token":"t"}`,
			}}
			c := &Client{ServerURL: outer, Base: web, policy: reach.Policy{Resolver: web}}
			c.Browser = &Browser{Open: func(context.Context, string) error { return errors.New("the browser was opened") }}
			if test.token == inner {
				c.Grant, c.ClientID, c.ClientSecret = ClientCredentials{}, "robot", "secret"
			}
			want := reach.ErrRefused
			if test.isNamed {
				c.Issuer, want = inner, nil
			}
			if err := c.LogIn(t.Context()); !errors.Is(err, want) || web.visited["intranet.test"] != test.isNamed {
				t.Errorf("visited %v, and got %v", web.visited, err)
			}
		})
	}
}
