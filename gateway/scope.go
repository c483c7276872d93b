package gateway

import (
	"context"

	"github.com/toolbus-mcp/toolbus/mcp"
)

// A Scope fits a gateway to one user in the same process, such as one conversation of a host.
// It travels in the context, so Middleware may stand between them. With one, [FindTools],
// [CallReadTool] and [CallTool] answer even if search is off.
type Scope struct {
	Off      []string // servers of which nothing is listed or found
	MaxTools int      // if above zero, the most tools that the model takes
	Patient  bool     // a search waits until every tool has its vector

	// Unlisted, if not nil, hears from a list of each tool that only a search finds.
	Unlisted func(name string)

	// Applied, if not nil, is called when a gateway leaves the servers that are Off out of its answer.
	// Another Handler knows nothing of scopes, and answers for all its servers.
	Applied func()

	// Results, if not nil, says that the user keeps large results itself, and returns the text of one.
	// The gateway then stores none and does not list [ReadResult], and [LoadResult] asks this.
	Results func(handle string) (string, bool)
}

type scopeKey struct{}

// WithScope returns a context whose requests have s. So does the work that they start with [mcp.Detach].
func WithScope(ctx context.Context, s Scope) context.Context {
	return mcp.Carry(ctx, func(values context.Context) context.Context { return context.WithValue(values, scopeKey{}, s) })
}

func scopeFrom(ctx context.Context) (Scope, bool) {
	s, ok := ctx.Value(scopeKey{}).(Scope)
	return s, ok
}
