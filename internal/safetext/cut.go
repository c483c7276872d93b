package safetext

import "unicode/utf8"

// Head returns the start of s: at most n bytes, and no part of a character.
func Head(s string, n int) string {
	n = min(max(n, 0), len(s))
	for 0 < n && n < len(s) && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n]
}

// Clip is [Head], with an ellipsis after it if anything was cut.
func Clip(s string, n int) string {
	if len(s) <= n {
		return s
	}
	return Head(s, n) + "…"
}
