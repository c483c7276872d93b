package era

import (
	"context"
	"errors"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/era/hop"
	"github.com/toolbus-mcp/toolbus/internal/lifetime"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// listen keeps a subscription open across lost connections and restarts. The
// client sees one acknowledgement, and after each gap a notice for everything
// that may have changed unseen. It does not start a server that was stopped for lack of use.
func (c *Conn) listen(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	acknowledged := false
	use := useOf(req)
	notify := func(n mcp.Notification) {
		if n.Method == mcp.NotifySubscribed && acknowledged {
			announceAll(n, req.Notify)
			return
		}
		acknowledged = acknowledged || n.Method == mcp.NotifySubscribed
		req.Notify(n)
	}
	for failures := 1; ; failures++ {
		began := time.Now()
		res, ending, err := c.listenOnce(ctx, req, use, notify)
		refusal, refused := errors.AsType[*mcp.Error](err)
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case c.ctx.Err() != nil:
			return nil, context.Cause(c.ctx)
		case ending == lifetime.Changed:
			failures = 0
		case acknowledged && ending != "" && ending != lifetime.Failed:
			c.awaitStart(ctx, req)
			failures = 0
		case refused && refusal.Code != mcp.CodeInternal:
			return nil, err
		case !acknowledged && (failures > 1 || !errors.Is(err, hop.ErrNotSent)):
			return res, err
		case time.Since(began) >= steadyTime+maxBackoff:
			failures = 1
		}
		select {
		case <-time.After(backoff(failures)):
		case <-ctx.Done():
		case <-c.ctx.Done():
		}
	}
}

// listenOnce subscribes to one upstream. If that has ended, it also returns why.
func (c *Conn) listenOnce(ctx context.Context, req *mcp.Request, use use, notify func(mcp.Notification)) (*mcp.Result, lifetime.Reason, error) {
	if ctx.Err() != nil {
		return nil, "", context.Cause(ctx)
	}
	s, err := c.acquire(ctx, req, use)
	if errors.Is(err, errRevoked) {
		return nil, lifetime.Revoked, err
	}
	if err != nil {
		return nil, "", err
	}
	began := time.Now()
	attempt := *req
	attempt.Notify = func(n mcp.Notification) {
		c.mu.Lock()
		switch n.Method {
		case mcp.NotifyTask:
			s.trackTask(n.Params)
		case mcp.NotifyToolsChanged, mcp.NotifyPromptsChanged, mcp.NotifyResourcesChanged:
			s.isChanging = s.isChanging || time.Since(began) >= steadyTime // Many announce their first lists as they start.
		}
		c.mu.Unlock()
		notify(n)
	}
	res, err := c.serveOn(ctx, s, use, &attempt)
	c.mu.Lock()
	defer c.mu.Unlock()
	return res, s.reason, err
}

// awaitStart returns when another request has started the upstream that serves req, or when ctx or c has ended.
func (c *Conn) awaitStart(ctx context.Context, req *mcp.Request) {
	caller := c.slotCaller(ctx)
	for {
		c.mu.Lock()
		s := c.slots[c.keyFor(caller, req)]
		runs := s != nil && s.isReady() && s.isLive()
		started := c.started
		c.mu.Unlock()
		if runs {
			return
		}
		select {
		case <-started:
		case <-ctx.Done():
			return
		case <-c.ctx.Done():
			return
		}
	}
}

// announceAll sends a change notice for each thing that an acknowledgement covers.
func announceAll(ack mcp.Notification, notify func(mcp.Notification)) {
	var granted mcp.Subscription
	rawjson.Unmarshal(ack.Params.Get("notifications"), &granted)
	hop.AnnounceAll(granted, notify)
}
