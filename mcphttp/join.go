package mcphttp

import (
	"context"
	"net"
	"net/http"

	"github.com/toolbus-mcp/toolbus/internal/wire/scratch"
)

// bufferedBytes is the size of net/http's buffer. It sends a longer response in two
// writes, which cost two packets and may wake the client twice.
const bufferedBytes = 4 << 10

var packets scratch.Pool

type connKey struct{}

// withConn is an [http.Server.ConnContext] that lets [joinWrites] find the connection.
func withConn(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, conn)
}

// withoutConn hides a connection that is not r's own: a Handler may serve r in process, with the context of its call.
func withoutConn(r *http.Request) *http.Request {
	if r.Context().Value(connKey{}) == nil {
		return r
	}
	return r.WithContext(withConn(r.Context(), nil))
}

func (c *lazyConn) Write(p []byte) (int, error) {
	if !c.isJoining {
		return c.TCPConn.Write(p)
	}
	c.joined = append(c.joined, p...)
	return len(p), nil
}

// joinWrites holds back what is written to w until send is called, if the connection is one of [Server.Serve].
func joinWrites(ctx context.Context, w http.ResponseWriter) (send func()) {
	c, ok := ctx.Value(connKey{}).(*lazyConn)
	if !ok || !isUnwrapped(w) {
		return func() {}
	}
	buffer := packets.Get()
	c.isJoining = true
	c.joined = buffer.Bytes()
	return func() {
		defer buffer.Release()
		flush(w)
		buffer.Set(c.joined)
		c.isJoining = false
		c.joined = nil
		if _, err := c.Write(buffer.Bytes()); err != nil {
			c.Close() // Net/http has not seen the failure, and would go on to the next request.
		}
	}
}
