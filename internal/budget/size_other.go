//go:build !linux && !darwin && !windows

package budget

func readSystemLimit() uint64 { return assumedMemory }
