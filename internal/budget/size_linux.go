package budget

import (
	"io/fs"
	"math"
	"os"
	"path"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// readSystemLimit returns how much memory the system lets this process count on.
func readSystemLimit() uint64 {
	physical := uint64(2 * assumedMemory)
	var info syscall.Sysinfo_t
	if syscall.Sysinfo(&info) == nil {
		physical = uint64(info.Totalram) * uint64(info.Unit)
	}
	return min(physical/2, hardLimit())
}

// hardLimit returns the memory past which the system would end this process.
func hardLimit() uint64 {
	// These two also count what the runtime has reserved and does not use, such as the stacks of threads.
	writable := resourceLimit(syscall.RLIMIT_DATA) / 2
	addressable := resourceLimit(syscall.RLIMIT_AS) / 4
	return min(cgroupLimit(os.DirFS("/")), writable, addressable)
}

// TellCollector has the garbage collector keep the heap below the system's hard limit, of which
// the runtime knows nothing, unless a limit is set already. It is for code that owns the process.
func TellCollector() {
	if debug.SetMemoryLimit(-1) == math.MaxInt64 {
		debug.SetMemoryLimit(int64(hardLimit() / 10 * 9))
	}
}

func resourceLimit(resource int) uint64 {
	var limit syscall.Rlimit
	if syscall.Getrlimit(resource, &limit) != nil {
		return math.MaxUint64
	}
	return limit.Cur
}

// cgroupLimit returns the lowest memory limit of the process's control group and those above it, in either version.
func cgroupLimit(root fs.FS) uint64 {
	lowest := uint64(math.MaxUint64)
	groups, _ := fs.ReadFile(root, "proc/self/cgroup") // Without the file there is no limit.
	for line := range strings.Lines(string(groups)) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(rest, ":")
		mount, file := "sys/fs/cgroup", "memory.max"
		if slices.Contains(strings.Split(controllers, ","), "memory") {
			mount, file = "sys/fs/cgroup/memory", "memory.limit_in_bytes"
		} else if controllers != "" {
			continue
		}
		// A container may have its own group at the top, whatever the path says.
		for dir := path.Join("/", group); ; dir = path.Dir(dir) {
			text, _ := fs.ReadFile(root, path.Join(mount, dir, file))
			if limit, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err == nil {
				lowest = min(lowest, limit)
			}
			if dir == "/" {
				break
			}
		}
	}
	return lowest
}
