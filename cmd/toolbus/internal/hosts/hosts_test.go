package hosts_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/fileedit"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/hosts"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/jsonedit"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// A machine is an empty home folder with one host.
type machine struct {
	testing.TB
	env          hosts.Env
	host         *hosts.Host
	file, config string
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newMachine(t testing.TB, host, content string) *machine {
	home := t.TempDir()
	t.Setenv("TOOLBUS_HOME", filepath.Join(home, "state"))
	m := &machine{TB: t, host: must(hosts.Find(host)), config: filepath.Join(home, "toolbus.json")}
	m.env = hosts.Env{OS: "linux", Home: home, Executable: "/opt/bin/toolbus", Getenv: func(string) string { return "" }}
	m.file = m.host.Files(m.env)[0]
	m.write(m.config, "{}")
	if content != "" {
		m.write(m.file, content)
	}
	return m
}

func (m *machine) write(path, content string) {
	os.MkdirAll(filepath.Dir(path), 0o700)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		m.Fatal(err)
	}
}

func (m *machine) read() string { return string(must(os.ReadFile(m.file))) }

func (m *machine) importAll() *hosts.Import {
	plan := must(hosts.PlanImport(m.env, hosts.All, "", must(fileedit.Open(m.config))))
	m.write(m.config, string(plan.Content))
	return plan
}

func (m *machine) apply(edits []*hosts.Edit, err error) *hosts.Edit {
	must(must(edits, err)[0].Apply())
	return edits[0]
}

func (m *machine) install(server string) *hosts.Edit {
	return m.apply(m.host.PlanInstall(m.env, hosts.Install{Config: must(config.Load(m.config)), Server: server}))
}

func (m *machine) merge() *hosts.Edit {
	return m.apply(m.host.PlanInstall(m.env, hosts.Install{Config: must(config.Load(m.config)), Merge: true}))
}

func (m *machine) uninstall() *hosts.Edit { return m.apply(m.host.PlanUninstall(m.env, "")) }

func (m *machine) duplicates() int {
	return len(must(hosts.Duplicates(m.env, "", must(config.Load(m.config)).Servers)))
}

func TestPaths(t *testing.T) {
	for _, c := range [][3]string{
		{"darwin", "claude-desktop", "Library/Application Support/Claude/claude_desktop_config.json"},
		{"darwin", "vscode", "Library/Application Support/Code/User/mcp.json"},
		{"darwin", "zed", ".config/zed/settings.json"},
		{"darwin", "gemini-cli", "GEMINI_CLI_HOME/.gemini/settings.json"},
		{"linux", "claude-code", "CLAUDE_CONFIG_DIR/.claude.json"},
		{"linux", "vscode", "XDG_CONFIG_HOME/Code/User/mcp.json"},
		{"linux", "codex", "CODEX_HOME/config.toml"},
		{"linux", "windsurf", ".codeium/windsurf/mcp_config.json"},
		{"windows", "windsurf", "APPDATA/devin/mcp_config.json"},
		{"windows", "zed", "APPDATA/Zed/settings.json"},
		{"windows", "claude-desktop", "APPDATA/Claude/claude_desktop_config.json"},
		{"windows", "claude-desktop", "LOCALAPPDATA/Packages/Claude_x1/LocalCache/Roaming/Claude/claude_desktop_config.json"},
	} {
		home := t.TempDir()
		want := filepath.Join(home, c[2])
		os.MkdirAll(filepath.Dir(want), 0o700)
		env := hosts.Env{OS: c[0], Home: home, Getenv: func(name string) string { return filepath.Join(home, name) }}
		if got := must(hosts.Find(c[1])).Files(env); !slices.Equal(got, []string{want}) {
			t.Errorf("%s on %s: %q, want %q", c[1], c[0], got, want)
		}
	}
}

