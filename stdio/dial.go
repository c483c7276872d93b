package stdio

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/child"
	"github.com/toolbus-mcp/toolbus/internal/era"
	"github.com/toolbus-mcp/toolbus/internal/era/hop"
	"github.com/toolbus-mcp/toolbus/internal/jsonrpc"
	"github.com/toolbus-mcp/toolbus/internal/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// probePatience is how long a child may ignore server/discover before it is also sent initialize.
const probePatience = 2 * time.Second

// Dial returns a connection to a server that runs as a child process, with default settings: see [Dialer.Dial].
func Dial(command string, args ...string) mcp.Conn {
	return new(Dialer).Dial(command, args...)
}

// A Dialer holds the settings for starting servers. The zero value is ready for use.
type Dialer struct {
	mcp.DialOptions

	// Env holds KEY=VALUE pairs. The child gets these and a small base, such as
	// PATH and HOME, but none of this process's other variables, which may be secrets.
	Env []string

	// Dir is the child's working folder. Empty means this process's.
	Dir string

	// Stderr gets a copy of the child's standard error. Its last lines are in the error of a call that the child dies in.
	Stderr io.Writer

	// Shared lets all callers use one process, and so see each other's state.
	// Otherwise each caller gets its own. A shared legacy server cannot ask questions.
	Shared bool

	// Prepare, if not nil, is called before each start. It may change the command's
	// path, arguments and environment, as a sandbox does, or refuse it. The function
	// that it returns, if not nil, is called once with why the child ended or did
	// not start; it cleans up, and may reword that error.
	Prepare func(*exec.Cmd) (ended func(error) error, err error)
}

// Dial returns a connection that starts the command on first use, and again if
// it dies. Close ends the child and every process that it started.
func (d *Dialer) Dial(command string, args ...string) mcp.Conn {
	spec := child.Spec{Command: command, Args: args, Env: d.Env, Dir: d.Dir, Stderr: d.Stderr, Prepare: d.Prepare}
	return d.dial(func(context.Context) (stream, error) {
		process, err := child.Start(spec)
		if err != nil {
			return stream{}, err
		}
		return stream{process.Stdout, process.Stdin, process.Stop}, nil
	})
}

// DialStream is like Dial for a server at the other end of any byte stream, such
// as a Unix socket. Open is called for each stream that is needed.
func (d *Dialer) DialStream(open func(context.Context) (io.ReadWriteCloser, error)) mcp.Conn {
	return d.dial(func(ctx context.Context) (stream, error) {
		conn, err := open(ctx)
		if err != nil {
			return stream{}, err
		}
		return stream{conn, conn, func() error {
			conn.Close()
			return errors.New("the stream was closed")
		}}, nil
	})
}

// A stream leads to one server. Stop may be called many times; it ends the reading, and says how the server ended.
type stream struct {
	io.Reader
	io.Writer
	stop func() error
}

func (d *Dialer) dial(open func(context.Context) (stream, error)) mcp.Conn {
	return era.Dial(era.Transport{
		Patience: probePatience,
		Shared:   d.Shared,
		Open: func(ctx context.Context, options mcp.DialOptions, receive hop.Receiver) (hop.Link, error) {
			s, err := open(ctx)
			if err != nil {
				return nil, err
			}
			l := &link{stream: s, out: lineWriter{w: s.Writer, trace: options.Trace}, read: make(chan struct{})}
			l.Mux = hop.NewMux(l.send, receive, options.Logger)
			go l.receive(options)
			return l, nil
		},
	}, d.DialOptions)
}

// A link is a [hop.Link] over one stream.
type link struct {
	*hop.Mux
	stream stream
	out    lineWriter
	read   chan struct{} // closed when the reading has ended
}

// send leaves the writing to another goroutine, so that a server that does not read cannot hold a caller past its ctx.
func (l *link) send(ctx context.Context, msg *jsonrpc.Message) error {
	if _, err := l.out.queue(ctx, msg); err != nil {
		if ctx.Err() != nil {
			return err
		}
		return fmt.Errorf("%w: %w", hop.ErrNotSent, err)
	}
	l.out.flushSoon(l.Calls() > 1, func(error) { l.stream.stop() })
	return nil
}

func (l *link) receive(options mcp.DialOptions) {
	defer close(l.read)
	in := lineReader{r: l.stream.Reader, limits: options.Limits}
	for {
		line, msg, err := in.next()
		if err != nil {
			l.End(l.stream.stop())
			return
		}
		if msg == nil {
			continue
		}
		if options.Trace != nil {
			options.Trace(false, line)
		}
		// A line of the server's own log may be JSON too, and may have an "id".
		if msg.Invalid != nil && (msg.ID == nil || !looksLikeRPC(line)) {
			options.Logger.Warn("skipped a line of the server's output that is no MCP message",
				"line", string(line[:min(len(line), 200)]), "error", msg.Invalid.Message)
			continue
		}
		l.Deliver(msg)
	}
}

func looksLikeRPC(line []byte) bool {
	return rawjson.Get(line, "jsonrpc") != nil || rawjson.Get(line, "result") != nil
}

// Close implements [hop.Link].
func (l *link) Close() error {
	l.End(errors.New("the connection was closed"))
	ctx, cancel := context.WithTimeout(context.Background(), cancelTime)
	defer cancel()
	l.out.drain(ctx) // The last thing sent is often a cancellation.
	l.stream.stop()
	<-l.read
	return nil
}
