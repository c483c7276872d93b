package budget

import (
	"math"
	"runtime/debug"
	"sync"
)

const (
	// memoryPerByte is the memory that a counted byte may cost: a message is copied when it
	// is read and when it is passed on, and the garbage collector lets the heap double.
	memoryPerByte = 8

	// MinSize is the least that [Size] returns.
	MinSize = 32 << 20

	// assumedMemory is the limit on a system that tells nothing.
	assumedMemory = 4 << 30
)

var systemLimit = sync.OnceValue(readSystemLimit)

// Size returns the budget in bytes. It follows the lowest of the process's memory limits.
func Size() int {
	limit := min(systemLimit(), uint64(debug.SetMemoryLimit(-1)), math.MaxInt)
	return max(int(limit/memoryPerByte), MinSize)
}
