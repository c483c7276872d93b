package seccomp

import (
	"errors"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Offsets in struct seccomp_data. Those of the arguments are of their low halves.
const (
	atNumber = 0
	atArch   = 4
	AtFirst  = 16
	AtSecond = 24
)

// Supported reports whether a filter would hold here. It would not on systems that have socketcall.
func Supported() bool { return auditArch() != 0 }

func auditArch() uint32 {
	return map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
}

// A Scope says which threads a filter binds.
type Scope uintptr

// The scopes.
const (
	ThisThread Scope = 0
	AllThreads Scope = unix.SECCOMP_FILTER_FLAG_TSYNC
)

// Install binds threads to rules for good. The rules start with the call's number loaded, and must end in a verdict.
// Calls in another architecture's numbering fail. The calling thread must have given up new privileges.
func Install(scope Scope, rules ...Code) error {
	const x32Calls = 0x40000000
	if !Supported() {
		return errors.ErrUnsupported
	}
	absent := Fail(unix.ENOSYS)
	program := slices.Concat(
		Load(atArch),
		Code{{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: auditArch(), Jt: 1}}, absent,
		Load(atNumber),
		Code{{Code: unix.BPF_JMP | unix.BPF_JGE | unix.BPF_K, K: x32Calls, Jf: 1}}, absent,
		slices.Concat(rules...))
	header := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	switch thread, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, uintptr(scope), uintptr(unsafe.Pointer(&header))); {
	case errno != 0:
		return errno
	case thread != 0:
		return errors.New("another thread has a filter of its own")
	}
	return nil
}

// Code is a piece of a classic BPF program.
type Code []unix.SockFilter

// Load loads a word of the call's description.
func Load(offset uint32) Code {
	return Code{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}

// Mask keeps only some bits of the word that was loaded.
func Mask(bits uint32) Code { return Code{{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: bits}} }

// Allow is the verdict that lets a call go on.
func Allow() Code { return verdict(unix.SECCOMP_RET_ALLOW) }

// Fail is the verdict that has a call return an error.
func Fail(errno unix.Errno) Code { return verdict(unix.SECCOMP_RET_ERRNO | uint32(errno)) }

func verdict(action uint32) Code { return Code{{Code: unix.BPF_RET | unix.BPF_K, K: action}} }

// When runs the pieces if the word that was loaded equals value.
func When(value uint32, pieces ...Code) Code {
	body := slices.Concat(pieces...)
	return append(Code{{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jf: uint8(len(body))}}, body...)
}

// WhenAny runs body if the word that was loaded is one of the values.
func WhenAny(values []uint32, body Code) (all Code) {
	for _, value := range values {
		all = append(all, When(value, body)...)
	}
	return all
}
