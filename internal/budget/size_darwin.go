package budget

import "golang.org/x/sys/unix"

// readSystemLimit returns half of the physical memory.
func readSystemLimit() uint64 {
	physical, err := unix.SysctlUint64("hw.memsize")
	if err != nil {
		return assumedMemory
	}
	return physical / 2
}
