package config_test

import (
	"encoding/json"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/internal/config"
)

func TestGuardSettings(t *testing.T) {
	t.Setenv("TEAM", "spring")
	dir := t.TempDir()
	c, err := config.Parse(filepath.Join(dir, "toolbus.json"), []byte(`{
		"rules": [{"tool": "a__*", "caller": "ann", "action": "ask", "args": {"id": ["${TEAM}-*", /* or */ 9007199254740995,]}}],
		"rateLimits": [{"calls": 60, "per": "1m"}],
		"servers": {
			"a": {"command": "x", "readOnly": true, "pins": false, "labels": {"get_*": ["untrusted", "private"], "*": []}},
			"b": {"command": "x", "sandbox": false, "labels": ["outbound"]},
			"c": {"command": "x", "sandbox": {"write": ["out"], "network": true}},
			"d": {"command": "x", "sandboxEnabled": false},
			"e": {"url": "http://localhost"},
		},
		"sandbox": {"read": ["docs"]},
		"audit": {"arguments": true, "maxMB": 2},
	}`))
	if err != nil {
		t.Fatal(err)
	}
	var boxes []*config.Sandbox
	for _, s := range c.Servers {
		boxes = append(boxes, s.Sandbox)
	}
	a, inherited := c.Servers[0], &config.Sandbox{Read: []string{filepath.Join(dir, "docs")}}
	for _, pair := range [][2]any{
		{c.Rules, []guard.Rule{{Tool: "a__*", Caller: "ann", Action: guard.Ask, Args: map[string]json.RawMessage{"id": []byte(`["spring-*",9007199254740995]`)}}}},
		{c.Limits, []guard.Limit{{Tool: "*", Calls: 60, Per: time.Minute}}},
		{c.Audit, config.Audit{Arguments: true, MaxBytes: 2 << 20}},
		{a.ReadOnly && a.Unpinned, true},
		{a.Labels, []guard.Labeling{{Pattern: "get_*", Labels: guard.Untrusted | guard.Private}, {Pattern: "*"}}},
		{c.Servers[1].Labels, []guard.Labeling{{Pattern: "*", Labels: guard.Outbound}}},
		{boxes, []*config.Sandbox{inherited, nil, {Write: []string{filepath.Join(dir, "out")}, Network: true}, inherited, nil}},
		{len(c.Warnings) + len(c.Unenforced), 0},
	} {
		if !reflect.DeepEqual(pair[0], pair[1]) {
			t.Errorf("got %+v, want %+v", pair[0], pair[1])
		}
	}
}

func TestCredentials(t *testing.T) {
	const value = "abcdef0123456789"
	t.Setenv("SOME_TOKEN", value)
	t.Setenv("PLAIN", value)
	credentials := func(text string) []string {
		c, err := config.Parse("toolbus.json", []byte(strings.ReplaceAll(text, "VALUE", value)))
		if err != nil {
			t.Fatal(err)
		}
		return c.Servers[0].Credentials
	}
	for _, text := range []string{
		oneServer(`"command": "x", "env": {"GITHUB_PERSONAL_ACCESS_TOKEN": "VALUE"}`),
		oneServer(`"command": "x", "env": {"PGPASSWORD": "VALUE", "apiKey": "VALUE"}`),
		oneServer(`"command": "x", "env": {"DATABASE_URL": "postgres://me:VALUE@localhost/db"}`),
		oneServer(`"command": "x", "env": {"DB": "Server=localhost;Password=VALUE;"}`),
		oneServer(`"command": "x", "env": {"MCP_HEADERS": "{\"Authorization\": \"Bearer VALUE\"}"}`),
		oneServer(`"command": "x", "args": ["--api-key", "VALUE"]`),
		oneServer(`"command": "x", "args": ["--token=VALUE"]`),
		oneServer(`"command": "x", "args": ["--header", "Authorization: Bearer VALUE"]`),
		oneServer(`"command": "x", "args": ["${SOME_TOKEN}"]`),
		oneServer(`"url": "http://localhost/mcp?tools=search_everything&apiKey=VALUE"`),
		oneServer(`"url": "http://localhost", "headers": {"Authorization": "Bearer VALUE", "Accept": "application/json"}`),
		oneServer(`"url": "http://localhost", "oauth": {"clientId": "my-own-client-id", "clientSecret": "VALUE"}`),
		oneServer(`"url": "http://localhost", "headers": {"X-Tenant": "VALUE"}, "secrets": ["x-tenant"]`),
		oneServer(`"command": "x", "secrets": ["${PLAIN}"]`),
		`{"servers": {"s": {"command": "x", "env": {"TENANT": "VALUE"}}}, "secrets": ["TENANT"]}`,
		`{"servers": {"s": {"command": "x"}}, "secrets": ["VALUE"]}`,
	} {
		if got := credentials(text); !slices.Equal(got, []string{value}) {
			t.Errorf("%s: got %q", text, got)
		}
	}
	existing, _ := json.Marshal(t.TempDir())
	harmless := oneServer(`"command": "x", "args": ["--no-auth", "--read-only-mode", "--key-file", "VALUE", "${PLAIN}"], "env": {
		"TOKEN_FILE": "VALUE", "KEY_DIR": "VALUE", "AUTH_URL": "https://login.example/authorize", "AWS_ACCESS_KEY_ID": "VALUE",
		"GIT_AUTHOR": "VALUE", "TOKENIZER": "VALUE", "JIRA_PROJECT_KEY": "VALUE", "API_KEY": "short",
		"GOOGLE_APPLICATION_CREDENTIALS": ` + string(existing) + `}`)
	if got := credentials(harmless); got != nil {
		t.Errorf("got %q", got)
	}
}
