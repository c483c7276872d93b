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

const (
	module   = "github.com/toolbus-mcp/toolbus"
	released = "354a1f1" // the commit of release 0.1.0
)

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

// unpackRelease returns a folder with the source of release 0.1.0.
func (u *user) unpackRelease() string {
	if exec.Command("git", "-C", u.checkout, "cat-file", "-e", released).Run() != nil {
		u.Skipf("this clone lacks the commit %s; run git fetch --unshallow", released)
	}
	u.run("git", "-C", u.checkout, "archive", "--prefix=source/", "-o", u.path("source.tar"), released)
	u.run("tar", "-xf", "source.tar")
	return u.path("source")
}

func (u *user) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.Context(), program, args...)
	cmd.Dir = u.dir
	cmd.Env = append(cmd.Environ(), u.env...)
	return cmd
}

// run returns the standard output of a program that must succeed.
func (u *user) run(program string, args ...string) string {
	u.Helper()
	var stderr strings.Builder
	cmd := u.command(program, args...)
	cmd.Stderr = &stderr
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

// isRefused runs a program that must fail, and say why.
func (u *user) isRefused(why, program string, args ...string) {
	u.Helper()
	got, err := u.command(program, args...).CombinedOutput()
	if err == nil || !strings.Contains(string(got), why) {
		u.Errorf("%s %q should fail with %q, and gave %v:\n%s", program, args, why, err, got)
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
