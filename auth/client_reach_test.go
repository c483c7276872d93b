package auth

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/reach"
)

// intranet gives every name a private address.
type intranet struct{}

func (intranet) LookupNetIP(context.Context, string, string) ([]netip.Addr, error) {
	return []netip.Addr{netip.MustParseAddr("10.0.0.1")}, nil
}

// A placedConn claims to lead to another address.
type placedConn struct {
	net.Conn
	at string
}

func (c placedConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.ParseIP(c.at)} }

func TestServerIsAsPublicAsItsConnection(t *testing.T) {
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="https://intranet.test/metadata"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer web.Close()
	offline := errors.New("the test's dialer connects nowhere")
	for at, want := range map[string]error{"203.0.113.1": reach.ErrRefused, "10.0.0.1": offline} {
		newClient := func() *Client {
			return &Client{
				ServerURL: "http://server.test/mcp",
				Browser:   new(Browser),
				Base: &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) {
					conn, err := net.Dial("tcp", web.Listener.Addr().String())
					return placedConn{conn, at}, err
				}},
				policy: reach.Policy{Resolver: intranet{}, Dial: func(context.Context, string, string) (net.Conn, error) { return nil, offline }},
			}
		}
		_, err := (&http.Client{Transport: newClient()}).Get("http://server.test/mcp")
		for _, err := range []error{err, newClient().LogIn(t.Context())} {
			if !errors.Is(err, want) {
				t.Errorf("with the server at %s: %v, want %v", at, err, want)
			}
		}
	}
}

func TestLogOutKeepsToTheBoundsOfTheLogin(t *testing.T) {
	web := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/":
			w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="https://203.0.113.2/metadata"`)
			w.WriteHeader(http.StatusUnauthorized)
		case "/metadata":
			fmt.Fprint(w, `{"resource":"https://server.test","authorization_servers":["https://203.0.113.2"]}`)
		case "/.well-known/oauth-authorization-server":
			fmt.Fprint(w, `{"issuer":"https://203.0.113.2","token_endpoint":"https://203.0.113.2/token","revocation_endpoint":"https://10.0.0.2/revoke"}`)
		case "/token":
			fmt.Fprint(w, `{"access_token":"a"}`)
		case "/revoke":
			t.Error("a public server led to a private address")
		}
	}))
	defer web.Close()
	base := web.Client().Transport.(*http.Transport)
	base.TLSClientConfig.ServerName = "example.com"
	base.DialTLSContext = func(context.Context, string, string) (net.Conn, error) {
		conn, err := tls.Dial("tcp", web.Listener.Addr().String(), base.TLSClientConfig)
		return placedConn{conn, "203.0.113.1"}, err
	}
	store := new(MemoryStore)
	for _, step := range []func(*Client, context.Context) error{(*Client).LogIn, (*Client).LogOut} {
		c := &Client{
			ServerURL: "https://server.test", Store: store, Base: base, policy: reach.Policy{Resolver: intranet{}},
			Grant: ClientCredentials{}, ClientID: "id", ClientSecret: "secret",
		}
		if err := step(c, t.Context()); err != nil {
			t.Fatal(err)
		}
	}
}
