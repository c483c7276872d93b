package request_test

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/openapi/internal/request"
	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

var base = &url.URL{Scheme: "https", Host: "api.example", Path: "/v1/"}

// document returns one with these paths, whose API keys are the query parameter api_key and the cookie session.
func document(t testing.TB, paths string) *spec.Document {
	t.Helper()
	doc, err := spec.Parse(t.Context(), spec.Source{Data: []byte(`{"openapi":"3.2.0","paths":{` + paths + `},"components":{
		"securitySchemes":{"q":{"type":"apiKey","in":"query","name":"api_key"},"c":{"type":"apiKey","in":"cookie","name":"session"}},
		"schemas":{"File":{"type":"string","format":"binary"},"Loop":{"allOf":[{"$ref":"#/components/schemas/Loop"}]}}}}`)})
	if err != nil {
		t.Fatal(err)
	}
	for _, op := range doc.Operations {
		if op.Problem != nil {
			t.Fatal(op.Problem)
		}
	}
	return doc
}

// build returns the request for the first operation of paths.
func build(t testing.TB, paths, arguments string) (*http.Request, error) {
	t.Helper()
	doc := document(t, paths)
	return request.New(t.Context(), doc, base, doc.Operations[0], []byte(arguments))
}

func mustBuild(t testing.TB, paths, arguments string) *http.Request {
	t.Helper()
	req, err := build(t, paths, arguments)
	if err != nil {
		t.Fatalf("%s: %v", arguments, err)
	}
	return req
}

func wantRefusal(t testing.TB, paths, arguments, cause string) {
	t.Helper()
	if _, err := build(t, paths, arguments); err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("%s: got the error %v, want one with %q", arguments, err, cause)
	}
}

func get(path, parameters string) string {
	return `"` + path + `":{"get":{"parameters":[` + parameters + `]}}`
}

func withBody(method, contents string) string {
	return `"/a":{"` + method + `":{"parameters":[{"name":"limit","in":"query"}],"requestBody":{"content":{` + contents + `}}}}`
}

func readAll(t testing.TB, r io.Reader) string {
	t.Helper()
	data, err := io.ReadAll(r)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
