package request

import (
	"encoding/hex"
	"strings"
	"unicode"
)

// The reserved characters that may stay as they are in each place. The others would end the value there, or change it.
const (
	reservedInPath   = ":@!$&'()*+,;="
	reservedInQuery  = ":/?@!$'()*,="
	reservedInCookie = ":/?#[]@!$&'()*+="
)

// escape percent-encodes all but the unreserved characters of RFC 3986.
func escape(s string) string {
	return escapeExcept(s, "")
}

// escapeExcept is like escape. If reserved is not empty, it keeps those characters and what is percent-encoded already.
func escapeExcept(s, reserved string) string {
	const digits = "0123456789ABCDEF"
	var b strings.Builder
	b.Grow(len(s))
	for i := range len(s) {
		c := s[i]
		if isUnreserved(c) || strings.IndexByte(reserved, c) >= 0 || reserved != "" && startsWithEscape(s[i:]) {
			b.WriteByte(c)
		} else {
			b.Write([]byte{'%', digits[c>>4], digits[c&15]})
		}
	}
	return b.String()
}

// escaper returns the function that encodes a parameter's values.
func escaper(allowReserved bool, reserved string) func(string) string {
	if !allowReserved {
		return escape
	}
	return func(s string) string { return escapeExcept(s, reserved) }
}

func verbatim(s string) string { return s }

// unescape decodes percent-encoding as a lenient server does: a stray % stays.
func unescape(s string) string {
	if !strings.Contains(s, "%") {
		return s
	}
	decoded := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		if startsWithEscape(s[i:]) {
			decoded, _ = hex.AppendDecode(decoded, []byte(s[i+1:i+3]))
			i += 2
		} else {
			decoded = append(decoded, s[i])
		}
	}
	return string(decoded)
}

// unescapeFully returns what is left of s after any number of proxies have each decoded it.
func unescapeFully(s string) string {
	decoded := make([]byte, 0, len(s))
	for i := range len(s) {
		decoded = append(decoded, s[i])
		for n := len(decoded); n >= 3 && startsWithEscape(string(decoded[n-3:])); n = len(decoded) {
			decoded, _ = hex.AppendDecode(decoded[:n-3], []byte{decoded[n-2], decoded[n-1]})
		}
	}
	return string(decoded)
}

func startsWithEscape(s string) bool {
	return len(s) >= 3 && s[0] == '%' && isHex(s[1]) && isHex(s[2])
}

func isHex(c byte) bool {
	return '0' <= c && c <= '9' || 'a' <= c && c <= 'f' || 'A' <= c && c <= 'F'
}

func isUnreserved(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("-._~", c) >= 0
}

// isToken reports whether s can be the name of a header or a cookie.
func isToken(s string) bool {
	for i := range len(s) {
		if !isUnreserved(s[i]) && strings.IndexByte("!#$%&'*+^`|", s[i]) < 0 {
			return false
		}
	}
	return s != ""
}

func hasControl(s string) bool {
	return strings.ContainsFunc(s, unicode.IsControl)
}
