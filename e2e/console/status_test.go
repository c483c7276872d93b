package console_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

// A script is a server whose program a test rewrites. It runs the desk of the hostile peer, which reads its folder as it starts.
type script struct {
	t      *testing.T
	folder string
}

func newScript(t *testing.T) script {
	s := script{t, t.TempDir()}
	s.mend()
	return s
}

func (s script) entry() object {
	return object{"command": "sh", "args": []string{filepath.Join(s.folder, "server.sh")}}
}

func (s script) mend() {
	write(s.t, s.folder, "server.sh", fmt.Sprintf("echo $$ >>%[1]q/pids\nexec %[2]q desk %[1]q\n", s.folder, filepath.Join(binDir, "hostile")))
}

func (s script) crash() {
	write(s.t, s.folder, "server.sh", "echo 'no module named desk' >&2\nexit 1\n")
}

// starts returns the process id of each start that worked.
func (s script) starts() []string {
	return strings.Fields(string(must(os.ReadFile(filepath.Join(s.folder, "pids")))))
}

// kill ends the process that started last.
func (s script) kill() {
	pids := s.starts()
	if err := must(os.FindProcess(must(strconv.Atoi(pids[len(pids)-1])))).Kill(); err != nil {
		s.t.Fatal(err)
	}
}

// inConsole runs a step with a console that ends with it.
func inConsole(t *testing.T, name string, step func(b tab)) {
	t.Helper()
	if !t.Run(name, func(t *testing.T) { step(open(t, start(t, "console")("console at "))) }) {
		t.FailNow()
	}
}

func runToolbus(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.Command(filepath.Join(binDir, "toolbus"), args...)
	cmd.Env = append(os.Environ(), "CI=") // Servers are kept, as for a person.
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("toolbus %s: %v\n%s", args, err, out)
	}
	return string(out)
}

func (b tab) seeState(server, state string) {
	b.t.Helper()
	b.see(fmt.Sprintf("tr[td[1]='%s']/td[2]", server), state)
}

func (b tab) command(label string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`(button => (button?.click(), !!button))(document.querySelector('button[aria-label=%q]'))`, label))
}

// until waits for an expression to be true.
func (b tab) until(expression string) {
	b.t.Helper()
	wait := fmt.Sprintf(`(function again() { %s ? document.body.dataset.until = 'met' : setTimeout(again, 20) })(delete document.body.dataset.until), 0`, expression)
	eval[int](b, wait)
	b.do(chromedp.WaitVisible(`//body[@data-until]`))
}

func (b tab) seeNo(tag, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`!document.evaluate(%q, document).iterateNext()`, holding(tag, text)))
}

func (b tab) callExtra() {
	b.t.Helper()
	b.visit("Tools")
	b.click("button", "Gained on disk")
	b.click("form//button", "Call")
	b.see("pre", "Printer jams")
}

func TestAnApprovedToolRunsThoughTheProcessWasOlder(t *testing.T) {
	desk := newScript(t)
	configure(t, object{"desk": desk.entry()})
	inConsole(t, "first", func(b tab) {
		b.seeState("desk", "ready")
		write(t, desk.folder, "tool", "Gained on disk.")
		b.visit("Approvals")
		b.click("button", "Approve 1 change")
		b.see("article", "The server was restarted")
		b.callExtra()
	})
	inConsole(t, "again", tab.callExtra)
}

func TestAToolApprovedInATerminalIsThereAfterARestart(t *testing.T) {
	for _, restarted := range []string{"server", "console"} {
		desk := newScript(t)
		configure(t, object{"desk": desk.entry()})
		inConsole(t, restarted, func(b tab) {
			b.seeState("desk", "ready")
			write(t, desk.folder, "tool", "Gained on disk.")
			runToolbus(t, "approve", "--yes")
			if restarted == "server" {
				b.command("Restart desk")
				b.callExtra()
			}
		})
		inConsole(t, "again", tab.callExtra)
	}
}

func TestAServerThatDiesAndCannotStartIsUnavailable(t *testing.T) {
	desk := newScript(t)
	b := openConsole(t, object{"desk": desk.entry()})
	b.seeState("desk", "ready")
	desk.crash()
	desk.kill()
	b.seeState("desk", "unavailable")
	b.command("Check desk")
	b.see("p", "no module named desk")
	b.shoot("unavailable")
	desk.mend()
	b.seeState("desk", "ready")
}

