package files

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/lazy"
)

// draftLife is far longer than a write takes. It protects the writers that hold no lock, such as earlier releases.
const draftLife = 24 * time.Hour

// draftName matches the names that [WriteAtomic] gives its drafts, and captures the name of the file.
var draftName = lazy.Regexp(`^\.(.+)\.draft[0-9]+$`)

// draftFolders are the folders in which only Toolbus writes. Servers write in sandboxes and workspace.
var draftFolders = []string{"catalogs", "chats", "console", "installs", "state", "tokens"}

// RemoveAbandonedDrafts removes from Toolbus's folder the drafts that are a day old and that no writer
// has open. It follows no link inside home, and leaves what it cannot read or remove.
func RemoveAbandonedDrafts(ctx context.Context, home string) {
	fs.WalkDir(os.DirFS(home), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." || ctx.Err() != nil {
			return ctx.Err()
		}
		atTop := name == entry.Name()
		if entry.IsDir() && atTop && !slices.Contains(draftFolders, name) {
			return fs.SkipDir
		}
		parts := draftName().FindStringSubmatch(entry.Name())
		if parts == nil || atTop && !IsOwn(parts[1]) {
			return nil
		}
		if path := filepath.Join(home, name); IsStale(entry, draftLife) && !isHeld(path) {
			os.Remove(path)
		}
		return nil
	})
}

// IsStale reports whether entry is a regular file that was last changed more than age ago.
func IsStale(entry fs.DirEntry, age time.Duration) bool {
	info, err := entry.Info()
	return err == nil && info.Mode().IsRegular() && time.Since(info.ModTime()) > age
}
