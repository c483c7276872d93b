//go:build unix

package fileedit_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/fileedit"
)

func TestSaveKeepsTheOwner(t *testing.T) {
	const user, group = 1234, 5678
	path := filepath.Join(t.TempDir(), "mcp.json")
	if err := os.WriteFile(path, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Chown(path, user, group); err != nil {
		t.Skip("only root can give a file away:", err)
	}
	file, err := fileedit.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	backup, err := file.Save([]byte("new"))
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{path, backup} {
		var stat syscall.Stat_t
		if err := syscall.Stat(path, &stat); err != nil || stat.Uid != user || stat.Gid != group {
			t.Errorf("%s belongs to %d:%d, %v", path, stat.Uid, stat.Gid, err)
		}
	}
}