func TestABrokenIdleServerCanBeCheckedAndRestarted(t *testing.T) {
	desk, healthy := newScript(t), newScript(t)
	configure(t, object{"desk": desk.entry(), "healthy": healthy.entry()})
	inConsole(t, "first", func(b tab) { b.see("a", "Tools6") })
	desk.crash()
	inConsole(t, "again", func(b tab) {
		b.seeState("desk", "idle")
		b.command("Check desk")
		b.seeState("desk", "unavailable")
		b.see("p", "no module named desk")
		desk.mend()
		b.command("Restart desk")
		b.seeState("desk", "ready")
		b.seeState("healthy", "idle")
	})
	if starts := healthy.starts(); len(starts) != 1 {
		t.Errorf("the server that nobody asked about was started %d times", len(starts))
	}
}

func TestServersThatNeverAnswerAreNamedAndBlockNoCheck(t *testing.T) {
	desk := newScript(t)
	servers := object{"zdesk": desk.entry()}
	for i := range 7 { // More than a browser has connections.
		servers[fmt.Sprint("mute", i)] = object{"command": "sh", "args": []string{"-c", "while read -r line; do :; done"}}
	}
	b := openConsole(t, servers)
	b.seeState("zdesk", "ready")
	write(t, desk.folder, "description", "First change.")
	b.visit("Approvals")
	b.see("ins", "First change.")
	write(t, desk.folder, "description", "Second change.")
	b.click("button", "Check again")
	b.see("ins", "Second change.")
	b.see("p", "mute6 could not be checked: it has not answered")
	b.visit("Overview")
	b.seeState("mute0", "unavailable")
	b.see("p", "mute0 it has not answered")
}

func TestAChangeWhileAwayFromApprovals(t *testing.T) {
	desk := newScript(t)
	b := openConsole(t, object{"desk": desk.entry()})
	b.seeState("desk", "ready")
	b.visit("Approvals")
	b.see("p", "Nothing to approve")

	b.visit("Overview")
	b.seeState("desk", "checked")
	write(t, desk.folder, "description", "Nothing tells of this.")
	b.visit("Approvals")
	b.see("ins", "Nothing tells of this.")
	b.click("button", "Approve 1 change")
	b.see("article", "Pinned as shown")
	b.seeNo("a", "Approvals1")

	b.visit("Overview")
	write(t, desk.folder, "tool", "A new program has this.")
	desk.mend()
	b.see("a", "Approvals1")
	b.visit("Approvals")
	b.see("ins", "A new program has this.")
}

func TestAChangeThatAHostMetGetsABadgeWithNoCheck(t *testing.T) {
	desk := newScript(t)
	b := openConsole(t, object{"desk": desk.entry()})
	b.seeState("desk", "ready")
	write(t, desk.folder, "tool", "Gained on disk.")
	must(host(t).CallTool(t.Context(), "desk__status", nil))
	starts := len(desk.starts())
	b.see("a", "Approvals1")
	if len(desk.starts()) != starts {
		t.Error("the console started the server unasked")
	}
}

func TestABrokenConfigIsSaidAndTheOldOneApplies(t *testing.T) {
	b := openConsole(t, object{"desk": newScript(t).entry()})
	b.seeState("desk", "ready")
	home := os.Getenv("TOOLBUS_HOME")
	good := must(os.ReadFile(filepath.Join(home, "toolbus.json")))
	write(t, home, "toolbus.json", `{"mcpServers": {`)
	b.see("p", "the old one still applies: "+filepath.Join(home, "toolbus.json"))
	b.visit("Approvals")
	b.see("p", "Nothing to approve for 1 server")
	write(t, home, "toolbus.json", string(good))
	b.seeNo("p", "the old one still applies")
}

func TestAWaitingCallCanBeDeclinedAndGoesOnceItHasRun(t *testing.T) {
	configure(t, object{"desk": newScript(t).entry()}, "desk__status")
	b, model := open(t, start(t, "console")("console at ")), host(t)
	runs := func() bool { return !must(model.CallTool(t.Context(), "desk__status", nil)).IsError }
	b.visit("Approvals")
	for _, buttons := range [][]string{{"Decline"}, {"Approve once", "Take back"}} {
		if runs() {
			t.Fatal("the call ran without approval")
		}
		for _, label := range buttons {
			b.click("button", label)
		}
		b.seeNo("article", "desk__status")
	}
	if runs() {
		t.Fatal("the call ran after its approval was taken back")
	}
	b.click("button", "Approve once")
	b.see("article", "make the same call again")
	if !runs() {
		t.Fatal("the approved call did not run")
	}
	b.seeNo("article", "desk__status")
	b.see("p", "No call waits")
}

