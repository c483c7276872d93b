package openapi_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/toolbus-mcp/toolbus/openapi"
)

var splitDocument = fstest.MapFS{
	"docs/api.json":     {Data: withPaths(`"/a":{"get":{"parameters":[{"$ref":"parts/q.yaml"}]}}, "/b":{"get":{}}`, `"servers":[{"url":"../v1"}]`)},
	"docs/parts/q.yaml": {Data: []byte("{name: q, in: query, schema: {type: string}}")},
}

func serve(t *testing.T, h http.HandlerFunc) string {
	t.Helper()
	s := httptest.NewServer(h)
	t.Cleanup(s.Close)
	return s.URL
}

func TestLoadStaysInTheDocumentsFolder(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, splitDocument); err != nil {
		t.Fatal(err)
	}
	load := func() string {
		api, err := openapi.Load(t.Context(), filepath.Join(dir, "docs", "api.json"), openapi.Options{Handler: echo})
		if err != nil {
			t.Fatal(err)
		}
		return toolNames(t, api)
	}
	if got := load(); got != "get_a get_b" {
		t.Errorf("got %q", got)
	}
	inside := filepath.Join(dir, "docs", "parts")
	outside := filepath.Join(dir, "parts")
	if err := os.Rename(inside, outside); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(outside, inside); err != nil {
		t.Skip(err)
	}
	if got := load(); got != "get_b" {
		t.Errorf("with a link out of the folder, got %q", got)
	}
}

func TestLoadFromAURL(t *testing.T) {
	origin := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/v1/") {
			fmt.Fprint(w, r.URL.RequestURI())
			return
		}
		http.FileServerFS(splitDocument).ServeHTTP(w, r)
	})
	api, err := openapi.Load(t.Context(), origin+"/docs/api.json?key=secret", openapi.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if got := api.BaseURL(); got != origin+"/v1" {
		t.Errorf("the base URL is %s", got)
	}
	if got := call(t, api, "get_a", map[string]any{"q": "x"}).Text(); got != "/v1/a?q=x" {
		t.Errorf("got %q", got)
	}
	_, err = openapi.Load(t.Context(), origin+"/missing?key=secret", openapi.Options{})
	wantError(t, err, "/missing: the server answered 404 Not Found")
}

func TestFetchReplacesTheDownload(t *testing.T) {
	const origin = "https://docs.example/"
	fetch := func(_ context.Context, url string) ([]byte, error) {
		return splitDocument.ReadFile(strings.TrimPrefix(url, origin))
	}
	api, err := openapi.Load(t.Context(), origin+"docs/api.json", openapi.Options{Fetch: fetch})
	if err != nil {
		t.Fatal(err)
	}
	if got := toolNames(t, api); got != "get_a get_b" {
		t.Errorf("got %q", got)
	}
}

func TestADocumentGetsCredentialsOnlyAtTheAPIsOrigin(t *testing.T) {
	origin := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "" && r.Header.Get("X-Key") == "" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		w.Write(shop)
	})
	options := openapi.Options{Header: http.Header{"X-Key": {"secret"}}, Credentials: openapi.Credentials{Token: "secret"}}
	for _, options.BaseURL = range []string{"", serve(t, echo)} {
		_, err := openapi.Load(t.Context(), origin, options)
		wantError(t, err, "401 Unauthorized; credentials are sent for a document only if")
	}
	options.BaseURL = origin + "/v1"
	if _, err := openapi.Load(t.Context(), origin, options); err != nil {
		t.Error(err)
	}
}

func TestAFetchedDocumentCannotChooseWhereCredentialsGo(t *testing.T) {
	other := serve(t, echo)
	origin := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Write(withPaths(`"/a":{"get":{}}`, `"servers":[{"url":"`+other+`"}]`))
	})
	token := openapi.Credentials{Token: "secret"}
	for name, test := range map[string]struct {
		options   openapi.Options
		isRefused bool
	}{
		"no credentials": {openapi.Options{}, false},
		"a token":        {openapi.Options{Credentials: token}, true},
		"a header":       {openapi.Options{Header: http.Header{"X-Key": {"secret"}}}, true},
		"a base URL":     {openapi.Options{Credentials: token, BaseURL: other}, false},
	} {
		api, err := openapi.Load(t.Context(), origin, test.options)
		if err != nil {
			t.Fatal(err)
		}
		result := call(t, api, "get_a", nil)
		if result.IsError != test.isRefused || (len(api.Problems()) > 0) != test.isRefused {
			t.Errorf("with %s, got %q and the problems %v", name, result.Text(), api.Problems())
		}
	}
}

func TestRedirectsStayWithinTheOrigin(t *testing.T) {
	var wasReached atomic.Bool
	other := serve(t, func(http.ResponseWriter, *http.Request) { wasReached.Store(true) })
	origin := serve(t, func(w http.ResponseWriter, r *http.Request) {
		target := map[string]string{"/near": "/shop", "/far": other, "/loop": "/loop"}[r.URL.Path]
		if target == "" {
			w.Write(shop)
			return
		}
		http.Redirect(w, r, target, http.StatusFound)
	})
	if _, err := openapi.Load(t.Context(), origin+"/near", openapi.Options{}); err != nil {
		t.Error(err)
	}
	_, err := openapi.Load(t.Context(), origin+"/loop", openapi.Options{})
	wantError(t, err, "redirects more than")
	_, err = openapi.Load(t.Context(), origin+"/far", openapi.Options{})
	wantError(t, err, "redirects to another origin")
	if wasReached.Load() {
		t.Error("the other origin got a request")
	}
}

func TestAHugeDocumentIsRefused(t *testing.T) {
	origin := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9000000000") })
	_, err := openapi.Load(t.Context(), origin, openapi.Options{})
	wantError(t, err, "the limit for an OpenAPI document")
}
