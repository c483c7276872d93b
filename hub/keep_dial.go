package hub

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/hub/internal/keeper"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// keeps reports whether s runs in a keeper.
func (h *Hub) keeps(s config.Server) bool {
	if h.options.Keep == nil || h.options.HTTP || isAdHoc(s) {
		return false
	}
	return h.options.Mode == Direct || s.Shared
}

// dialLocal returns a connection to a command, in a keeper or as a child of this process.
func (h *Hub) dialLocal(s config.Server, options mcp.DialOptions) (mcp.Conn, error) {
	if !h.keeps(s) {
		return h.dialCommand(s, options)
	}
	// A keeper restarts its server after a build. A window must see that too, to list the server again.
	watched := s
	watched.Watch = s.Watch || h.options.Mode != Direct
	own, err := h.dialCommand(watched, options) // It starts nothing until it is used.
	if err != nil {
		return nil, err
	}
	warn := func(reason error) {
		h.report("warning: the server %q is not kept, and ends with this process: %v", Label(s), reason)
	}
	spec, err := h.keptSpec(s, options)
	if err != nil {
		warn(err)
		return own, nil
	}
	keep := h.options.Keep
	dialer := keeper.Dialer{DialOptions: options, Socket: spec.Socket, Command: keep.Command, Spec: spec}
	dialer.Lifetime = h.keeperLifetime(s)
	dialer.OnStart = func(status keeper.Status) {
		if keep.OnStart != nil {
			keep.OnStart(keptServer(spec.Socket, status))
		}
	}
	if h.options.Mode == Direct { // A window needs the server only while it is connected.
		dialer.Linger = spec.Status.Idle
	}
	if h.options.Stderr != nil {
		dialer.Stderr = h.options.Stderr()
	}
	return &keptConn{kept: dialer.Dial(), own: own, warn: warn}, nil
}

// A keptConn uses a keeper, or else a child of its own from the first time that none is available.
type keptConn struct {
	kept, own mcp.Conn
	warn      func(reason error)
	usesOwn   atomic.Bool
}

func (c *keptConn) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	if !c.usesOwn.Load() {
		res, err := c.kept.ServeMCP(ctx, req)
		unavailable, ok := errors.AsType[*keeper.UnavailableError](err)
		if !ok {
			return res, err
		}
		if !c.usesOwn.Swap(true) {
			c.warn(unavailable.Err)
		}
	}
	return c.own.ServeMCP(ctx, req)
}

func (c *keptConn) Close() error { return errors.Join(c.kept.Close(), c.own.Close()) }
