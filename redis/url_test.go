package redis

import (
	"fmt"
	"strings"
	"testing"
)

func TestURLs(t *testing.T) {
	for url, want := range map[string]string{
		"redis://":                                    "[localhost:6379] 0 : | :",
		"REDIS://me:a,b@c@one/2":                      "[one:6379] 2 me:a,b@c | :",
		"redis://one:7000,[::1],[::2]:7002?db=3":      "[one:7000 [::1]:6379 [::2]:7002] 3 : | :",
		"unix://:pw@/run/redis.sock?db=1":             "[/run/redis.sock] 1 :pw | :",
		"redis+sentinel://one/main":                   "[one:26379] 0 : |main :",
		"rediss+sentinel://:a%2Fb@one:1,two/my%20a/4": "[one:1 two:26379] 4 :a/b |my a :",

		"redis+sentinel://one/main?sentinel_username=u&sentinel_password=a+b%40&pool_size=2": "[one:26379] 0 : |main u:a+b@",
	} {
		target, err := parseURL(url)
		if err != nil {
			t.Errorf("%s: %v", url, err)
			continue
		}
		o := target.options
		got := fmt.Sprintf("%v %d %s:%s |%s %s:%s", target.addrs, o.DB, o.Username, o.Password, target.group, target.sentinelUsername, target.sentinelPassword)
		if got != want || (o.TLSConfig != nil) != strings.HasPrefix(url, "rediss") {
			t.Errorf("%s gives %q, want %q", url, got, want)
		}
	}
	for _, url := range []string{
		"redis://one,", "redis://one/main", "redis://one?sentinel_password=x", "redis+sentinel://one", "redis+sentinel://one/main/x",
		"redis+sentinel://me:1/x@one", "redis+sentinel://one/main?sentinel_password=a&b", "redis+sentinel://one/main?sentinel_password=%zz",
	} {
		if _, err := parseURL(url); err == nil {
			t.Errorf("%s passed", url)
		}
	}
}

func TestTheNameOnACertificate(t *testing.T) {
	for _, c := range []struct{ url, addr, want string }{
		{"rediss://seed", "node:1", "node"},
		{"rediss://seed", "127.0.0.2:1", "seed"},
		{"rediss://127.0.0.1", "127.0.0.2:1", "127.0.0.2"},
	} {
		target, _ := parseURL(c.url)
		if got := target.optionsFor(c.addr).TLSConfig.ServerName; got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func FuzzURL(f *testing.F) {
	f.Add("redis+sentinel://u:p@one:1,[::1]/main/2?sentinel_password=x")
	f.Add("unix:///a?db=1")
	f.Fuzz(func(t *testing.T, url string) {
		target, err := parseURL(url)
		if err != nil && err != errURL && err != errSentinelURL {
			t.Errorf("the error may quote a password: %v", err)
		}
		if err == nil && (target.options.MaxRetries != -1 || target.addrs[0] != target.options.Addr) {
			t.Errorf("got %+v", target)
		}
	})
}
