//go:build !linux

package budget

// TellCollector does nothing, since this system sets a process no hard limit of memory.
func TellCollector() {}
