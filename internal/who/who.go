// Package who matches callers against the patterns of rules, limits and profiles.
package who

import (
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/glob"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// Fits reports whether c matches each pattern that is not empty. Name is for its subject, or ISSUER#SUBJECT.
func Fits(c mcp.Caller, name, group, scope string) bool {
	isNamed := name == "" || glob.Match(name, c.Subject) || c.Issuer != "" && glob.Match(name, c.Issuer+"#"+c.Subject)
	return isNamed && hasOne(c.Groups, group) && hasOne(c.Scopes, scope)
}

func hasOne(values []string, pattern string) bool {
	return pattern == "" || slices.ContainsFunc(values, func(value string) bool { return glob.Match(pattern, value) })
}
