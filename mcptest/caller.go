package mcptest

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/mcp"
)

// A testConn gives each caller a connection of their own, as real clients have.
// A stream on stdio has one caller for life, so the same person with other scopes needs another.
type testConn struct {
	revision string
	dial     func(*mcp.Caller) mcp.Conn // takes nil for requests that name no caller
	unnamed  mcp.Conn

	mu     sync.Mutex
	named  map[callerKey]mcp.Conn
	closed bool
}

type callerKey struct {
	access  string
	expires time.Time
}

func newTestConn(t testing.TB, revision string, dial func(*mcp.Caller) mcp.Conn) *testConn {
	c := &testConn{revision: revision, dial: dial, unnamed: dial(nil), named: map[callerKey]mcp.Conn{}}
	t.Cleanup(func() { c.Close() })
	return c
}

// ServeMCP implements [mcp.Handler].
func (c *testConn) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	return c.connFor(ctx).ServeMCP(ctx, req)
}

func (c *testConn) connFor(ctx context.Context) mcp.Conn {
	// Naming the zero Caller is not the same as naming none: it has no scopes, even on stdio.
	if empty := context.Background(); mcp.CopyCaller(empty, ctx) == empty {
		return c.unnamed
	}
	caller := mcp.CallerFrom(ctx)
	key := callerKey{caller.AccessKey(), caller.Expires}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return c.unnamed // It refuses every request.
	}
	if c.named[key] == nil {
		c.named[key] = c.dial(&caller)
	}
	return c.named[key]
}

// Close implements [mcp.Conn].
func (c *testConn) Close() error {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	err := c.unnamed.Close()
	for _, conn := range c.named {
		err = errors.Join(err, conn.Close())
	}
	return err
}

// callerTokens names the callers of one test server. A token is random, and means
// something only in this table, so nothing that is sent can claim a caller elsewhere.
type callerTokens struct {
	callers sync.Map // from an Authorization header to its mcp.Caller
}

// issue returns the header with which a client is the caller.
func (ct *callerTokens) issue(caller mcp.Caller) http.Header {
	authorization := "Bearer " + rand.Text()
	ct.callers.Store(authorization, caller)
	return http.Header{"Authorization": {authorization}}
}

func (ct *callerTokens) authorize(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if caller, ok := ct.callers.Load(r.Header.Get("Authorization")); ok {
			r = r.WithContext(mcp.WithCaller(r.Context(), caller.(mcp.Caller)))
		}
		next.ServeHTTP(w, r)
	})
}
