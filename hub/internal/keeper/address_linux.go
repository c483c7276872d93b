package keeper

import (
	"fmt"
	"os"
)

// shortAlias returns a short path to dir, which is valid until release is called.
func shortAlias(dir string) (alias string, release func(), err error) {
	f, err := os.Open(dir)
	if err != nil {
		return "", nil, err
	}
	return fmt.Sprintf("/proc/self/fd/%d", f.Fd()), func() { f.Close() }, nil
}
