package presets_test

import (
	"path/filepath"
	"testing"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/config/presets"
)

func parseEntry(t *testing.T, dir, entry string) config.Server {
	t.Helper()
	c, err := config.Parse(filepath.Join(dir, "toolbus.json"), []byte(`{"mcpServers": {"s": `+entry+`}}`))
	if err != nil {
		t.Fatal(err)
	}
	return c.Servers[0]
}

func TestOnlyStatelessServersAreSharedUnlessTheEntrySays(t *testing.T) {
	for entry, want := range map[string]bool{
		`{"command": "uvx", "args": ["mcp-server-fetch==2026.10.24"]}`:                     true,
		`{"command": "npx", "args": ["-y", "@notionhq/notion-mcp-server@latest"]}`:         true,
		`{"command": "uvx", "args": ["mcp-server-fetch"], "shared": null}`:                 true,
		`{"command": "uvx", "args": ["mcp-server-fetch"], "shared": false}`:                false,
		`{"command": "npx", "args": ["@kazuph/mcp-fetch"]}`:                                false,
		`{"command": "npx", "args": ["@playwright/mcp"]}`:                                  false,
		`{"command": "npx", "args": ["@playwright/mcp"], "shared": true}`:                  true,
		`{"command": "mcp-server-filesystem", "args": ["mcp-server-fetch"]}`:               false,
		`{"command": "npx", "args": ["mcp-remote", "https://mcp.slack.com/mcp"]}`:          false,
		`{"command": "docker", "args": ["run", "-i", "ghcr.io/github/github-mcp-server"]}`: false,
		`{"command": "unknown"}`: false,
	} {
		if got := presets.Shared(parseEntry(t, t.TempDir(), entry)); got != want {
			t.Errorf("%s: got %t, want %t", entry, got, want)
		}
	}
}

func TestOptingOutKeepsTheCachedLists(t *testing.T) {
	dir := t.TempDir()
	if parseEntry(t, dir, `{"command": "mcp-server-fetch"}`).Key() != parseEntry(t, dir, `{"command": "mcp-server-fetch", "shared": false}`).Key() {
		t.Error(`"shared": false changed the key`)
	}
}
