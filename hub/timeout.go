package hub

import (
	"context"
	"fmt"
	"time"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/setting"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// limitTime returns conn under the entry's "timeout", if it has one.
func limitTime(conn mcp.Conn, s config.Server) mcp.Conn {
	if s.Timeout <= 0 {
		return conn
	}
	late := fmt.Sprintf(`no answer came within %s, the "timeout" in the config's entry %q`, setting.Duration(s.Timeout), s.Name)
	return &timedConn{
		Conn:     conn,
		limit:    s.Timeout,
		callLate: &reworded{late + "; the call was cancelled, and may have run", context.DeadlineExceeded},
		listLate: &reworded{late + "; the call was not sent", context.DeadlineExceeded},
	}
}

// A timedConn cancels a call that takes too long, and a listing that a call waits for.
type timedConn struct {
	mcp.Conn
	limit              time.Duration
	callLate, listLate error
}

func (c *timedConn) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	late := c.callLate
	if !isCall(req) {
		if _, isList := catalog.KindOf(req.Method); !isList || !catalog.IsForCall(ctx) {
			return c.Conn.ServeMCP(ctx, req)
		}
		late = c.listLate
	}
	ctx, cancel := context.WithTimeoutCause(ctx, c.limit, late)
	defer cancel()
	res, err := c.Conn.ServeMCP(ctx, req)
	if err != nil && context.Cause(ctx) == late {
		return nil, late
	}
	return res, err
}
