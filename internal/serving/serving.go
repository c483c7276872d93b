// Package serving puts the transport that serves a request into its context. So a
// Handler behind any Middleware can tell how it was reached, and report the tasks that it starts.
package serving

import (
	"context"
	"log/slog"
	"sync"
)

// An Endpoint is one stdio connection or one HTTP endpoint.
type Endpoint struct {
	// IsHTTP means that callers are strangers until something names them,
	// and that a request's context may be reused once the request has ended.
	IsHTTP bool

	Logger *slog.Logger

	// Routes is for share.RoutesFrom. It has no type here, since package share imports this one.
	Routes any

	warnUnnamed sync.Once

	mu     sync.Mutex
	tasks  map[*func()]struct{} // what interrupts each running task
	closed bool
}

// A Context is its parent with an Endpoint. It is a struct so that it can share a request's allocation.
type Context struct {
	context.Context
	Endpoint *Endpoint
}

type endpointKey struct{}

// Value implements [context.Context].
func (c *Context) Value(key any) any {
	if key == (endpointKey{}) {
		return c.Endpoint
	}
	return c.Context.Value(key)
}

// From returns the Endpoint that serves ctx, or nil for a call in process.
func From(ctx context.Context) *Endpoint {
	e, _ := ctx.Value(endpointKey{}).(*Endpoint)
	return e
}

// WarnUnnamed tells the operator, once, why a request with no caller was refused.
func (e *Endpoint) WarnUnnamed(scopes []string) {
	e.warnUnnamed.Do(func() {
		e.Logger.Warn("refused a request that needs scopes, since nothing names its caller: "+
			"use auth.Protect, or call mcp.WithCaller in your own middleware or in mcphttp.Server.Authorize", "scopes", scopes)
	})
}
