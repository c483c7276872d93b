//go:build unix

package fileedit

import (
	"io/fs"
	"os"
	"syscall"
)

// copyOwner gives the file at path the owner and group of another, if this user may.
func copyOwner(from fs.FileInfo, path string) {
	stat := from.Sys().(*syscall.Stat_t)
	os.Chown(path, int(stat.Uid), int(stat.Gid))
}
