package keeper

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/toolbus-mcp/toolbus/mcp"
)

// A client is the keeper's Handler for one connection.
type client struct {
	server      mcp.Handler
	caller      mcp.Caller
	startFailed *atomic.Bool // the keeper's: whether the last request of any client found no server
	greeted     atomic.Bool

	mu      sync.Mutex
	waiting map[string]*mcp.Request // the requests whose questions it has not answered, by their state
}

func (c *client) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	// A connection opens with a discovery, which is about the socket. The server need not wake for it.
	if !c.greeted.Swap(true) && req.Method == mcp.MethodDiscover {
		return &mcp.Result{}, nil
	}
	res, err := c.server.ServeMCP(mcp.WithCaller(ctx, c.caller), req)
	c.startFailed.Store(failedToStart(ctx, err))
	c.track(req, res)
	if err != nil {
		return nil, packError(err)
	}
	return packResult(req, res), nil
}

// failedToStart reports whether a request's error means that there was no server to take it.
func failedToStart(ctx context.Context, err error) bool {
	_, refused := errors.AsType[*mcp.Error](err)
	return err != nil && ctx.Err() == nil && !refused && !errors.Is(err, mcp.ErrInterrupted)
}

func (c *client) track(req *mcp.Request, res *mcp.Result) {
	asks := res != nil && res.Type == mcp.InputRequired && res.State != ""
	if !asks && req.State == "" {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.waiting, req.State)
	if asks {
		c.waiting[res.State] = &mcp.Request{Method: req.Method, Name: req.Name, Params: req.Params, Meta: req.Meta, State: res.State}
	}
}

// abandonQuestions is for when the client has gone. A legacy server keeps a call open while it
// waits for an answer. A retry that is already cancelled ends that call, and sends nothing again.
func (c *client) abandonQuestions() {
	cancelled, cancel := context.WithCancel(mcp.WithCaller(context.Background(), c.caller))
	cancel()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, retry := range c.waiting {
		c.server.ServeMCP(cancelled, retry)
	}
}
