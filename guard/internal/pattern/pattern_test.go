package pattern_test

import (
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/guard/internal/pattern"
)

const yes, no, doubt = pattern.Yes, pattern.No, pattern.Doubt

func TestText(t *testing.T) {
	for p, values := range map[string]map[pattern.Fit][]string{
		"*":        {yes: {"", "../x", "https://a.test"}},
		"spring-*": {yes: {"spring-1", "spring-50% off"}, no: {"fall-1", ""}, doubt: {"Spring-1", "spring-/../x"}},
		"*.env":    {yes: {"a.env", "/a/.env"}, no: {"a.txt"}, doubt: {"a.ENV", "a.env/.", "a.env. ", "a.en%76", "a.env::$DATA", "a.env\x00.txt"}},
		"/work/*": {
			yes:   {"/work/a", "/work/", "/work/a/../b", "/work//a", "/work/a..b", "/work/100%"},
			no:    {"/etc/passwd", "/workshop/a", "/"},
			doubt: {"/work/../etc", "/work/..", `/work/..\etc`, "/work/%2e%2e/etc", "/work/%252e%252e/etc", "/tmp/../work/a", "//work/a", "work/a", "a", "~/a", "/WORK/a", "/work", "file:///work/a", "C:/work/a"},
		},
		"docs/*":    {yes: {"docs/a"}, no: {"src/a", "/src/a"}, doubt: {"./docs/a", "/home/docs/a", "docs/../../docs/a"}},
		"~/.ssh/*":  {yes: {"~/.ssh/id"}, no: {"/home/u/notes"}, doubt: {"/home/u/.ssh/id", ".ssh/id"}},
		`C:\work\*`: {yes: {`C:\work\a`}, no: {`C:\other\a`}, doubt: {`c:/work/a`, `C:\work\..\a`, `\\?\C:\work\a`}},
		"/café/*":   {doubt: {"/cafe\u0301/a"}},
		"https://a.test/*": {
			yes:   {"https://a.test/x?y=1", "https://A.test./x", "https://a.test:443/", "https://a.test", "HTTPS://a.test/#x"},
			no:    {"https://a.test@b.test/", "https://a.test.b.test/", "https://b.test/a.test/", "https://b.test?a.test/", "https://b.test#@a.test/", "https://a.test:x@b.test/"},
			doubt: {"https://u@a.test/", "https://a.test:8443/", "http://a.test/", `https://a.test\@b.test/`, "https://%61.test/", "https://a.te\tst/", "https://ａ.test/", "a.test/x", "https:a.test", "https:///a.test", " https://a.test/"},
		},
		"https://*.a.test/v1/*": {
			yes:   {"https://x.y.a.test/v1/z"},
			no:    {"https://b.test/.a.test/v1/z", "https://xa.test/v1/z", "https://x.a.test/v2"},
			doubt: {"https://x.a.test/v1/../admin", "https://x.a.test/v1/%2E%2E/admin", "https://x.a.test/v1/..;/admin"},
		},
		"https://a.test*":      {yes: {"https://a.test/x"}, doubt: {"https://a.test.b.test/"}},
		"https://a.test/*.pdf": {yes: {"https://a.test/x.pdf"}, no: {"https://a.test/x?y=.pdf"}},
		"http://192.0.2.1:*/*": {yes: {"http://192.0.2.1:81/", "http://[::ffff:192.0.2.1]/"}, no: {"http://192.0.2.2/"}, doubt: {"http://3221225985/", "http://0xc0.0.2.1/"}},
		"file:///work/*":       {yes: {"file:///work/a"}, no: {"file:///etc/a"}, doubt: {"file:///work/..%2Fetc", "file://localhost/work/a", "file:///work/a?/../../etc"}},
		"docs://public/*":      {yes: {"docs://public/a"}, no: {"docs://secret/a", "memo://public/a"}, doubt: {"docs://public/../secret/a", "docs://x/../public/a"}},
		"ticket://secret-*":    {yes: {"ticket://secret-1", "ticket://secret-1/notes"}, no: {"ticket://1"}, doubt: {"ticket://%73ecret-1"}},
	} {
		for want, values := range values {
			for _, value := range values {
				if got := pattern.Text(p, value); got != want {
					t.Errorf("Text(%q, %q) = %d, want %d", p, value, got, want)
				}
			}
		}
	}
}

func TestValue(t *testing.T) {
	for p, values := range map[string]map[pattern.Fit][]string{
		`{"a":"x*"}`:          {yes: {`{"a":"x1","b":2}`, `{"\u0061":"\u0078"}`}, no: {`{"a":"y"}`}, doubt: {`{}`, `[]`, `{"a":1}`, `{"a":null}`, `{"a":["x"]}`, `{"A":"y"}`, `{"a":"x","A":"y"}`, `{"a":"y","a":"x"}`}},
		`{"a":{"b":true}}`:    {yes: {`{"a":{"b":true}}`}, no: {`{"a":{"b":false}}`}, doubt: {`{"a":{"b":"false"}}`, `{"a":3}`}},
		`["x",5,null]`:        {yes: {`"x"`, `5.0`, `null`}, no: {`"y"`, `6`}, doubt: {`true`, ``}},
		`9007199254740993`:    {yes: {`9007199254740993`}, doubt: {`9007199254740992`}},
		`{"a":"x","b":false}`: {no: {`{"a":"y"}`}, doubt: {`{"a":"x"}`}},
	} {
		for want, values := range values {
			for _, value := range values {
				if got := pattern.Value([]byte(p), []byte(value)); got != want {
					t.Errorf("Value(%s, %s) = %d, want %d", p, value, got, want)
				}
			}
		}
	}
}

// FuzzText holds certain results against the standard library's reading.
func FuzzText(f *testing.F) {
	for _, seed := range []string{"/work/a/../b", "https://a.test/v1/x", "https://u@a.test:443/v1/%2e"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		check := func(p string, inside bool) {
			if fit := pattern.Text(p, value); fit != doubt && fit != pattern.If(inside) {
				t.Errorf("Text(%q, %q) = %d", p, value, fit)
			}
		}
		if !strings.Contains(value, `\`) {
			check("/work/*", strings.HasPrefix(path.Clean(value)+"/", "/work/"))
		}
		if u, err := url.Parse(value); err == nil {
			check("https://a.test/*", u.Scheme == "https" && strings.EqualFold(strings.TrimSuffix(u.Hostname(), "."), "a.test"))
		}
	})
}
