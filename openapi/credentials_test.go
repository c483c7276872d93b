package openapi_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/toolbus-mcp/toolbus/openapi"
)

// overSocket returns the API of a document, at a base URL in which HOST stands for a server with the handler h.
func overSocket(t *testing.T, document []byte, options openapi.Options, h http.HandlerFunc) *openapi.API {
	t.Helper()
	srv := httptest.NewServer(h)
	t.Cleanup(srv.Close)
	options.BaseURL = strings.Replace(options.BaseURL, "HOST", srv.Listener.Addr().String(), 1)
	api, err := openapi.New(t.Context(), document, options)
	if err != nil {
		t.Fatal(err)
	}
	return api
}

func TestMaskIsNotWrittenBack(t *testing.T) {
	var writes atomic.Int32
	document := withPaths(`"/settings":{"get":{},"put":{"requestBody":{"content":{"application/json":{}}}}}`)
	options := openapi.Options{BaseURL: "http://HOST", Credentials: openapi.Credentials{Token: "s3cret-value"}}
	api := overSocket(t, document, options, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut {
			writes.Add(1)
		}
		io.WriteString(w, "s3cret-value")
	})
	shown := call(t, api, "get_settings", nil).Text()
	result := call(t, api, "put_settings", map[string]any{"body": map[string]any{"token": shown}})
	if !result.IsError || writes.Load() > 0 {
		t.Errorf("%q was written over the real token", shown)
	}
}

func TestEchoedCredentialsAreMasked(t *testing.T) {
	basic := `"components":{"securitySchemes":{"login":{"type":"http","scheme":"basic"}}}`
	for name, options := range map[string]openapi.Options{
		"a password":            {BaseURL: "http://HOST", Credentials: openapi.Credentials{Username: "someone", Password: "s3cret-value"}},
		"a key as the user":     {BaseURL: "http://HOST", Credentials: openapi.Credentials{Username: "s3cret-value"}},
		"a password in a key":   {BaseURL: "http://HOST", Credentials: openapi.Credentials{Keys: map[string]string{"login": "someone:s3cret-value"}}},
		"a password in the URL": {BaseURL: "http://someone:s3cret-value@HOST"},
		"a key in the URL":      {BaseURL: "http://HOST?api_key=s3cret-value&api-version=2024-01-01"},
	} {
		api := overSocket(t, withPaths(`"/a":{"get":{}}`, basic), options, func(w http.ResponseWriter, _ *http.Request) {
			io.WriteString(w, "someone sent s3cret-value to 2024-01-01")
		})
		got := call(t, api, "get_a", nil).Text()
		if strings.Contains(got, "s3cret") || !strings.HasPrefix(got, "someone sent") || !strings.HasSuffix(got, "to 2024-01-01") {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestKeyInBaseURLStaysAtItsOrigin(t *testing.T) {
	other := httptest.NewServer(echo)
	defer other.Close()
	options := openapi.Options{BaseURL: "http://HOST?api_key=s3cret-value"}
	api := overSocket(t, withPaths(`"/a":{"get":{}}`), options, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, other.URL+r.URL.RequestURI(), http.StatusFound)
	})
	if got := call(t, api, "get_a", nil).Text(); !strings.Contains(got, "would take credentials to another origin") || strings.Contains(got, "s3cret") {
		t.Errorf("got %q", got)
	}
}

func TestUserInBaseURLFollowsRedirectWithinOrigin(t *testing.T) {
	options := openapi.Options{BaseURL: "http://someone:s3cret-value@HOST"}
	api := overSocket(t, withPaths(`"/a":{"get":{}}`), options, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/a" {
			http.Redirect(w, r, "/a/", http.StatusMovedPermanently)
			return
		}
		user, _, _ := r.BasicAuth()
		fmt.Fprintf(w, "user %s", user)
	})
	if got := call(t, api, "get_a", nil).Text(); got != "user someone" {
		t.Errorf("got %q", got)
	}
}

func TestDocumentGetsCredentialsAsCallsDo(t *testing.T) {
	srv := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "%s at %s", r.Header.Get("Authorization"), r.Host)
	}))
	defer srv.Close()
	for token, want := range map[string]string{"abc": "Bearer abc", "abc\n": "Bearer abc", "token abc": "token abc"} {
		options := openapi.Options{BaseURL: srv.URL, Header: http.Header{"Host": {"api.test"}}, Credentials: openapi.Credentials{Token: token}}
		if got, err := openapi.Download(t.Context(), srv.URL, options); string(got) != want+" at api.test" {
			t.Errorf("%q: got %q, %v", token, got, err)
		}
	}
}

func TestRequirementMayNameASchemeByURI(t *testing.T) {
	const scheme = `{"type":"apiKey","in":"query","name":"k"}`
	files := fstest.MapFS{
		"api.json": {Data: withPaths(`
			"/near": {"get":{"security":[{"#/components/securitySchemes/own":[]}]}},
			"/far": {"get":{"security":[{"auth.json#/shared":[]}]}},
			"/namesake": {"get":{"security":[{"auth.json#/own":[]}]}}`, `"components":{"securitySchemes":{"own":`+scheme+`}}`)},
		"auth.json": {Data: []byte(`{"shared":` + scheme + `,"own":{"type":"apiKey","in":"query","name":"other"}}`)},
	}
	origin := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ".json") {
			http.FileServerFS(files).ServeHTTP(w, r)
			return
		}
		fmt.Fprint(w, r.URL.RequestURI())
	})
	keys := map[string]string{"own": "1", "shared": "2", "auth.json#/own": "3"}
	api, err := openapi.Load(t.Context(), origin+"/api.json", openapi.Options{Credentials: openapi.Credentials{Keys: keys}})
	if err != nil {
		t.Fatal(err)
	}
	for tool, want := range map[string]string{"get_near": "/near?k=1", "get_far": "/far?k=2", "get_namesake": "/namesake?other=3"} {
		if got := call(t, api, tool, nil).Text(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// A parameter of this name is how many documents with no scheme ask for a key.
func TestKeyNamedAuthorizationIsSent(t *testing.T) {
	document := withPaths(`"/a":{"get":{"parameters":[{"name":"Authorization","in":"header"}]}}`)
	options := openapi.Options{BaseURL: "http://HOST", Credentials: openapi.Credentials{Keys: map[string]string{"Authorization": "abc"}}}
	api := overSocket(t, document, options, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "key %s", r.Header.Get("Authorization"))
	})
	if got := call(t, api, "get_a", nil).Text(); got != "key abc" {
		t.Errorf("got %q", got)
	}
	if schema := listTools(t, newAPI(t, document, openapi.Options{}))["get_a"].InputSchema; strings.Contains(string(schema), "Authorization") {
		t.Errorf("the schema is %s", schema)
	}
}
