package catalog

import (
	"context"
	"errors"

	"github.com/toolbus-mcp/toolbus/client"
)

type forCallKey struct{}

// ForCall returns the context for a listing that a call waits for. Such a listing has no time limit of its own:
// the server may be busy with an earlier call, and this one would then have waited its turn if nobody had listed.
func ForCall(ctx context.Context) context.Context {
	return context.WithValue(ctx, forCallKey{}, true)
}

// IsForCall reports whether ctx comes from [ForCall].
func IsForCall(ctx context.Context) bool { return ctx.Value(forCallKey{}) != nil }

// mayBeBusy reports whether a listing failed only for time, on a server that is known to answer lists.
func (s *Server) mayBeBusy(err error) bool {
	return errors.As(err, new(*client.TimeoutError)) && s.answersLists.Load()
}
