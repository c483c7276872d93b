package redis

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"strings"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/toolbus-mcp/toolbus/internal/lazy"
)

// These errors quote nothing, since any part of a malformed URL may be a password.
var (
	errURL         = errors.New("the Redis URL is malformed; it should look like redis://:PASSWORD@HOST:6379/0, with any / ? # or % in the password percent-encoded")
	errSentinelURL = errors.New("the Redis URL is malformed; it should look like redis+sentinel://:PASSWORD@HOST:26379,HOST:26379/NAME/0?sentinel_password=PASSWORD, with any / ? # @ & or % in a password percent-encoded")
)

// networkURL splits what net/url cannot, a URL with several hosts, into its scheme, +sentinel, userinfo, hosts, path and query.
var networkURL = lazy.Regexp(`^(?i:(rediss?)(\+sentinel)?)://([^/?#]*@)?([^/?#@]*)(/[^?#@]*)?(?:\?([^#@]*))?$`)

// A target is what a URL says.
type target struct {
	options goredis.Options // for a server that holds data, with the first of addrs
	addrs   []string        // one server, some nodes of a cluster, or Sentinels

	group                              string // the primary's name, if addrs are Sentinels
	sentinelUsername, sentinelPassword string
}

func parseURL(text string) (*target, error) {
	t := &target{}
	parts := networkURL().FindStringSubmatch(text)
	if parts == nil {
		_, query, _ := strings.Cut(text, "?")
		if strings.Contains(strings.ToLower(text), "+sentinel://") {
			return nil, errSentinelURL
		}
		if strings.Contains(text, "#") || strings.Contains(query, "@") || !t.add(text) || t.options.Network != "unix" {
			return nil, errURL
		}
		return t, nil
	}

	scheme, userinfo, hosts, path, query := parts[1], parts[3], parts[4], parts[5], parts[6]
	malformed, defaultPort := errURL, "6379"
	if parts[2] != "" {
		malformed, defaultPort = errSentinelURL, "26379"
		var ok bool
		if path, query, ok = t.takeSentinelParts(path, query); !ok {
			return nil, malformed
		}
	}
	for host := range strings.SplitSeq(hosts, ",") {
		if _, _, err := net.SplitHostPort(host); err != nil {
			host += ":" + defaultPort
		}
		if host == ":"+defaultPort && strings.Contains(hosts, ",") || !t.add(scheme+"://"+userinfo+host+path+"?"+query) {
			return nil, malformed
		}
	}
	return t, nil
}

// takeSentinelParts reads what only a Sentinel URL has, and returns the rest of its path and query.
func (t *target) takeSentinelParts(path, query string) (restOfPath, restOfQuery string, ok bool) {
	name, database, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	name, nameErr := url.PathUnescape(name)
	values, queryErr := url.ParseQuery(strings.ReplaceAll(query, "+", "%2B")) // A plus in a password is no space.
	t.group = name
	t.sentinelUsername = values.Get("sentinel_username")
	t.sentinelPassword = values.Get("sentinel_password")
	values.Del("sentinel_username")
	values.Del("sentinel_password")
	return "/" + database, values.Encode(), name != "" && cmp.Or(nameErr, queryErr) == nil
}

// add adds the host of a URL that has only one, and reports whether the URL is well formed.
func (t *target) add(text string) bool {
	options, err := goredis.ParseURL(text)
	if err != nil {
		return false
	}
	t.addrs = append(t.addrs, options.Addr)
	if len(t.addrs) > 1 {
		return true
	}
	options.MaxRetries = -1 // A command whose answer was lost may have taken effect.
	options.DialerRetries = 1
	options.DialTimeout = answerTime
	options.ReadTimeout = answerTime
	options.WriteTimeout = answerTime
	options.ContextTimeoutEnabled = true
	options.Protocol = 2
	options.DisableIdentity = true
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	t.options = *options
	return true
}

// optionsFor returns the options for the server at addr. Its certificate must be for
// its own host, or for the URL's first if that is a name and addr has only an IP address.
func (t *target) optionsFor(addr string) *goredis.Options {
	options := t.options
	options.Addr = addr
	if options.TLSConfig != nil {
		options.TLSConfig = options.TLSConfig.Clone()
		host, _, _ := net.SplitHostPort(addr)
		if net.ParseIP(host) == nil || net.ParseIP(options.TLSConfig.ServerName) != nil {
			options.TLSConfig.ServerName = host
		}
	}
	return &options
}
