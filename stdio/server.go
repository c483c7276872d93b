// Package stdio carries MCP over standard input and output, one message a line.
// [Serve] is the server's end, and [Dial] starts a server as a child process.
// [Pipe] serves another library's client in the same process. All speak every revision.
package stdio

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/budget"
	"github.com/toolbus-mcp/toolbus/internal/era"
	"github.com/toolbus-mcp/toolbus/internal/era/legacy"
	"github.com/toolbus-mcp/toolbus/internal/serving"
	"github.com/toolbus-mcp/toolbus/internal/wire/jsonrpc"
	"github.com/toolbus-mcp/toolbus/internal/wire/scratch"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	finishTime = 5 * time.Second // for running calls and tasks to finish, once no more will come
	cancelTime = time.Second     // for those that did not, to heed their cancellation

	// hangUpCheck is how often an input that is not being read is asked whether the client has closed it.
	hangUpCheck = 250 * time.Millisecond

	// batchBytes of replies are written even while more requests wait, so that the client has work too.
	batchBytes = 32 << 10

	// yieldCalls is how many more calls may pile up on goroutines of their own before the reading makes way for them.
	yieldCalls = 64
)

// Serve serves h on standard input and output, with default settings: see [Server.Serve].
func Serve(ctx context.Context, h mcp.Handler) error {
	return (&Server{Handler: h}).Serve(ctx)
}

// A Server serves one client over a pair of byte streams.
type Server struct {
	Handler mcp.Handler
	Limits  mcp.Limits

	// Logger takes the errors that are kept from the client. Nil means [slog.Default].
	Logger *slog.Logger

	// In and Out default to standard input and output. While standard output is
	// in use, whatever else the process prints there goes to standard error.
	In  io.Reader
	Out io.Writer
}

// Serve answers requests until the input ends or ctx is done. Running calls and
// tasks then get five seconds to finish, and Serve returns nil unless a stream failed.
// After ctx is done, the client can use that time to get the outcomes of its tasks.
//
// The tasks that still run are cancelled, unless it is In that has ended: then the
// process may go on, and the client may come back for them on another stream.
//
// Serve closes neither stream, and may leave one read of the input and one write of the output waiting.
// What a client has not read in time is dropped, so that no handler waits for it after Serve has returned.
func (s *Server) Serve(ctx context.Context) error {
	return s.serve(ctx, context.Background())
}

