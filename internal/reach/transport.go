package reach

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

// Transport returns a transport for the URLs that server supplies, redirects included. Base may be nil.
//
// With an [http.Transport] for base, the address that is checked is the one that is dialled.
// A proxy, or a base of another type, finds the address itself: there a request gets [Transport.Check].
func (p Policy) Transport(server *url.URL, base http.RoundTripper) *Transport {
	if base == nil {
		base = http.DefaultTransport
	}
	t := &Transport{bounds: bounds{Policy: p, server: server.Hostname()}, indirect: base}
	if plain, ok := base.(*http.Transport); ok && plain.DialTLSContext == nil {
		if t.Dial == nil {
			t.Dial = plain.DialContext
		}
		if t.Dial == nil {
			t.Dial = new(net.Dialer).DialContext
		}
		t.proxy, t.direct = plain.Proxy, plain.Clone()
		t.direct.Proxy, t.direct.DialContext = nil, t.dial
		t.direct.DisableKeepAlives = true // These requests are rare, and nobody would close the connections.
	}
	return t
}

// Public is [Policy.Transport] for public addresses only, wherever the server is.
func (p Policy) Public(base http.RoundTripper) *Transport {
	t := p.Transport(new(url.URL), base)
	t.zone = public
	return t
}

// A Transport keeps requests within the limits for one server.
type Transport struct {
	bounds
	direct   *http.Transport // nil if base does its own dialling
	indirect http.RoundTripper
	proxy    func(*http.Request) (*url.URL, error)
}

func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	next, err := t.route(req)
	if err != nil {
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, err
	}
	return next.RoundTrip(req)
}

func (t *Transport) route(req *http.Request) (http.RoundTripper, error) {
	t.serverZone(req.Context()) // Settled now, before the server has had time to change its name's address.
	if t.direct != nil && !t.isProxied(req) {
		return t.direct, checkSpelling(req.URL)
	}
	return t.indirect, t.Check(req.Context(), req.URL)
}

func (t *Transport) isProxied(req *http.Request) bool {
	if t.proxy == nil {
		return false
	}
	proxy, err := t.proxy(req)
	return proxy != nil || err != nil
}

// Watch returns a context for a request to the server itself, which notes the address that it is
// sent to. A lookup alone would not do: a name can give one answer to the request and another to us.
func (t *Transport) Watch(req *http.Request) context.Context {
	if t.met[public].Load() || t.isProxied(req) {
		return req.Context() // There is nothing to learn.
	}
	return httptrace.WithClientTrace(req.Context(), &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) { t.meet(info.Conn) }})
}

func (t *Transport) dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	addrs, err := t.resolve(ctx, host)
	if err != nil {
		return nil, err
	}
	for _, addr := range addrs {
		if err := t.admit(ctx, host, addr); err != nil {
			return nil, err
		}
	}
	conn, err := t.dialAny(ctx, network, addrs, port)
	if err == nil && strings.EqualFold(host, t.server) {
		t.meet(conn)
	}
	return conn, err
}

// dialAny tries each address in turn. One that is silent, as where IPv6 is broken, holds up the next only briefly.
func (t *Transport) dialAny(ctx context.Context, network string, addrs []netip.Addr, port string) (net.Conn, error) {
	const patience = 3 * time.Second
	failure := errors.New("the host has no address")
	for i, addr := range addrs {
		attempt := ctx
		if i < len(addrs)-1 {
			var cancel context.CancelFunc
			attempt, cancel = context.WithTimeout(ctx, patience)
			defer cancel()
		}
		conn, err := t.Dial(attempt, network, net.JoinHostPort(addr.Unmap().String(), port))
		if err == nil {
			return conn, nil
		}
		if i == 0 {
			failure = err
		}
	}
	return nil, failure
}
