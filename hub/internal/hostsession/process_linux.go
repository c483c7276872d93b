package hostsession

import (
	"bytes"
	"fmt"
	"os"
)

// startTime returns [os.ErrNotExist] if no such process runs.
func startTime(pid int) (string, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return "", err
	}
	return startTimeIn(stat, pid)
}

// startTimeIn reads the status of a process. See proc_pid_stat(5).
func startTimeIn(stat []byte, pid int) (string, error) {
	const state, started = 0, 19 // among the fields after the name, which may hold any character
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= started {
		return "", fmt.Errorf("the status of process %d is cut short", pid)
	}
	if string(fields[state]) == "Z" {
		return "", os.ErrNotExist
	}
	return string(fields[started]), nil
}

// namespace names the set of PIDs that this process sees.
func namespace() string {
	name, _ := os.Readlink("/proc/self/ns/pid")
	return name
}