// serve is Serve, but running work gets no more time to finish once wanted is done.
func (s *Server) serve(ctx, wanted context.Context) error {
	c := &serverConn{handler: s.Handler, server: era.NewServer(s.Handler, s.Limits, s.Logger)}
	c.relay = newRelay(func() {
		go c.flush() // Replies that waited for company should not wait for the slow call.
		c.read()
	})
	in, out := s.In, s.Out
	if in == nil {
		stdin, restore := claimStdin(c.relay.isAlone)
		defer restore()
		in = stdin
	}
	if out == nil {
		stdout, restore, err := claimStdout()
		if err != nil {
			return fmt.Errorf("taking over standard output: %w", err)
		}
		defer restore()
		out = stdout
	}
	c.calls = &serving.Context{Context: context.WithoutCancel(ctx), Endpoint: &c.server.Endpoint}
	c.open, c.end = context.WithCancelCause(c.calls)
	c.in = lineReader{r: in, limits: c.server.Limits, meter: budget.Meter{Context: c.open, Kind: budget.Request}}
	c.out.w = out
	c.sender = c.send
	c.peer = c.server.NewPeer(c.open, legacy.Default, c.sender)

	go c.read()
	select {
	case <-c.open.Done():
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(c.calls, finishTime)
	defer cancel()
	defer context.AfterFunc(wanted, cancel)()
	c.serveTasks(grace)
	c.finish(grace)
	if s.In == nil || ctx.Err() != nil {
		c.server.Endpoint.EndTasks()
	}
	if err := context.Cause(c.open); ctx.Err() == nil && !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

type serverConn struct {
	handler mcp.Handler // as it was given
	server  *era.Server
	peer    *era.Peer
	in      lineReader
	out     lineWriter
	relay   *relay
	sender  func(*jsonrpc.Message) error // send, bound once

	calls context.Context // outlasts open, so that calls can finish
	open  context.Context // ends when no more messages will be read
	end   context.CancelCauseFunc

	admit   sync.Mutex // orders additions to running before the wait for it
	running sync.WaitGroup
}

// read takes messages until the input ends, or until reading passes to another goroutine.
func (c *serverConn) read() {
	for {
		if c.out.isHolding(c.server.Limits.Calls) {
			c.throttle()
		}
		waits := !c.in.hasLine()
		_, msg, err := c.in.next()
		if waits {
			c.relay.rouse(c.in.r)
		}
		if err != nil {
			c.in.meter.Release()
			c.end(err)
			return
		}
		if !c.begin() {
			c.in.meter.Release()
			return
		}
		var work era.Work
		resultLoan := &scratch.Loan{Context: c.calls, To: c.handler}
		switch {
		case msg == nil:
		case c.server.Refuses(msg):
			work = func() *jsonrpc.Message { return msg.Fail(era.ErrStopping) }
		default:
			work = c.peer.Accept(resultLoan, msg, c.sender)
		}
		if msg != nil && msg.Invalid == budget.ErrFull {
			c.server.LogNoMemory(c.calls)
		}
		if work != nil {
			work = holding(c.in.meter.Detach(), work)
		}
		isListen := msg != nil && msg.Method == mcp.MethodListen
		if work != nil && c.relay.expectsSlowWork(isListen) {
			c.answerApart(work, resultLoan, isListen)
			work = nil
		}
		if msg != nil && legacy.IsInitialized(msg) {
			c.peer.WatchLists(c.calls)
		}
		last := !c.in.hasLine()
		stillReading := c.relay.hold(isListen && work != nil, func(now time.Duration) { c.answer(work, resultLoan, now, last) })
		if !stillReading {
			c.flush()
		}
		if c.running.Done(); !stillReading {
			return
		}
	}
}

// holding returns work that releases the hold on its request when it is done.
func holding(hold *budget.Hold, work era.Work) era.Work {
	if hold == nil {
		return work
	}
	return func() *jsonrpc.Message {
		defer hold.Release()
		return work()
	}
}

// throttle pauses the reading, or replies would pile up for a client that does not read. Once
// the client has closed the input, no more can come than its pipe holds, so that is read to its end.
func (c *serverConn) throttle() {
	input, ok := c.in.r.(syscall.Conn)
	if !ok {
		c.out.throttle(c.open, c.server.Limits.Calls)
		return
	}
	for c.open.Err() == nil && !hasHungUp(input) {
		ctx, cancel := context.WithTimeout(c.open, hangUpCheck)
		err := c.out.throttle(ctx, c.server.Limits.Calls)
		cancel()
		if err == nil {
			return
		}
	}
}

func (c *serverConn) begin() bool {
	c.admit.Lock()
	defer c.admit.Unlock()
	if c.open.Err() != nil {
		return false
	}
	c.running.Add(1)
	return true
}

// answer does work on the reading goroutine. Its reply waits for company unless it is the last for now.
func (c *serverConn) answer(work era.Work, resultLoan *scratch.Loan, began time.Duration, last bool) {
	queued := 0
	if work != nil {
		if reply := c.relay.measure(work, began); reply != nil {
			queued, _ = c.queue(reply)
		}
		resultLoan.End()
	}
	if last || queued >= batchBytes {
		c.flush()
	}
}

// answerApart does work on a goroutine of its own.
func (c *serverConn) answerApart(work era.Work, resultLoan *scratch.Loan, isListen bool) {
	counter := c.relay.counter(&c.relay.apart, isListen)
	apart := counter.Add(1)
	c.running.Go(func() {
		defer counter.Add(-1)
		defer resultLoan.End()
		growStack()
		if reply := c.relay.measure(work, c.relay.now()); reply != nil {
			c.send(reply)
		}
	})
	// Reading is quicker than answering. Without a pause, a burst of
	// quick calls would wait for a processor until it filled Limits.Calls.
	if apart%yieldCalls == 0 {
		runtime.Gosched()
	}
}

// queue is [lineWriter.queue], and charges a message to the client while it waits for room.
func (c *serverConn) queue(msg *jsonrpc.Message) (int, error) {
	msg, hold := c.server.HoldOutgoing(c.calls, msg)
	if msg == nil {
		return 0, budget.ErrFull
	}
	defer hold.Release()
	return c.out.queue(c.calls, msg)
}

func (c *serverConn) send(msg *jsonrpc.Message) error {
	if _, err := c.queue(msg); err != nil {
		return err
	}
	if msg.Method != "" { // A handler may be the sender, and nothing could get it out of a write that is stuck.
		c.out.flushSoon(false, c.failed)
		return nil
	}
	return c.flush()
}

func (c *serverConn) flush() error {
	err := c.out.flush()
	if err != nil {
		c.failed(err)
	}
	return err
}

func (c *serverConn) failed(write error) { c.end(fmt.Errorf("writing to the client: %w", write)) }

// serveTasks reads on, if the input is still open, until no task needs that. Then it ends the reading.
func (c *serverConn) serveTasks(grace context.Context) {
	if c.open.Err() != nil {
		return
	}
	defer c.end(nil)
	defer context.AfterFunc(grace, func() { c.end(nil) })()
	c.server.Stop()
	c.server.AwaitOutcomes(c.open)
}

// finish waits for the running calls and tasks, and cancels the calls that outlast grace.
func (c *serverConn) finish(grace context.Context) {
	c.admit.Lock() // From here on, begin fails.
	c.server.Drain()
	c.admit.Unlock()
	finished := make(chan struct{})
	go func() {
		c.running.Wait()
		close(finished)
	}()
	select {
	case <-finished:
		c.out.drain(grace)
	case <-grace.Done():
		c.peer.CancelAll()
	}
	ctx, cancel := context.WithTimeout(c.calls, cancelTime)
	defer cancel()
	select {
	case <-finished:
	case <-ctx.Done():
	}
	c.out.drain(ctx)
	c.out.abandon()
	c.server.AwaitTasks(grace)
}
