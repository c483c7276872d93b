package keeper

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/lifetime"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/stdio"
)

// logDrainTime is how long a closing connection waits for the rest of a log.
const logDrainTime = time.Second

// An UnavailableError means that no keeper could be reached or started, so the request was not sent.
type UnavailableError struct{ Err error }

func (e *UnavailableError) Error() string { return fmt.Sprintf("no keeper is available: %v", e.Err) }

// A Dialer holds the settings for reaching one keeper.
type Dialer struct {
	// DialOptions apply to the socket. Those for the server itself belong in the Spec.
	// Their Logger also gets what the keeper logs while this client is connected.
	mcp.DialOptions

	Socket string

	// Command starts the keeper if there is none. That gets Spec from [ReadSpec].
	Command []string
	Spec    any

	// Linger is how long the keeper stays after this client has left. Negative means for ever.
	Linger time.Duration

	// Stderr, if not nil, gets the server's standard error while this client is connected.
	Stderr io.Writer

	// OnStart is called when this client has started the keeper, and a request has reached its server.
	OnStart func(Status)
}

// Dial returns a connection that reaches the keeper on first use, and again if it ends.
// Its results and errors are those that the keeper's own connection gave.
func (d Dialer) Dial() mcp.Conn {
	streams := stdio.Dialer{DialOptions: d.DialOptions, Shared: true, QuoteStderr: new(true)}
	streams.Protocol = mcp.Versions()[0]
	streams.Limits = socketLimits(d.Limits)
	c := &conn{dialer: d}
	c.Conn = unpackingConn{streams.DialStream(c.open)}
	return c
}

// A conn is a client's connection to a keeper.
type conn struct {
	mcp.Conn
	dialer      Dialer
	unannounced atomic.Pointer[Status] // of a keeper that this client has started
	outcome     lifetime.Outcome       // The socket works even while the server behind it does not.
}

func (c *conn) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	res, err := c.Conn.ServeMCP(c.outcome.Report(ctx), req)
	if _, refused := errors.AsType[*mcp.Error](err); refused {
		c.outcome.Set(ctx, nil)
	} else if req.Method != mcp.MethodListen || failedToStart(ctx, err) { // A restart ends a subscription too.
		c.outcome.Set(ctx, err)
	}
	if !failedToStart(ctx, err) {
		if status := c.unannounced.Swap(nil); status != nil {
			c.dialer.OnStart(*status)
		}
	}
	return res, err
}

func (c *conn) open(ctx context.Context) (io.ReadWriteCloser, error) {
	d := c.dialer
	l, started, err := d.connect(ctx)
	if ctx.Err() != nil && err != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, &UnavailableError{err}
	}
	if started {
		c.unannounced.Store(&l.status)
	}
	var stream io.ReadWriteCloser = l.UnixConn
	if d.Logger != nil {
		stream = d.withLog(ctx, stream, toReadLog, func(r io.Reader) { replay(r, d.Logger) })
	}
	if d.Stderr != nil {
		stream = d.withLog(ctx, stream, toReadStderr, func(r io.Reader) { io.Copy(d.Stderr, r) })
	}
	return stream, nil
}

// connect returns a link to the keeper, and whether it had to start that.
func (d Dialer) connect(ctx context.Context) (l *link, started bool, err error) {
	use := hello{Purpose: toUse, Linger: d.Linger}
	if l, err := greet(ctx, d.Socket, use); !errors.Is(err, errAbsent) {
		return l, false, err
	}
	// The keepers of the entry as it was before an edit end first: their servers may hold a port or a lock.
	dir, name := filepath.Split(d.Socket)
	survey(ctx, dir, name[:entryDigits])

	unlock, err := lock(ctx, dir)
	if err != nil {
		return nil, false, err
	}
	defer unlock()
	if l, err := greet(ctx, d.Socket, use); !errors.Is(err, errAbsent) {
		return l, false, err
	}
	if err := start(ctx, d.Command, d.Spec); err != nil {
		return nil, false, err
	}
	l, err = greet(ctx, d.Socket, use)
	return l, true, err
}

// withLog returns stream, and passes one of the keeper's logs to read until stream is closed.
func (d Dialer) withLog(ctx context.Context, stream io.ReadWriteCloser, which purpose, read func(io.Reader)) io.ReadWriteCloser {
	log, err := greet(ctx, d.Socket, hello{Purpose: which})
	if err != nil {
		return stream // If the keeper has ended, the request will say so.
	}
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		defer log.Close()
		read(log.rest)
	}()
	return &loggedStream{stream, log, copied}
}

type loggedStream struct {
	io.ReadWriteCloser
	log    *link
	copied chan struct{}
}

func (s *loggedStream) Close() error {
	s.log.CloseWrite()
	select {
	case <-s.copied:
	case <-time.After(logDrainTime):
		s.log.Close()
	}
	return s.ReadWriteCloser.Close()
}
