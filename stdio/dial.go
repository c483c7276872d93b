package stdio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/budget"
	"github.com/toolbus-mcp/toolbus/internal/child"
	"github.com/toolbus-mcp/toolbus/internal/era"
	"github.com/toolbus-mcp/toolbus/internal/era/hop"
	"github.com/toolbus-mcp/toolbus/internal/wire/jsonrpc"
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

	// Env holds KEY=VALUE pairs. The child gets these, and this process's ordinary
	// settings: PATH, HOME, and those for proxies, certificates, the display, package
	// registries and cloud accounts. It gets no other variables, which may be secrets.
	Env []string

	// Dir is the child's working folder. Empty means this process's.
	Dir string

	// Stderr gets a copy of the child's standard error.
	Stderr io.Writer

	// QuoteStderr says whether the error for a child that has died holds the last lines
	// of its standard error. If not, they go to the Logger. Set it to false where such
	// errors reach others than the operator, as a gateway's do over HTTP. Nil means
	// true, except for a child that is Shared or runs for an identified [mcp.Caller].
	QuoteStderr *bool

	// Shared lets all callers use one process, and so see each other's state.
	// Otherwise each caller gets its own. A shared legacy server cannot ask questions.
	// A shared server's log messages go to the Logger, unless QuoteStderr is true.
	Shared bool

	// Watch restarts the server, once its calls are done, when its executable
	// or a script among its arguments has changed on disk.
	Watch bool

	// Changed, if not nil, is called when Watch has found a new program, which may list something else.
	Changed func()

	// Prepare, if not nil, is called before each start. It may change the command's
	// path, arguments and environment, as a sandbox does, or refuse it. The function
	// that it returns, if not nil, is called once with why the child ended or did
	// not start; it cleans up, and may reword that error.
	Prepare func(*exec.Cmd) (ended func(error) error, err error)
}

// Dial returns a connection that starts the command on first use, and again if
// it dies. Close ends the child and every process that it started.
func (d *Dialer) Dial(command string, args ...string) mcp.Conn {
	settings := *d // Later changes to d do not reach this connection.
	crashes := &crashLog{logger: cmp.Or(d.Logger, slog.Default()), command: filepath.Base(command)}
	conn := d.dial(func(ctx context.Context) (stream, error) {
		quotes := settings.quotesStderr(mcp.CallerFrom(ctx))
		process, err := child.Start(child.Spec{
			Command: command, Args: args, Env: settings.Env, Dir: settings.Dir,
			Stderr: settings.Stderr, QuoteStderr: quotes, Prepare: settings.Prepare,
		})
		if err != nil {
			return stream{}, err
		}
		s := stream{Reader: process.Stdout, Writer: process.Stdin, stop: process.Stop, direct: directWrite(process.Stdin)}
		if !quotes {
			s.died = func() { crashes.add(process.LastStderr()) }
		}
		return s, nil
	})
	if d.Watch {
		return watch(conn, func() string { return child.ProgramStamp(command, args, settings.Dir, settings.Env) })
	}
	return conn
}

// quotesStderr reports whether a caller may read what its server writes to standard error.
func (d *Dialer) quotesStderr(caller mcp.Caller) bool {
	if d.QuoteStderr != nil {
		return *d.QuoteStderr
	}
	return !d.Shared && caller.ID() == ""
}

// A crashLog gives the operator the standard error that errors leave out.
type crashLog struct {
	logger  *slog.Logger
	command string
	last    atomic.Value // a string
}

// add skips a repetition, since a server that cannot start is tried again and again.
func (c *crashLog) add(stderr string) {
	if stderr != "" && c.last.Swap(stderr) != stderr {
		c.logger.Warn("the server ended", "command", c.command, "stderr", stderr)
	}
}

