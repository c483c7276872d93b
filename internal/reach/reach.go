// Package reach limits where the URLs that a server supplies may lead.
//
// Such a URL must be https, loopback aside, and its address must be at least as public as
// the server's own: loopback, then private, then public. Link-local and reserved addresses
// are never reached.
package reach

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"
)

// ErrRefused is matched by the error for a URL that is out of bounds.
var ErrRefused = errors.New("refused to follow the server")

// A Resolver finds a host's addresses, as [net.Resolver] does.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// A Policy applies the limits. The zero value uses the machine's network.
type Policy struct {
	Resolver Resolver
	// Dial connects to an IP address and port that passed. It replaces the base transport's dialer.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// bounds are the limits for one server.
type bounds struct {
	Policy
	server string // "" if only public addresses are reached

	mu   sync.Mutex
	zone zone // of the answer to the server's name, once there is one

	met [public + 1]atomic.Bool // the zones in which a connection to the server was made
}

func (b *bounds) meet(conn net.Conn) {
	if addr, ok := conn.RemoteAddr().(*net.TCPAddr); ok {
		b.met[zoneOf(addr.AddrPort().Addr())].Store(true)
	}
}

// Check reports whether the server may send us to target. It is for a URL that another program
// will fetch, such as a browser, so a name that does not resolve here passes.
func (b *bounds) Check(ctx context.Context, target *url.URL) error {
	if err := checkSpelling(target); err != nil {
		return err
	}
	addrs, _ := b.resolve(ctx, target.Hostname())
	for _, addr := range addrs {
		if err := b.admit(ctx, target.Hostname(), addr); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func checkSpelling(u *url.URL) error {
	host := u.Hostname()
	known := knownAddrs(host)
	if host == "" || u.Scheme != "https" && (u.Scheme != "http" || known == nil || zoneOf(known[0]) != loopback) {
		return fmt.Errorf("%w to %q: the address must be https", ErrRefused, u.Scheme+"://"+u.Host)
	}
	// Browsers and proxies read 0x7f.1, or digits of other scripts, as addresses.
	name := strings.TrimRight(strings.ToLower(host), ".")
	last := name[strings.LastIndexByte(name, '.')+1:]
	isNumber := strings.HasPrefix(last, "0x") && strings.Trim(last[2:], "0123456789abcdef") == "" || strings.Trim(last, "0123456789") == ""
	if known == nil && (isNumber || strings.ContainsFunc(host, func(r rune) bool { return r > unicode.MaxASCII })) {
		return fmt.Errorf("%w to %q: the host must be an ASCII name or a plain IP address", ErrRefused, host)
	}
	return nil
}

// knownAddrs returns the addresses of a host that needs no lookup, or nil.
func knownAddrs(host string) []netip.Addr {
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{addr}
	}
	if strings.HasSuffix("."+strings.TrimSuffix(strings.ToLower(host), "."), ".localhost") {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
	}
	return nil
}

func (p Policy) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if addrs := knownAddrs(host); addrs != nil {
		return addrs, nil
	}
	if p.Resolver == nil {
		p.Resolver = net.DefaultResolver
	}
	return p.Resolver.LookupNetIP(ctx, "ip", host)
}

func (b *bounds) admit(ctx context.Context, host string, addr netip.Addr) error {
	switch z := zoneOf(addr); {
	case z == special, z < public && b.server == "":
		return fmt.Errorf("%w to %q: %v is a %v address", ErrRefused, host, addr.Unmap(), z)
	case z < public && z < b.serverZone(ctx):
		return fmt.Errorf("%w to %q: %v is a %v address, and the server's own is more public; if you trust it, name it as the issuer", ErrRefused, host, addr.Unmap(), z)
	}
	return nil
}

// serverZone is that of the server's most public address, looked up or connected to, so that it gains nothing
// by a private one. The first lookup's answer stands. While there is none, the server counts as public.
func (b *bounds) serverZone(ctx context.Context) zone {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.zone == special {
		addrs, _ := b.resolve(ctx, b.server)
		for _, addr := range addrs {
			b.zone = max(b.zone, zoneOf(addr))
		}
	}
	if b.zone == special {
		return public
	}
	for z := public; z > b.zone; z-- {
		if b.met[z].Load() {
			return z
		}
	}
	return b.zone
}
