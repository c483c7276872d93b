package engine_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/child"
	"github.com/toolbus-mcp/toolbus/internal/seccomp"
	"github.com/toolbus-mcp/toolbus/script/internal/engine"
)

func TestProcessHasNoEnvironmentAndIsConfined(t *testing.T) {
	if !seccomp.Supported() {
		t.Skip("there is no filter for this architecture")
	}
	isBare := func(id int) bool {
		environment, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", id))
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", id))
		return err == nil && len(environment) == 0 && strings.Contains(string(status), "NoNewPrivs:\t1\nSeccomp:\t2")
	}
	found := false
	examine := calling(func(context.Context) { found = slices.ContainsFunc(child.Running(), isBare) })
	if _, err := newEngine(t, engine.Limits{}).Run(t.Context(), "call('a')", examine); err != nil || !found {
		t.Errorf("no child is confined with an empty environment (%v)", err)
	}
}

// A copy of the test program removes its own file, as an upgrade would.
func TestRunsAfterAnUpgrade(t *testing.T) {
	const name = "upgraded"
	if filepath.Base(os.Args[0]) == name {
		if err := os.Remove(os.Args[0]); err != nil {
			t.Fatal(err)
		}
		checkValues(t, map[string]string{"return 1": "1"})
		return
	}
	program, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, program, 0o700); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command(path, "-test.run", t.Name()).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
