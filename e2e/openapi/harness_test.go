// Package openapi_test uses real HTTP APIs as tools, through toolbus add and toolbus serve.
package openapi_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/stdio"
)

// patience is how long a service may take to start.
const patience = time.Minute

// program is the toolbus command, built for this run.
var program string

// An object is any JSON object.
type object = map[string]any

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "toolbus-openapi-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	program = filepath.Join(dir, "toolbus")
	if out, err := exec.Command("go", "-C", "../..", "build", "-o", program, "./cmd/toolbus").CombinedOutput(); err != nil {
		log.Panicf("%v\n%s", err, out)
	}
	m.Run()
}

// installed returns the path of a file that e2e/install makes. Without it the test skips, or in CI fails.
func installed(t *testing.T, file string) string {
	t.Helper()
	file, err := filepath.Abs(filepath.Join("../.peers", file))
	check(t, err)
	if _, err := os.Stat(file); err != nil {
		stop := t.Skipf
		if os.Getenv("CI") == "true" {
			stop = t.Fatalf
		}
		stop("the APIs are not installed; run e2e/install (%v)", err)
	}
	return file
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	file := filepath.Join(dir, name)
	check(t, os.WriteFile(file, []byte(text), 0o600))
	return file
}

func decode[T any](t *testing.T, text string) T {
	t.Helper()
	var value T
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v: %.500s", err, text)
	}
	return value
}

// output returns the standard output of a command that must succeed.
func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%q: %v\n%s%s", cmd.Args, err, out, &stderr)
	}
	return string(out)
}

// serviceCommand runs one of the services' programs in dir, with none of the user's environment.
func serviceCommand(t *testing.T, dir, name string, args ...string) *exec.Cmd {
	t.Helper()
	path := installed(t, "apis/bin/"+name)
	cmd := exec.CommandContext(t.Context(), path, args...)
	cmd.Dir = dir
	cmd.Env = []string{"HOME=" + dir, "PATH=" + filepath.Dir(path) + ":/usr/bin:/bin"}
	return cmd
}

// start leaves a command running until the test ends, and shows the end of its log if the test fails.
func start(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	var said bytes.Buffer
	cmd.Stdout = &said
	cmd.Stderr = &said
	cmd.WaitDelay = time.Second
	check(t, cmd.Start())
	t.Cleanup(func() {
		cmd.Wait()
		if t.Failed() {
			t.Logf("the log of %s ends:\n%s", filepath.Base(cmd.Path), said.Bytes()[max(0, said.Len()-1500):])
		}
	})
}

// A service is an API as its own clients reach it, with no Toolbus in between.
type service struct {
	url, token string
	client     *http.Client
}

func (s service) get(ctx context.Context, path string) (status int, body string, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url+path, nil)
	if err != nil {
		return 0, "", err
	}
	if s.token != "" {
		req.Header.Set("Authorization", "Bearer "+s.token)
	}
	res, err := s.client.Do(req)
	if err != nil {
		return 0, "", err
	}
	defer res.Body.Close()
	data, err := io.ReadAll(res.Body)
	return res.StatusCode, string(data), err
}

// read returns the body of a GET, which must have the given status.
func (s service) read(t *testing.T, want int, path string) string {
	t.Helper()
	status, body, err := s.get(t.Context(), path)
	if err != nil || status != want {
		t.Fatalf("GET %s: status %d, want %d: %v %.500s", path, status, want, err, body)
	}
	return body
}

// await asks for a path until it has a body with the given text. The services do not say when they are ready.
func (s service) await(t *testing.T, path, text string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for tick := time.Tick(50 * time.Millisecond); ; <-tick {
		status, body, err := s.get(ctx, path)
		if status == http.StatusOK && strings.Contains(body, text) {
			return
		}
		if ctx.Err() != nil {
			t.Fatalf("GET %s never gave %q: status %d, %v %.500s", path, text, status, err, body)
		}
	}
}

// A user has a Toolbus home of their own, with tool search on.
type user struct {
	home string
	env  []string
}

func newUser(t *testing.T, env ...string) user {
	home := t.TempDir()
	write(t, home, "toolbus.json", `{"search": "on", "mcpServers": {}}`)
	return user{home, append(env, "TOOLBUS_HOME="+home, "TOOLBUS_KEYRING=off", "HOME="+home, "CI=true")}
}

func (u user) run(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = u.home
	cmd.Env = u.env
	return output(t, cmd)
}

// connect starts toolbus with the given arguments, as a host does.
func (u user) connect(t *testing.T, args ...string) *client.Client {
	dialer := &stdio.Dialer{Env: u.env, Dir: u.home, Stderr: t.Output()}
	c := client.New(dialer.Dial(program, args...))
	t.Cleanup(func() { c.Close() })
	return c
}

// A model uses the gateway as a model does when search is on: it finds a tool, and calls it in the way that it is told.
type model struct{ gateway *client.Client }

func (m model) try(t *testing.T, query, tool string, arguments object) *mcp.ToolResult {
	t.Helper()
	result, err := m.gateway.CallTool(t.Context(), "find_tools", object{"query": query})
	check(t, err)
	type match struct{ Name, Call string }
	found := decode[struct{ Tools []match }](t, string(result.StructuredContent)).Tools
	i := slices.IndexFunc(found, func(m match) bool { return m.Name == tool })
	if i < 0 {
		t.Fatalf("the search for %q found %v, and not %s", query, found, tool)
	}
	result, err = m.gateway.CallTool(t.Context(), found[i].Call, object{"name": tool, "arguments": arguments})
	check(t, err)
	return result
}

// use returns the text of a call that must succeed.
func (m model) use(t *testing.T, query, tool string, arguments object) string {
	t.Helper()
	result := m.try(t, query, tool, arguments)
	if result.IsError {
		t.Fatalf("%s: %.1500s", tool, result.Text())
	}
	return result.Text()
}
