package hosts_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/hosts"
	"github.com/toolbus-mcp/toolbus/config"
)

// installed returns a machine on which a host's file has been imported and wrapped.
func installed(t *testing.T, host, content string) *machine {
	m := newMachine(t, host, content)
	m.importAll()
	m.install("")
	return m
}

// replace edits the host's file as a user would.
func (m *machine) replace(old, edited string) {
	m.Helper()
	if !strings.Contains(m.read(), old) {
		m.Fatalf("there is no %s in\n%s", old, m.read())
	}
	m.write(m.file, strings.Replace(m.read(), old, edited, 1))
}

func TestCommentsInsideAnEntryAreKept(t *testing.T) {
	for host, original := range map[string]string{
		"vscode": `{
  "servers": {
    "a": {
      "command": "one",
      "args": [
        "v1", // pinned
      ],
      "env": {
        // "KEY": "staging",
        "KEY": "old" // expires
      }
    },
    "web": {
      "url": "https://web.example/mcp",
      "headers": {
        // team
        "X-Team": "a"
      },
      "timeout": 10
    }
  }
}
`,
		"opencode": `{
  "mcp": {
    "a": {
      "type": "local",
      "command": ["one", "v1" /* pinned */],
      "environment": {
        // "KEY": "staging",
        "KEY": "old" // expires
      }
    },
    "web": {
      "type": "remote",
      "url": "https://web.example/mcp",
      "headers": {"X-Team": "a" /* team */},
      "timeout": 10
    }
  }
}
`,
		"codex": `[mcp_servers.a]
command = "one"
args = [
  "v1", # pinned
]

[mcp_servers.a.env]
# KEY = "staging"
KEY = "old" # expires

[mcp_servers.web]
url = "https://web.example/mcp"
tool_timeout_sec = 10

[mcp_servers.web.http_headers]
X-Team = "a" # team
`,
	} {
		for _, newline := range []string{"\n", "\r\n"} {
			original := strings.ReplaceAll(original, "\n", newline)
			m := installed(t, host, original)
			m.check("staging", "expires", `"proxy", "a"`, `"proxy", "web"`)
			if m.uninstall(); m.read() != original {
				t.Errorf("%s: uninstall left\n%s", host, m.read())
			}

			m.install("")
			m.replace(`"old"`, `"new"`)
			m.replace("expires", "expires in May")
			m.replace(" 10", " 20")
			m.env.Executable = "/moved/toolbus"
			m.install("")
			m.check("staging", "expires in May", "/moved/toolbus")
			m.uninstall()
			m.check("pinned", "staging", "expires in May", "team", `"new"`, "20", `"one"`, "https://web.example/mcp", "!toolbus")
			if strings.Count(m.read(), "\n") != strings.Count(m.read(), newline) {
				t.Errorf("%s: the line endings are mixed in %q", host, m.read())
			}
		}
	}
}

func TestAWrappedEntryThatTookAnothersName(t *testing.T) {
	m := installed(t, "codex", "[mcp_servers.db]\ncommand = 'production'\n\n[mcp_servers.next]\ncommand = 'staging'\n")
	m.replace("mcp_servers.db]", "mcp_servers.former]")
	m.replace("mcp_servers.next]", "mcp_servers.db]")
	renamed := m.read()
	if m.install(""); m.read() != renamed {
		t.Errorf("a repeat made\n%s", m.read())
	}
	m.uninstall()
	m.check(`[mcp_servers.former] command = "production"`, `[mcp_servers.db] command = "staging"`)
}

func TestARenamedEntryStillFollowsTheConfig(t *testing.T) {
	m := installed(t, "cursor", `{"mcpServers": {"a": {"command": "one", "args": ["v1"]}}}`)
	m.write(m.config, `{"mcpServers": {"a": {"command": "one", "args": ["v2"]}}}`)
	m.replace(`"a": {`, `"b": {`)
	m.install("")
	m.check(`"proxy", "a"`, "!v1", `!"serve"`)
	m.uninstall()
	m.check(`"b": {"command": "one", "args": ["v1"]}`)
}

func TestAWrappedEntryThatWasCommentedOutForAWhile(t *testing.T) {
	const original = "[mcp_servers.a]\ncommand = 'one'\n"
	m := installed(t, "codex", original)
	wrapped := m.read()
	m.write(m.file, "# "+strings.ReplaceAll(wrapped, "\n", "\n# "))
	m.install("")
	m.uninstall()
	m.write(m.file, wrapped)
	if m.uninstall(); m.read() != original {
		t.Errorf("uninstall left\n%s", m.read())
	}
}

func TestAVariableChangedInZedsOlderShape(t *testing.T) {
	m := installed(t, "zed", `{"context_servers": {"a": {"command": {"path": "one", "args": [], "env": {"KEY": "old"}}}}}`)
	m.replace(`"old"`, `"new"`)
	m.uninstall()
	m.check(`{"command": {"path": "one", "args": [], "env": {"KEY": "new"}}}`, "!old")
}