// exposing returns a desk whose tool ticket makes its tool status need approval.
func exposing(s script) object {
	desk := s.entry()
	desk["labels"] = json.RawMessage(`{"ticket": ["untrusted", "private"], "status": ["outbound"]}`)
	return desk
}

func TestFlowStateIsShownAndCleared(t *testing.T) {
	b := openConsole(t, object{"desk": exposing(newScript(t))})
	model := host(t)
	must(model.CallTool(t.Context(), "desk__ticket", nil))
	if !must(model.CallTool(t.Context(), "desk__status", nil)).IsError {
		t.Fatal("the outbound call needed no approval")
	}
	b.visit("Approvals")
	b.see("p", "Untrusted text from desk__ticket")
	b.shoot("flow")
	b.click("button", "Clear")
	b.see("p", "No caller has received")
	if must(model.CallTool(t.Context(), "desk__status", nil)).IsError {
		t.Error("the outbound call still needs approval")
	}
}

func TestKeptServersAreShownAndStopped(t *testing.T) {
	desk := newScript(t)
	shared := desk.entry()
	shared["shared"] = true
	t.Setenv("CI", "") // There, nothing is kept.
	configure(t, object{"desk": shared, "notes": program("hostile", "notes", desk.folder)})
	t.Cleanup(func() { runToolbus(t, "stop", "--all") })
	runToolbus(t, "call", "notes", "read")
	b := open(t, start(t, "console")("console at "))
	b.see("tr", "used by 1")
	b.see("tr", "idle since")
	b.shoot("kept")
	b.command("Stop notes")
	b.seeNo("tr", "idle since")
	if kept := runToolbus(t, "ps"); strings.Contains(kept, "notes") {
		t.Errorf("still kept:\n%s", kept)
	}

	write(t, desk.folder, "tool", "Gained on disk.") // A restart must reach the process behind the keeper.
	b.command("Restart desk")
	b.see("a", "Approvals1")
	b.visit("Approvals")
	b.click("button", "Approve 1 change")
	b.see("article", "Pinned as shown")
	b.callExtra()
}

func TestAServerThatFailsBehindAKeeperIsUnavailable(t *testing.T) {
	desk := newScript(t)
	shared := desk.entry()
	shared["shared"] = true
	t.Setenv("CI", "") // There, nothing is kept.
	configure(t, object{"desk": shared})
	t.Cleanup(func() { runToolbus(t, "stop", "--all") })
	write(t, desk.folder, "tool", "Gained on disk.")
	b := open(t, start(t, "console")("console at "))
	b.seeState("desk", "ready")
	b.visit("Tools")
	b.click("button", "Gained on disk")
	desk.crash()
	desk.kill()
	b.click("form//button", "Call")
	b.see("div[@aria-live]/*[not(@class='actions')]", "") // The call has ended.
	b.visit("Overview")
	b.seeState("desk", "unavailable")
	desk.mend()
	b.command("Check desk")
	b.seeState("desk", "ready")
}

func TestAnAPIWhoseDocumentCannotBeLoadedIsUnavailable(t *testing.T) {
	folder := t.TempDir()
	write(t, folder, "api.json", `{"openapi": "3.0.3", "info": {"title": "Pets", "version": "1"}, "servers": [{"url": "https://pets.example"}],
		"paths": {"/pets": {"get": {"operationId": "listPets", "summary": "List the pets.", "responses": {"200": {"description": "Pets."}}}}}}`)
	configure(t, object{"api": object{"openapi": filepath.Join(folder, "api.json")}})
	inConsole(t, "first", func(b tab) { b.see("a", "Tools1") })
	inConsole(t, "cached", func(b tab) {
		b.see("a", "Tools1")
		b.seeState("api", "idle")
		write(t, folder, "api.json", "{")
		b.visit("Tools")
		b.click("button", "List the pets")
		b.click("form//button", "Call")
		b.visit("Overview")
		b.seeState("api", "unavailable")
		b.see("p[@class='reason']", "api.json")
	})
}
