package reach

import (
	"net/netip"
	"slices"
	"sync"
)

// A zone says how public an address is. Later ones are more so.
type zone int

const (
	special zone = iota // never reached
	loopback
	private
	public
)

func (z zone) String() string {
	return [...]string{"link-local or reserved", "loopback", "private", "public"}[z]
}

// ranges has what the methods of [netip.Addr] do not tell.
var ranges = sync.OnceValue(func() map[zone][]netip.Prefix {
	parse := func(texts ...string) (prefixes []netip.Prefix) {
		for _, text := range texts {
			prefixes = append(prefixes, netip.MustParsePrefix(text))
		}
		return prefixes
	}
	return map[zone][]netip.Prefix{
		special: parse(
			"0.0.0.0/8", "192.0.0.0/24", "240.0.0.0/4",
			"100.100.100.200/32", "168.63.129.16/32", "fd00:ec2::/32", "fd20:ce::254/128", // clouds' own services
			"2001::/32", "2002::/16", // tunnels to any IPv4 address
		),
		private: parse("100.64.0.0/10", "198.18.0.0/15"), // as VPNs use them
		public:  parse("0.0.0.0/0", "2000::/3"),
	}
})

func zoneOf(addr netip.Addr) zone {
	addr = addr.Unmap().WithZone("")
	listed := func(z zone) bool {
		return slices.ContainsFunc(ranges()[z], func(p netip.Prefix) bool { return p.Contains(addr) })
	}
	switch bytes := addr.As16(); {
	case addr.IsLoopback():
		return loopback
	case [12]byte(bytes[:]) == [12]byte{1: 0x64, 0xff, 0x9b}: // NAT64, which is for public addresses only
		if zoneOf(netip.AddrFrom4([4]byte(bytes[12:]))) == public {
			return public
		}
	case !addr.IsGlobalUnicast() || listed(special):
	case addr.IsPrivate() || listed(private):
		return private
	case listed(public):
		return public
	}
	return special
}
