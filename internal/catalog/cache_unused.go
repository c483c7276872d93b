package catalog

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/internal/lazy"
)

const (
	// unusedLife is how long a cached catalog or snapshot is kept after its last use. Each folder and account makes its own.
	unusedLife = 30 * 24 * time.Hour

	// useLag is how far behind its last use a file's time may be. That time also says when
	// a snapshot was saved, so a read must not make one that is due for a check look fresh.
	useLag = cacheLife + time.Minute
)

// cacheName matches the files of catalogs, snapshots and OpenAPI documents, counted from the cache folder.
var cacheName = lazy.Regexp(`^((fresh[0-9]+/)?[\w-]+-|single/[0-9a-f]{24}/(any-)?)[0-9a-f]{24}\.json$|^documents/[0-9a-f]{24}\.zip$`)

// markUsed keeps [RemoveUnused] from a file that has just been read.
func markUsed(path string) {
	if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()) > useLag {
		os.Chtimes(path, time.Time{}, time.Now().Add(-useLag)) // At worst, the catalog is fetched again.
	}
}

// RemoveUnused removes from a cache folder the catalogs and snapshots that
// nobody has read or written for 30 days. It leaves what it cannot read or remove.
func RemoveUnused(ctx context.Context, dir string) {
	fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && cacheName().MatchString(name) && files.IsStale(entry, unusedLife+useLag) {
			os.Remove(filepath.Join(dir, name))
		}
		return ctx.Err()
	})
}
