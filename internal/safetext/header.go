package safetext

import "strings"

// IsHeaderName reports whether HTTP allows name for a header. See "token" in RFC 9110.
func IsHeaderName(name string) bool {
	const allowed = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~"
	return name != "" && strings.Trim(name, allowed) == ""
}
