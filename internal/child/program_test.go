package child_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/child"
)

func TestProgramChanged(t *testing.T) {
	for file, want := range map[string]bool{"bin/run": true, "server.js": true, "project/main.py": true, "data.db": false, "notes": false} {
		t.Run(file, func(t *testing.T) {
			dir := t.TempDir()
			path := filepath.Join(dir, file)
			if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
				t.Fatal(err)
			}
			stamp := func() string {
				return child.ProgramStamp("bin/run", []string{"server.js", "--directory", "project", "main.py", "data.db", "notes"}, dir, nil)
			}
			stampWith := func(content string) string {
				if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
					t.Fatal(err)
				}
				return stamp()
			}
			before := stampWith("old")
			if got := child.ProgramChanged(before, stampWith("newer")); got != want {
				t.Errorf("after a write, changed is %t", got)
			}
			os.Remove(path)
			if child.ProgramChanged(before, stamp()) {
				t.Error("a missing file counts as a new program")
			}
		})
	}
}
