//go:build !unix

package stdio

import (
	"io"
	"os"
)

// claimStdout returns standard output. Until restore is called, os.Stdout is standard error.
func claimStdout() (stdout *os.File, restore func(), err error) {
	stdout, os.Stdout = os.Stdout, os.Stderr
	return stdout, func() { os.Stdout = stdout }, nil
}

func claimStdin(func() bool) (stdin io.Reader, restore func()) {
	return os.Stdin, func() {}
}
