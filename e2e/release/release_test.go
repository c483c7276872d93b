// Package release_test gets Toolbus as its users do, from outside the checkout.
// The install tests use the last commit, and not the working tree.
package release_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

const module = "github.com/toolbus-mcp/toolbus"

// A user runs programs in a folder of their own, with these additions to the environment.
type user struct {
	*testing.T
	dir, checkout string
	env           []string
}

func newUser(t *testing.T) *user {
	if runtime.GOOS != "linux" {
		t.Skip("the release script and the hosts' paths here are those of Linux")
	}
	checkout, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(filepath.Join(checkout, ".git")); err != nil {
		t.Skip("this needs a git clone")
	}
	u := &user{T: t, dir: t.TempDir(), checkout: checkout}
	u.env = []string{"TOOLBUS_HOME=" + u.path("home"), "TOOLBUS_KEYRING=off", "no_proxy=127.0.0.1", "JIRA_URL=", "CI="}
	return u
}

func (u *user) path(name string) string { return filepath.Join(u.dir, name) }

// run returns the standard output of a program that must succeed.
func (u *user) run(program string, args ...string) string {
	u.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(u.Context(), program, args...)
	cmd.Dir, cmd.Stderr = u.dir, &stderr
	cmd.Env = append(cmd.Environ(), u.env...)
	out, err := cmd.Output()
	if err != nil {
		u.Fatalf("%s %q: %v\n%s%s", program, args, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// sees runs a program whose output must contain want.
func (u *user) sees(want, program string, args ...string) {
	u.Helper()
	if got := u.run(program, args...); !strings.Contains(got, want) {
		u.Errorf("%s %q lacks %q:\n%s", program, args, want, got)
	}
}

func (u *user) read(path string) string {
	u.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		u.Fatal(err)
	}
	return string(data)
}

func (u *user) write(name, text string) {
	u.Helper()
	if err := os.MkdirAll(filepath.Dir(u.path(name)), 0o700); err != nil {
		u.Fatal(err)
	}
	if err := os.WriteFile(u.path(name), []byte(text), 0o600); err != nil {
		u.Fatal(err)
	}
}
