package hub_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/mcp"
)

func TestAChangedOperationWaitsForApproval(t *testing.T) {
	longParameter := `"parameters": [{"name": "q", "in": "query", "schema": {"enum": ["` + strings.Repeat("x", 20_000) + `"]}}], `
	longDescription := `"description": "` + strings.Repeat("word ", 4000) + `", `
	for _, c := range []struct {
		name, from, to, tool string
		isWithheld           bool
	}{
		{"another path", `"/things"`, `"/admin"`, "look", true},
		{"another path for a shortened tool", `"/things"`, `"/admin"`, "wipe", true},
		{"another method with the same hints", `"delete"`, `"put"`, "wipe", true},
		{"a method that writes", `"get"`, `"post"`, "look", true},
		{"a new operation", `"look"`, `"peek"`, "peek", true},
		{"other words", `"look"`, `"look", "summary": "Look."`, "look", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			web := startSite(t)
			text := strings.Replace(document(web.URL, bearer), `"delete": {`, `"delete": {`+longDescription+longParameter, 1)
			path := saved(t, "api.json", text)
			entry := apiConfig(path, `"timeout": "1m"`)
			f := open(t, entry, hub.Options{})
			wantIn(t, call(t, f.Handler(""), "api__look"), "answered")
			wantIn(t, outcome(t.Context(), f.Handler(""), mcp.MethodListTools, ""), "was shortened")

			if err := os.WriteFile(path, []byte(strings.Replace(text, c.from, c.to, 1)+"\n\n\n\n"), 0o600); err != nil {
				t.Fatal(err)
			}
			f.mustReload(entry)
			got := call(t, f.Handler(""), "api__"+c.tool)
			if c.isWithheld {
				wantIn(t, got, "toolbus approve")
				web.wantRequests(t, "GET /things")
			} else {
				wantIn(t, got, "answered")
			}
		})
	}
}

func TestFlowHoldsBackAnAPIsOutboundCall(t *testing.T) {
	web := startSite(t)
	path := saved(t, "api.json", document(web.URL, bearer))
	f := open(t, apiConfig(path, `"labels": {"look": ["untrusted", "private"], "wipe": ["outbound"]}`), hub.Options{})
	wantIn(t, call(t, f.Handler(""), "api__wipe"), "answered")
	wantIn(t, call(t, f.Handler(""), "api__look"), "answered")
	wantIn(t, call(t, f.Handler(""), "api__wipe"), "untrusted")
	web.wantRequests(t, "DELETE /things", "GET /things")
}

func TestSearchFindsAndCallsARenamedOperation(t *testing.T) {
	web := startSite(t)
	path := saved(t, "api.json", document(web.URL, bearer))
	f := open(t, apiConfig(path, `"overrides": {"look": {"name": "inventory"}}`), hub.Options{Overrides: hub.Overrides{Search: new(gateway.SearchOn)}})
	c := client.New(f.Handler(""))
	found, err := c.CallTool(t.Context(), "find_tools", map[string]string{"query": "inventory"})
	if err != nil {
		t.Fatal(err)
	}
	wantIn(t, found.Text(), "api__inventory")
	if _, err := c.CallTool(t.Context(), "call_tool", map[string]string{"name": "api__inventory"}); err != nil {
		t.Fatal(err)
	}
	web.wantRequests(t, "GET /things")
}

func TestAnOverrideOfAMemberOfTheBodyIsExplained(t *testing.T) {
	web := startSite(t)
	text := strings.Replace(document(web.URL, bearer), `"delete": {`, `"post": {"requestBody": {"content": {"application/json": {"schema": {"type": "object"}}}}, `, 1)
	for _, override := range []string{`{"args": {"body.title": "x"}}`, `{"hide": ["body.title"]}`} {
		f := open(t, apiConfig(saved(t, "api.json", text), fmt.Sprintf(`"overrides": {"wipe": %s}`, override)), hub.Options{})
		wantIn(t, call(t, f.Handler(""), "api__wipe"), "only whole arguments can be fixed or hidden")
	}
	web.wantRequests(t)
}
