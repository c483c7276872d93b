package auth_test

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/toolbus-mcp/toolbus/auth"
	wire "github.com/toolbus-mcp/toolbus/internal/testkit/wiretest"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/server"
)

const (
	guardedURL      = "https://ops.example/mcp"
	guardedMetadata = "https://ops.example/.well-known/oauth-protected-resource/mcp"
	signerURL       = "https://login.example/tenant"
)

type jwtClaims = map[string]any

// A jwtSigner is an issuer that is reached in memory, as an [http.RoundTripper].
type jwtSigner struct {
	mu           sync.Mutex
	key          jose.JSONWebKey
	metadataPath string
	metadata     map[string]string
	down         bool
	keyFetches   int
}

func newJWTSigner() *jwtSigner {
	s := &jwtSigner{
		metadataPath: "/.well-known/oauth-authorization-server/tenant",
		metadata:     map[string]string{"issuer": signerURL, "jwks_uri": signerURL + "/keys"},
	}
	s.rotate()
	return s
}

func (s *jwtSigner) change(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

// rotate withdraws the key, and publishes another.
func (s *jwtSigner) rotate() {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	s.change(func() { s.key = jose.JSONWebKey{Key: key, KeyID: rand.Text(), Algorithm: "ES256"} })
}

func (s *jwtSigner) RoundTrip(r *http.Request) (*http.Response, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := httptest.NewRecorder()
	switch {
	case s.down:
		return nil, errors.New("connection refused")
	case r.URL.Path == s.metadataPath:
		json.NewEncoder(w).Encode(s.metadata)
	case r.URL.Path == "/tenant/keys":
		s.keyFetches++
		json.NewEncoder(w).Encode(map[string]any{"keys": []any{map[string]string{"kty": "future"}, s.key.Public()}})
	default:
		w.WriteHeader(http.StatusNotFound)
	}
	return w.Result(), nil
}

// token returns a good token, but for the changes. A nil removes a claim.
func (s *jwtSigner) token(changes jwtClaims) string { return signClaims(s.key, changes) }

func signClaims(key jose.JSONWebKey, changes jwtClaims) string { return signWith(key, nil, changes) }

// typedToken returns a good token whose header has a typ.
func (s *jwtSigner) typedToken(typ jose.ContentType) string {
	return signWith(s.key, new(jose.SignerOptions).WithType(typ), nil)
}

func signWith(key jose.JSONWebKey, options *jose.SignerOptions, changes jwtClaims) string {
	claims := jwtClaims{"iss": signerURL, "aud": guardedURL, "sub": "first", "scope": "read", "exp": time.Now().Add(24 * time.Hour).Unix()}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	payload, _ := json.Marshal(claims)
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.SignatureAlgorithm(key.Algorithm), Key: key}, options)
	if err != nil {
		panic(err)
	}
	signed, _ := signer.Sign(payload)
	token, _ := signed.CompactSerialize()
	return token
}

func (s *jwtSigner) guard() auth.Guard {
	return auth.Guard{Resource: guardedURL, Issuer: signerURL, Scopes: []string{"read"}, HTTPClient: &http.Client{Transport: s}}
}

func guardedTools() *server.Server {
	who := func(ctx context.Context, _ struct{}) (string, error) {
		return "caller " + mcp.CallerFrom(ctx).Subject, nil
	}
	ask := func(ctx context.Context, _ struct{}) (string, error) { return "agreed", server.Confirm(ctx, "Go on?") }
	s := server.New("guarded")
	s.Add(
		server.Tool("who", who).Describe("Name the caller."),
		server.Tool("write", who).Describe("Write.").RequireScopes("write"),
		server.Tool("ask", ask).Describe("Ask."),
		server.Tool("ask_to_write", ask).Describe("Ask.").RequireScopes("write"),
		server.Tool("task", who).Describe("Take long.").Task(server.TaskRequired),
	)
	return s
}

// A guardedEndpoint is a protected endpoint and its log.
type guardedEndpoint struct {
	*mcphttp.Server
	log strings.Builder
}

func newGuarded(t testing.TB, h mcp.Handler, g auth.Guard) *guardedEndpoint {
	t.Helper()
	e := &guardedEndpoint{Server: &mcphttp.Server{Handler: h}}
	e.Logger = slog.New(slog.NewTextHandler(&e.log, nil))
	if err := auth.Protect(e.Server, g); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { e.Close() })
	return e
}

// send makes a request, with headers given as name, value and so on.
func (e *guardedEndpoint) send(method, url, token, body string, headers ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(method, cmp.Or(url, guardedURL), strings.NewReader(body))
	r.Header.Set("Accept", "application/json, text/event-stream")
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Add(headers[i], headers[i+1])
	}
	w := httptest.NewRecorder()
	e.ServeHTTP(w, r)
	return w
}

func (e *guardedEndpoint) who(token string) *httptest.ResponseRecorder {
	return e.send("POST", "", token, wire.Call(1, "who"))
}

func (e *guardedEndpoint) openSession(token string) string {
	return e.send("POST", "", token, wire.Initialize("2025-11-25", `{"elicitation":{}}`)).Header().Get("Mcp-Session-Id")
}

// dial connects over a real socket.
func (e *guardedEndpoint) dial(t *testing.T, revision, token string) mcp.Conn {
	web := httptest.NewServer(e)
	t.Cleanup(web.Close)
	dialer := mcphttp.Dialer{DialOptions: mcp.DialOptions{Protocol: revision}, Header: http.Header{"Authorization": {"Bearer " + token}}}
	conn := dialer.Dial(web.URL)
	t.Cleanup(func() { conn.Close() })
	return conn
}

// wantAnswer checks a status, and that the challenge or the body has each text.
func wantAnswer(t testing.TB, w *httptest.ResponseRecorder, status int, texts ...string) {
	t.Helper()
	got := w.Header().Get("WWW-Authenticate") + "\n" + w.Body.String()
	if w.Code != status {
		t.Errorf("got %d %s; want %d", w.Code, got, status)
	}
	for _, text := range texts {
		if !strings.Contains(got, text) {
			t.Errorf("got %s; want %s in it", got, text)
		}
	}
}
