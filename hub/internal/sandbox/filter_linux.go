package sandbox

import (
	"golang.org/x/sys/unix"

	"github.com/toolbus-mcp/toolbus/internal/seccomp"
)

// installFilter limits the sockets that this thread can make: Internet ones need
// network, and Unix ones need sockets, which says that Landlock limits where they lead.
func installFilter(network, sockets bool) error {
	const typeMask = 0xf // without SOCK_CLOEXEC and SOCK_NONBLOCK
	allow, deny, absent := seccomp.Allow(), seccomp.Fail(unix.EACCES), seccomp.Fail(unix.ENOSYS)

	var families []uint32
	if network {
		families = append(families, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK)
	}
	pairs := []uint32{unix.SOCK_STREAM, unix.SOCK_SEQPACKET}
	if sockets { // One of a datagram pair can send to any address.
		families, pairs = append(families, unix.AF_UNIX), append(pairs, unix.SOCK_DGRAM)
	}
	return seccomp.Install(seccomp.ThisThread,
		// io_uring makes sockets behind the filter's back, and the kernel's keyrings hold secrets.
		seccomp.WhenAny([]uint32{unix.SYS_IO_URING_SETUP, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY}, absent),
		seccomp.When(unix.SYS_SOCKET, seccomp.Load(seccomp.AtFirst), seccomp.WhenAny(families, allow), deny),
		seccomp.When(unix.SYS_SOCKETPAIR, seccomp.Load(seccomp.AtFirst),
			seccomp.When(unix.AF_UNIX, seccomp.Load(seccomp.AtSecond), seccomp.Mask(typeMask), seccomp.WhenAny(pairs, allow)),
			deny),
		allow)
}
