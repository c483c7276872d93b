package pattern

import (
	"net/netip"
	"strings"
	"unicode"

	"github.com/toolbus-mcp/toolbus/internal/access"
	"github.com/toolbus-mcp/toolbus/internal/lazy"
)

// Local is the site of a URL that stays on this machine.
const Local = ""

// maxHostBytes is the longest name in DNS. As a count in plainURL, it would add a millisecond to each start.
const maxHostBytes = 253

var (
	// plainURL is the start of a URL whose host every parser reads alike. So it has no user name, backslash,
	// percent sign, white space or letter outside ASCII before its path.
	plainURL = lazy.Regexp(`^([hH][tT][tT][pP][sS]?://)?([\w.-]+|\[[0-9a-fA-F:.]+\])(:[0-9]{1,5})?(?:[/?#]|$)`)

	// localFile has no second separator, which would start the name of a Windows share.
	localFile = lazy.Regexp(`^file:///\w`)

	// innerURL finds what a browser that is redirected to it would take for a host.
	innerURL = lazy.Regexp(`(?i)(?:https?:/*|//+)([^/?#]*)`)

	escapedByte = lazy.Regexp(`%[0-9a-fA-F]{2}`)
)

// Site returns the host that a URL leads to, with its port unless that is the usual one, or [Local].
// It reports false if that is not certain. It looks up no name.
func Site(url string) (site string, ok bool) {
	if strings.ContainsFunc(url, unicode.IsControl) {
		return "", false
	}
	if localFile().MatchString(url) {
		return Local, true
	}
	parts := plainURL().FindStringSubmatch(url)
	if parts == nil || len(parts[2]) > maxHostBytes {
		return "", false
	}
	scheme, host, port := strings.ToLower(parts[1]), strings.ToLower(parts[2]), parts[3]
	bare := strings.Trim(host, "[]")
	if ip, err := netip.ParseAddr(bare); access.IsLoopback(bare) || err == nil && ip.IsUnspecified() {
		return Local, true
	}
	if scheme == "" && !strings.Contains(host, ".") { // It may be a scheme, as in data:1.
		return "", false
	}
	if scheme == "http://" && port == ":80" || scheme == "https://" && port == ":443" {
		port = ""
	}
	return host + port, true
}

// Sites is [Site] for a URL and for each URL inside it, to which its server may redirect.
func Sites(url string) (sites []string, ok bool) {
	site, ok := Site(url)
	if !ok {
		return nil, false
	}
	sites = append(sites, site)
	rest := strings.TrimPrefix(url, "file://")
	if parts := plainURL().FindStringSubmatch(url); parts != nil {
		rest = url[len(parts[1])+len(parts[2])+len(parts[3]):]
	}
	for range maxDecodings {
		for _, inner := range innerURL().FindAllStringSubmatch(strings.Map(asBrowsersRead, rest), -1) {
			site, ok := Site("http://" + inner[1])
			if !ok {
				return nil, false
			}
			sites = append(sites, site)
		}
		if !escapedByte().MatchString(rest) {
			return sites, true
		}
		rest = decode(rest)
	}
	return nil, false
}

// asBrowsersRead drops control characters, and takes a backslash for a slash.
func asBrowsersRead(r rune) rune {
	switch {
	case r == '\\':
		return '/'
	case unicode.IsControl(r):
		return -1
	}
	return r
}