func TestAKeyThatAnEntryHasTwice(t *testing.T) {
	const original = `{"mcpServers": {"a": {"command": "one", "args": ["v1"], "args": ["v2"], "env": {"K": "1"}, "env": {"K": "2"}}}}`
	m := installed(t, "cursor", original)
	m.check(`"proxy", "a"`, "!v1", "!v2", `"K": "2"`, `!"K": "1"`)
	m.replace(`"2"`, `"3"`)
	m.uninstall()
	m.check(`"args": ["v2"]`, `"K": "3"`, `!"K": "2"`)
}

func (m *machine) link(target, path string) {
	os.MkdirAll(filepath.Dir(path), 0o700)
	if err := os.Symlink(target, path); err != nil {
		m.Skip("no symbolic links here:", err)
	}
}

func TestOneFileUnderTwoOfAHostsPaths(t *testing.T) {
	const original = `{"mcpServers": {"a": {"command": "one"}}}`
	m := newMachine(t, "windsurf", original)
	m.link(m.file, filepath.Join(m.env.Home, ".codeium", "windsurf", "mcp_config.json"))
	m.importAll()
	for _, edit := range must(m.host.PlanInstall(m.env, hosts.Install{Config: must(config.Load(m.config))})) {
		if _, err := edit.Apply(); err != nil {
			t.Error(err)
		}
	}
	if m.uninstall(); m.read() != original {
		t.Errorf("uninstall left %s", m.read())
	}
}

func TestACreatedFileThatBecameALink(t *testing.T) {
	m := newMachine(t, "cursor", "")
	m.write(m.config, `{"mcpServers": {"a": {"command": "one"}}}`)
	m.install("")
	target := filepath.Join(m.env.Home, "dotfile.json")
	os.Rename(m.file, target)
	m.link(target, m.file)
	m.uninstall()
	if _, err := os.Stat(m.file); err != nil {
		t.Fatal(err)
	}
	m.check(`{"mcpServers": {}}`)
}

func TestACommentAfterAChangedTOMLValue(t *testing.T) {
	m := installed(t, "codex", "[mcp_servers.a]\ncommand = 'one' # why\nenv = { KEY = 'old' } # expires\n")
	m.check("# why")
	m.replace("old", "new")
	m.uninstall()
	m.check(`command = 'one' # why env = { KEY = 'new' } # expires`)
}

func TestAListOfServersThatAFileHasTwice(t *testing.T) {
	m := newMachine(t, "cursor", "{\"mcpServers\": {},\n\"mcpServers\": {\"a\": {\"command\": \"one\"}}}")
	m.importAll()
	_, err := m.host.PlanInstall(m.env, hosts.Install{Config: must(config.Load(m.config))})
	if m.duplicates() != 1 || !strings.Contains(fmt.Sprint(err), `line 2: "mcpServers" appears twice`) {
		t.Errorf("%d servers were imported, and install gave %v", m.duplicates(), err)
	}
}

func TestAControlCharacterInATOMLValue(t *testing.T) {
	m := installed(t, "codex", "[mcp_servers.a]\ncommand = 'one'\nenv = { KEY = \"\\u007f\" }\n")
	m.check(`"proxy"`, `KEY = "\u007f"`)
}

func TestCommentsOnTOMLEntriesWithoutATable(t *testing.T) {
	const original = "[mcp_servers]\na = { command = 'one', required = true } # inline\nb.command = 'two' # dotted\n# between\nb.env.KEY = 'old'\n"
	m := installed(t, "codex", original)
	m.replace("old", "new")
	m.replace("true", "false")
	m.uninstall()
	m.check("# inline", "# dotted", "# between", "new", "required = false", "!toolbus")
}

// FuzzWrappedCodexFile checks that a wrapped file can be installed again and uninstalled, whatever its layout.
func FuzzWrappedCodexFile(f *testing.F) {
	f.Add(codexFile)
	f.Add("[mcp_servers]\na = { command = 'x' } # c\nb.url = 'https://b.test' # d\nb.http_headers.K = 'v'\n")
	f.Add("[mcp_servers.a.http_headers] # c\nK = 'v'\n\n[mcp_servers.a]\n# d\nurl = 'https://a.test'\n[[mcp_servers.a.t]]\nx = 1")
	f.Fuzz(func(t *testing.T, original string) {
		m := newMachine(t, "codex", original)
		m.importAll()
		edits, err := m.host.PlanInstall(m.env, hosts.Install{Config: must(config.Load(m.config))})
		if err != nil || original == "" {
			return
		}
		m.apply(edits, nil)
		m.env.Executable = "/moved/toolbus"
		m.install("")
		if m.uninstall(); m.read() != original {
			t.Errorf("%q came back as %q", original, m.read())
		}
	})
}
