package config_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

const secret = "hunter2-secret"

const pasted = `// Mine.
{
  "inputs": [],
  "mcpServers": {
    "ops": {
      "type": "stdio", "command": "./bin/ops", "args": ["--port", 80, "${NOT_SET:-${env:WORD}}", "$${WORD}"],
      "env": {"TOKEN": "${TOKEN}", "N": 1.50, "GONE": null}, "envFile": ".env",
      "cwd": "work", "roots": ["${userHome}", "docs"], "autoApprove": [], "enabled": false,
    },
  },
  "servers": { /* VS Code's word */
    "shop": {"type": "streamableHttp", "serverUrl": "https://shop.example/mcp", "headers": {"x-key": "${TOKEN}"},
      "auth": {"CLIENT_ID": "me", "scopes": "a b"}},
  },
  "profiles": {"oncall": ["ops__*"]},
} // end`

func mustParse(t *testing.T, text string) *config.Config {
	t.Helper()
	c, err := config.Parse("toolbus.json", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func oneServer(members string) string { return `{"mcpServers": {"s": {` + members + `}}}` }

func TestPasted(t *testing.T) {
	t.Setenv("TOKEN", secret)
	t.Setenv("WORD", "${TOKEN}")
	dir := t.TempDir()
	userHome, _ := os.UserHomeDir()
	os.WriteFile(filepath.Join(dir, ".env"), []byte("\ufeff# keys\r\nexport A = pa$s#1 # note\r\nB=\"x\\ny\"\r\n\r\nC='two\r\nlines'\r\nD= # none\r\nN=2"), 0o600)
	want := []config.Server{{
		Name: "ops", Command: filepath.Join(dir, "bin", "ops"), Args: []string{"--port", "80", "${TOKEN}", "${WORD}"},
		Env:   []string{"A=pa$s#1", "B=x\ny", "C=two\nlines", "D=", "N=1.50", "TOKEN=" + secret},
		Unset: []string{"GONE"}, Dir: filepath.Join(dir, "work"), Roots: []string{userHome, filepath.Join(dir, "docs")}, Disabled: true,
	}, {
		Name: "shop", URL: "https://shop.example/mcp", Header: http.Header{"X-Key": {secret}},
		OAuth: &config.OAuth{ClientID: "me", Scopes: []string{"a", "b"}},
	}}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(pasted)
	for name, text := range map[string]string{"plain": pasted, "BOM and CRLF": "\ufeff" + strings.ReplaceAll(pasted, "\n", "\r\n"), "UTF-16": utf16} {
		c, err := config.Parse(filepath.Join(dir, "toolbus.json"), []byte(text))
		if err != nil {
			t.Fatal(name, err)
		}
		for i, s := range c.Servers {
			if !slices.Contains(s.Secrets, secret) {
				t.Errorf("%s: the secrets of %s lack its token", name, s.Name)
			}
			c.Servers[i].Secrets = nil
			c.Servers[i].Credentials = nil
			c.Servers[i].Ordinary = nil
		}
		if !reflect.DeepEqual(c.Servers, want) || c.Warnings != nil || c.Unenforced != nil || !slices.Equal(c.Profiles["oncall"], []string{"ops__*"}) {
			t.Errorf("%s:\n got %+v\nwant %+v", name, c, want)
		}
	}
}

// TestMessages checks what is said of a file, and how gravely. None may quote the secret.
func TestMessages(t *testing.T) {
	t.Setenv("TOOLBUS_HOME", ".")
	for _, test := range [][2]string{
		{"{\n\"rule\": []}", `error: toolbus.json:2: unknown key "rule"; did you mean "rules"?`},
		{`{"mcp_servers": {}}`, `error: did you mean "mcpServers"?`},
		{`{"rules": [{"tool": "x", "acton": "deny"}]}`, `error: did you mean "action"?`},
		{`{"rules": [{"tool": "x", "action": "deny", "when": 1}]}`, `error: the keys here are`},
		{`{"rules": [{"tool": "x", "action": "block"}]}`, `error: allow, ask, deny`},
		{"{\"rules\": [],\n\"rules\": []}", `error: :2: "rules" is already on line 1`},
		{`{"servers": {"a": {"command": "x"}}, "mcpServers": {"a": {"command": "x"}}}`, `error: "a" is already on line 1`},
		{`{"version": 2, "rulez": 1}`, `error: install a newer`},
		{`{"git": {"command": "x"}}`, `error: move it inside "mcpServers"`},
		{`{"mcp": {"servers": {}}}`, `error: would not be read`},
		{`"mcpServers": {}`, `error: one pair of { }`},
		{"{\n\"a\": 1\n\"b\": 2}", `error: :3:1: a comma`},
		{`{"a": "C:\Users\SECRET"}`, `error: backslash`},
		{`{"a": SECRET}`, `error: double quotes`},
		{`{“a”: 1}`, `error: curly quote`},
		{`{"a": "SECRET`, `error: ends too early`},
		{"{\"a\": \"\xe9\"}", `error: UTF-8`},
		{"```json\n{}\n```", `error: Markdown fence`},
		{strings.Repeat("[", 1<<20), `error: brackets`},
		{oneServer(`"comand": "x"`), `error: did you mean "command"?`},
		{oneServer(`"command": "x", "readonly": true`), `error: did you mean "readOnly"?`},
		{oneServer(`"command": "x", "environment": {}`), `error: did you mean "env"?`},
		{oneServer(`"command": "x", "rules": []`), `error: move it to the top level`},
		{oneServer(`"command": "x", "url": "https://a:SECRET@localhost"`), `error: keep one`},
		{oneServer(`"command": "x", "type": "http"`), `error: does not fit`},
		{oneServer(`"command": "x", "env": {"K=SECRET": ""}`), `error: holds a =`},
		{oneServer(`"command": "x", "disabled": "true"`), `error: without quotes`},
		{oneServer(`"url": "http://localhost", "oauth": {"client_secret": "SECRET"}`), `error: did you mean "clientSecret"?`},
		{oneServer(`"url": "http://localhost", "oauth": {"params": {"State": "SECRET"}}`), `error: keeps the login safe`},
		{oneServer(`"url": "http://localhost", "oauth": {"params": {"code_challenge": null}}`), `error: keeps the login safe`},
		{oneServer(`"url": "http://localhost", "oauth": {"callbackPort": 65536}`), `error: from 1 to 65535`},
		{oneServer(`"url": "http://localhost", "headers": {"A": "1", "a": "2"}`), `error: given twice`},
		{oneServer(`"command": "x", "args": ["SECRET${NOT_SET}"]`), `problem: :1: the variable NOT_SET is not set`},
		{oneServer(`"command": "x", "args": ["${input:key}"]`), `problem: only VS Code`},
		{oneServer(`"command": "x", "cwd": "${workspaceFolder:api}"`), `problem: full path`},
		{oneServer(`"command": "x", "args": ["${SECRET}"]`), `problem: no known form`},
		{oneServer(`"command": "x", "args": ["${SECRET"]`), `problem: never closed`},
		{oneServer(`"command": "x", "envFile": "absent"`), `problem: correct its path`},
		{oneServer(`"command": "x", "envFile": "config.go"`), `problem: line 1 is not NAME=VALUE`},
		{oneServer(`"url": "localhost?key=SECRET"`), `problem: not an http or https URL`},
		{oneServer(`"url": "ws://localhost", "type": "ws"`), `problem: WebSocket`},
		{oneServer(`"command": "x", "disabledTool": ["rm"]`), `error: did you mean "disabledTools"?`},
		{oneServer(`"command": "x", "forbiddenTools": ["rm"]`), `error: would hide nothing`},
		{oneServer(`"command": "x", "excludeTools": "rm"`), `error: must be a list`},
		{oneServer(`"command": "x", "toolFilter": {}`), `error: would hide nothing`},
		{oneServer(`"command": "x", "rule": [{}]`), `error: "rules", write that and move it to the top level`},
		{oneServer(`"command": "x", "action": "deny"`), `error: into one of the "rules"`},
		{oneServer(`"url": "http://localhost", "clientId": "me"`), `error: into a server's "oauth"`},
		{`{"readonly": true}`, `error: if you mean "readOnly"`},
		{`{"excludeTools": ["rm"]}`, `error: move it into a server's entry`},
		{`{"tools": {"sandbox": false}}`, `warning: has no effect`},
		{oneServer(`"command": "x", "includeTools": []`), `warning: hides every tool of "s"`},
		{oneServer(`"command": "x", "env": {"K": "$K"}`), `warning: write ${NAME}`},
		{oneServer(`"url": "http://localhost", "headersHelper": "x"`), `warning: has no effect`},
		{oneServer(`"url": "http://localhost", "env": {"K": "SECRET"}`), `warning: has no effect`},
		{`{"servers": {"shop": {"command": "x"}}, "profiles": {"p": ["shpo__*"]}}`, `warning: start it with "shop__"?`},
		{`{"rules": [{"tool": "x", "action": "deny"}]}`, `warning: of this rule names no configured server`},
		{`{"rules": [{"tool": "*", "action": "deny", "args": {"path": "${UNSET_HERE}/*"}}]}`, `error: UNSET_HERE is not set`},
		{`{"rateLimits": [{"calls": 5, "per": "minute"}]}`, `error: such as "10s"`},
		{`{"rateLimits": [{"calls": 5}]}`, `error: needs "calls" and "per"`},
		{`{"audit": {"argument": true}}`, `error: did you mean "arguments"`},
		{oneServer(`"command": "x", "labels": ["secret"]`), `error: untrusted, private, outbound`},
		{oneServer(`"command": "x", "labels": {"s__send": ["outbound"]}`), `warning: leave "s__" out`},
		{oneServer(`"command": "x", "secrets": ["NO_SUCH_NAME_HERE"]`), `warning: check its spelling`},
		{oneServer(`"command": "x", "env": {"PIN": "1234"}, "secrets": ["PIN"]`), `warning: shorter than 6`},
		{oneServer(`"command": "x", "sandbox": {"netwrok": false}`), `error: did you mean "network"`},
		{oneServer(`"command": "x", "sandbox": {"read": [""]}`), `problem: is empty`},
		{oneServer(`"url": "http://localhost", "sandbox": {}`), `problem: only a server that Toolbus starts`},
		{`{"search": {"keep": ["ops__*"]}}`, `warning: names no configured server`},
		{`{"search": {"embeddings": {"url": "http://localhost", "model": "m", "apiKey": "${TOOLBUS_UNSET}"}}}`, `warning: by words alone`},
		{`{"sandbox": {"network": {"allowedDomains": ["example.com"]}}}`, `unenforced: "network"`},
	} {
		c, err := config.Parse("toolbus.json", []byte(strings.ReplaceAll(test[0], "SECRET", secret)))
		said := map[string]string{"error": fmt.Sprint(err)}
		if err == nil {
			said["warning"], said["unenforced"] = strings.Join(c.Warnings, "\n"), strings.Join(c.Unenforced, "\n")
			for _, s := range c.Servers {
				said["problem"] = fmt.Sprint(s.Problem)
			}
		}
		kind, want, _ := strings.Cut(test[1], ": ")
		if !strings.Contains(said[kind], want) || strings.Contains(fmt.Sprint(said), secret) {
			t.Errorf("%.100s:\n got %v\nwant %s", test[0], said, test[1])
		}
	}
}

func TestMissingFile(t *testing.T) {
	if _, err := config.Load(filepath.Join(t.TempDir(), "toolbus.json")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestSecrets(t *testing.T) {
	for _, members := range []string{
		`"command": "x", "args": ["--api-key", "%s"]`, `"command": "x", "args": ["--token=%s"]`,
		`"command": "x", "env": {"DB": "postgres://me:%s@localhost/db"}`, `"url": "http://localhost?key=%s"`,
		`"url": "http://localhost", "headers": {"Authorization": "Bearer %s"}`, `"url": "http://localhost", "oauth": {"clientSecret": "%s"}`,
	} {
		if s := mustParse(t, oneServer(fmt.Sprintf(members, secret))).Servers[0]; !slices.Contains(s.Secrets, secret) {
			t.Errorf("%s: the secrets are %q", members, s.Secrets)
		}
	}
}

func TestKeyTellsServersApart(t *testing.T) {
	seen := map[string]config.Server{}
	for _, s := range []config.Server{
		{}, {Command: "a"}, {Args: []string{"a b"}}, {Args: []string{"a", "b"}}, {Env: []string{"a", "b"}}, {Dir: "a"}, {Shared: true},
		{URL: "a"}, {Header: http.Header{"A": {"1"}}}, {Header: http.Header{"A": {"2"}}}, {OAuth: &config.OAuth{Issuer: "a"}},
		{Protocol: "a"}, {Roots: []string{"a"}}, {Disabled: true}, {Problem: errors.New("a")},
		{Tools: config.ToolFilter{Deny: []string{"a"}}}, {Tools: config.ToolFilter{Allow: [][]string{{"a"}}}}, {Tools: config.ToolFilter{Allow: [][]string{nil}}},
	} {
		if other, ok := seen[s.Key()]; ok {
			t.Errorf("%+v and %+v have one key", s, other)
		}
		seen[s.Key()] = s
	}
}

// A reload restarts a server whose key has changed, and another process finds its cached lists by the key.
func TestTheKeyFollowsTheContentOfARoute(t *testing.T) {
	key := func(argument string) string {
		text := oneServer(`"command": "x", "labels": {"send": {"labels": ["outbound"], "url": "` + argument + `"}}`)
		c, err := config.Parse("toolbus.json", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		return c.Servers[0].Key()
	}
	first := key("address")
	if key("address") != first {
		t.Error("two readings of one entry have different keys")
	}
	if key("link") == first {
		t.Error("two routes have one key")
	}
}

func FuzzParse(f *testing.F) {
	f.Add(strings.Replace(pasted, `"envFile": ".env",`, "", 1))
	f.Add(`{"rules": [{"tool": "a", "args": {}, "action": "ask"}], "version": 1}`)
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "envFile") {
			t.Skip("it would read this machine's files")
		}
		c, err := config.Parse("toolbus.json", []byte(text))
		if err != nil {
			if !strings.Contains(err.Error(), "toolbus.json:") {
				t.Errorf("the error names no file: %v", err)
			}
			return
		}
		for _, s := range c.Servers {
			if s.Problem == nil && (s.Command == "") == (s.URL == "") {
				t.Errorf("%+v has not exactly one address", s)
			}
		}
	})
}

// FuzzVariables checks that any text survives being escaped, and being a variable's value.
func FuzzVariables(f *testing.F) {
	f.Add("${A:-${B:-x}} $${ } ${")
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ReplaceAll(strings.ToValidUTF8(text, ""), "\x00", "")
		t.Setenv("VALUE", text)
		for _, written := range []string{"${VALUE}", strings.ReplaceAll(text, "${", "$${"), text} {
			s := mustParse(t, oneServer(`"command": "x", "args": [`+string(rawjson.Quote(written))+`]`)).Servers[0]
			if written != text && (s.Problem != nil || s.Args[0] != text) {
				t.Errorf("%q gives %q and %v, want %q", written, s.Args[0], s.Problem, text)
			}
		}
	})
}

func FuzzEnvFile(f *testing.F) {
	f.Add("export A=1 # one\nB=\"x\\n\"\nC='y\n'")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		os.WriteFile(filepath.Join(dir, ".env"), []byte("FIRST_OF_ALL="+secret+"\n"+text), 0o600)
		c, err := config.Parse(filepath.Join(dir, "toolbus.json"), []byte(oneServer(`"command": "x", "envFile": ".env"`)))
		if err != nil {
			t.Fatal(err)
		}
		if s := c.Servers[0]; s.Problem == nil && len(s.Env) == 0 || strings.Contains(fmt.Sprint(s.Problem), secret) {
			t.Errorf("got %+v", s)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for _, n := range []int{50, 500, 5000} {
		var entries strings.Builder
		for i := range n {
			fmt.Fprintf(&entries, "\"s%d\": {\"command\": \"npx\", \"args\": [\"-y\", \"server\"], \"env\": {\"K\": \"${K:-v}\"}},\n", i)
		}
		text := []byte(`{"mcpServers": {` + entries.String() + `}}`)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				if _, err := config.Parse("toolbus.json", text); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
