package e2e_test

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
)

func TestReplicasShareScriptsAndResults(t *testing.T) {
	c := &cluster{t: t, ledger: filepath.Join(t.TempDir(), "ledger")}
	config := canonical(t, object{
		"redis":      startRedis(t).URL,
		"scripts":    true,
		"mcpServers": object{"bank": configure(t, teller.with(c.ledger))},
		"rules":      []object{{"tool": "bank__approved", "action": "ask"}},
	})
	first, second := startGatewayProcess(t, config), startGatewayProcess(t, config)
	runScript := func(on *client.Client, code string, want ...string) string {
		t.Helper()
		return succeeds(t, on, "run_script", fmt.Sprintf(`{"code":%q}`, code), want...).Text()
	}

	t.Run("a stored result", func(t *testing.T) {
		summary := runScript(patron(t, first.url, modern, nil), `return Array.from({length: 5000}, (_, n) => ({n, name: "row " + n}))`)
		handle := regexp.MustCompile(`handle "([^"]+)"`).FindStringSubmatch(summary)
		if handle == nil {
			t.Fatalf("no handle in %s", summary)
		}
		other := patron(t, second.url, modern, nil)
		succeeds(t, other, "read_result", fmt.Sprintf(`{"handle":%q,"path":"[4321].name"}`, handle[1]), "row 4321")
		runScript(other, fmt.Sprintf(`return (await load(%q)).length + " rows"`, handle[1]), "5000 rows")
	})

	t.Run("a waiting script", func(t *testing.T) {
		dialer := mcphttp.Dialer{DialOptions: mcp.DialOptions{Protocol: modern}}
		start, resume := dialer.Dial(first.url), dialer.Dial(second.url)
		defer start.Close()
		defer resume.Close()
		answered := 0
		user := client.New(mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
			if req.State == "" {
				return start.ServeMCP(ctx, req)
			}
			answered++
			return resume.ServeMCP(ctx, req)
		}))
		user.Elicit = patron(t, first.url, modern, agrees).Elicit
		runScript(user, `await tools.bank.plain({id: "a"}); await tools.bank.approved({id: "b"}); return tools.bank.confirm({id: "c"})`, "recorded c")
		if runs := c.runs(); len(runs) != 3 || answered != 2 {
			t.Errorf("the calls %v ran, and the other replica took %d answers", runs, answered)
		}
	})
}
