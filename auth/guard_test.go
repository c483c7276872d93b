package auth_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/auth"
	wire "github.com/toolbus-mcp/toolbus/internal/testkit/wiretest"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
)

func TestProtectChecksItsSettings(t *testing.T) {
	named := mcp.Caller{Subject: "ci"}
	for want, g := range map[string]auth.Guard{
		"nobody":           {Resource: guardedURL},
		"needs a resource": {Issuer: signerURL},
		"issuer is no URL": {Resource: guardedURL, Issuer: "login.example"},
		"must use https":   {Resource: "http://ops.example/mcp", Issuer: signerURL},
		"no user":          {Resource: guardedURL, Issuer: "https://me:secret@login.example"},
		"no scope":         {Resource: guardedURL, Issuer: signerURL, Scopes: []string{"read write"}},
		"Subject":          {Tokens: map[string]mcp.Caller{"secret": {}}},
		"is empty":         {Tokens: map[string]mcp.Caller{"": named}},
		"white space":      {Tokens: map[string]mcp.Caller{"secret\n": named}},
	} {
		if err := auth.Protect(new(mcphttp.Server), g); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v; want %q", err, want)
		}
	}
	g := newJWTSigner().guard()
	if auth.Protect(newGuarded(t, nil, g).Server, g) == nil {
		t.Error("a second Protect replaced the first")
	}
}

func TestGuardTellsWhereToLogIn(t *testing.T) {
	issuer := newJWTSigner()
	e := newGuarded(t, guardedTools(), issuer.guard())
	for _, method := range []string{"POST", "GET", "DELETE"} {
		wantAnswer(t, e.send(method, guardedURL+"?access_token="+issuer.token(nil), "", ""), 401, `Bearer resource_metadata="`+guardedMetadata+`", scope="read"`+"\n")
	}
	for _, location := range []string{guardedMetadata, strings.TrimSuffix(guardedMetadata, "/mcp")} {
		w := e.send("GET", location, "", "", "Origin", "https://app.example")
		wantAnswer(t, w, 200, `{"resource":"`+guardedURL+`","authorization_servers":["`+signerURL+`"],"scopes_supported":["read"]`)
		preflight := e.send("OPTIONS", location, "", "", "Origin", "https://app.example", "Access-Control-Request-Headers", "mcp-protocol-version")
		if w.Header().Get("Access-Control-Allow-Origin") != "*" || preflight.Header().Get("Access-Control-Allow-Headers") != "mcp-protocol-version" {
			t.Errorf("a web page cannot read %s: %v, %v", location, w.Header(), preflight.Header())
		}
	}
	wantAnswer(t, e.send("POST", guardedMetadata, "", wire.Call(1, "who")), 405)
	wantAnswer(t, e.send("POST", "https://ops.example/.well-known/../mcp", "", wire.Call(1, "who")), 404)
	wantAnswer(t, e.send("POST", "https://other.example/mcp", issuer.token(nil), wire.Call(1, "who")), 403, "Host")
	wantAnswer(t, e.send("POST", "", issuer.token(nil), wire.Call(1, "who"), "Origin", "https://app.example"), 403, "Origin")
	wantAnswer(t, e.send("POST", "", issuer.token(nil), wire.Call(1, "who"), "Authorization", "Bearer other"), 400, "invalid_request")
}

func TestGuardOptionalScopes(t *testing.T) {
	issuer := newJWTSigner()
	g := issuer.guard()
	g.OptionalScopes = []string{"openid", "read"}
	e := newGuarded(t, guardedTools(), g)
	wantAnswer(t, e.who(""), 401, `scope="read openid"`)
	wantAnswer(t, e.send("GET", guardedMetadata, "", ""), 200, `"scopes_supported":["read","openid"]`)
	wantAnswer(t, e.who(issuer.token(jwtClaims{"scope": "read"})), 200, "caller first")
	wantAnswer(t, e.who(issuer.token(jwtClaims{"scope": "openid"})), 403, "insufficient_scope")
}

func TestGuardStaticTokens(t *testing.T) {
	issuer := newJWTSigner()
	tokens := map[string]mcp.Caller{"s3cret": {Subject: "ci", Scopes: []string{"read"}}}
	both := issuer.guard()
	both.Tokens = tokens
	for _, g := range []auth.Guard{{Tokens: tokens}, both} {
		e := newGuarded(t, guardedTools(), g)
		wantAnswer(t, e.who("s3cret"), 200, "caller ci")
		wantAnswer(t, e.send("POST", "", "", wire.Call(1, "who"), "Authorization", "bearer  s3cret"), 200)
		wantAnswer(t, e.who("s3cre"), 401, "invalid_token")
		wantAnswer(t, e.who(""), 401, "Bearer re")
	}
	wantAnswer(t, newGuarded(t, guardedTools(), both).who(issuer.token(nil)), 200, "caller first")
}

func TestGuardOwnVerifier(t *testing.T) {
	e := newGuarded(t, guardedTools(), auth.Guard{Verify: func(_ context.Context, token string) (mcp.Caller, error) {
		switch token {
		case "good":
			return mcp.Caller{Subject: "first"}, nil
		case "unnamed":
			return mcp.Caller{}, nil
		case "s3cret/refused":
			return mcp.Caller{}, fmt.Errorf("%w: %s", auth.ErrInvalidToken, token)
		}
		return mcp.Caller{Subject: "first"}, errors.New("no answer about " + token + " from /check?token=" + url.QueryEscape(token))
	}})
	wantAnswer(t, e.who("good"), 200, "caller first")
	wantAnswer(t, e.who("unnamed"), 503)
	refused, unchecked := e.who("s3cret/refused"), e.who("s3cret/unchecked")
	wantAnswer(t, refused, 401)
	wantAnswer(t, unchecked, 503)
	if all := fmt.Sprint(refused.Header(), refused.Body, unchecked.Body, e.log.String()); strings.Contains(all, "s3cret") || !strings.Contains(all, "no answer") {
		t.Errorf("want the cause without the token, got %s", all)
	}
}

func TestGuardRemovesTheToken(t *testing.T) {
	e := newGuarded(t, nil, auth.Guard{Tokens: map[string]mcp.Caller{"s3cret": {Subject: "ci"}}})
	r := httptest.NewRequest("POST", guardedURL, nil)
	r.Header.Set("Authorization", "Bearer s3cret")
	var seen string
	e.Authorize(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		seen = fmt.Sprint(r.Header, mcp.CallerFrom(r.Context()))
	})).ServeHTTP(httptest.NewRecorder(), r)
	if !strings.Contains(seen, "ci") || strings.Contains(seen, "s3cret") {
		t.Errorf("the handler saw %q", seen)
	}
}
