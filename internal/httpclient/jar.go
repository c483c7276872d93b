package httpclient

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	maxCookies     = 50
	maxCookieBytes = 4 << 10  // of one cookie's name, value and path
	maxJarBytes    = 16 << 10 // of all
)

// A Jar is an [http.CookieJar] for one origin. Unlike a browser's, it ignores a cookie's Domain, and
// tells ports apart. When it is full, the cookie that was set longest ago makes room.
type Jar struct {
	origin *url.URL

	writing sync.Mutex
	cookies atomic.Pointer[[]cookie] // oldest first; replaced whole, so that a request takes no lock
}

type cookie struct {
	name, value, path string
	quoted            bool
	expires           time.Time // zero for as long as the jar lasts
}

// NewJar returns an empty jar for the origin of a URL.
func NewJar(origin *url.URL) *Jar { return &Jar{origin: origin} }

// Cookies implements [http.CookieJar].
func (j *Jar) Cookies(u *url.URL) []*http.Cookie {
	kept := j.cookies.Load()
	if kept == nil || !SameOrigin(u, j.origin) {
		return nil
	}
	var sent []*http.Cookie
	for _, c := range *kept {
		if c.covers(u.Path) && !c.isExpired() {
			sent = append(sent, &http.Cookie{Name: c.name, Value: c.value, Quoted: c.quoted, Path: c.path})
		}
	}
	slices.SortStableFunc(sent, func(a, b *http.Cookie) int { return len(b.Path) - len(a.Path) })
	return sent
}

// SetCookies implements [http.CookieJar].
func (j *Jar) SetCookies(u *url.URL, received []*http.Cookie) {
	if len(received) == 0 || !SameOrigin(u, j.origin) {
		return
	}
	j.writing.Lock()
	defer j.writing.Unlock()
	var kept []cookie
	if old := j.cookies.Load(); old != nil {
		kept = slices.Clone(*old)
	}
	for _, r := range received {
		c := newCookie(r, u)
		if c.size() > maxCookieBytes {
			continue
		}
		kept = slices.DeleteFunc(kept, func(old cookie) bool { return old.name == c.name && old.path == c.path })
		kept = slices.DeleteFunc(append(kept, c), cookie.isExpired)
		for len(kept) > maxCookies || totalSize(kept) > maxJarBytes {
			kept = slices.Delete(kept, 0, 1)
		}
	}
	j.cookies.Store(&kept)
}

// newCookie follows RFC 6265, section 5.3. It copies the strings, which are parts of a header of any size.
func newCookie(received *http.Cookie, from *url.URL) cookie {
	path := received.Path
	if !strings.HasPrefix(path, "/") {
		path = "/"
		if end := strings.LastIndex(from.Path, "/"); end > 0 {
			path = from.Path[:end]
		}
	}
	expires := received.Expires
	if received.MaxAge != 0 {
		const year = 365 * 24 * 60 * 60
		expires = time.Now().Add(time.Duration(min(received.MaxAge, year)) * time.Second)
	}
	return cookie{strings.Clone(received.Name), strings.Clone(received.Value), strings.Clone(path), received.Quoted, expires}
}

func (c cookie) covers(path string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(c.path, "/")+"/")
}

func (c cookie) isExpired() bool { return !c.expires.IsZero() && c.expires.Before(time.Now()) }

func (c cookie) size() int { return len(c.name) + len(c.value) + len(c.path) }

func totalSize(cookies []cookie) (total int) {
	for _, c := range cookies {
		total += c.size()
	}
	return total
}

// SameOrigin reports whether two URLs have the same scheme, host and port.
func SameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && portOf(a) == portOf(b)
}

func portOf(u *url.URL) string {
	switch {
	case u.Port() != "":
		return u.Port()
	case u.Scheme == "https":
		return "443"
	}
	return "80"
}

// SameOriginText is [SameOrigin] for URLs as text. One that does not parse has no origin.
func SameOriginText(a, b string) bool {
	first, err := url.Parse(a)
	if err != nil {
		return false
	}
	second, err := url.Parse(b)
	return err == nil && SameOrigin(first, second)
}
