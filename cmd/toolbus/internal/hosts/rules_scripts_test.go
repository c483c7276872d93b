package hosts_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/hosts"
	"github.com/toolbus-mcp/toolbus/config"
)

const oneEntry = `{"mcpServers": {"a": {"command": "one"}}}`

func (m *machine) configure(settings string) {
	m.write(m.config, `{`+settings+`"mcpServers": {"a": {"command": "one"}}}`)
}

func (m *machine) denyInClaude(rules string) {
	m.write(filepath.Join(m.env.Home, ".claude", "settings.json"), `{"permissions": {"deny": [`+rules+`]}}`)
}

func TestScriptsGetRoundNoRule(t *testing.T) {
	const on, off, neither = `"--scripts", "auto"`, `"--scripts", "off"`, `!--scripts`
	for _, c := range []struct{ settings, denied, want string }{
		{``, `"mcp__toolbus__a__rm"`, neither},
		{`"scripts": true,`, `"Bash(rm:*)"`, on},
		{`"scripts": true,`, `"mcp__toolbus__a__rm"`, off},
		{`"scripts": true,`, `"mcp__toolbus__a__rm", "mcp__toolbus__run_script"`, on},
		{`"scripts": true,`, `"mcp__toolbus__other__rm"`, on},
		{`"search": "on",`, `"mcp__toolbus__a__rm"`, neither},
		{`"search": "on",`, `"mcp__toolbus__call_tool"`, off},
		{`"search": "on",`, `"mcp__toolbus__call_*"`, off},
	} {
		t.Run(c.settings+c.denied, func(t *testing.T) {
			m := newMachine(t, "claude-code", oneEntry)
			m.configure(c.settings)
			m.denyInClaude(c.denied)
			m.merge()
			m.check(`"serve"`, c.want)
		})
	}

	m := newMachine(t, "gemini", `{"mcpServers": {"a": {"command": "one", "excludeTools": ["rm"]}}}`)
	m.configure(`"scripts": true,`)
	m.merge()
	m.check(`"excludeTools": ["a__rm"]`, off)
}

func TestWarningsOfScripts(t *testing.T) {
	m := newMachine(t, "claude-code", oneEntry)
	want := func(part string) {
		t.Helper()
		if got := fmt.Sprint(hosts.ScriptWarnings(m.env, "", must(config.Load(m.config)))); !strings.Contains(got, part) {
			t.Errorf("got %s, want %s", got, part)
		}
	}
	m.configure("")
	m.merge()
	want("[]")
	m.configure(`"scripts": true,`)
	want("gets no scripts")
	m.merge()
	want("[]")
	m.denyInClaude(`"mcp__toolbus__a__rm"`)
	want("cannot apply the rule mcp__toolbus__a__rm")
	m.merge()
	want("[]")
}
