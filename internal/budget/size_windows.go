package budget

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// readSystemLimit returns half of the physical memory.
func readSystemLimit() uint64 {
	installedMemory := windows.NewLazySystemDLL("kernel32.dll").NewProc("GetPhysicallyInstalledSystemMemory")
	var kilobytes uint64
	if ok, _, _ := installedMemory.Call(uintptr(unsafe.Pointer(&kilobytes))); ok == 0 {
		return assumedMemory
	}
	return kilobytes << 10 / 2
}
