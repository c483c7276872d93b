package openapi_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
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
	// Its upload of a release's asset goes to another origin, for which an entry of its own is needed.
	checkTools(t, u, "github", string(document), "POST /repos/{owner}/{repo}/releases/{release_id}/assets")
}

// checkTools checks that the gateway has one tool of a fit size for each operation in a server's document,
// but for those that are served elsewhere, which doctor must name.
func checkTools(t *testing.T, u user, server, document string, elsewhere ...string) {
	t.Helper()
	report := u.run(t, "doctor")
	for _, operation := range elsewhere {
		if !strings.Contains(report, operation+": it has its own server") {
			t.Errorf("doctor does not explain %s:\n%s", operation, report)
		}
	}
	// The scan withholds a few honest tools, such as "Conceal a user's membership", until the user has read them.
	u.run(t, "approve", server, "--yes")

	operations := -len(elsewhere)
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
