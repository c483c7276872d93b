// Package era puts the two eras of MCP behind one face, for the transports. A
// [Server] picks the era of each message that a client sends, and a [Conn] finds
// the era of a server. The packages modern and legacy do the converting.
package era

import (
	"cmp"
	"context"
	"log/slog"
	"sync/atomic"

	"github.com/toolbus-mcp/toolbus/internal/async"
	"github.com/toolbus-mcp/toolbus/internal/era/hop"
	"github.com/toolbus-mcp/toolbus/internal/era/legacy"
	"github.com/toolbus-mcp/toolbus/internal/serving"
	"github.com/toolbus-mcp/toolbus/internal/share"
	"github.com/toolbus-mcp/toolbus/internal/wire/jsonrpc"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A Server is what all the clients of one Handler share on one transport.
type Server struct {
	// Handler never panics, keeps within Limits, and fails only with an [*mcp.Error].
	Handler mcp.Handler
	Limits  mcp.Limits
	Logger  *slog.Logger
	Clock   async.Clock

	// LimitLog is also for the limits that a transport keeps itself.
	LimitLog *share.Log

	// Endpoint is what the transport puts into the context of each request.
	Endpoint serving.Endpoint

	// Drain ends every subscription, now and later, and lets other calls run on. Draining is done from then.
	Drain    context.CancelFunc
	Draining context.Context

	calls, legacyCalls, subscriptions *share.Quota

	stopping atomic.Bool
	followed async.AwaitedTasks
}

// NewServer returns a Server for h. Zero limits and a nil logger mean the defaults.
func NewServer(h mcp.Handler, limits mcp.Limits, logger *slog.Logger) *Server {
	s := &Server{Limits: limits.OrDefaults(), Logger: cmp.Or(logger, slog.Default())}
	s.Endpoint.Logger = s.Logger
	s.LimitLog = share.NewLog(s.Logger)
	s.calls = share.NewQuota("Limits.Calls", s.Limits.Calls, s.LimitLog)
	s.legacyCalls = share.NewQuota("Limits.Calls", s.Limits.Calls, s.LimitLog)
	s.Endpoint.Routes = share.NewRoutes(s.calls, s.legacyCalls)
	s.subscriptions = share.NewQuota("Limits.Subscriptions", s.Limits.Subscriptions, s.LimitLog)
	s.Draining, s.Drain = context.WithCancel(context.Background())
	s.Handler = s.limit(hop.Shield(h, s.Logger))
	return s
}

func (s *Server) limit(next mcp.Handler) mcp.Handler {
	return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		quota := s.calls
		if req.Method == mcp.MethodListen {
			quota = s.subscriptions
			var cancel context.CancelFunc
			ctx, cancel = context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(s.Draining, cancel)()
			var unfollow func()
			req, unfollow = s.followed.Listen(req)
			defer unfollow()
		}
		held, ok := quota.Acquire(ctx)
		if !ok {
			return nil, quota.Refuse(ctx)
		}
		defer quota.Release(held)
		res, err := next.ServeMCP(ctx, req)
		if req.Method == mcp.MethodListen && ctx.Err() != nil {
			return &mcp.Result{}, nil
		}
		s.followed.Note(req, res)
		return res, err
	})
}

// IsModern reports whether a message, by its own content, is of the modern era.
func IsModern(msg *jsonrpc.Message) bool {
	if version := msg.Meta.Get(hop.MetaVersion); version != nil {
		return len(version) < 2 || !legacy.Revision(version[1:len(version)-1]).IsKnown()
	}
	return msg.Method == mcp.MethodDiscover || msg.Meta.Get(mcp.MetaClientCapabilities) != nil
}
