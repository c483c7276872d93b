// Package loopback tells the names of this machine from all others.
package loopback

import (
	"net/netip"
	"strings"
)

// IsHost reports whether host, with no port or brackets, is localhost or a loopback address. It looks up no name.
func IsHost(host string) bool {
	if strings.EqualFold(host, "localhost") {
		return true
	}
	addr, err := netip.ParseAddr(host)
	return err == nil && addr.IsLoopback()
}
