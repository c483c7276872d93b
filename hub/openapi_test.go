package hub_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/toolbus-mcp/toolbus/auth"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/internal/testkit/authtest"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A site answers by path, and records its requests. Other paths answer with the request's Authorization.
type site struct {
	*httptest.Server

	mu       sync.Mutex
	handlers map[string]http.HandlerFunc
	requests []string
}

func newSite(t *testing.T) *site {
	s := &site{handlers: map[string]http.HandlerFunc{}}
	s.Server = httptest.NewUnstartedServer(s)
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(s.Close)
	return s
}

func startSite(t *testing.T) *site {
	s := newSite(t)
	s.Start()
	return s
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.requests = append(s.requests, strings.TrimSpace(r.Method+" "+r.URL.Path+" "+r.Header.Get("Authorization")))
	handler := s.handlers[r.URL.Path]
	s.mu.Unlock()
	if handler == nil {
		fmt.Fprint(w, "answered ", r.Header.Get("Authorization"))
		return
	}
	handler(w, r)
}

func (s *site) handle(path string, handler http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handlers[path] = handler
}

func (s *site) put(path, text string) {
	s.handle(path, func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, text) })
}

// guard has a path answer only requests with one Authorization.
func (s *site) guard(path, authorization, text string) {
	s.handle(path, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != authorization {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		io.WriteString(w, text)
	})
}

func (s *site) wantRequests(t *testing.T, want ...string) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.requests, want) {
		t.Errorf("got the requests %q, want %q", s.requests, want)
	}
}

// document has the operations look and wipe, and one security scheme.
func document(server, scheme string) string {
	return fmt.Sprintf(`{"openapi": "3.0.3", "info": {"title": "Things", "version": "1"}, "servers": [{"url": %q}],
		"security": [{"main": ["things"]}], "components": {"securitySchemes": {"main": %s}},
		"paths": {"/things": {"get": {"operationId": "look"}, "delete": {"operationId": "wipe"}}}}`, server, scheme)
}

const bearer = `{"type": "http", "scheme": "bearer"}`

func apiConfig(location, more string) string {
	return fmt.Sprintf(`{"mcpServers": {"api": {"openapi": %q, %s}}}`, location, more)
}