// DialStream is like Dial for a server at the other end of any byte stream, such
// as a Unix socket. Open is called for each stream that is needed.
func (d *Dialer) DialStream(open func(context.Context) (io.ReadWriteCloser, error)) mcp.Conn {
	return d.dial(func(ctx context.Context) (stream, error) {
		conn, err := open(ctx)
		if err != nil {
			return stream{}, err
		}
		return stream{Reader: conn, Writer: conn, stop: func() error {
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
	died func() // if not nil, is called after stop when the server has ended by itself

	direct func([]byte) int // if not nil, writes what the stream takes without waiting
}

func (d *Dialer) dial(open func(context.Context) (stream, error)) *era.Conn {
	isShared := d.Shared
	privateLogs := d.Shared && !d.quotesStderr(mcp.Caller{})
	return era.Dial(era.Transport{
		Patience: probePatience,
		Starting: func(l hop.Link) bool { return hasUnread(l.(*link).stream.Writer) },
		Shared:   d.Shared,
		Stateful: true,
		Changed:  d.Changed,
		Open: func(ctx context.Context, options mcp.DialOptions, receive hop.Receiver) (hop.Link, error) {
			s, err := open(ctx)
			if err != nil {
				return nil, err
			}
			l := &link{stream: s, out: lineWriter{w: s.Writer, trace: options.Trace}, read: make(chan struct{})}
			l.Mux = hop.NewMux(l.send, receive, options.Logger)
			l.PrivateLogs = privateLogs
			l.Kill = s.stop
			reading := context.Background()
			if !isShared { // A shared server must not wait for the caller who happened to start it.
				reading = mcp.CopyCaller(reading, ctx)
			}
			reading, l.stopReading = context.WithCancel(reading)
			l.in = lineReader{r: s.Reader, limits: options.Limits, meter: budget.Meter{Context: reading, Kind: budget.Upstream}}
			l.stray = strayLog{logger: options.Logger}
			l.trace = options.Trace
			if pipe, ok := s.Reader.(*os.File); ok && s.direct != nil && pipe.SetReadDeadline(time.Time{}) == nil {
				l.loan = newLoan(pipe, &l.in)
			}
			go l.receive()
			return l, nil
		},
	}, d.DialOptions)
}

// A link is a [hop.Link] over one stream.
type link struct {
	*hop.Mux
	stream stream
	out    lineWriter
	in     lineReader
	loan   *loan // nil if only the reading goroutine may read
	stray  strayLog
	trace  func(sent bool, message []byte)
	read   chan struct{} // closed when the reading has ended

	stopReading context.CancelFunc // ends a wait for memory
}

// send never waits in a write, so that a server that does not read cannot hold a caller past its ctx.
// Another goroutine writes what the stream does not take at once, and gathers the messages of a crowd.
func (l *link) send(ctx context.Context, msg *jsonrpc.Message) error {
	if _, err := l.out.queue(ctx, msg); err != nil {
		if ctx.Err() != nil {
			return err
		}
		return fmt.Errorf("%w: %w", hop.ErrNotSent, err)
	}
	crowded := l.Calls() > 1
	isWritten := !crowded && l.stream.direct != nil && l.out.flushWith(l.stream.direct)
	if !isWritten {
		l.out.flushSoon(crowded, func(error) { l.stream.stop() })
	}
	if l.loan != nil {
		isAnswered := isWritten && msg.IsRequest() && l.loan.borrow(l.deliverNext) && l.Calls() == 0
		if !isAnswered {
			l.loan.recall()
		}
	}
	return nil
}

// flushWith offers a short queue to a write that never waits, and reports whether that took all of it.
func (w *lineWriter) flushWith(write func([]byte) int) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.writing || len(w.pending) > chunkBytes {
		return false
	}
	written := write(w.pending)
	w.pending = slices.Delete(w.pending, 0, written)
	w.wake()
	return len(w.pending) == 0
}

func (l *link) receive() {
	defer close(l.read)
	defer l.in.meter.Release()
	for l.deliverNext() {
		if l.loan != nil && len(l.in.unread) == 0 {
			l.loan.offer(func() bool { return l.Calls() == 0 })
		}
	}
	l.finish()
}

// deliverNext reads one line, and reports whether there was one.
func (l *link) deliverNext() bool {
	line, msg, err := l.in.next()
	if err != nil || msg == nil {
		return err == nil
	}
	if l.trace != nil {
		l.trace(false, line)
	}
	if msg.Invalid == nil {
		l.Deliver(msg)
		return true
	}
	switch {
	case msg.ID == nil || !looksLikeRPC(line):
		l.stray.add(line, msg.Invalid)
	case msg.Truncated && l.in.err != nil: // The server died while it wrote this. How it ended tells its calls more.
	default:
		l.Deliver(msg)
	}
	if reply := replyAfterText(line, msg, l.in.limits); reply != nil {
		l.Deliver(reply)
	}
	return true
}

// finish fails the calls that still wait, once the server's output has ended.
func (l *link) finish() {
	ending := l.stream.stop()
	select {
	case <-l.Done(): // It was closed from this side.
	default:
		if l.stream.died != nil {
			l.stream.died()
		}
		l.End(ending)
	}
}

// Close implements [hop.Link].
func (l *link) Close() error {
	l.End(errors.New("the connection was closed"))
	ctx, cancel := context.WithTimeout(context.Background(), cancelTime)
	defer cancel()
	l.out.drain(ctx) // The last thing sent is often a cancellation.
	l.stream.stop()
	l.stopReading()
	<-l.read
	return nil
}
