package async

import (
	"context"
	"sync"

	"github.com/toolbus-mcp/toolbus/mcp"
)

// A Handover is the context of work that may be parked. It is never cancelled. It has
// all its request's values while that request waits, and then only what [mcp.Detach] keeps.
type Handover struct {
	context.Context // empty

	mu     sync.RWMutex
	values context.Context
}

// NewHandover returns a Handover with the values of a request.
func NewHandover(request context.Context) *Handover {
	return &Handover{Context: context.Background(), values: context.WithoutCancel(request)}
}

// Value implements [context.Context].
func (h *Handover) Value(key any) any {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.values.Value(key)
}

// Detach must be called before the request ends, if the work goes on.
func (h *Handover) Detach() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.values = mcp.Detach(h.values)
}

// Attach gives h the values of the request that now waits for the work.
func (h *Handover) Attach(request context.Context) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.values = context.WithoutCancel(request)
}
