package reach_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/reach"
)

// A network resolves names from a table, and notes what would have been dialled. It connects nowhere.
type network struct {
	names   map[string]string
	dialled []string
}

var errOffline = errors.New("the test's dialer connects nowhere")

func newNetwork() *network {
	return &network{names: map[string]string{
		"public.test": "203.0.113.1", "other.test": "203.0.113.2 2001:db8::2", "intranet.test": "10.0.0.1",
		"both.test": "203.0.113.3 10.0.0.3", "loop.test": "127.0.0.1", "link.test": "169.254.0.1",
	}}
}

func (n *network) LookupNetIP(_ context.Context, _, host string) (addrs []netip.Addr, err error) {
	for text := range strings.FieldsSeq(n.names[host]) {
		addrs = append(addrs, netip.MustParseAddr(text))
	}
	if addrs == nil {
		err = errors.New("no such host")
	}
	return addrs, err
}

func (n *network) policy() reach.Policy {
	return reach.Policy{Resolver: n, Dial: n.dial}
}

func (n *network) dial(_ context.Context, _, address string) (net.Conn, error) {
	n.dialled = append(n.dialled, address)
	return nil, errOffline
}

func (n *network) client(server string, proxy *url.URL) *http.Client {
	base := &http.Transport{DialContext: n.dial, Proxy: http.ProxyURL(proxy)}
	return &http.Client{Transport: n.policy().Transport(&url.URL{Scheme: "https", Host: server}, base)}
}

func TestBounds(t *testing.T) {
	for server, targets := range map[string]struct{ allowed, refused string }{
		"public.test": {
			"https://other.test https://203.0.113.9:8443 https://[64:ff9b::cb00:7101]",
			`http://other.test ftp://other.test https:///path https://intranet.test https://both.test https://loop.test
			http://localhost https://A.LOCALHOST. https://[::1] https://[::ffff:10.0.0.1] https://[64:ff9b::a00:1] https://[fd00::1]
			https://100.64.0.1 https://0x7f.1 https://2130706433 https://127.0.0.1. https://１０.0.0.１`,
		},
		"both.test":     {"https://other.test", "https://intranet.test"},
		"unknown.test":  {"https://other.test", "https://intranet.test"},
		"intranet.test": {"https://other.test https://192.168.0.1 https://both.test", "https://loop.test http://intranet.test"},
		"localhost": {
			"http://127.0.0.1:9 http://localhost:9 http://[::1]:9 https://intranet.test https://other.test",
			"http://loop.test https://link.test https://[fe80::1%25eth0] https://0.0.0.0 https://[::] https://224.0.0.1 https://[2002:a00:1::]",
		},
	} {
		for want, list := range map[error]string{errOffline: targets.allowed, reach.ErrRefused: targets.refused} {
			for target := range strings.FieldsSeq(list) {
				isRefused := want == reach.ErrRefused
				for _, proxy := range []*url.URL{nil, {Scheme: "http", Host: "proxy.test:3128"}} {
					n := newNetwork()
					if _, err := n.client(server, proxy).Get(target); !errors.Is(err, want) || isRefused && n.dialled != nil {
						t.Errorf("%s to %s, proxy %v: %v after dialling %q; want %v", server, target, proxy, err, n.dialled, want)
					}
				}
				u, _ := url.Parse(target)
				if err := newNetwork().policy().Transport(&url.URL{Host: server}, nil).Check(t.Context(), u); (err != nil) != isRefused {
					t.Errorf("Check of %s to %s: %v", server, target, err)
				}
			}
		}
	}
}

func TestNamesThatChange(t *testing.T) {
	n := newNetwork()
	client := n.client("public.test", nil)
	client.Get("https://other.test")
	n.names["public.test"], n.names["other.test"] = "10.0.0.1", "10.0.0.2"
	if _, err := client.Get("https://other.test"); !errors.Is(err, reach.ErrRefused) {
		t.Errorf("after both names turned private: %v", err)
	}
	if want := []string{"203.0.113.2:443", "[2001:db8::2]:443"}; !slices.Equal(n.dialled, want) {
		t.Errorf("dialled %q, want the checked addresses %q", n.dialled, want)
	}
}

func TestPrivateProxyResolvesNames(t *testing.T) {
	n := newNetwork()
	n.client("unknown.test", &url.URL{Scheme: "http", Host: "10.0.0.8:3128"}).Get("https://login.unknown.test")
	if want := []string{"10.0.0.8:3128"}; !slices.Equal(n.dialled, want) {
		t.Errorf("dialled %q, want %q", n.dialled, want)
	}
}

type redirector struct{ hosts []string }

func (r *redirector) RoundTrip(req *http.Request) (*http.Response, error) {
	r.hosts = append(r.hosts, req.URL.Host)
	return &http.Response{StatusCode: http.StatusFound, Header: http.Header{"Location": {"https://intranet.test"}}, Body: http.NoBody}, nil
}

func TestRedirect(t *testing.T) {
	base := new(redirector)
	client := http.Client{Transport: newNetwork().policy().Transport(&url.URL{Host: "public.test"}, base)}
	if _, err := client.Get("https://other.test"); !errors.Is(err, reach.ErrRefused) || len(base.hosts) != 1 {
		t.Errorf("got %v after requests to %q", err, base.hosts)
	}
}
