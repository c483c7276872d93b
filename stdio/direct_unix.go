//go:build unix

package stdio

import (
	"io"
	"os"
	"syscall"
	"time"
)

// directWrite returns a function that writes as much as a pipe takes without waiting, and says how much that was.
// It leaves errors for an ordinary write to meet. The result is nil for a stream whose writes may block.
func directWrite(stream io.Writer) func([]byte) int {
	pipe, ok := stream.(*os.File)
	if !ok || pipe.SetWriteDeadline(time.Time{}) != nil { // Only a non-blocking file has deadlines.
		return nil
	}
	return func(data []byte) (written int) {
		control(pipe, func(fd int) { written, _ = syscall.Write(fd, data) })
		return max(written, 0)
	}
}
