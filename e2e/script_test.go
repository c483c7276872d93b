package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// forScript is the answer that approves a tool for the rest of a script.
const forScript = `{"action":"accept","content":{"allow":"script"}}`

func TestPeersApproveInsideAScript(t *testing.T) {
	const code = `
		const said: string[] = [await tools.bank.plain({id: "before"})]
		said.push(...await Promise.all(["a", "a"].map(id => call("bank__approved", {id}))))
		said.push(await tools.bank.confirm({id: "after"}))
		return said.join(", ")`
	const confirmed = `{"action":"accept","content":{"confirm":true}}`
	eachScriptingClient(t, func(t *testing.T, client command, revision string) {
		ledger := filepath.Join(t.TempDir(), "ledger")
		gateway := gatewayWith(t, object{
			"scripts":    true,
			"mcpServers": object{"bank": configure(t, teller.with(ledger))},
			"rules":      []object{{"tool": "bank__approved", "action": "ask"}},
		})
		play(t, client, revision, endpoint{argv: gateway(t)}, []step{
			{method: "tools/list", want: []string{`"name":"run_script"`, `"name":"read_result"`, `"name":"bank__plain"`}},
			call("run_script", fmt.Sprintf(`{"code":%q}`, code), "recorded before, recorded a, recorded a, recorded after").
				answering("bank__approved", forScript, confirmed),
		})
		// The script waited for each answer, and was not run again from the top.
		if got, _ := os.ReadFile(ledger); string(got) != "before\na\na\nafter\n" {
			t.Errorf("the server ran %q", got)
		}
	})
}
