package cli_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/cli"
	"github.com/toolbus-mcp/toolbus/mcphttp"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"toolbus": func() { os.Exit(cli.Main(os.Args[1:])) },
		"fixture": fixtureMain,
		"browser": browserMain,
		"leaky":   leakyMain,
	})
}

// TestEveryWay runs the same scripts over both transports and both eras.
func TestEveryWay(t *testing.T) {
	for _, transport := range []string{"stdio", "http"} {
		for _, revision := range []string{"2026-07-28", "2025-06-18"} {
			t.Run(transport+"/"+revision, func(t *testing.T) {
				runScripts(t, "testdata/everyway", func(ts *testscript.TestScript, command, server string, args []string) []string {
					line := []string{command, "--protocol", revision}
					if transport == "http" {
						return append(append(line, ts.Getenv(server)), args...)
					}
					return append(append(line, args...), "--", "fixture", server)
				})
			})
		}
	}
}

func TestScripts(t *testing.T) {
	runScripts(t, "testdata", nil)
}

// runScripts gives each script the URL of every fixture, in a variable of its name, and these commands:
//
//	exits STATUS PROGRAM ARG...          runs a program, and checks its exit status
//	on STATUS FIXTURE COMMAND ARG...     the same for a toolbus command, whose line comes from commandLine
func runScripts(t *testing.T, dir string, commandLine func(ts *testscript.TestScript, command, server string, args []string) []string) {
	testscript.Run(t, testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			isolate(env)
			for name, handler := range fixtures() {
				server := httptest.NewServer(&mcphttp.Server{Handler: handler})
				env.Defer(server.Close)
				env.Setenv(name, server.URL+"/mcp")
				env.Setenv(name+"_host", server.Listener.Addr().String())
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				exits(ts, args[0], args[1], args[2:])
			},
			"on": func(ts *testscript.TestScript, _ bool, args []string) {
				exits(ts, args[0], "toolbus", commandLine(ts, args[2], args[1], args[3:]))
			},
		},
	})
}

// stopKeepers ends the kept servers of each Toolbus folder in or below root.
func stopKeepers(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || entry.Name() != "kept" {
			return nil // A script may leave a folder that cannot be read.
		}
		cmd := exec.Command("toolbus", "stop", "--all")
		cmd.Env = append(os.Environ(), "TOOLBUS_HOME="+filepath.Dir(path), "GORACE=atexit_sleep_ms=0")
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("toolbus stop: %w\n%s", err, out)
		}
		return filepath.SkipDir
	})
}

func exits(ts *testscript.TestScript, want, program string, args []string) {
	got := 0
	err := ts.Exec(program, args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(got) != want {
		ts.Fatalf("exit status %d, want %s", got, want)
	}
}
