// Package toolfilter knows the keys by which an entry chooses among a server's tools, in a config or in a host's file.
package toolfilter

import "slices"

// The keys, as the various hosts spell them. Each holds a list of patterns.
var (
	AllowKeys = []string{"includeTools", "enabledTools", "enabled_tools", "allowedTools", "tools"}
	DenyKeys  = []string{"excludeTools", "disabledTools", "disabled_tools"}
)

// IsKey reports whether a key of a server's entry chooses among its tools.
func IsKey(key string) bool {
	return slices.Contains(AllowKeys, key) || slices.Contains(DenyKeys, key)
}

// MayHide reports whether a key of a server's entry, with a list of these patterns, is a filter that can hide a tool.
func MayHide(key string, patterns []string) bool {
	if slices.Contains(AllowKeys, key) {
		return !slices.Contains(patterns, "*")
	}
	return slices.Contains(DenyKeys, key) && len(patterns) > 0
}
