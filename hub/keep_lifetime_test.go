package hub_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// newAuthor returns a user whose server is a script with no "watch", and a function that builds it.
func newAuthor(t *testing.T, more string) (u *user, build func(version string)) {
	needUnix(t)
	script := filepath.Join(t.TempDir(), "server.sh")
	build = func(version string) {
		if err := os.WriteFile(script+".new", fmt.Appendf(nil, scriptedServer, version), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := os.Rename(script+".new", script); err != nil {
			t.Fatal(err)
		}
	}
	build("first")
	return newUser(t, fmt.Sprintf(`"command": "sh", "args": [%q], "protocol": "2025-11-25", "pins": false%s`, script, more)), build
}

// gateway stands for a window that runs "toolbus serve".
func (u *user) gateway() mcp.Handler {
	return u.open(hub.Options{Keep: &hub.KeepOptions{Command: []string{"keeper"}}}).Handler("")
}

func TestTheCommandAfterABuildGetsTheNewProgram(t *testing.T) {
	u, build := newAuthor(t, "")
	u.want(u.run("first"), "first")
	build("second")
	got := u.run("second")
	if !strings.HasPrefix(got, "second") || !strings.Contains(got, "its program changed") {
		t.Errorf("got %q", got)
	}
	u.want(u.run("second"), "second")
}

func TestEveryWindowHearsOfABuild(t *testing.T) {
	u, build := newAuthor(t, `, "shared": true`)
	windows := []mcp.Handler{u.gateway(), u.gateway()}
	for _, window := range windows {
		wantIn(t, call(t, window, "s__first"), `"first"`)
	}
	u.only()
	build("second")
	for _, window := range windows {
		u.await("the new list", func() bool { return toolNames(t, window) == "second slow" })
		wantIn(t, call(t, window, "s__second"), "its program changed")
	}
}

func TestANewWindowDoesNotListAnOldBuild(t *testing.T) {
	u, build := newAuthor(t, `, "shared": true`)
	old := u.connect(hub.Options{})
	wantIn(t, outcome(t.Context(), old, mcp.MethodListTools, ""), `"first"`)
	old.Close()
	build("second")
	wantIn(t, outcome(t.Context(), u.connect(hub.Options{}), mcp.MethodListTools, ""), `"second"`)
}

func TestAWindowOutlivesItsKeeper(t *testing.T) {
	withEach := map[string]func(*user, hub.KeptServer){
		"stopped": func(u *user, k hub.KeptServer) { k.Stop(u.Context()) },
		"killed": func(_ *user, k hub.KeptServer) {
			p, _ := os.FindProcess(k.PID)
			p.Kill()
		},
	}
	for name, end := range withEach {
		t.Run(name, func(t *testing.T) {
			u := newUser(t, `"command": "tally", "shared": true`)
			window := u.gateway()
			wantIn(t, call(t, window, "s__count"), `"1"`)
			k := u.only()
			end(u, k)
			u.awaitEnd(k)
			next := call(t, window, "s__count")
			if strings.Contains(next, "the call was interrupted") { // The window had not yet read the end of its socket.
				next = call(t, window, "s__count")
			}
			wantIn(t, next, `"1"},{"type":"text","text":"Toolbus: this server was restarted`)
			wantIn(t, call(t, u.gateway(), "s__count"), `"2"}]`)
		})
	}
}

func TestASharedServerStopsWhenItIsIdle(t *testing.T) {
	u := newUser(t, `"command": "tally", "shared": true, "idle": "1s"`)
	c := client.New(u.connect(hub.Options{}))
	u.want(u.text(c, "count"), "1")
	u.await("the server to stop", func() bool { return len(u.only().ServerPIDs) == 0 })
	wantIn(t, u.text(c, "count"), "because it was idle")
}

func TestAWindowThatOnlyListsHoldsNoKeeper(t *testing.T) {
	u := newUser(t, `"command": "tally", "shared": true, "idle": "1s"`)
	window := u.gateway()
	toolNames(t, window)
	u.await("the keeper to end", func() bool { return len(u.kept()) == 0 })
	wantIn(t, call(t, window, "s__count"), `"1"}]`)
}

func TestATimeoutCancelsAKeptCallAndKeepsTheState(t *testing.T) {
	u := newUser(t, `"command": "tally"`)
	u.want(u.run("count"), "1")
	u.configure(`"command": "tally", "timeout": "1s"`)
	wantIn(t, u.run("hang"), `no answer came within 1s, the "timeout"`)
	u.await("the cancellation", func() bool { return u.run("waiting") == "0" })
	u.want(u.run("count"), "2")
}

func TestAServerThatCannotStartIsNotKept(t *testing.T) {
	for _, command := range []string{"no-such-program", "leaky"} {
		u := newUser(t, `"command": "`+command+`"`)
		wantIn(t, u.run("count"), command)
		u.await("the keeper to end", func() bool { return len(u.kept()) == 0 })
		if u.starts.Load() != 0 {
			t.Errorf("%s was said to be kept", command)
		}
	}
}
