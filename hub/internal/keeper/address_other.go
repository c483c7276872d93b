//go:build !linux

package keeper

import (
	"os"
	"path/filepath"
)

// shortAlias returns a short path to dir, which is valid until release is called.
func shortAlias(dir string) (alias string, release func(), err error) {
	private, err := os.MkdirTemp("", "")
	if err != nil {
		return "", nil, err
	}
	alias = filepath.Join(private, "k")
	release = func() {
		os.Remove(alias)
		os.Remove(private)
	}
	if err := os.Symlink(dir, alias); err != nil {
		release()
		return "", nil, err
	}
	return alias, release, nil
}
