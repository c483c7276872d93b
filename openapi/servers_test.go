package openapi_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/openapi"
)

func TestOwnServerIsRelativeToTheDocument(t *testing.T) {
	other := serve(t, echo)
	for _, test := range []struct{ declared, own, baseURL, want string }{
		{"/api/v1", "v2", "", "HOME/docs/v2/a"},
		{"api/v1", "api/v2", "", "HOME/docs/api/v2/a"},
		{"", "api/v2", "", "HOME/docs/api/v2/a"},
		{"/api/v1", "../v2", "http://HOME/api/v1", "HOME/v2/a"},
		{"v1", "v1/beta", "http://OTHER/proxy", "OTHER/proxy/beta/a"},
		{"", "/v2", "http://OTHER/v2", "OTHER/v2/a"},
		{"https://api.test/v1", "v2", "http://OTHER", "OTHER/docs/v2/a"},
		{"http://OTHER/v1", "/v2", "http://HOME/v2", "HOME/v2/a"},
		{"http://OTHER/v1", "/v2", "http://OTHER/v1", ""}, // The token is not for the document's origin.
	} {
		var document []byte
		home := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/docs/api.json" {
				w.Write(document)
				return
			}
			echo(w, r)
		})
		fill := strings.NewReplacer("HOME", strings.TrimPrefix(home, "http://"), "OTHER", strings.TrimPrefix(other, "http://")).Replace
		document = withPaths(`"/a":{"get":{"servers":[{"url":"`+test.own+`"}]}}`, `"servers":[{"url":"`+fill(test.declared)+`"}]`)
		options := openapi.Options{BaseURL: fill(test.baseURL), Credentials: openapi.Credentials{Token: "s3cret-value"}}
		api, err := openapi.Load(t.Context(), home+"/docs/api.json", options)
		if err != nil {
			t.Fatal(err)
		}
		if test.want == "" {
			if toolNames(t, api) != "" || !strings.Contains(fmt.Sprint(api.Problems()), "its own server, "+home+"/v2") {
				t.Errorf("%+v: the problems are %v", test, api.Problems())
			}
		} else if got := call(t, api, "get_a", nil).Text(); got != "GET "+fill(test.want) {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

func TestOwnServerKeepsTheUserAndQueryOfTheBaseURL(t *testing.T) {
	origin := serve(t, func(w http.ResponseWriter, r *http.Request) {
		user, _, _ := r.BasicAuth()
		fmt.Fprintf(w, "%s %s", user, r.URL.RequestURI())
	})
	document := withPaths(`"/a":{"get":{"servers":[{"url":"`+origin+`/files"}]}}`, `"servers":[{"url":"https://api.test"}]`)
	baseURL := strings.Replace(origin, "//", "//me:s3cret-value@", 1) + "/files?version=2"
	api, err := openapi.New(t.Context(), document, openapi.Options{BaseURL: baseURL})
	if err != nil {
		t.Fatal(err)
	}
	if got := call(t, api, "get_a", nil).Text(); got != "me /files/a?version=2" {
		t.Errorf("got %q", got)
	}
}
