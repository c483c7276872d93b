package console

import (
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Each drawing of a page gets the host ID.localhost, on the console's own port. Browsers resolve such names
// themselves, and take each for a site of its own. So a page shares no storage with the console or
// with another page, and one tunnel carries them all.
const sandboxSuffix = ".localhost"

const maxSandboxes = 256 // Past this, the oldest page can no longer reach its server.

//go:embed sandbox.html
var proxyHTML string

// A sandbox is one drawing of a page.
type sandbox struct {
	id     string
	server string // the only one that the page can reach
	policy pagePolicy
	loaded bool // The proxy is served once, so a site that learns the ID cannot frame it too.
}

type sandboxes struct {
	unsafe error // why no page may be drawn; set before serving

	mu     sync.Mutex
	latest []*sandbox
}

// listen returns listeners on those addresses of ID.localhost that l does not have.
// Otherwise another user of the machine could listen there, and pass for a page.
func (s *sandboxes) listen(l net.Listener) (others []net.Listener) {
	own := l.Addr().(*net.TCPAddr)
	for _, host := range []string{"127.0.0.1", "::1"} {
		if own.IP.String() == host {
			continue
		}
		other, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(own.Port)))
		if err == nil {
			others = append(others, other)
		} else if anyPort, absent := net.Listen("tcp", net.JoinHostPort(host, "0")); absent == nil {
			anyPort.Close()
			s.unsafe = fmt.Errorf("the sandbox needs the console's port on %s too, so start the console on another port: %w", host, err)
		}
	}
	return others
}

func (s *sandboxes) add(server string, policy pagePolicy) (id string) {
	box := &sandbox{id: strings.ToLower(rand.Text()), server: server, policy: policy}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest = append(s.latest, box)
	if len(s.latest) > maxSandboxes {
		s.latest = slices.Delete(s.latest, 0, 1)
	}
	return box.id
}

// find needs mu.
func (s *sandboxes) find(id string) *sandbox {
	if i := slices.IndexFunc(s.latest, func(box *sandbox) bool { return box.id == id }); i >= 0 {
		return s.latest[i]
	}
	return nil
}

func (s *sandboxes) serverOf(id string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	box := s.find(id)
	if box == nil {
		return "", errors.New("the console no longer knows this page; draw it again")
	}
	return box.server, nil
}

// load returns a sandbox's policy, the first time that it is asked for.
func (s *sandboxes) load(id string) (policy pagePolicy, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	box := s.find(id)
	if box == nil || box.loaded {
		return pagePolicy{}, false
	}
	box.loaded = true
	return box.policy, true
}

// serve answers at the sandboxes' hosts, which have the proxy and nothing else. Any other host goes to console.
func (s *sandboxes) serve(console http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id, isSandbox := strings.CutSuffix((&url.URL{Host: r.Host}).Hostname(), sandboxSuffix)
		if !isSandbox {
			console.ServeHTTP(w, r)
			return
		}
		h := w.Header()
		h.Set("Cache-Control", "no-store")
		h.Set("X-Content-Type-Options", "nosniff")
		policy, ok := s.load(id)
		if !ok {
			h.Set("Content-Security-Policy", "default-src 'none'; sandbox")
			http.Error(w, "this address is the sandbox of a page, and serves nothing else", http.StatusForbidden)
			return
		}
		h.Set("Content-Security-Policy", policy.header()) // The page inherits it.
		h.Set("X-DNS-Prefetch-Control", "off")
		h.Set("Content-Type", "text/html; charset=utf-8")
		io.WriteString(w, proxyHTML)
	})
}

// sandboxSource is the source in a content security policy for the sandboxes of the console at host.
func sandboxSource(host string) string {
	if port := (&url.URL{Host: host}).Port(); port != "" {
		return "http://*" + sandboxSuffix + ":" + port
	}
	return "http://*" + sandboxSuffix
}
