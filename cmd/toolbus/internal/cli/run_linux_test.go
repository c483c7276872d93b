package cli_test

import (
	"os"
	"path/filepath"
	"testing"
	"unicode/utf16"
)

const scriptChoices = "[s]cript; [N]o: "

// saveScript gives the test a config in which a rule asks about orders, and returns the path of a script.
func saveScript(t *testing.T, code []byte) string {
	home := setTempHome(t)
	const config = `{"mcpServers": {"desk": {"command": "fixture", "args": ["desk"]}}, "rules": [{"tool": "desk__place_order", "action": "ask"}]}`
	for name, content := range map[string][]byte{"toolbus.json": []byte(config), "job.ts": code} {
		if err := os.WriteFile(filepath.Join(home, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(home, "job.ts")
}

func TestAScriptAsksOnTheTerminal(t *testing.T) {
	path := saveScript(t, []byte(`
		await tools.desk.place_order({id: "first"})
		const rest = await Promise.all(["a", "a", "b"].map(id => tools.desk.place_order({id})))
		return await tools.desk.close() + " after " + rest.length`))
	u, _ := startTypist(t, "run", "--fresh", path)
	u.press("", `desk__place_order with {"id":"first"}`, scriptChoices)
	u.press("y\r", scriptChoices)
	u.press("s\r", "The server (desk) asks:", confirmChoices)
	u.press("y\r", "closed after 3")

	u, _ = startTypist(t, "run", "--fresh", "--yes", path)
	u.press("", scriptChoices)
	u.press("\r", "failed at line 2")
}

func TestAnInterruptedScriptListsItsCalls(t *testing.T) {
	path := saveScript(t, []byte(`await tools.desk.getenv({name: "A"}); await tools.desk.place_order({id: "1"})`))
	u, _ := startTypist(t, "run", "--fresh", path)
	u.press("", scriptChoices)
	u.press("\x03", `desk__getenv ran: {"name":"A"}`, "desk__place_order", "interrupted")
}

func TestAScriptAsWindowsSavesIt(t *testing.T) {
	const code = "\ufeff#!/bin/toolbus run\r\nconst text = `é\r\n`\r\nreturn 'length ' + text.length\r\n"
	var wide []byte
	for _, unit := range utf16.Encode([]rune(code)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, content := range [][]byte{[]byte(code), wide} {
		u, _ := startTypist(t, "run", saveScript(t, content))
		u.press("", "length 2")
	}
}
