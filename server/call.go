package server

import (
	"context"
	"math"
	"sync"

	"github.com/toolbus-mcp/toolbus/internal/wire/scratch"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A call is one request in flight, and the context that its function gets.
type call struct {
	context.Context
	server  *Server
	req     *mcp.Request
	feature string // the name or template that serves it, for the log

	loan *scratch.Loan // for the result; nil unless that goes straight to a transport

	dialog       dialog
	task         *task // if the function runs in one
	mayStartTask bool

	// notifying is held during Notify, so that the call cannot end under a notification.
	notifying  sync.Mutex
	ended      bool
	progressed bool
	progress   float64
}

type callKey struct{}

func (c *call) Value(key any) any {
	if key == (callKey{}) {
		return c
	}
	return c.Context.Value(key)
}

func callFrom(ctx context.Context) *call {
	c, _ := ctx.Value(callKey{}).(*call)
	return c
}

func (c *call) end() {
	c.notifying.Lock()
	defer c.notifying.Unlock()
	c.ended = true
}

// notify sends the client a notification, if it can take one and the call is still running.
func (c *call) notify(n mcp.Notification) {
	c.notifying.Lock()
	defer c.notifying.Unlock()
	if c.req.Notify != nil && !c.ended && c.Err() == nil {
		c.req.Notify(n)
	}
}

// RequestFrom returns the request that a feature's function is serving, or nil
// for any other context. The request must not be changed.
func RequestFrom(ctx context.Context) *mcp.Request {
	if c := callFrom(ctx); c != nil {
		return c.req
	}
	return nil
}

// Progress tells the client how far the call has come. Total is zero if unknown.
//
// It does nothing unless the client asked for progress, the call is still
// running, and done is greater than the last time. Any goroutine may call it.
// In a task it sets the status message, whether or not the client asked.
func Progress(ctx context.Context, done, total float64, message string) {
	c := callFrom(ctx)
	if c == nil || !c.req.WantsProgress && c.task == nil || !finite(done) {
		return
	}
	if !finite(total) {
		total = 0
	}
	c.notifying.Lock()
	defer c.notifying.Unlock()
	if c.ended || c.Err() != nil || c.progressed && done <= c.progress {
		return
	}
	c.progressed, c.progress = true, done
	if c.task != nil {
		c.task.report(done, total, message)
		return
	}
	params, _ := mcp.ObjectOf(mcp.Progress{Progress: done, Total: total, Message: message}) // Finite numbers always encode.
	c.req.Notify(mcp.Notification{Method: mcp.NotifyProgress, Params: params})
}

func finite(x float64) bool {
	return !math.IsNaN(x) && !math.IsInf(x, 0)
}
