package stdio

import (
	"context"
	"errors"
	"io"

	"github.com/toolbus-mcp/toolbus/mcp"
)

var errPipeEnded = errors.New("the in-process MCP connection has ended: it was closed, or the context given to stdio.Pipe is done")

// Pipe serves h in this process, with default settings, and returns the client's
// end of the connection. It is for the clients of other MCP libraries, and so for
// the agent frameworks that take them:
//
//	conn := stdio.Pipe(ctx, h)
//	&mcp.IOTransport{Reader: conn, Writer: conn} // go-sdk
//	transport.NewIO(conn, conn, nil)             // mcp-go
//
// See [Server.Pipe] for the details.
func Pipe(ctx context.Context, h mcp.Handler) io.ReadWriteCloser {
	return (&Server{Handler: h}).Pipe(ctx)
}

// Pipe serves one client in this process, and returns that client's end of the
// connection. It ignores In and Out, and may be called once for each of many clients.
//
// Every request has the caller of ctx, and the other values that [mcp.Detach] keeps.
// So ctx may be that of an HTTP request.
//
// Closing the connection cancels its running calls and tasks, and waits a moment for
// them to return. It may be closed more than once. When ctx is done, they first get
// five seconds to finish, and the client then reads [io.EOF]. Neither closes the Handler.
func (s *Server) Pipe(ctx context.Context) io.ReadWriteCloser {
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	server := *s
	server.In = serverIn
	server.Out = serverOut

	open, abort := context.WithCancel(mcp.Detach(ctx))
	serving, shutDown := context.WithCancel(open)
	unwatch := context.AfterFunc(ctx, shutDown)
	hangUp := func(cause error) {
		abort()
		serverIn.CloseWithError(errPipeEnded)
		serverOut.CloseWithError(cause)
	}
	served := make(chan struct{})
	go func() {
		defer close(served)
		defer unwatch()
		hangUp(server.serve(serving, open))
	}()
	return &clientEnd{Reader: clientIn, Writer: clientOut, hangUp: hangUp, served: served}
}

// A clientEnd is what [Server.Pipe] returns.
type clientEnd struct {
	io.Reader
	io.Writer
	hangUp func(cause error)
	served <-chan struct{}
}

// Close closes the server's ends of the pipes, so that a waiting
// Read returns [io.EOF]. Clients would log any other error as a failure.
func (c *clientEnd) Close() error {
	c.hangUp(nil)
	<-c.served
	return nil
}