func TestDialects(t *testing.T) {
	t.Setenv("P", "path")
	for _, c := range []struct{ host, file, want, report string }{
		{"codex", "[mcp_servers.a]\ncommand='x'\nargs=['${K}']\nenv_vars=['K']\nenabled=false", `{"command":"x","args":["$${K}"],"env":{"K":"${K:-}"},"disabled":true}`, "disabled"},
		{"codex", "[mcp_servers.a]\nurl='http://a.test'\nbearer_token_env_var='T'\nenv_http_headers={X='Y'}", `{"url":"http://a.test","headers":{"Authorization":"Bearer ${T:-}","X":"${Y:-}"}}`, "T is not set here"},
		{"codex", "[mcp_servers.a]\ncommand='x'\nenabled_tools=[]", `{"command":"x","merge":false}`, "enabled_tools"},
		{"zed", `{"context_servers":{"a":{"command":{"path":"x","args":["1"],"env":null}}}}`, `{"command":"x","args":["1"]}`, "added"},
		{"zed", `{"context_servers":{"a":{"settings":{}}}}`, "", "extension"},
		{"vscode", `{"servers":{"a":{"command":"x","env":{"A":"${env:A}","B":"${input:api-key}","C":1,"D":null}}}}`, `{"command":"x","env":{"A":"${A:-}","B":"${INPUT_API_KEY:-}","C":"1"},"merge":false}`, "asks you for"},
		{"cursor", `{"mcpServers":{"a":{"command":"x","args":["${workspaceFolder}"]}}}`, `{"command":"x","args":["${HOST_WORKSPACE:-${workspaceFolder}}"],"merge":false}`, "wrapped entries only"},
		{"cursor", `{"mcpServers":{"a":{"command":"x","args":["${workspaceFolderBasename}"]}}}`, "", "only cursor knows"},
		{"cursor", `{"mcpServers":{"a":{"command":"npx -y 'a b' --c=\"d e\"","args":["f"]}}}`, `{"command":"npx","args":["-y","a b","--c=d e","f"]}`, "added"},
		{"cursor", `{"mcpServers":{"a":{"command":"x","args":["${env:UNSET_FOLDER}/data"]}}}`, "", "UNSET_FOLDER is not set"},
		{"cursor", `{"mcpServers":{"a":{"url":"a.test"}}}`, "", "not an http or https URL"},
		{"claude-code", `{"mcpServers":{"a":{"url":"http://a.test","timeout":9,"oauth":{"callbackPort":3118,"odd":1}}}}`, `{"url":"http://a.test","oauth":{"callbackPort":3118}}`, "oauth.odd"},
		{"codex", "[mcp_servers.a]\nurl='http://a.test'\nhttp_headers_helper='h'", `{"url":"http://a.test","disabled":true}`, "http_headers_helper"},
		{"codex", "[mcp_servers.a]\ncommand='x'\ntool_timeout_sec=9", `{"command":"x"}`, "keeps them: tool_timeout_sec"},
		{"copilot", `{"mcpServers":{"a":{"type":"local","command":"x","args":["${P}"],"tools":["*"]}}}`, `{"command":"x","args":["${P}"]}`, "added"},
		{"opencode", `{"mcp":{"a":{"type":"remote","url":"http://a.test","oauth":{"scope":"r w"},"enabled":false}}}`, `{"url":"http://a.test","oauth":{"scopes":["r","w"]},"disabled":true}`, "added"},
		{"opencode", `{"mcp":{"a":{"type":"local","command":["x","{file:key}"]}}}`, "", "only opencode knows"},
		{"cursor", `{"mcpServers":{"a":{"url":"http://a.test","auth":{"CLIENT_ID":"i","scopes":["s"]}}}}`, `{"url":"http://a.test","oauth":{"clientId":"i","scopes":["s"]}}`, "added"},
		{"cursor", `{"mcpServers":{"a":{"command":"./x"}}}`, `{"command":"${workspaceFolder}/x","merge":false}`, "wrapped entries only"},
		{"cursor", `{"mcpServers":{"a":{"command":"x","env":{"A=":"1"}}}}`, "", "skipped"},
		{"gemini", `{"mcpServers":{"a":{"httpUrl":"http://a.test/$P","excludeTools":["rm"]}}}`, `{"url":"http://a.test/${P}","merge":false}`, `"excludeTools": ["rm"]`},
		{"codex", "[mcp_servers.a]\ncommand='x'\n[mcp_servers.a.tools.rm]\napproval_mode='prompt'", `{"command":"x"}`, "keeps them: tools"},
		{"cursor", `{"mcpServers":{"a":{"command":"x","args":["./data"]}}}`, `{"command":"x","args":["./data"],"merge":false}`, "wrapped entries only"},
		{"cursor", `{"mcpServers":{"a":{"command":"x","tools":["*"]}}}`, `{"command":"x"}`, "added"},
		{"gemini", `{"mcp":{"excluded":["a"]},"mcpServers":{"a":{"command":"x"}}}`, `{"command":"x","disabled":true}`, "disabled"},
		{"windsurf", `{"mcpServers":{"a":{"serverUrl":"http://a.test","disabledTools":[]}}}`, `{"url":"http://a.test"}`, "added"},
		{"claude-code", `{"mcpServers":{"a":{"command":"sh","args":["-c","exec toolbus serve"]}}}`, "", "Toolbus itself"},
		{"claude-code", `{"mcpServers":{"a":{"command":"go","args":["run","./cmd/toolbus","serve"]}}}`, "", "Toolbus itself"},
		{"claude-code", `{"mcpServers":{"a":{"command":"C:\\bin\\Toolbus.exe"}}}`, "", "Toolbus itself"},
		{"claude-code", `{"mcpServers":{"a":{"command":"x","args":["/src/toolbus"]}}}`, `{"command":"x","args":["/src/toolbus"]}`, "added"},
	} {
		plan := newMachine(t, c.host, c.file).importAll()
		got := rawjson.Get(must(jsonedit.Standard(plan.Content)), "mcpServers", "a")
		if string(rawjson.Canonical(got)) != string(rawjson.Canonical([]byte(c.want))) || !strings.Contains(fmt.Sprint(plan.Report), c.report) {
			t.Errorf("%s %s\ngot %s %q %v\nwant %s %q", c.host, c.file, got, plan.Report, plan.Unreadable, c.want, c.report)
		}
	}
}

