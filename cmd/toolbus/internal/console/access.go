package console

import (
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/toolbus-mcp/toolbus/internal/access"
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Listen opens a TCP address on loopback, and refuses any other. A bare ":PORT" means 127.0.0.1.
func Listen(addr string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return nil, fmt.Errorf("%q is no address to listen on; write :PORT, or :0 for any free port", addr)
	}
	if strings.EqualFold(host, "localhost") {
		host = ""
	}
	if host = cmp.Or(host, "127.0.0.1"); !access.IsLoopback(host) {
		return nil, fmt.Errorf("the console listens on loopback only, not on %s; use :%s, and an SSH tunnel from another machine", host, port)
	}
	return net.Listen("tcp", net.JoinHostPort(host, port))
}

// protect keeps other sites from reading, framing or calling next. Host may have any port, as behind a tunnel.
func protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy+"; frame-src "+sandboxSource(r.Host))
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Referrer-Policy", "same-origin") // With no-referrer, a browser may send its own POSTs with the Origin null.
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cache-Control", "no-store")
		switch origin := r.Header.Get("Origin"); {
		case !access.IsLoopback((&url.URL{Host: r.Host}).Hostname()):
			http.Error(w, "the console answers only at localhost or a loopback address", http.StatusForbidden)
		case origin != "" && origin != "http://"+r.Host:
			http.Error(w, "only the console's own page may call it", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// entrance trades the secret of a link for the key of the API, once. A browser's history and a
// terminal's scrollback keep the link, so it must be worthless after use. The key is in no URL,
// and in no cookie either, since a browser sends those to every port of localhost.
type entrance struct {
	key string

	mu     sync.Mutex
	secret string
	renew  func() // replaces secret, under mu
}

// open announces the first link. Hide hears of each secret before anyone else does.
func (a *entrance) open(origin string, announce func(link string), hide func(...string)) {
	a.key = rand.Text()
	hide(a.key)
	a.renew = func() {
		a.secret = rand.Text()
		hide(a.secret)
		announce(origin + "/#key=" + a.secret)
	}
	a.renew()
}

func (a *entrance) enter(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if admits(w, r, a.secret) {
		a.renew()
		reply(w, a.key)
	}
}

func (a *entrance) require(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if admits(w, r, a.key) {
			next.ServeHTTP(w, r)
		}
	})
}

// admits reports whether a request bears the secret, and answers one that does not.
func admits(w http.ResponseWriter, r *http.Request, secret string) bool {
	if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+secret)) == 1 {
		return true
	}
	w.Header().Set("WWW-Authenticate", "Bearer")
	http.Error(w, "open the newest link that toolbus printed; each works once", http.StatusUnauthorized)
	return false
}
