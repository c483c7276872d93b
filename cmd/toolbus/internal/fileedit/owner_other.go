//go:build !unix

package fileedit

import "io/fs"

// copyOwner does nothing: here a new file gets its permissions from its folder.
func copyOwner(fs.FileInfo, string) {}
