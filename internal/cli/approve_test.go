package cli_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server"
)

// toolsets is a server that has a second tool only once its first has been called.
func toolsets() mcp.Handler {
	s := server.New("toolsets")
	extra := server.Tool("extra", func(context.Context, struct{}) (string, error) { return "extra ran", nil }).Describe("Come late.")
	enable := func(context.Context, struct{}) (string, error) { return "enabled", s.Add(extra) }
	if err := s.Add(server.Tool("enable", enable).Describe("Add a tool.")); err != nil {
		panic(err)
	}
	return s
}

func TestApproveSeesAToolThatCameAfterACall(t *testing.T) {
	for _, revision := range []string{"2026-07-28", "2025-06-18"} {
		t.Run(revision, func(t *testing.T) {
			t.Parallel()
			home := t.TempDir()
			writeConfig(t, home, `{"mcpServers": {"s": {"command": "fixture", "args": ["toolsets"], "protocol": "`+revision+`"}}}`)
			conn := startServe(t, home, "--no-auth").listening().dial("", "")
			call := func(tool string) string { return outcome(t.Context(), conn, mcp.MethodCallTool, tool) }
			wantIn(t, call("s__enable"), "enabled")
			wantIn(t, call("s__extra"), "toolbus approve")

			heard := make(chan string, 100)
			go conn.ServeMCP(t.Context(), &mcp.Request{
				Method: mcp.MethodListen, Params: mcp.Split([]byte(`{"notifications":{"toolsListChanged":true}}`)),
				Notify: func(n mcp.Notification) { heard <- n.Method },
			})
			<-heard
			shown := runToolbus(t, home, "approve", "s", "--yes")
			if !strings.Contains(shown, `tool "extra": new (a running gateway saw it`) || !strings.Contains(shown, "Come late.") {
				t.Fatalf("approve showed:\n%s", shown)
			}
			for !strings.Contains(outcome(t.Context(), conn, mcp.MethodListTools, ""), "s__extra") {
				<-heard
			}
			wantIn(t, call("s__extra"), "extra ran")
			wantIn(t, runToolbus(t, home, "approve", "s", "--yes"), "nothing to approve")
		})
	}
}

func TestRulesMayNameALateTool(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	writeConfig(t, home, `{
		"mcpServers": {"s": {"command": "fixture", "args": ["toolsets"]}},
		"rules": [{"tool": "s__extra", "action": "ask"}, {"tool": "s__*", "args": {"path": "/work/*"}, "action": "allow"}]
	}`)
	const lock = `{"version": 1, "servers": {"s": {
		"late": {"tools": ["extra"]},
		"tools": {"extra": {"name": "extra", "inputSchema": {"type": "object", "properties": {"path": {"type": "string"}}}}}
	}}}`
	if err := os.WriteFile(filepath.Join(home, "toolbus.lock.json"), []byte(lock), 0o600); err != nil {
		t.Fatal(err)
	}
	if report := runToolbus(t, home, "doctor"); strings.Contains(report, "rule 1") || strings.Contains(report, "rule 2") {
		t.Errorf("doctor said:\n%s", report)
	}
}
