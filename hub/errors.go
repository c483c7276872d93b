package hub

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/toolbus-mcp/toolbus/auth"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/internal/setting"
	"github.com/toolbus-mcp/toolbus/internal/suggest"
	"github.com/toolbus-mcp/toolbus/mcp"
)

var (
	errClosed      = errors.New("the hub is closed")
	errOutsideCall = mcp.Errorf(mcp.CodeInvalidRequest, "the user can only be asked during a call")
	errNoGateway   = errors.New("the hub's mode is for single servers; open it in the mode Serve")
)

// A SetupError says that the config, an option or one of Toolbus's files has to be mended. To try again is no use.
type SetupError struct {
	Err error
}

func (e *SetupError) Error() string { return e.Err.Error() }
func (e *SetupError) Unwrap() error { return e.Err }

func setupErrorf(format string, args ...any) error {
	return &SetupError{fmt.Errorf(format, args...)}
}

// A RateLimitError is the refusal of a call in the mode [Direct], because a rate limit is used up.
type RateLimitError struct {
	Limit guard.Limit
}

func (e *RateLimitError) Error() string {
	return fmt.Sprintf("the rate limit for %s, %d in %s, is used up; try again later", e.Limit.Tool, e.Limit.Calls, setting.Duration(e.Limit.Per))
}

// explain makes an error of s fit to leave the process: it takes the secrets out, and adds the cure for a missing login.
func (h *Hub) explain(s config.Server, err error) error {
	text := err.Error()
	if errors.Is(err, auth.ErrLoginRequired) {
		text += "; run: " + h.LoginCommand(s)
	} else if _, refused := errors.AsType[*mcp.Error](err); refused {
		return h.options.Secrets.hideInRefusal(err)
	}
	return &reworded{h.options.Secrets.Replace(text), err}
}

// command returns a toolbus command for a message to suggest, which uses the Hub's config.
func (h *Hub) command(args string) string { return suggest.Command(args, h.options.ConfigFlag) }

// An explainedConn passes its errors through explain.
type explainedConn struct {
	mcp.Conn
	hub    *Hub
	server config.Server
}

func (c *explainedConn) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	res, err := c.Conn.ServeMCP(ctx, req)
	if err != nil {
		return nil, c.hub.explain(c.server, err)
	}
	return res, nil
}

// reworded is an error with another text.
type reworded struct {
	text  string
	cause error
}

func (e *reworded) Error() string { return e.text }
func (e *reworded) Unwrap() error { return e.cause }

// A sizeHintConn has the error for an answer that is too large name the setting that the user has, and not the library's.
type sizeHintConn struct {
	mcp.Conn
	setting string
}

func (c *sizeHintConn) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	res, err := c.Conn.ServeMCP(ctx, req)
	refusal, ok := errors.AsType[*mcp.Error](err)
	if !ok {
		return res, err
	}
	size, ok := errors.AsType[*mcp.TooLargeError](refusal)
	if !ok {
		return res, err
	}
	hint := fmt.Sprintf("the message is larger than %d bytes; %s raises the limit", size.Limit, c.setting)
	return nil, &mcp.Error{Code: refusal.Code, Message: strings.Replace(refusal.Message, size.Error(), hint, 1), Cause: size}
}

// A deadConn answers every request with the reason why there is no connection.
type deadConn struct{ err error }

func (c deadConn) ServeMCP(context.Context, *mcp.Request) (*mcp.Result, error) { return nil, c.err }

func (deadConn) Close() error { return nil }
