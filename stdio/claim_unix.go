//go:build unix

package stdio

import (
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// claimStdout returns the only way to standard output. Until restore is called,
// descriptor 1 leads to standard error, for loggers, C code and child processes too.
func claimStdout() (stdout *os.File, restore func(), err error) {
	if stdout, err = duplicate(unix.Stdout, "stdout"); err != nil {
		return nil, nil, err
	}
	if err := unix.Dup2(unix.Stderr, unix.Stdout); err != nil {
		stdout.Close()
		return nil, nil, err
	}
	return stdout, func() {
		control(stdout, func(fd int) { unix.Dup2(fd, unix.Stdout) })
		stdout.Close()
	}, nil
}

// claimStdin returns standard input, made non-blocking until restore is called if
// it is a pipe or a socket. A goroutine in a blocking read keeps its processor
// for up to 10 ms, and the calls that it has just started or cancelled would wait.
func claimStdin(mayLinger func() bool) (stdin io.Reader, restore func()) {
	info, err := os.Stdin.Stat()
	if err != nil || info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0 {
		return os.Stdin, func() {}
	}
	flags, _ := unix.FcntlInt(uintptr(unix.Stdin), unix.F_GETFL, 0)
	file, err := duplicate(unix.Stdin, "stdin")
	if err != nil {
		return os.Stdin, func() {}
	}
	unix.SetNonblock(unix.Stdin, true) // Only now, or file would have joined the poller.
	in := &input{File: file, mayLinger: mayLinger}
	return in, func() {
		in.Close()
		unix.SetNonblock(unix.Stdin, flags&unix.O_NONBLOCK != 0)
	}
}

func duplicate(fd int, name string) (*os.File, error) {
	fd, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, unix.Stderr+1)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

// control calls f with a file's descriptor, unless the file is closed.
func control(file syscall.Conn, f func(fd int)) {
	if raw, err := file.SyscallConn(); err == nil {
		raw.Control(func(fd uintptr) { f(int(fd)) })
	}
}
