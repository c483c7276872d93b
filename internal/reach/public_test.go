package reach_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/reach"
)

// A fixedAddress is the answer for every name.
type fixedAddress string

func (a fixedAddress) LookupNetIP(context.Context, string, string) ([]netip.Addr, error) {
	return []netip.Addr{netip.MustParseAddr(string(a))}, nil
}

func TestPublicDialsOnlyPublicAddresses(t *testing.T) {
	dialled := errors.New("dialled")
	dial := func(context.Context, string, string) (net.Conn, error) { return nil, dialled } // Nothing leaves the test.
	for address, want := range map[fixedAddress]error{"203.0.113.5": dialled, "127.0.0.1": reach.ErrRefused, "10.0.0.1": reach.ErrRefused, "fe80::1": reach.ErrRefused} {
		req, _ := http.NewRequest("GET", "https://files.test/", nil)
		if _, err := (reach.Policy{Resolver: address, Dial: dial}).Public(new(http.Transport)).RoundTrip(req); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", address, err, want)
		}
	}
}
