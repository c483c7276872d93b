package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/toolbus-mcp/toolbus/mcp"
)

// slowMethods run an author's code, so they ask for progress, which keeps a healthy call from looking idle.
var slowMethods = []string{mcp.MethodCallTool, mcp.MethodReadResource, mcp.MethodGetPrompt}

// An exchange is one request together with its retries and its task's polls, all under one set of time limits.
type exchange struct {
	client     *Client
	req        mcp.Request
	dog        *watchdog
	onProgress func(mcp.Progress)
	onNotify   func(mcp.Notification)
}

// begin returns the exchange for req and the context to run it in. The caller stops its watchdog.
func (c *Client) begin(ctx context.Context, req *mcp.Request) (context.Context, *exchange) {
	x := &exchange{client: c, req: *req, onNotify: req.Notify}
	ctx, x.onProgress = c.takeProgress(ctx)
	idle, total := cmp.Or(c.IdleTimeout, DefaultIdleTimeout), cmp.Or(c.Timeout, DefaultTimeout)
	if req.Method == mcp.MethodListen {
		idle, total = -1, -1
	}
	ctx, x.dog = watch(ctx, &c.clock, idle, total)

	x.req.Meta = c.meta()
	for _, m := range req.Meta {
		x.req.Meta = x.req.Meta.With(m.Name, m.Value)
	}
	x.req.WantsProgress = req.WantsProgress || slices.Contains(slowMethods, req.Method)
	x.req.Notify = x.notify
	return ctx, x
}

// resolve answers questions until there is a complete result or, for a tool call, a task.
func (x *exchange) resolve(ctx context.Context) (*mcp.Result, error) {
	res, err := mcp.Resolve(ctx, (*cachedHandler)(x.client), &x.req, x.answer)
	return checkResult(ctx, x.req.Method, res, err)
}

func checkResult(ctx context.Context, method string, res *mcp.Result, err error) (*mcp.Result, error) {
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, err
	case res == nil:
		return nil, fmt.Errorf("the server answered %s with no result", method)
	case res.Type == mcp.Complete, res.Type == mcp.TaskCreated && method == mcp.MethodCallTool:
		return res, nil
	}
	return nil, fmt.Errorf("the server answered %s with a result of type %q, which this client did not ask for", method, res.Type)
}

func (x *exchange) answer(ctx context.Context, q mcp.Question) (json.RawMessage, error) {
	x.dog.pause()
	defer x.dog.heard()
	return x.client.Answer(ctx, q)
}

func (x *exchange) notify(n mcp.Notification) {
	x.dog.heard()
	switch c := x.client; n.Method {
	case mcp.NotifyProgress:
		if p := (mcp.Progress{}); x.onProgress != nil && n.Params.Decode(&p) == nil {
			x.onProgress(p)
		}
	case mcp.NotifyLog:
		if m := (mcp.LogMessage{}); c.OnLog != nil && n.Params.Decode(&m) == nil && c.logLevel().Admits(m.Level) {
			c.OnLog(m)
		}
	default:
		c.cache.hear(n)
	}
	if x.onNotify != nil {
		x.onNotify(n)
	}
}

// hasCode reports whether err is an [*mcp.Error] with one of these codes.
func hasCode(err error, codes ...int) bool {
	refusal, ok := errors.AsType[*mcp.Error](err)
	return ok && slices.Contains(codes, refusal.Code)
}
