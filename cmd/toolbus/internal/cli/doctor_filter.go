package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/internal/names"
)

// idleFilters warns of each denying pattern that matches none of a server's tools, since a mistyped one leaves its tool in reach.
func idleFilters(s config.Server, tools []string) (warnings []string) {
	for _, pattern := range s.Tools.Deny {
		if slices.ContainsFunc(tools, func(tool string) bool {
			return names.Match(pattern, tool) || names.Match(pattern, s.Overrides.Offered(tool))
		}) {
			continue
		}
		warning := fmt.Sprintf("the tool filter's %q hides nothing, since the server lists no such tool", pattern)
		if meant, ok := names.Closest(strings.TrimPrefix(pattern, s.Name+names.Separator), tools); ok {
			warning += fmt.Sprintf("; did you mean %q?", meant)
		}
		warnings = append(warnings, warning)
	}
	return warnings
}
