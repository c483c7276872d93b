package presets_test

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/internal/config"
	"github.com/toolbus-mcp/toolbus/internal/config/presets"
	"github.com/toolbus-mcp/toolbus/internal/glob"
	"github.com/toolbus-mcp/toolbus/internal/rawjson"
	"github.com/toolbus-mcp/toolbus/internal/testkit/spectest"
)

func entry(line string) config.Server {
	if strings.HasPrefix(line, "https:") {
		return config.Server{URL: line}
	}
	words := strings.Fields(line)
	return config.Server{Command: words[0], Args: words[1:]}
}

func labelsOf(s config.Server, tool string) guard.Label {
	for _, l := range presets.Labels(s) {
		if glob.Match(l.Pattern, tool) {
			return l.Labels
		}
	}
	return 0
}

func TestName(t *testing.T) {
	for line, want := range map[string]string{
		"npx -y @modelcontextprotocol/server-filesystem@1.2.3 /src/mcp-server-git":   "filesystem",
		"node /a/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js": "filesystem",
		`C:\bin\github-mcp-server.exe stdio`:                                         "GitHub",
		"docker run -i --rm -e TOKEN ghcr.io/github/github-mcp-server:v1":            "GitHub",
		"https://API.githubcopilot.com/mcp/":                                         "GitHub",
		"uvx mcp-server-fetch==1.0":                                                  "fetch",
		"python -m mcp_server_fetch":                                                 "fetch",
		"npx mcp-remote https://mcp.linear.app/sse":                                  "Linear",
		"cmd /c npx @playwright/mcp@latest":                                          "browser",
		"https://mcp.linear.app.example.com/mcp":                                     "",
		"indexer --root /src/mcp-server-git":                                         "",
	} {
		if got := presets.Name(entry(line)); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestConfigWins(t *testing.T) {
	s := entry("github-mcp-server")
	s.Labels = []guard.Labeling{{Pattern: "get_file_*"}}
	if labelsOf(s, "get_file_contents") != 0 || labelsOf(s, "issue_read") != guard.Untrusted || labelsOf(s, "push_files") != guard.Outbound {
		t.Errorf("got %v", presets.Labels(s))
	}
}

// TestRealCatalogs holds the presets against the tools that their servers list. Only GitHub may ask for approval by itself.
func TestRealCatalogs(t *testing.T) {
	const u, p, o = guard.Untrusted, guard.Private, guard.Outbound
	want := map[string]struct {
		program string
		labels  guard.Label
	}{
		"github": {"github-mcp-server", u | p | o}, "github-legacy": {"mcp/github", u | p | o}, "filesystem": {"mcp/filesystem", p},
		"git": {"mcp/git", p}, "memory": {"mcp/memory", p}, "postgres": {"mcp/postgres", p}, "postgres-mcp": {"postgres-mcp", p},
		"sqlite": {"mcp/sqlite", p}, "slack-legacy": {"mcp/slack", p | o}, "mcp-atlassian": {"mcp-atlassian", u | p},
		"notion": {"mcp/notion", p}, "sentry": {"mcp/sentry", u | p}, "fetch": {"mcp/fetch", u | o}, "playwright": {"mcp/playwright", u | o},
		"puppeteer": {"mcp/puppeteer", u | o}, "brave-search": {"mcp/brave-search", u}, "duckduckgo": {"mcp/duckduckgo", u | o},
		"exa": {"mcp/exa", u | o}, "tavily": {"mcp/tavily", u | o}, "firecrawl": {"mcp/firecrawl", u | o},
	}
	data, err := os.ReadFile(spectest.Shared(t, "data/catalogs/contextcost.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(data) {
		name := rawjson.String(rawjson.Get(line, "server"))
		known, ok := want[name]
		if !ok {
			continue
		}
		delete(want, name)
		s := entry(known.program)
		var all guard.Label
		for tool := range rawjson.Elements(rawjson.Get(line, "tools")) {
			own := rawjson.String(rawjson.Get(tool, "name"))
			labels := labelsOf(s, own)
			if presets.ReadOnly(s, own) && labels&o != 0 {
				t.Errorf("%s: %s is both read-only and outbound", name, own)
			}
			all |= labels
		}
		if all != known.labels {
			t.Errorf("%s has the labels %03b, want %03b", name, all, known.labels)
		}
	}
	if len(want) > 0 {
		t.Errorf("there is no catalog for %v", want)
	}
}
