package openapi_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/openapi"
)

// echo answers with the request's method and URL.
var echo = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	fmt.Fprintf(w, "%s %s%s", r.Method, r.Host, r.URL.RequestURI())
})

// withPaths returns a document with some paths, and any other members.
func withPaths(paths string, members ...string) []byte {
	members = append(members, `"paths":{`+paths+`}`)
	return []byte(`{"openapi":"3.1.0","info":{"title":"Test","version":"1"},` + strings.Join(members, ",") + `}`)
}

func newAPI(t *testing.T, document []byte, options openapi.Options) *openapi.API {
	t.Helper()
	if options.Handler == nil {
		options.Handler = echo
	}
	api, err := openapi.New(t.Context(), document, options)
	if err != nil {
		t.Fatal(err)
	}
	return api
}

func listTools(t *testing.T, h mcp.Handler) map[string]mcp.Tool {
	t.Helper()
	tools := map[string]mcp.Tool{}
	for tool, err := range client.New(h).Tools(t.Context()) {
		if err != nil {
			t.Fatal(err)
		}
		tools[tool.Name] = tool
	}
	return tools
}

// toolNames returns the sorted names, joined by spaces.
func toolNames(t *testing.T, h mcp.Handler) string {
	t.Helper()
	var names []string
	for name := range listTools(t, h) {
		names = append(names, name)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func call(t *testing.T, h mcp.Handler, name string, arguments map[string]any) *mcp.ToolResult {
	t.Helper()
	result, err := client.New(h).CallTool(t.Context(), name, arguments)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}
