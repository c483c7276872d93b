package mcptest

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/guard/pin"
	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	// updateVariable is not a flag, since a test package may have its own -update, and "go test ./..." would refuse one.
	updateVariable = "MCPTEST_UPDATE"

	// goldenServer is the name under which a golden file holds its pins.
	goldenServer = "server"
)

// Golden fails the test unless the instructions, tools, prompts, resource templates and pages of h are those
// in the file at path. Of a page, the file holds a digest and the policy. It says of each change whether
// it breaks callers, as "toolbus diff" does. A missing file fails the test too.
//
// With MCPTEST_UPDATE=1 in the environment, it writes the file instead. The file has the format
// of a lock file, and is meant to be committed and reviewed.
func Golden(t testing.TB, h mcp.Handler, path string) {
	t.Helper()
	if update, _ := strconv.ParseBool(os.Getenv(updateVariable)); update {
		if err := writeGolden(t, h, path); err != nil {
			t.Errorf("%s was not written: %v", path, err)
		}
		return
	}
	const cure = "run the test with " + updateVariable + "=1, and commit the file"
	switch changes, err := checkGolden(t, h, path); {
	case errors.Is(err, pin.ErrNotPinned):
		t.Errorf("%s is missing, or is no golden file; to write it, %s", path, cure)
	case err != nil:
		t.Errorf("the server was not compared with %s: %v", path, err)
	case slices.ContainsFunc(changes, pin.Change.Breaks):
		t.Errorf("the server differs from %s, and breaks callers:\n%sIf that is meant, %s.", path, explain(changes), cure)
	case len(changes) > 0:
		t.Errorf("the server differs from %s, but breaks no caller:\n%sIf that is meant, %s.", path, explain(changes), cure)
	}
}

func openGolden(t testing.TB, path string) (*pin.Lock, error) {
	lock, err := pin.Open(path)
	if err != nil {
		return nil, err
	}
	lock.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	return lock, nil
}

func checkGolden(t testing.TB, h mcp.Handler, path string) ([]pin.Change, error) {
	lock, err := openGolden(t, path)
	if err != nil {
		return nil, err
	}
	lock.Frozen = true // Nothing has a first use here: what the file lacks is a change.
	return lock.Check(t.Context(), goldenServer, h)
}

// writeGolden pins h in a temporary folder first, so that a file with a merge conflict is
// replaced too, and a writer's lock is not left among the user's files.
func writeGolden(t testing.TB, h mcp.Handler, path string) error {
	draft := filepath.Join(t.TempDir(), "golden.json")
	lock, err := openGolden(t, draft)
	if err != nil {
		return err
	}
	review, err := lock.Review(t.Context(), goldenServer, h)
	if err != nil {
		return err
	}
	if err := lock.Approve(review); err != nil {
		return err
	}
	content, err := os.ReadFile(draft)
	if err != nil {
		return err
	}
	old, _ := os.ReadFile(path) // One that cannot be read is replaced.
	if bytes.Equal(bytes.ReplaceAll(old, []byte("\r\n"), []byte("\n")), content) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return files.WriteAtomic(path, content, 0o644)
}

// explain shows the lines that differ below each change to an existing definition.
func explain(changes []pin.Change) string {
	var out strings.Builder
	for _, c := range changes {
		out.WriteString(c.Explain())
		if c.Difference == pin.Added || c.Difference == pin.Removed {
			continue
		}
		for line := range strings.Lines(c.Diff()) {
			fmt.Fprintf(&out, "    | %s", line)
		}
	}
	return out.String()
}
