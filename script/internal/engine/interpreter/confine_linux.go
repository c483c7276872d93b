//go:build amd64 || arm64

package interpreter

import (
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolbus-mcp/toolbus/internal/seccomp"
	"github.com/toolbus-mcp/toolbus/script/internal/engine/frame"
)

// confine leaves this process the files that it has open, memory, threads and clocks, and nothing else.
// It is a second wall, for a fault in QuickJS: a script has no function that reaches the system.
// So where the kernel or a container refuses a step, the script still runs.
func confine(limits frame.Limits) {
	setLimit(unix.RLIMIT_CORE, 0)
	setLimit(unix.RLIMIT_CPU, uint64(time.Duration(limits.CPUNanoseconds)/time.Second)+3)
	if !hasRaceDetector { // That maps far more than it uses.
		// Beside QuickJS's own memory, there is Go's runtime, and the copies of a value on its way in or out.
		setLimit(unix.RLIMIT_DATA, 512<<20+4*uint64(limits.MemoryBytes))
	}

	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
	allow, deny := seccomp.Allow(), seccomp.Fail(unix.EPERM)
	seccomp.Install(seccomp.AllThreads,
		seccomp.WhenAny(runtimeCalls, allow),
		seccomp.When(unix.SYS_CLONE, seccomp.Load(seccomp.AtFirst), seccomp.Mask(unix.CLONE_THREAD), seccomp.When(unix.CLONE_THREAD, allow), deny),
		seccomp.When(unix.SYS_CLONE3, seccomp.Fail(unix.ENOSYS)), // A filter cannot see its flags. The C library then uses clone.
		seccomp.When(unix.SYS_TGKILL, seccomp.Load(seccomp.AtFirst), seccomp.When(uint32(os.Getpid()), allow), deny),
		deny)
}

// runtimeCalls are the system calls of Go's runtime, and of the C library's threads in a program that uses cgo.
var runtimeCalls = []uint32{
	unix.SYS_READ, unix.SYS_WRITE, unix.SYS_CLOSE, unix.SYS_EXIT, unix.SYS_EXIT_GROUP,
	unix.SYS_MMAP, unix.SYS_MUNMAP, unix.SYS_MREMAP, unix.SYS_MPROTECT, unix.SYS_MADVISE, unix.SYS_BRK,
	unix.SYS_FUTEX, unix.SYS_SCHED_YIELD, unix.SYS_SCHED_GETAFFINITY, unix.SYS_GETPID, unix.SYS_GETTID, unix.SYS_SET_ROBUST_LIST, unix.SYS_RSEQ,
	unix.SYS_RT_SIGACTION, unix.SYS_RT_SIGPROCMASK, unix.SYS_RT_SIGRETURN, unix.SYS_SIGALTSTACK, unix.SYS_RESTART_SYSCALL,
	unix.SYS_EPOLL_CREATE1, unix.SYS_EPOLL_CTL, unix.SYS_EPOLL_PWAIT, unix.SYS_EPOLL_PWAIT2, unix.SYS_EVENTFD2,
	unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP, unix.SYS_CLOCK_GETTIME, unix.SYS_GETTIMEOFDAY, unix.SYS_GETRUSAGE, unix.SYS_GETRANDOM,
}

func setLimit(resource int, value uint64) {
	unix.Setrlimit(resource, &unix.Rlimit{Cur: value, Max: value})
}
