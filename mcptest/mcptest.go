// Package mcptest runs one test over every revision and transport, so that a
// Handler is tried the way that real clients will reach it.
//
// A caller that [mcp.WithCaller] puts in a request's context reaches the Handler over
// every transport. Other values of that context reach it only in process.
package mcptest

import (
	"context"
	"io"
	"log/slog"
	"net/http/httptest"
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/testkit/wiretap"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/stdio"
)

// Run runs test as a subtest for each way to reach h: in process, and in each
// revision over stdio and over HTTP. The subtests run one after another, and all share h.
func Run(t *testing.T, h mcp.Handler, test func(t *testing.T, conn mcp.Handler)) {
	t.Helper()
	t.Run("direct", func(t *testing.T) { test(t, h) })
	for _, revision := range mcp.Versions() {
		t.Run("stdio-"+revision, func(t *testing.T) { test(t, Stdio(t, h, revision)) })
		t.Run("http-"+revision, func(t *testing.T) { test(t, HTTP(t, h, revision)) })
	}
}

// Revision returns the revision that a Handler from this package speaks. For any other it is the newest.
func Revision(conn mcp.Handler) string {
	if c, ok := conn.(*testConn); ok && c.revision != "" {
		return c.revision
	}
	return mcp.Versions()[0]
}

// Stdio serves h over the stdio transport, in memory, and returns a connection
// to it in one revision; "" leaves that open. Both ends stop with the test.
func Stdio(t testing.TB, h mcp.Handler, revision string) mcp.Conn {
	dialer := stdio.Dialer{DialOptions: options(t, revision)}
	s := &stdio.Server{Handler: h, Logger: dialer.Logger}
	open := func(ctx context.Context) (io.ReadWriteCloser, error) {
		return s.Pipe(context.WithoutCancel(ctx)), nil // It has the caller for whom the stream was opened.
	}
	return newTestConn(t, revision, func(*mcp.Caller) mcp.Conn { return dialer.DialStream(open) })
}

// HTTP is like [Stdio], over HTTP on a loopback port.
func HTTP(t testing.TB, h mcp.Handler, revision string) mcp.Conn {
	dialer := mcphttp.Dialer{DialOptions: options(t, revision)}
	var tokens callerTokens
	s := &mcphttp.Server{Handler: h, Logger: dialer.Logger, Authorize: tokens.authorize}
	web := httptest.NewServer(s)
	t.Cleanup(func() {
		s.Close()
		web.Close()
	})
	return newTestConn(t, revision, func(caller *mcp.Caller) mcp.Conn {
		own := dialer
		if caller != nil {
			own.Header = tokens.issue(*caller)
		}
		return own.Dial(web.URL)
	})
}

func options(t testing.TB, revision string) mcp.DialOptions {
	options := mcp.DialOptions{Protocol: revision, Logger: slog.New(slog.NewTextHandler(t.Output(), nil))}
	if wiretap.New != nil {
		options.Trace = wiretap.New(t)
	}
	return options
}
