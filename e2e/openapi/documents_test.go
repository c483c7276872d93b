package openapi_test

import (
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/testkit/redistest"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const maxToolBytes = 16 << 10

var methods = []string{"get", "put", "post", "delete", "options", "head", "patch", "trace"}

func TestGitHubHasAToolForEachOperation(t *testing.T) {
	t.Parallel()
	file := installed(t, "github/api.github.com.json")
	document, err := os.ReadFile(file)
	check(t, err)
	u := newUser(t)
	// No tool is called. The base URL makes sure that nothing could reach GitHub.
	u.run(t, "add", "github", "--openapi", file, "--base-url", "http://"+redistest.FreeAddr(t))
	checkTools(t, u, "github", string(document))
}

// checkTools checks that the gateway has one tool of a fit size for each operation in a server's document.
func checkTools(t *testing.T, u user, server, document string) {
	t.Helper()
	report := u.run(t, "doctor")

	operations := 0
	for _, item := range decode[struct {
		Paths map[string]map[string]json.RawMessage
	}](t, document).Paths {
		for key := range item {
			if slices.Contains(methods, key) {
				operations++
			}
		}
	}
	names := map[string]bool{}
	for definition, err := range u.connect(t, "proxy", server).List(t.Context(), mcp.MethodListTools) {
		check(t, err)
		name := decode[mcp.Tool](t, string(definition)).Name
		names[name] = true
		if len(definition) > maxToolBytes {
			t.Errorf("%s has %d bytes", name, len(definition))
		}
	}
	delete(names, "get_input_schema") // It stands for no operation.
	if len(names) != operations || operations == 0 {
		t.Errorf("%s has %d tools for %d operations:\n%s", server, len(names), operations, report)
	}
}
