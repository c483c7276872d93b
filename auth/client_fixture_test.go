package auth_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/toolbus-mcp/toolbus/auth"
	"github.com/toolbus-mcp/toolbus/internal/testkit/authtest"
)

// A site is a protected server and its issuer, with one store for all its clients.
type site struct {
	*authtest.Issuer
	endpoint string
	store    auth.TokenStore
	handler  atomic.Pointer[http.Handler]
}

var echoBody = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { io.Copy(w, r.Body) })

func newSite(t *testing.T) *site {
	s := &site{Issuer: authtest.Start(t), store: new(auth.MemoryStore)}
	s.serve(s.Protect(echoBody))
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*s.handler.Load()).ServeHTTP(w, r) }))
	t.Cleanup(web.Close)
	s.endpoint = web.URL + "/mcp"
	return s
}

func (s *site) serve(h http.Handler) { s.handler.Store(&h) }

// daemon returns a client with nobody to ask.
func (s *site) daemon() *auth.Client { return &auth.Client{ServerURL: s.endpoint, Store: s.store} }

func (s *site) user() *auth.Client {
	c := s.daemon()
	c.Browser = &auth.Browser{Open: authtest.Visit}
	return c
}

func (s *site) wantRequests(t *testing.T, counts map[string]int) {
	t.Helper()
	for kind, want := range counts {
		if got := len(s.Requests(kind)); got != want {
			t.Errorf("%d %s requests, want %d", got, kind, want)
		}
	}
}

// postEcho sends a body that cannot be read twice, and expects it back.
func postEcho(c *auth.Client) error {
	resp, err := (&http.Client{Transport: c}).Post(c.ServerURL, "text/plain", io.MultiReader(strings.NewReader("hello")))
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if body, _ := io.ReadAll(resp.Body); string(body) != "hello" {
		return fmt.Errorf("got %s %q", resp.Status, body)
	}
	return nil
}

func mustEcho(t *testing.T, c *auth.Client) {
	t.Helper()
	if err := postEcho(c); err != nil {
		t.Fatal(err)
	}
}

func wantFailure(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got the error %v, want one with %q", err, text)
		}
	}
}

// demanding is a server that refuses everyone, and publishes the given metadata.
func demanding(metadata string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/.well-known/oauth-protected-resource") {
			io.WriteString(w, metadata)
			return
		}
		w.WriteHeader(http.StatusUnauthorized)
	})
}

func metadataFor(resource, issuer string) string {
	return fmt.Sprintf(`{"resource":%q,"authorization_servers":[%q]}`, resource, issuer)
}

type countedStore struct {
	auth.TokenStore
	loads atomic.Int32
}

func (s *countedStore) Load(ctx context.Context, key string) ([]byte, error) {
	s.loads.Add(1)
	return s.TokenStore.Load(ctx, key)
}
