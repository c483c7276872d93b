package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"github.com/toolbus-mcp/toolbus/internal/seccomp"
)

// Versions of Landlock's ABI, by what they first restrict.
const (
	abiTruncate = 3 // Linux 6.2
	abiSignals  = 6 // Linux 6.12
	abiSockets  = 9 // Unix sockets that have a path
)

const signalsFixed = 1 << 1 // among Landlock's errata

// kernelABI is a variable so that tests can take an older kernel's path.
var kernelABI = ll.LandlockGetABIVersion

// Available returns nil if this system can enforce a sandbox, and else the reason.
func Available() error {
	const orElse = `or remove "sandbox" to run the server with all your rights`
	switch abi, err := kernelABI(); {
	case !seccomp.Supported():
		return fmt.Errorf("the sandbox does not work on %s; use amd64 or arm64, %s", runtime.GOARCH, orElse)
	case err != nil:
		return fmt.Errorf("the sandbox needs Landlock, which this kernel or container lacks (%w); enable it, %s", err, orElse)
	case abi < abiTruncate:
		return fmt.Errorf("the sandbox needs Landlock ABI %d (Linux 6.2), and this kernel has %d; upgrade it, %s", abiTruncate, abi, orElse)
	}
	return nil
}

// confine has cmd start the launcher, and returns the ruleset that it hands over.
func confine(cmd *exec.Cmd, grants []grant, network bool) (*os.File, error) {
	abi, err := kernelABI()
	if err != nil {
		return nil, err
	}
	config := restrictions(abi, ll.LandlockGetErrata)
	var rules []landlock.Rule
	for _, g := range grants {
		rules = append(rules, landlock.PathAccess(g.rights()&config.HandledAccessFS, g.path).IgnoreIfMissing())
	}
	fd, _, err := config.NewRulesetFD(rules...)
	if err != nil {
		return nil, fmt.Errorf("cannot set up the sandbox: %w", err)
	}
	ruleset := os.NewFile(uintptr(fd), "ruleset")

	cmd.Args = append([]string{launcherName, strconv.FormatBool(network), strconv.FormatBool(abi >= abiSockets), cmd.Path}, cmd.Args...)
	cmd.Path = "/proc/self/exe" // This very program, even if its file has been replaced.
	cmd.ExtraFiles = []*os.File{ruleset}
	for i, pair := range cmd.Env {
		cmd.Env[i] = envPrefix + pair
	}
	return ruleset, nil
}

// restrictions returns all that a kernel can be asked to restrict.
func restrictions(abi int, getErrata func() (int, error)) landlock.Config {
	// The network is left to the filter, which covers every protocol on every kernel.
	config := landlock.Config{HandledAccessFS: landlock.V3.HandledAccessFS}
	// go-landlock refuses to limit signals on the first kernels that could, where that broke threads.
	// Those do not know the query for errata, which then gives -1.
	if errata, err := getErrata(); abi >= abiSignals && err == nil && errata&signalsFixed != 0 {
		config.HandledAccessFS, config.Scoped = landlock.V6.HandledAccessFS, landlock.V6.Scoped
	}
	if abi >= abiSockets {
		config.HandledAccessFS = landlock.V9.HandledAccessFS
	}
	return config
}

func (g grant) rights() landlock.AccessFSSet {
	const (
		onFiles = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate
		reading = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSReadDir
		writing = reading | onFiles | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile | ll.AccessFSRefer |
			ll.AccessFSMakeDir | ll.AccessFSMakeReg | ll.AccessFSMakeSym | ll.AccessFSMakeFifo | ll.AccessFSMakeSock
	)
	rights := [...]landlock.AccessFSSet{
		list: ll.AccessFSReadDir, read: reading, write: writing, own: writing | ll.AccessFSResolveUnix,
	}[g.access]
	if info, err := os.Stat(g.path); err == nil && !info.IsDir() {
		return rights & onFiles
	}
	return rights
}
