package schema

import (
	"encoding/json"
	"fmt"
	"net"
	"net/mail"
	"net/url"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// textRule compiles one of go-playground's rules for strings.
func textRule(t reflect.Type, name, param string) (rule, bool) {
	if t.Kind() != reflect.String {
		return idRule(t, name)
	}
	quoted, literal := strconv.Quote(param), regexp.QuoteMeta(param)
	switch name {
	case "email":
		return formatRule("an email address", "email", isEmail), true
	case "url":
		return formatRule("a URL, with its scheme", "uri", isURL), true
	case "http_url":
		return stringRule("must be an http or https URL", isHTTPURL), true
	case "uri":
		return formatRule("a URI, or an absolute path", "uri-reference", isRequestURI), true
	case "uuid", "uuid_rfc4122":
		return formatRule("a UUID", "uuid", isUUID), true
	case "ip":
		return stringRule("must be an IP address", func(s string) bool { return net.ParseIP(s) != nil }), true
	case "ipv4":
		return formatRule("an IPv4 address", "ipv4", func(s string) bool { return net.ParseIP(s).To4() != nil }), true
	case "ipv6":
		return formatRule("an IPv6 address", "ipv6", isIPv6), true
	case "datetime":
		return layoutRule(param), true
	case "json":
		return stringRule("must hold JSON", func(s string) bool { return json.Valid([]byte(s)) }), true
	case "lowercase":
		return stringRule("must be in lower case, and not empty", func(s string) bool { return s != "" && s == strings.ToLower(s) }), true
	case "uppercase":
		return stringRule("must be in upper case, and not empty", func(s string) bool { return s != "" && s == strings.ToUpper(s) }), true
	case "contains":
		return patternRule("must contain "+quoted, literal)
	case "startswith":
		return patternRule("must start with "+quoted, "^"+literal)
	case "endswith":
		return patternRule("must end with "+quoted, literal+"$")
	case "containsany":
		return patternRule("must contain one of the characters "+quoted, "["+strings.ReplaceAll(literal, "-", `\-`)+"]")
	case "excludesall":
		return patternRule("must contain none of the characters "+quoted, "^[^"+strings.ReplaceAll(literal, "-", `\-`)+"]*$")
	case "excludes":
		return stringRule("must not contain "+quoted, func(s string) bool { return !strings.Contains(s, param) }), true
	}
	if known, ok := namedPatterns[name]; ok {
		return patternRule("must be "+known.words, known.pattern)
	}
	return rule{}, false
}

var namedPatterns = map[string]struct{ words, pattern string }{
	"alpha":       {"ASCII letters", `^[A-Za-z]+$`},
	"alphanum":    {"ASCII letters and digits", `^[A-Za-z0-9]+$`},
	"number":      {"digits", `^[0-9]+$`},
	"numeric":     {"a decimal number", `^[+-]?[0-9]+(\.[0-9]+)?$`},
	"hexadecimal": {"hexadecimal digits", `^(0[Xx])?[0-9A-Fa-f]+$`},
	"hexcolor":    {`a colour such as "#00ff00"`, `^#([0-9A-Fa-f]{3,4}|[0-9A-Fa-f]{6}|[0-9A-Fa-f]{8})$`},
	"ascii":       {"ASCII", `^[\x00-\x7f]*$`},
	"printascii":  {"printable ASCII", `^[ -~]*$`},
	"e164":        {`a phone number such as "+14155550100"`, `^\+?[1-9][0-9]{7,14}$`},
	"uuid4":       {"a version 4 UUID, in lower case", `^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`},
}

func stringRule(wanted string, allows func(string) bool) rule {
	return rule{wanted: wanted, allows: func(v reflect.Value, _ bool) bool { return allows(v.String()) }}
}

func formatRule(words, format string, allows func(string) bool) rule {
	r := stringRule("must be "+words, allows)
	r.show = func(n *node) bool {
		if n.format == "" {
			n.format = format
		}
		return n.format == format
	}
	return r
}

func patternRule(wanted, text string) (rule, bool) {
	pattern, err := regexp.Compile(text)
	r := stringRule(wanted, pattern.MatchString)
	r.show = func(n *node) bool {
		if n.pattern == nil {
			n.pattern = pattern
		}
		return n.pattern == pattern
	}
	return r, err == nil
}

func layoutRule(layout string) rule {
	allows := func(s string) bool {
		_, err := time.Parse(layout, s)
		return err == nil
	}
	words := "a time such as " + strconv.Quote(time.Date(2030, 1, 31, 9, 30, 0, 0, time.UTC).Format(layout))
	switch layout {
	case time.DateOnly:
		return formatRule(words, "date", allows)
	case time.RFC3339:
		return formatRule(words, "date-time", allows)
	}
	return stringRule("must be "+words, allows)
}

// idRule is the rule uuid for a type such as uuid.UUID, which is checked by its String method.
func idRule(t reflect.Type, name string) (rule, bool) {
	r := formatRule("a UUID", "uuid", nil)
	r.allows = func(v reflect.Value, _ bool) bool { return isUUID(v.Interface().(fmt.Stringer).String()) }
	return r, name == "uuid" && t.Implements(reflect.TypeFor[fmt.Stringer]())
}

func isUUID(s string) bool {
	_, ok := checkFormat("uuid", s)
	return ok
}

func isIPv6(s string) bool {
	ip := net.ParseIP(s)
	return ip != nil && ip.To4() == nil
}

// mailDomain has two labels or more, and the last starts and ends with a letter.
var mailDomain = sync.OnceValue(func() *regexp.Regexp {
	const letter = `A-Za-z\x{a0}-\x{ffef}`
	label := func(edge string) string { return "[" + edge + "]([" + letter + "0-9.~-]*[" + edge + "])?" }
	return regexp.MustCompile("^" + label(letter+"0-9") + `\.` + label(letter) + "$")
})

// isEmail allows a bare address, with no name or comment around it.
func isEmail(s string) bool {
	parsed, err := mail.ParseAddress(s)
	if err != nil {
		return false
	}
	at := strings.LastIndexByte(s, '@')
	isQuoted := at > 0 && s[0] == '"' && s[at-1] == '"' && parsed.Name == ""
	return (parsed.Address == s || isQuoted) && mailDomain().MatchString(s[at+1:])
}

func isURL(s string) bool {
	u, err := url.Parse(strings.ToLower(s))
	switch {
	case err != nil || u.Scheme == "":
		return false
	case u.Scheme == "file":
		return u.Path != "" && u.Path != "/"
	}
	return u.Host != "" || u.Opaque != "" || u.Fragment != ""
}

func isHTTPURL(s string) bool {
	u, err := url.Parse(strings.ToLower(s))
	return err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

func isRequestURI(s string) bool {
	s, _, _ = strings.Cut(s, "#")
	_, err := url.ParseRequestURI(s)
	return err == nil
}
