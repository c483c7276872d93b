//go:build amd64 || arm64

package interpreter

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolbus-mcp/toolbus/script/internal/engine/frame"
)

// The test starts itself again, since a confined process stays so.
func TestConfinedProcessReachesNothing(t *testing.T) {
	const variable = "CONFINED_FILE"
	if path := os.Getenv(variable); path != "" {
		confine(frame.Limits{CPUNanoseconds: int64(time.Minute), MemoryBytes: 1 << 30})
		runtime.GC()
		_, open := unix.Open(path, unix.O_CREAT|unix.O_WRONLY, 0o600)
		_, socket := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)
		for _, err := range []error{open, socket, unix.Exec(path, nil, nil), unix.Kill(os.Getpid(), 0)} {
			fmt.Print(errors.Is(err, unix.EPERM), " ")
		}
		unix.Exit(0)
	}
	cmd := exec.Command(os.Args[0], "-test.run", t.Name())
	cmd.Env = append(os.Environ(), variable+"="+t.TempDir()+"/file")
	if out, err := cmd.CombinedOutput(); err != nil || string(out) != "true true true true " {
		t.Errorf("refusals of open, socket, exec and kill: %s (%v)", out, err)
	}
}
