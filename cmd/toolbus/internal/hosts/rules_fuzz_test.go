package hosts

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// A ruleFile is a file in which a host keeps rules, with a text that denies the tool rm of the entry a.
// The text's NOTE is a place for a string that is no rule.
type ruleFile struct{ host, path, denial string }

var ruleFiles = []ruleFile{
	{"claude-code", ".claude/settings.json", `{"model": NOTE, "permissions": {"allow": [NOTE], "deny": ["mcp__a__rm"]}}`},
	{"gemini", ".gemini/settings.json", `{"theme": NOTE, "tools": {"exclude": ["mcp_a_rm"]}} // mine`},
	{"gemini", ".gemini/policies/mine.toml", "[[rule]]\nmcpName = 'a'\ntoolName = ['rm']\ndecision = 'deny'\ndenyMessage = NOTE\n"},
	{"opencode", ".config/opencode/opencode.json", `{"agent": {"plan": {"prompt": NOTE, "permission": {"a_rm": "ask"}}}}`},
}

// rules returns those on the entry a, when the file has some content.
func (f ruleFile) rules(t *testing.T, content string) []rule {
	env := Env{OS: "linux", Home: t.TempDir(), Getenv: func(string) string { return "" }}
	path := filepath.Join(env.Home, f.path)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	host, err := Find(f.host)
	if err != nil {
		t.Fatal(err)
	}
	return host.rulesFor(env, "", entry{name: "a"})
}

// FuzzRuleFile checks that any file gives the same rules when it is saved with a byte order mark and CRLF.
func FuzzRuleFile(f *testing.F) {
	for i, file := range ruleFiles {
		f.Add(uint8(i), strings.ReplaceAll(file.denial, "NOTE", `"mcp__a"`))
		f.Add(uint8(i), "{\n\"permissions\": {\"ask\": [\"*\", 1]}, // c\n\"tools\": {\"a_?\": false, \"exclude\": [\"mcp_*\"]},\n}")
	}
	f.Fuzz(func(t *testing.T, which uint8, content string) {
		file := ruleFiles[int(which)%len(ruleFiles)]
		plain := file.rules(t, content)
		if !isPlainlySaved(content) {
			return
		}
		windows := file.rules(t, "\ufeff"+strings.ReplaceAll(content, "\n", "\r\n"))
		if !slices.EqualFunc(plain, windows, func(a, b rule) bool { return a.pattern == b.pattern }) {
			t.Errorf("%q as %s gives %v, but %v as Windows saves it", content, file.path, plain, windows)
		}
	})
}

// isPlainlySaved reports whether a text is in UTF-8, with no byte order mark and no carriage return.
func isPlainlySaved(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsAny(text, "\ufeff\r\x00")
}

// FuzzTextBesideARule checks that no text elsewhere in a file hides a rule, or adds one.
func FuzzTextBesideARule(f *testing.F) {
	for i := range ruleFiles {
		f.Add(uint8(i), `"], "deny": ["*"]} // /* # '''`)
		f.Add(uint8(i), "mcp__a__ls\n[[rule]]\ntoolName = 'ls'\\")
	}
	f.Fuzz(func(t *testing.T, which uint8, note string) {
		file := ruleFiles[int(which)%len(ruleFiles)]
		quoted := strings.ReplaceAll(string(rawjson.Quote(note)), "\x7f", `\u007f`) // TOML needs that one escaped too.
		content := strings.ReplaceAll(file.denial, "NOTE", quoted)
		if rules := file.rules(t, content); !anyCovers(rules, "rm") || anyCovers(rules, "ls") {
			t.Errorf("%q as %s gives %v, want a rule on rm alone", content, file.path, rules)
		}
	})
}