func TestAProjectsServerThatIsOffInItsHostStaysOff(t *testing.T) {
	for _, c := range []struct {
		host, path, content string
		off                 bool
	}{
		{"claude-code", ".claude.json", `{"projects":{"PROJECT":{"disabledMcpjsonServers":["Db"]}}}`, true},
		{"claude-code", ".claude.json", `{"projects":{"PROJECT":{"disabledMcpServers":["Db"]}}}`, true},
		{"claude-code", ".claude.json", `{"projects":{"/other":{"disabledMcpServers":["Db"]}}}`, false},
		{"claude-code", ".claude/settings.json", `{"disabledMcpjsonServers":["Db"]}`, true},
		{"claude-code", "p/.claude/settings.json", `{"disabledMcpjsonServers":["Db"]}`, true},
		{"claude-code", "p/.claude/settings.local.json", "\ufeff" + `{"disabledMcpjsonServers":["Db"]}`, true},
		{"gemini", ".gemini/mcp-server-enablement.json", `{"db":{"enabled":false}}`, true},
		{"gemini", ".gemini/settings.json", `{"mcp":{"excluded":["DB"]}}`, true},
		{"gemini", ".gemini/settings.json", `{"mcp":{"allowed":["other"]}}`, true},
		{"gemini", ".gemini/settings.json", `{"mcp":{"allowed":["db"]}}`, false},
	} {
		m := newMachine(t, c.host, "")
		project := filepath.Join(m.env.Home, "p")
		for _, file := range []string{".mcp.json", ".gemini/settings.json"} {
			m.write(filepath.Join(project, file), `{"mcpServers":{"Db":{"command":"x"}}}`)
		}
		m.write(filepath.Join(m.env.Home, c.path), strings.ReplaceAll(c.content, "PROJECT", filepath.ToSlash(project)))
		plan := must(hosts.PlanImport(m.env, []*hosts.Host{m.host}, project, must(fileedit.Open(m.config))))
		if report := fmt.Sprint(plan.Report); !strings.Contains(report, "added") || strings.Contains(report, "disabled") != c.off {
			t.Errorf("%s in %s: %s", c.content, c.path, report)
		}
	}
}

