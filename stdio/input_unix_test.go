//go:build unix

package stdio

import (
	"errors"
	"io"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// pipeInput returns an input and its other end. Asking whether it may linger takes a value from may.
func pipeInput(t *testing.T, may <-chan bool) (*input, *os.File) {
	var fds [2]int
	if err := unix.Pipe(fds[:]); err != nil {
		t.Fatal(err)
	}
	in, w := &input{File: os.NewFile(uintptr(fds[0]), "in"), mayLinger: func() bool { return <-may }}, os.NewFile(uintptr(fds[1]), "out")
	t.Cleanup(func() { in.Close(); w.Close() })
	unix.SetNonblock(fds[0], true)
	return in, w
}

func TestAnInputLosesNothingAsItChangesItsWayToWait(t *testing.T) {
	may := make(chan bool, 1)
	in, w := pipeInput(t, may)
	got := make([]byte, 8)
	for i, lingers := range []bool{true, false, false, true, true, false} {
		may <- lingers
		w.Write([]byte{byte(i)})
		if n, err := in.Read(got); n != 1 || got[0] != byte(i) || in.hasParked() == lingers {
			t.Fatalf("read %d: got %v, %v, or waited the wrong way", i, got[:n], err)
		}
	}
	may <- true
	w.Close()
	if _, err := in.Read(got); err != io.EOF {
		t.Errorf("got %v at the end", err)
	}
}

func TestClosingAnInputEndsItsRead(t *testing.T) {
	for _, lingers := range []bool{true, false} {
		may, ended := make(chan bool), make(chan error)
		in, _ := pipeInput(t, may)
		go func() {
			_, err := in.Read(make([]byte, 1))
			ended <- err
		}()
		may <- lingers
		in.Close()
		if err := <-ended; !errors.Is(err, os.ErrClosed) {
			t.Errorf("got %v", err)
		}
	}
}
