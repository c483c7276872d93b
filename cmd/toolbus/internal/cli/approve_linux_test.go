package cli_test

import "testing"

func TestWhatWasTypedBeforeAQuestionApprovesNothing(t *testing.T) {
	const question = "[y/N] "
	home := t.TempDir()
	t.Setenv("TOOLBUS_HOME", home)
	t.Setenv("TOOLBUS_KEYRING", "off")
	writeConfig(t, home, `{
		"mcpServers": {"a": {"command": "fixture", "args": ["desk"]}, "b": {"command": "fixture", "args": ["desk"]}},
		"rules": [{"tool": "a__place_order", "action": "ask"}]
	}`)

	u, _ := startTypist(t, "approve")
	u.press("y\ry", "Approve this for a? "+question)
	u.press("\ry\r", "a: not approved", "Approve this for b? "+question)
	u.press("\r", "b: not approved")

	// An interrupt takes back no answer, and gives none.
	u, _ = startTypist(t, "approve")
	u.press("", question)
	u.press("y\r", question)
	u.press("y\x03", "a: approved", "interrupted")
	wantIn(t, runToolbus(t, home, "approve", "--yes"), "a: nothing to approve\nb: not pinned yet")

	t.Setenv("CI", "") // The calls reach a kept server, as a person's do.
	defer runToolbus(t, home, "stop", "--all")
	u, _ = startTypist(t, "call", "a", "place_order", "id=big-4", "--yes")
	u.press("y\r", `"id":"big-4"`, question)
	u.press("n\r", "declined")
	u, cmd := startTypist(t, "call", "a", "place_order", "id=big-4")
	u.press("", question)
	u.press("y\r", "big-4")
	if err := cmd.Wait(); err != nil {
		t.Error(err)
	}
}
