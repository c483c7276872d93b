package mcphttp

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/access"
	"github.com/toolbus-mcp/toolbus/internal/setting"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// guard keeps web pages from reaching the server through their visitors'
// browsers, directly or by DNS rebinding, and then applies Authorize.
func (s *Server) guard(next http.Handler) http.Handler {
	if s.Authorize != nil {
		next = s.Authorize(next)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		refuse := func(status int, format string, args ...any) { s.newResponse(w, r).refuse(status, format, args...) }
		knownHost := s.isKnownHost(r.Host)
		if !knownHost && (len(s.AllowedHosts) > 0 || arrivedOnLoopback(r)) {
			refuse(http.StatusForbidden, "the Host %.100q is not allowed; if it is your proxy's name, add it to the allowed hosts%s", r.Host, setting.Hint("AllowedHosts, or -allow-host"))
			return
		}
		if s.WellKnown != nil && strings.HasPrefix(r.URL.Path, "/.well-known/") {
			if !allowCrossOrigin(w, r, "*") {
				s.WellKnown.ServeHTTP(w, r)
			}
			return
		}
		switch origin := header(r.Header, "Origin"); {
		case origin == "":
		case slices.ContainsFunc(s.AllowedOrigins, func(allowed string) bool { return strings.EqualFold(strings.TrimSuffix(allowed, "/"), origin) }):
			if allowCrossOrigin(w, r, origin) {
				return
			}
		case !knownHost || !isOwnOrigin(origin, r.Host):
			refuse(http.StatusForbidden, "the Origin %.100q is not allowed; to let its pages call, add it to the allowed origins%s", origin, setting.Hint("AllowedOrigins, or -allow-origin"))
			return
		case r.Method == http.MethodPost && mediaType(r.Header) != contentJSON:
			// Any page can POST other types without asking first.
			refuse(http.StatusUnsupportedMediaType, "a request from a web page needs Content-Type: %s", contentJSON)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// whileAuthorized returns the context for a stream, which ends when its caller's credentials do.
func whileAuthorized(ctx context.Context) (context.Context, context.CancelFunc) {
	if expires := mcp.CallerFrom(ctx).Expires; !expires.IsZero() {
		return context.WithDeadline(ctx, expires)
	}
	return ctx, func() {}
}

func (s *Server) isKnownHost(host string) bool {
	name := hostname(host)
	return access.IsLoopback(name) || slices.ContainsFunc(s.AllowedHosts, func(allowed string) bool {
		return strings.EqualFold(allowed, host) || strings.EqualFold(allowed, name)
	})
}

func isOwnOrigin(origin, host string) bool {
	u, err := url.Parse(origin)
	return err == nil && (strings.EqualFold(u.Host, host) || access.IsLoopback(u.Hostname()) && access.IsLoopback(hostname(host)))
}

// allowCrossOrigin sets the CORS headers, and reports whether that answered the request.
// A preflight carries no credentials, so it must not meet Authorize.
func allowCrossOrigin(w http.ResponseWriter, r *http.Request, origin string) bool {
	h := w.Header()
	h.Add("Vary", "Origin")
	h.Set("Access-Control-Allow-Origin", origin)
	h.Set("Access-Control-Expose-Headers", headerSession+", "+headerVersion+", WWW-Authenticate, DPoP-Nonce")
	if r.Method != http.MethodOptions {
		return false
	}
	h.Add("Vary", "Access-Control-Request-Headers")
	h.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	h.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers")) // Mcp-Param-* has no fixed list.
	h.Set("Access-Control-Max-Age", "600")
	w.WriteHeader(http.StatusNoContent)
	return true
}

func arrivedOnLoopback(r *http.Request) bool {
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return ok && local.IP.IsLoopback()
}

func hostname(hostPort string) string {
	return (&url.URL{Host: hostPort}).Hostname()
}