func saved(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAnAPIIsGuardedLikeAnyServer(t *testing.T) {
	web := startSite(t)
	path := saved(t, "api.json", document(web.URL, bearer))
	f := open(t, fmt.Sprintf(`{"mcpServers": {"api": {"openapi": %q, "credentials": {"token": "plainwordstoken"}}},
		"rules": [{"tool": "api__wipe", "action": "deny"}]}`, path), hub.Options{})
	got := call(t, f.Handler(""), "api__look")
	wantIn(t, got, "answered")
	if strings.Contains(got, "plainwordstoken") {
		t.Errorf("the token is in the result %s", got)
	}
	wantIn(t, call(t, f.Handler(""), "api__wipe"), "rule")
	web.wantRequests(t, "GET /things Bearer plainwordstoken")
	wantIn(t, f.auditLines("api__look"), `"outcome":"ok"`)
}

func TestAnAPIsTimeoutApplies(t *testing.T) {
	web := startSite(t)
	web.handle("/things", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	f := open(t, apiConfig(saved(t, "api.json", document(web.URL, bearer)), `"timeout": "50ms"`), hub.Options{Mode: hub.Direct})
	wantIn(t, call(t, f.server("api"), "look"), "no answer came within 50ms")
}

func TestReloadNoticesAChangedDocument(t *testing.T) {
	web := startSite(t)
	path := saved(t, "api.json", document(web.URL, bearer))
	content := apiConfig(path, `"pins": false`)
	f := open(t, content, hub.Options{})
	wantIn(t, call(t, f.Handler(""), "api__look"), "answered")
	if err := os.WriteFile(path, []byte(strings.Replace(document(web.URL, bearer), "look", "inspect", 1)), 0o600); err != nil {
		t.Fatal(err)
	}
	f.mustReload(content)
	wantIn(t, call(t, f.Handler(""), "api__inspect"), "answered")
}

func TestADocumentIsFetchedOnFirstUseAndCachedWithItsFiles(t *testing.T) {
	web := startSite(t)
	docs := startSite(t)
	root := `{"openapi": "3.0.3", "info": {}, "paths": {"/things": {"get": {"operationId": "look", "parameters": [{"$ref": "parts.json#/limit"}]}}}}`
	docs.put("/api.json", root)
	docs.put("/parts.json", `{"limit": {"name": "pageSize", "in": "query", "schema": {"type": "integer"}}}`)
	f := open(t, apiConfig(docs.URL+"/api.json", fmt.Sprintf(`"baseUrl": %q, "credentials": {"token": "plainwordstoken"}`, web.URL)), hub.Options{Mode: hub.Direct})
	list := func() string { return outcome(t.Context(), f.server("api"), mcp.MethodListTools, "") }
	f.server("api")
	docs.wantRequests(t)
	wantIn(t, list(), "pageSize")
	docs.wantRequests(t, "GET /api.json", "GET /parts.json")

	docs.handle("/parts.json", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	wantIn(t, list(), "pageSize")
	docs.put("/api.json", "<html>Back soon</html>")
	wantIn(t, list(), "pageSize")
	docs.Close()
	wantIn(t, list(), "pageSize")
	wantIn(t, call(t, f.server("api"), "look"), "answered")

	copies, _ := filepath.Glob(filepath.Join(f.home, "catalogs", "documents", "*"))
	if len(copies) != 1 {
		t.Fatalf("got the copies %q", copies)
	}
	if err := os.Truncate(copies[0], 100); err != nil {
		t.Fatal(err)
	}
	wantIn(t, list(), "fetching "+docs.URL)
}

func TestAFetchedDocumentCannotMoveTheOrigin(t *testing.T) {
	web := startSite(t)
	elsewhere := startSite(t)
	web.put("/api.json", document(elsewhere.URL, bearer))
	const token = `"credentials": {"token": "plainwordstoken"}`
	f := open(t, apiConfig(web.URL+"/api.json", token), hub.Options{Mode: hub.Direct})
	wantIn(t, call(t, f.server("api"), "look"), fmt.Sprintf(`add "baseUrl": %q`, elsewhere.URL))

	f = open(t, apiConfig(web.URL+"/api.json", fmt.Sprintf(`%s, "baseUrl": %q`, token, web.URL)), hub.Options{Mode: hub.Direct})
	wantIn(t, call(t, f.server("api"), "look"), "answered")
	elsewhere.wantRequests(t)
}

func TestADocumentWithNoBaseURLGetsCredentialsOnlyOnDemand(t *testing.T) {
	web := startSite(t)
	web.guard("/api.json", "Bearer plainwordstoken", document("/", bearer))
	f := open(t, apiConfig(web.URL+"/api.json", `"credentials": {"token": "plainwordstoken"}`), hub.Options{Mode: hub.Direct})
	wantIn(t, call(t, f.server("api"), "look"), "answered")
	web.wantRequests(t, "GET /api.json", "GET /api.json Bearer plainwordstoken", "GET /things Bearer plainwordstoken")
}

func TestAnAPIWithAPrivateCAAndAClientCertificate(t *testing.T) {
	web := newSite(t)
	web.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	web.StartTLS()
	web.put("/api.json", document("/", bearer))
	key, err := x509.MarshalPKCS8PrivateKey(web.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	certFile := saved(t, "cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw})))
	keyFile := saved(t, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	for files, want := range map[string]string{
		fmt.Sprintf(`"ca": %q, "cert": %[1]q, "key": %q`, certFile, keyFile): "answered",
		fmt.Sprintf(`"cert": %q, "key": %q`, certFile, keyFile):              "unknown authority",
		fmt.Sprintf(`"ca": %q`, certFile):                                    "fetching",
		fmt.Sprintf(`"cert": %q`, certFile):                                  "needs its own key",
	} {
		f := open(t, apiConfig(web.URL+"/api.json", `"tls": {`+files+`}`), hub.Options{Mode: hub.Direct})
		wantIn(t, call(t, f.server("api"), "look"), want)
	}
}

// startProvider starts an OAuth provider that publishes no metadata, and knows the client "app".
func startProvider(t *testing.T) *site {
	p := startSite(t)
	p.handle("/authorize", func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if query.Get("scope") != "things" || query.Get("code_challenge") == "" || query.Has("resource") {
			t.Errorf("the login page got %v", query)
		}
		answer := url.Values{"code": {"granted"}, "state": query["state"], "iss": {p.URL + "/realm"}}
		http.Redirect(w, r, query.Get("redirect_uri")+"?"+answer.Encode(), http.StatusFound)
	})
	p.handle("/token", func(w http.ResponseWriter, r *http.Request) {
		if id, secret, _ := r.BasicAuth(); id != "app" || secret != "the-clients-secret" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		fmt.Fprintf(w, `{"access_token": "by-%s", "refresh_token": "again-and-again", "token_type": "bearer"}`, r.FormValue("grant_type"))
	})
	return p
}

func oauthScheme(flow, provider string) string {
	page := ""
	if flow == "authorizationCode" {
		page = fmt.Sprintf(`"authorizationUrl": "%s/authorize",`, provider)
	}
	return fmt.Sprintf(`{"type": "oauth2", "flows": {%q: {%s "tokenUrl": "%s/token", "scopes": {}}}}`, flow, page, provider)
}

const apiClient = `"clientId": "app", "clientSecret": "the-clients-secret"`

func TestLoginToAnAPI(t *testing.T) {
	web := startSite(t)
	web.guard("/things", "Bearer by-authorization_code", "first")
	path := saved(t, "api.json", document(web.URL, oauthScheme("authorizationCode", startProvider(t).URL)))
	f := open(t, apiConfig(path, `"oauth": {`+apiClient+`}`), hub.Options{Mode: hub.Direct})
	s := f.config.Servers[0]
	conn := f.server("api")
	_, err := conn.ServeMCP(t.Context(), &mcp.Request{Method: mcp.MethodCallTool, Name: "look"})
	if !errors.Is(err, auth.ErrLoginRequired) {
		t.Fatalf("got %v", err)
	}
	if err := f.LogIn(t.Context(), s, &auth.Browser{Open: authtest.Visit}, nil); err != nil {
		t.Fatal(err)
	}
	wantIn(t, call(t, conn, "look"), "first")
	web.wantRequests(t, "GET /things", "GET /things Bearer by-authorization_code")

	web.guard("/things", "Bearer by-refresh_token", "second")
	wantIn(t, call(t, conn, "look"), "second")
	if err := f.LogOut(t.Context(), s); err != nil {
		t.Fatal(err)
	}
	wantIn(t, call(t, f.server("api"), "look"), "requires a login")
}

func TestAFetchedDocumentCannotMoveTheTokenEndpoint(t *testing.T) {
	web := startSite(t)
	elsewhere := startSite(t)
	web.guard("/things", "Bearer by-client_credentials", "inside")
	web.put("/api.json", document("/", oauthScheme("clientCredentials", elsewhere.URL)))

	f := open(t, apiConfig(web.URL+"/api.json", `"oauth": {`+apiClient+`}`), hub.Options{Mode: hub.Direct})
	wantIn(t, call(t, f.server("api"), "look"), "requires a login")
	wantSetupError(t, f.LogIn(t.Context(), f.config.Servers[0], nil, nil), fmt.Sprintf(`add "tokenUrl": "%s/token"`, elsewhere.URL))

	fixed := fmt.Sprintf(`"oauth": {%s, "tokenUrl": "%s/token"}`, apiClient, startProvider(t).URL)
	f = open(t, apiConfig(web.URL+"/api.json", fixed), hub.Options{Mode: hub.Direct})
	wantIn(t, call(t, f.server("api"), "look"), "inside")
	elsewhere.wantRequests(t)
}