func TestInstallRefusesAnEntryThatGeminiWouldNotStart(t *testing.T) {
	for allowed, works := range map[string]bool{`"a"`: false, `"a","toolbus"`: true} {
		m := newMachine(t, "gemini", `{"mcp":{"allowed":[`+allowed+`]},"mcpServers":{"a":{"command":"x"}}}`)
		m.importAll()
		_, err := m.host.PlanInstall(m.env, hosts.Install{Config: must(config.Load(m.config)), Merge: true})
		if works && err != nil || !works && !strings.Contains(fmt.Sprint(err), "mcp.allowed") {
			t.Errorf("allowed %s: %v", allowed, err)
		}
	}
}

const codexFile = `# mine
model = "m"

[mcp_servers.a] # first
command = "one"
# why
args = [
  """
[mcp_servers.b]""",
]

# about b
[mcp_servers."b"]
command = 'two'

[other]
x = 1

[mcp_servers.a.env]
K = "v"`

func TestInstallThenUninstall(t *testing.T) {
	files := [][2]string{{"codex", codexFile}, {"codex", "[mcp_servers]\na = { command = 'one' }\nb.command = 'two'\n"}}
	for _, name := range slices.DeleteFunc(hosts.Names(), func(name string) bool { return name == "codex" || name == "opencode" }) {
		section := "mcpServers"
		if other, ok := map[string]string{"vscode": "servers", "zed": "context_servers"}[name]; ok {
			section = other
		}
		files = append(files, [2]string{name, "// mine\n{\n\t\"" + section + "\": {\n\t\t\"a\": {\"command\": \"one\"}, // first\n\t\t\"b\": {\n\t\t\t\"command\": \"two\"\n\t\t}\n\t}\n}"})
	}
	for _, f := range files {
		utf16 := must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(f[1]))
		for _, original := range []string{f[1], "\ufeff" + strings.ReplaceAll(f[1], "\n", "\r\n"), utf16} {
			m := newMachine(t, f[0], original)
			m.importAll()
			before := m.duplicates()
			m.install("a")
			one := m.duplicates()
			m.install("")
			installed := m.read()
			if before != 2 || one != 1 || m.duplicates() != 0 {
				t.Errorf("%s: %d, %d and %d duplicates, want 2, 1 and 0:\n%s", f[0], before, one, m.duplicates(), installed)
			}
			m.install("a")
			if m.install(""); m.read() != installed {
				t.Errorf("%s: a repeat made\n%s\nof\n%s", f[0], m.read(), installed)
			}
			record := must(filepath.Glob(filepath.Join(os.Getenv("TOOLBUS_HOME"), "installs", "*")))[0]
			if mode := must(os.Stat(record)).Mode(); mode != 0o600 && runtime.GOOS != "windows" {
				t.Errorf("the record's mode is %v", mode)
			}
			if m.uninstall(); m.read() != original {
				t.Errorf("%s: uninstall left %q, want %q", f[0], m.read(), original)
			}

			// An edit amid Toolbus's own stays, and the entries still come back.
			m.install("")
			m.write(m.file, strings.Replace(m.read(), `"--inherit"`, `"--inherit", "--verbose"`, 1))
			if m.uninstall(); m.duplicates() != 2 || strings.Contains(m.read(), "toolbus") || !strings.Contains(m.read(), "first") && strings.Contains(original, "first") {
				t.Errorf("%s: after an edit, uninstall left\n%s", f[0], m.read())
			}
		}
	}
}

