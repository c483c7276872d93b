package keeper

import (
	"net"
	"path/filepath"
)

// maxAddress is the longest path of a socket that every system takes. The limit is that of macOS.
const maxAddress = 103

// withAddress calls use with an address for the socket at path. If the path is too long for
// one, the address leads there through an alias of its folder, so the socket never lies anywhere else.
func withAddress(path string, use func(*net.UnixAddr) error) error {
	if len(path) > maxAddress {
		alias, release, err := shortAlias(filepath.Dir(path))
		if err != nil {
			return err
		}
		defer release()
		path = filepath.Join(alias, filepath.Base(path))
	}
	return use(&net.UnixAddr{Net: "unix", Name: path})
}
