package hosts_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/hosts"
	"github.com/toolbus-mcp/toolbus/config"
)

const twoEntries = `{"mcpServers": {"a": {"command": "one"}, "b": {"command": "two"}}}`

func TestADisabledOrRemovedServerStaysOff(t *testing.T) {
	for _, b := range []string{"", `, "b": {"command": "two", "disabled": true}`} {
		for _, server := range []string{"", "a"} {
			for _, isMerged := range []bool{false, true} {
				t.Run(fmt.Sprint(b, server, isMerged), func(t *testing.T) {
					m := installed(t, "cursor", twoEntries)
					if isMerged {
						m.merge()
					}
					m.write(m.config, `{"mcpServers": {"a": {"command": "one"}`+b+`}}`)
					for range 2 {
						edit := m.install(server)
						m.check(`!"two"`)
						if !strings.Contains(fmt.Sprint(edit.Report), "b stays off") || slices.Contains(edit.Wrapped, "b") {
							t.Errorf("install starts %v, and says %s", edit.Wrapped, edit.Report)
						}
					}
					m.write(m.config, twoEntries)
					m.install("")
					m.check(`"proxy", "b", "--inherit"`)
					m.uninstall()
					m.check(`"one"`, `"two"`, "!proxy")
				})
			}
		}
	}
}

func TestTheMergedEntryKeepsItsRulesWhileAServerIsOff(t *testing.T) {
	const original = "[mcp_servers.a]\ncommand='one'\n"
	for _, file := range []string{original, original + "[mcp_servers.b]\ncommand='two'\n"} {
		m := newMachine(t, "codex", file)
		m.write(m.config, twoEntries)
		m.merge()
		m.replace("[mcp_servers.toolbus]", "[mcp_servers.toolbus]\ndisabled_tools = [\"b__rm\"]")
		m.write(m.config, `{"mcpServers": {"a": {"command": "one"}, "b": {"command": "two", "disabled": true}}}`)
		m.install("")
		m.write(m.config, twoEntries)
		m.install("")
		m.check(`disabled_tools = ["b__rm"]`, `!"proxy", "b"`)
	}
}

func TestAskingForOneServerVoidsNoRule(t *testing.T) {
	m := newMachine(t, "claude-code", oneEntry)
	m.write(m.config, twoEntries)
	m.merge()
	m.claudeDenies("mcp__toolbus__a__rm", "mcp__toolbus__b__rm")
	m.install("a")
	m.check(`!"proxy"`)
	_, err := m.host.PlanInstall(m.env, hosts.Install{Config: must(config.Load(m.config)), Server: "b"})
	if !strings.Contains(fmt.Sprint(err), "mcp__toolbus__b__rm") {
		t.Errorf("got %v, want a refusal that names the rule", err)
	}
	m.claudeDenies("mcp__toolbus__b__rm", "mcp__b__rm")
	m.install("b")
	m.check(`"proxy", "b"`)
}

func TestAMergedNamesDenialOutlivesAnInstall(t *testing.T) {
	const denial = `"deny": ["mcp__toolbus__a__rm"]`
	for name, c := range map[string]struct{ file, config, permissions string }{
		"the own name only asks":  {oneEntry, oneEntry, denial + `, "ask": ["mcp__a__rm"]`},
		"the own entry only asks": {oneEntry, oneEntry, denial + `, "ask": ["mcp__a"]`},
		"merge is turned off":     {oneEntry, `{"mcpServers": {"a": {"command": "one", "merge": false}}}`, denial},
		"only a twin has the rule": {
			`{"mcpServers": {"a": {"command": "one"}, "twin": {"command": "one"}}}`, oneEntry,
			`"deny": ["mcp__toolbus__a__rm", "mcp__twin__rm"]`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, "claude-code", c.file)
			m.write(m.config, oneEntry)
			m.merge()
			m.write(m.config, c.config)
			m.write(filepath.Join(m.env.Home, ".claude", "settings.json"), `{"permissions": {`+c.permissions+`}}`)
			for range 2 {
				m.install("")
				m.check(`!"a":`)
			}
		})
	}

	t.Run("only one agent has the rule", func(t *testing.T) {
		m := newMachine(t, "opencode", `{"mcp": {"a": {"type": "local", "command": ["one"]}}}`)
		m.write(m.config, oneEntry)
		m.merge()
		m.replace(`"mcp":`, `"permission": {"toolbus_a__rm": "deny"}, "agent": {"plan": {"permission": {"a_*": "deny"}}}, "mcp":`)
		m.install("")
		m.check(`!"proxy"`)
	})
}

func TestGeminiExcludesAToolByItsBareName(t *testing.T) {
	for excluded, want := range map[string]string{"rm": `"proxy", "a"`, "run_shell_command": `!"proxy"`} {
		m := newMachine(t, "gemini", `{"tools": {"exclude": ["`+excluded+`"]}, "mcpServers": {"a": {"command": "one"}}}`)
		m.write(m.config, oneEntry)
		tools := func(string) []string { return []string{"ls", "rm"} }
		m.apply(m.host.PlanInstall(m.env, hosts.Install{Config: must(config.Load(m.config)), Merge: true, Tools: tools}))
		m.check(want)
	}
}

func TestGeminisRulesForMergedNamesOutliveAnInstall(t *testing.T) {
	const denial = "[[rule]]\ndecision = 'deny'\n"
	for name, c := range map[string]struct{ excluded, policy string }{
		"a bare name":              {excluded: `"a__rm"`},
		"a server and a full name": {policy: denial + "mcpName = 'toolbus'\ntoolName = 'mcp_toolbus_a__rm'"},
		"the own rule is for plan": {policy: denial + "toolName = 'mcp_toolbus_a__rm'\n" + denial + "mcpName = 'a'\nmodes = ['plan']"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, "gemini", oneEntry)
			m.write(m.config, oneEntry)
			m.merge()
			m.replace(`"mcpServers":`, `"tools": {"exclude": [`+c.excluded+`]}, "mcpServers":`)
			m.write(filepath.Join(m.env.Home, ".gemini", "policies", "p.toml"), c.policy)
			m.install("")
			m.check(`!"proxy"`)
		})
	}
}
