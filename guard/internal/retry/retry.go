// Package retry ends a call that waits for answers which a guard will not let through.
package retry

import (
	"context"

	"github.com/toolbus-mcp/toolbus/mcp"
)

// Abandon lets a server drop what it holds for a retry that will not be sent, as [mcp.Resolve] does.
func Abandon(ctx context.Context, server mcp.Handler, retry *mcp.Request) {
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	unanswered := *retry
	unanswered.Answers = nil
	server.ServeMCP(ctx, &unanswered)
}