func TestFilterInTheConfigStandsIn(t *testing.T) {
	m := newMachine(t, "cursor", `{"mcpServers": {"a": {"command": "one", "disabledTools": ["rm"]}}}`)
	for entry, stays := range map[string]bool{`{"command": "one"}`: true, `{"command": "one", "disabledTools": ["rm"]}`: false} {
		m.write(m.config, `{"mcpServers": {"a": `+entry+`}}`)
		if m.merge(); strings.Contains(m.read(), "disabledTools") != stays {
			t.Errorf("with %s in the config, install left %s", entry, m.read())
		}
		m.uninstall()
	}
}

func TestUninstallKeepsLaterChanges(t *testing.T) {
	const original = `{"n": 1, "mcpServers": {"a": {"command": "one"}, "z": {"command": "own", "disabledTools": ["x"]}}}`
	m := newMachine(t, "claude-code", original)
	m.importAll()
	m.install("")
	m.write(m.file, strings.Replace(m.read(), `"n": 1`, `"n": 2`, 1))
	if m.uninstall(); m.read() != strings.Replace(original, "1", "2", 1) {
		t.Errorf("uninstall left %s", m.read())
	}

	m.merge()
	m.write(m.file, `{"mcpServers": {"a": {"command": "new"}}}`)
	if report := fmt.Sprint(m.uninstall().Report); !strings.Contains(report, "did not put back a") || strings.Contains(m.read(), "one") {
		t.Errorf("with its name taken: %s\n%s", report, m.read())
	}
	m.write(m.file, "{}")
	if m.uninstall(); !strings.Contains(m.read(), "one") {
		t.Errorf("with its name free again: %s", m.read())
	}
}

func TestVariablesReachTheGateway(t *testing.T) {
	t.Setenv("TOKEN", "hunter2")
	for host, want := range map[string]string{
		"codex": `env_vars = ["TOKEN"]`, "cursor": `"TOKEN": "${env:TOKEN}"`, "gemini": `"TOKEN": "${TOKEN}"`, "zed": "may not pass on",
	} {
		m := newMachine(t, host, "")
		m.write(m.config, `{"mcpServers": {"a": {"command": "x", "env": {"K": "${TOKEN}"}}}}`)
		if got := fmt.Sprint(m.install("").Report) + m.read(); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: %s\nwant %s", host, got, want)
		}
		m.uninstall()
		if _, err := os.Stat(m.file); !os.IsNotExist(err) {
			t.Errorf("%s: the file that install made is still there: %v", host, err)
		}
	}
}

func TestEveryVariableInUseIsPassedOn(t *testing.T) {
	t.Setenv("RULE", "main")
	m := newMachine(t, "codex", "")
	m.write(m.config, `{"mcpServers": {
			"a": {"command": "x", "args": ["${userHome}${pathSeparator}${OUTER:-${INNER}}", "$${PLAIN}"], "roots": ["${ROOT}"]},
			"off": {"command": "${UNUSED}", "disabled": true}},
		"rules": [{"tool": "a__push", "args": {"branch": "${RULE}"}, "action": "deny"}],
		"redis": "${REDIS}", "auth": {"tokens": {"ci": {"token": "${CI}"}}}}`)
	if m.install(""); !strings.Contains(m.read(), `env_vars = ["INNER", "OUTER", "REDIS", "ROOT", "RULE"]`) {
		t.Error(m.read())
	}
}

