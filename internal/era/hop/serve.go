package hop

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"

	"github.com/toolbus-mcp/toolbus/mcp"
)

// Shield returns a Handler that never panics, and whose every error is an
// [*mcp.Error] that is fit for a client. What it keeps from the client it logs.
func Shield(h mcp.Handler, logger *slog.Logger) mcp.Handler {
	return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (res *mcp.Result, err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			} else if res == nil && err == nil {
				err = errors.New("the Handler returned neither a result nor an error")
			}
			if err == nil {
				return
			}
			public, hidden := expose(ctx, err)
			if hidden {
				logger.ErrorContext(ctx, "request failed", "method", req.Method, "name", req.Name, "error", err)
			}
			res, err = nil, public
		}()
		return h.ServeMCP(ctx, req)
	})
}

// Public returns err as a client may see it.
func Public(ctx context.Context, err error) *mcp.Error {
	public, _ := expose(ctx, err)
	return public
}

// expose returns what a client may know of err, and whether that hides anything.
func expose(ctx context.Context, err error) (public *mcp.Error, hidden bool) {
	if ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx))) {
		if cause, ok := errors.AsType[*mcp.Error](context.Cause(ctx)); ok {
			return cause, false
		}
		if ctx.Err() == context.DeadlineExceeded {
			return mcp.Errorf(mcp.CodeInternal, "the request was cancelled: it ran past a deadline on the server"), false
		}
		return mcp.Errorf(mcp.CodeInternal, "the request was cancelled"), false
	}
	if public, ok := errors.AsType[*mcp.Error](err); ok {
		// Passed on, these two would tell the client that its own hop is at fault.
		if !public.FromPeer || public.Code != mcp.CodeHeaderMismatch && public.Code != mcp.CodeUnsupportedVersion {
			return public, false
		}
	}
	if errors.Is(err, mcp.ErrInterrupted) {
		return mcp.Errorf(mcp.CodeInternal, "%v", mcp.ErrInterrupted), true
	}
	return mcp.Errorf(mcp.CodeInternal, "internal error; the server's log has the cause"), true
}

// Log gives the operator a server's log message that no caller takes.
func Log(logger *slog.Logger, n mcp.Notification) {
	level := slog.LevelDebug
	if mcp.LevelWarning.Admits(mcp.LogLevel(n.Params.Text("level"))) {
		level = slog.LevelWarn
	}
	logger.Log(context.Background(), level, "server log", "severity", n.Params.Text("level"), "data", string(n.Params.Get("data")))
}
