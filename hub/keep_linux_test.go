package hub_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/hub"
)

func TestAKeeperIsPrivate(t *testing.T) {
	const secret = "sk-0123456789abcdef0123"
	u := newUser(t, `"command": "tally", "args": ["`+secret+`"], "env": {"KEY": "`+secret+`"}`)
	dir := filepath.Join(u.home, "kept")
	os.Mkdir(dir, 0o755)
	r, w, _ := os.Pipe()
	defer r.Close()
	inherited, _ := syscall.Dup(int(w.Fd())) // As a shell leaves one open for 3>&1.
	w.Close()
	u.want(u.run("count"), "1")
	syscall.Close(inherited)
	r.SetDeadline(time.Now().Add(30 * time.Second))
	if _, err := io.ReadAll(r); err != nil {
		t.Errorf("the keeper holds a file of the command: %v", err)
	}
	for _, path := range []string{dir, u.socket()} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
	k := u.only()
	argv, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", k.PID))
	if seen := fmt.Sprint(string(argv), u.socket(), k); strings.Contains(seen, secret) {
		t.Error(seen)
	}
}

func TestASandboxedServerCannotReachAKeeper(t *testing.T) {
	if err := hub.SandboxAvailable(); err != nil {
		t.Skip(err)
	}
	for sandbox, want := range map[string]string{"false": "<nil>", `{"network": true, "write": ["PARENT"]}`: "permission denied"} {
		u := newUser(t, `"command": "tally"`)
		parent := filepath.Dir(u.home)
		u.configure(`"command": "tally", "sandbox": ` + strings.Replace(sandbox, "PARENT", parent, 1))
		u.want(u.run("count"), "1")
		short := filepath.Join(parent, "k")
		if err := os.Symlink(u.socket(), short); err != nil {
			t.Fatal(err)
		}
		wantIn(t, getenv(t, u.connect(hub.Options{Mode: hub.Direct}), "connect", short), want)
		u.only().Stop(t.Context())
	}
}