func TestOtherSettingsMakeAnotherServer(t *testing.T) {
	t.Setenv("DB", "staging")
	for entry, want := range map[string]int{
		`{"command": "db", "env": {"DB": "staging"}}`:                     1,
		`{"command": "db", "env": {"DB": "${env:DB}"}}`:                   1,
		`{"command": "db", "env": {"DB": "production"}}`:                  0,
		`{"command": "db"}`:                                               0,
		`{"command": "db", "env": {"DB": "staging"}, "cwd": "/other"}`:    0,
		`{"url": "https://wiki.example/mcp", "headers": {"x-team": "a"}}`: 1,
		`{"url": "https://wiki.example/mcp", "headers": {"X-Team": "b"}}`: 0,
	} {
		m := newMachine(t, "cursor", `{"mcpServers": {"mine": `+entry+`}}`)
		m.write(filepath.Join(m.env.Home, "db.env"), "DB=staging")
		m.write(m.config, `{"mcpServers": {"db": {"command": "db", "envFile": "db.env"}, "wiki": {"url": "https://wiki.example/mcp", "headers": {"X-Team": "a"}}}}`)
		if got := m.duplicates(); got != want {
			t.Errorf("%s: %d duplicates, want %d", entry, got, want)
		}
	}
}

func TestReinstallKeepsTheUsersAdditions(t *testing.T) {
	m := newMachine(t, "zed", `{"context_servers": {"toolbus": {"command": "toolbus", "args": ["serve"], "env": {"T": "mine"}, "timeout": 9}}}`)
	if m.merge(); !strings.Contains(m.read(), `"T": "mine"`) || !strings.Contains(m.read(), `"timeout": 9`) || !strings.Contains(m.read(), m.env.Executable) {
		t.Error(m.read())
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range [][4]string{
		{"zed", "{}", "/tmp/go-build123/b001/exe/toolbus", "go install"},
		{"zed", "{}", "/cache/ab/" + strings.Repeat("ab", 32) + "-d/toolbus", "go install"},
		{"zed", "{\n\"a\": hunter2}", "/bin/toolbus", "settings.json: line 2"},
		{"zed", `{"context_servers": {"toolbus": {"command": "other"}}}`, "/bin/toolbus", "rename it"},
		{"codex", "a = 1\nb = hunter2", "/bin/toolbus", "config.toml: line 2"},
		{"codex", "mcp_servers = { a = { command = 'x' } }", "/bin/toolbus", "inline"},
	} {
		m := newMachine(t, c[0], c[1])
		m.env.Executable = c[2]
		_, err := m.host.PlanInstall(m.env, hosts.Install{Config: must(config.Load(m.config)), Merge: true})
		if err == nil || !strings.Contains(err.Error(), c[3]) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v, want %q", c[1], err, c[3])
		}
	}
}

func FuzzCodexFile(f *testing.F) {
	f.Add(codexFile)
	f.Add("mcp_servers.a.command = 'x' # c\n[[t]]\n")
	fuzzInstallAndUninstall(f, "codex")
}

func FuzzOpencodeFile(f *testing.F) {
	f.Add(`{"mcp": {"a": {"type": "local", "command": ["x", "${A}"], "environment": {"K": "{env:K}{file:k}"}}}} // mine`)
	f.Add(`{"mcp": {"a": {"type": "remote", "url": "https://a.test/{env:P}"}, "b": {"command": ["y"], "args": [1]}}, "tools": {"a_?": false}}`)
	fuzzInstallAndUninstall(f, "opencode")
}

// fuzzInstallAndUninstall checks that any file which install accepts comes back byte for byte.
func fuzzInstallAndUninstall(f *testing.F, host string) {
	f.Fuzz(func(t *testing.T, original string) {
		m := newMachine(t, host, original)
		m.importAll()
		edits, err := m.host.PlanInstall(m.env, hosts.Install{Config: must(config.Load(m.config)), Merge: true})
		if err != nil || original == "" {
			return
		}
		m.apply(edits, nil)
		if m.uninstall(); m.read() != original {
			t.Errorf("%q came back as %q", original, m.read())
		}
	})
}
