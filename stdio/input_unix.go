//go:build unix

package stdio

import (
	"errors"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// lingerMillis is how long a thread waits for the next request before it leaves that to the runtime.
const lingerMillis = 1

// An input reads a non-blocking pipe or socket, and has two ways to wait.
//
// A goroutine that waits in a system call keeps its processor, which other calls
// may need. One that parks in the runtime's poller costs two threads a wake-up.
// So an input lingers in a system call while it may, and otherwise parks.
type input struct {
	*os.File  // unknown to the poller, which would wake for each request
	mayLinger func() bool
	parked    bool

	mu     sync.Mutex
	polled *os.File // the same stream, known to the poller; nil while lingering succeeds
}

func (in *input) Read(p []byte) (int, error) {
	for {
		if in.mayLinger() && in.linger() {
			in.leavePoller()
		} else if polled := in.joinPoller(); polled != nil {
			in.parked = true
			return polled.Read(p)
		} else {
			in.linger()
		}
		if n, err := in.File.Read(p); !errors.Is(err, unix.EAGAIN) {
			return n, err
		}
	}
}

// hasParked implements [lingerer].
func (in *input) hasParked() (parked bool) {
	parked, in.parked = in.parked, false
	return parked
}

// linger reports whether there was soon something to read.
func (in *input) linger() (ready bool) {
	control(in, func(fd int) {
		n, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, lingerMillis)
		ready = n > 0
	})
	return ready
}

// joinPoller returns nil if the input is closed, or the process has no descriptor to spare.
func (in *input) joinPoller() *os.File {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.polled == nil {
		control(in, func(fd int) { in.polled, _ = duplicate(fd, in.Name()) })
	}
	return in.polled
}

func (in *input) leavePoller() {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.polled != nil {
		in.polled.Close()
		in.polled = nil
	}
}

// Close also ends a Read that waits.
func (in *input) Close() error {
	defer in.leavePoller()
	return in.File.Close()
}
