package config_test

import (
	"path/filepath"
	"slices"
	"testing"
)

func TestSandboxKnowsEveryEnvFile(t *testing.T) {
	const boxed = `{"mcpServers": {"boxed": {"command": "x", "sandbox": {}}`
	c := mustParse(t, boxed+`,
		"off": {"command": "x", "disabled": true, "envFile": "off.env"},
		"broken": {"command": "${NOT_SET_ANYWHERE}", "envFile": "broken.env"},
		"unknown": {"command": "x", "envFile": "${NOT_SET_ANYWHERE}"}}}`)
	dir := filepath.Dir(c.Path)
	want := []string{filepath.Join(dir, "off.env"), filepath.Join(dir, "broken.env")}
	if got := c.Servers[0].Sandbox.EnvFiles; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if c.Servers[0].Key() == mustParse(t, boxed+"}}").Servers[0].Key() {
		t.Error("a new env file leaves the key alone, so a running server would keep its access")
	}
}
