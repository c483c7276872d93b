package era

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/access"
	"github.com/toolbus-mcp/toolbus/internal/era/hop"
	"github.com/toolbus-mcp/toolbus/internal/era/legacy"
	"github.com/toolbus-mcp/toolbus/internal/lifetime"
	"github.com/toolbus-mcp/toolbus/internal/share"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	connectTime = 5 * time.Minute  // room for a launcher to download a server, or a user to log in
	steadyTime  = 10 * time.Second // an upstream that lasted this long did not fail at start
	maxBackoff  = 10 * time.Second
)

var errClosed = errors.New("the connection is closed")

// A Transport is how a [Conn] reaches its server.
type Transport struct {
	// Open starts a process, or prepares a session. Ctx ends when the link is no longer needed.
	Open func(ctx context.Context, options mcp.DialOptions, receive hop.Receiver) (hop.Link, error)

	// Patience is how long a server may ignore server/discover before it is also
	// sent initialize. Zero is for a transport on which every request gets an answer.
	Patience time.Duration

	// Starting reports whether the server behind a link from Open has yet to read what it was
	// sent. Such a server is slow, and has not ignored anything. It is needed only with Patience.
	Starting func(hop.Link) bool

	// Shared lets all callers use one link.
	Shared bool

	// Stateful says that a link has a server to itself, whose state ends with it even in the modern era.
	Stateful bool

	// Changed, if not nil, hears that the server may list something else. See [Conn.Restart].
	Changed func()
}

// A Conn is an [mcp.Conn] over any transport. It holds an upstream for each
// caller, and towards a legacy server for each set of capabilities too.
type Conn struct {
	transport Transport
	options   mcp.DialOptions
	ctx       context.Context
	close     context.CancelCauseFunc
	running   sync.WaitGroup
	limits    *share.Log

	mu      sync.Mutex
	era     era
	slots   map[slotKey]*slot
	losses  map[lossKey]loss
	started chan struct{} // closed and replaced whenever a slot has connected
}

type era int

const (
	unknownEra era = iota
	modernEra
	legacyEra
)

// Dial returns a Conn that connects on first use.
func Dial(transport Transport, options mcp.DialOptions) *Conn {
	options.Limits, options.Logger = options.Limits.OrDefaults(), cmp.Or(options.Logger, slog.Default())
	c := &Conn{transport: transport, options: options, slots: map[slotKey]*slot{}, losses: map[lossKey]loss{}, started: make(chan struct{})}
	c.limits = share.NewLog(options.Logger)
	c.ctx, c.close = context.WithCancelCause(context.Background())
	if options.Protocol != "" && !slices.Contains(mcp.Versions(), options.Protocol) {
		c.close(fmt.Errorf("protocol version %q is unknown; use one of %q", options.Protocol, mcp.Versions()))
	}
	return c
}

// ServeMCP implements [mcp.Handler].
func (c *Conn) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	if req.Method == mcp.MethodListen && req.Notify != nil {
		return c.listen(ctx, req)
	}
	res, err := c.serveOnce(ctx, req)
	if errors.Is(err, hop.ErrNotSent) {
		return c.serveOnce(ctx, req)
	}
	return res, err
}

// IsModern connects for req, and reports whether the server is of the modern era.
func (c *Conn) IsModern(ctx context.Context, req *mcp.Request) (bool, error) {
	s, err := c.acquire(ctx, req, listing)
	if err != nil {
		return false, err
	}
	defer c.release(s, listing)
	return s.upstream.session.Load() == nil, nil
}

// Close implements [mcp.Conn]. It returns when every process has ended.
func (c *Conn) Close() error {
	c.mu.Lock()
	c.close(errClosed)
	c.mu.Unlock()
	c.running.Wait()
	return nil
}

func (c *Conn) serveOnce(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	// A cancelled retry still goes in: it releases the parked call.
	if ctx.Err() != nil && req.State == "" {
		return nil, context.Cause(ctx)
	}
	use := useOf(req)
	if use == listing {
		caller := c.slotCaller(ctx)
		lifetime.Report(ctx, func() bool { return c.isStopped(caller) }, func() error { return c.failure(caller) })
	}
	s, err := c.acquire(ctx, req, use)
	if err != nil {
		return nil, err
	}
	return c.serveOn(ctx, s, use, req)
}

// serveOn sends req to a slot that was acquired for it, and releases that.
func (c *Conn) serveOn(ctx context.Context, s *slot, use use, req *mcp.Request) (*mcp.Result, error) {
	if ctx.Err() != nil && s.upstream.session.Load() == nil {
		c.release(s, use)
		return nil, context.Cause(ctx)
	}
	res, err := s.upstream.ServeMCP(ctx, req)
	var restart lifetime.Reason
	c.mu.Lock()
	s.noteOutcome(ctx, req, err)
	if errors.Is(err, hop.ErrNotSent) {
		c.end(s, lifetime.Failed)
	} else if use == calling {
		restart = c.noteCall(s, share.CallerFrom(ctx), req, res)
	}
	c.releaseLocked(s, use)
	c.mu.Unlock()
	if restart != "" {
		res, _ = lifetime.WithNotice(req, res, restart)
	}
	return res, err
}

// acquire returns the slot that serves req, once its upstream is connected.
func (c *Conn) acquire(ctx context.Context, req *mcp.Request, use use) (*slot, error) {
	s, err := c.slotFor(ctx, req, use)
	if err != nil {
		return nil, err
	}
	select {
	case <-s.ready: // Preferred to a ctx that is done.
		err = s.err
	default:
		select {
		case <-s.ready:
			err = s.err
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	if err != nil {
		c.release(s, use)
		return nil, err
	}
	return s, nil
}

func (c *Conn) release(s *slot, use use) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.releaseLocked(s, use)
}

func (c *Conn) releaseLocked(s *slot, use use) {
	s.users[use]--
	if use == calling || use == subscribed {
		s.lastUsed = time.Now()
	}
	if s.isOutdated {
		c.stopIfDue(s)
	}
	if s.hasNoUsers() && !s.ended.IsZero() {
		s.stop()
	}
}

// keyFor returns the key of the slot that serves req. The caller holds c.mu.
func (c *Conn) keyFor(caller string, req *mcp.Request) slotKey {
	key := slotKey{caller: caller}
	// The era is forgotten when any caller's server fails to start, but this caller's may still run.
	if modern := c.slots[key]; c.era != modernEra && (modern == nil || !modern.isLive()) {
		key.capabilities = string(legacy.Offer(req, c.transport.Shared).JSON())
	}
	return key
}

// slotCaller returns the caller in the keys of the slots that serve ctx.
func (c *Conn) slotCaller(ctx context.Context) string {
	if c.transport.Shared {
		return ""
	}
	return mcp.CallerFrom(ctx).ID()
}

func (c *Conn) slotFor(ctx context.Context, req *mcp.Request, use use) (*slot, error) {
	caller, owner := c.slotCaller(ctx), share.CallerFrom(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return nil, context.Cause(c.ctx)
	}
	key := c.keyFor(caller, req)
	old := c.slots[key]
	if old != nil && old.isLive() {
		old.users[use]++
		old.isCommon = old.isCommon || owner != old.owner
		return old, nil
	}
	predecessors := c.stopSpares(key)
	if old == nil {
		if err := c.makeRoom(ctx); err != nil {
			return nil, err
		}
	}
	s := &slot{
		ready: make(chan struct{}), gone: make(chan struct{}), review: make(chan struct{}, 1),
		owner: owner, key: key, callers: map[share.Caller]struct{}{}, born: time.Now(),
	}
	s.users[use]++
	if old != nil && !old.wasStopped() {
		c.end(old, lifetime.Failed)
		s.failure = old.trouble()
		if old.ended.Sub(old.born) < steadyTime {
			s.failures = old.failures + 1
		}
		if due := old.ended.Add(backoff(s.failures)); due.After(s.born) {
			s.born = due
		}
	}
	c.slots[key] = s
	// The upstream outlives this request, but keeps its caller and its relay.
	life, stop := context.WithCancel(access.WithRelay(mcp.CopyCaller(c.ctx, ctx), access.RelayFrom(ctx)))
	s.stop = stop
	hello := &mcp.Request{Method: mcp.MethodDiscover, Meta: hop.ClientMeta(req.Meta)}
	c.running.Go(func() {
		defer close(s.gone)
		for _, predecessor := range predecessors {
			<-predecessor.gone
		}
		c.run(life, s, hello)
		c.forgetStopped(s)
	})
	return s, nil
}

// stopSpares ends the caller's other upstreams that have only been listed, and returns all of the caller's
// that are being stopped. Many servers cannot run twice at once, because they hold a port or lock a file.
func (c *Conn) stopSpares(key slotKey) (stopping []*slot) {
	for other, s := range c.slots {
		if other.caller != key.caller {
			continue
		}
		isSpare := other != key && s.hasNoUsers() && !s.called
		if isSpare {
			c.stopSlot(s, lifetime.Idle)
			delete(c.slots, other)
		}
		if isSpare || s.wasStopped() {
			stopping = append(stopping, s)
		}
	}
	return stopping
}

// forgetStopped frees the place of a slot that is gone. One that failed stays, for its backoff.
func (c *Conn) forgetStopped(s *slot) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s.wasStopped() && c.slots[s.key] == s {
		delete(c.slots, s.key)
	}
}

// backoff returns how long to wait after some failures in a row. The first is retried at once.
func backoff(failures int) time.Duration {
	if failures <= 1 {
		return 0
	}
	return min(25*time.Millisecond<<min(failures, 16), maxBackoff)
}

// run connects a slot, and closes its link when either has ended.
func (c *Conn) run(ctx context.Context, s *slot, hello *mcp.Request) {
	revoked := c.revoked(ctx)
	select {
	case <-revoked:
		c.revoke(s)
		s.err = errRevoked
	default:
		s.err = sleep(ctx, time.Until(s.born))
	}
	if s.err == nil {
		s.upstream, s.err = c.connect(ctx, hello)
	}
	if cut, ok := errors.AsType[hop.Interrupted](s.err); ok { // Only the handshake was; no call has been sent.
		s.err = fmt.Errorf("no answer from the server: %w", cut.Cause)
	}
	c.mu.Lock()
	switch {
	case s.wasStopped(): // It says nothing of the era.
	case s.err != nil:
		c.era = unknownEra
	case s.upstream.session.Load() != nil:
		c.era = legacyEra
	default:
		// Capabilities do not matter to a modern server, so the slot serves them all.
		c.era = modernEra
		if all := (slotKey{caller: s.key.caller}); c.slots[s.key] == s && (c.slots[all] == nil || !c.slots[all].isLive()) {
			delete(c.slots, s.key)
			s.key = all
			c.slots[all] = s
		}
	}
	s.failure = s.err
	s.lastUsed = time.Now()
	close(s.ready)
	close(c.started)
	c.started = make(chan struct{})
	c.mu.Unlock()
	if s.err == nil {
		c.supervise(ctx, s, revoked)
		defer s.upstream.close()
	}
	c.retire(s)
	<-ctx.Done()
}

// retire keeps new calls from a slot, and stops it once the last has left.
// Cutting those short would hide that they did not run and can be sent again.
func (c *Conn) retire(s *slot) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.end(s, lifetime.Failed)
	if s.hasNoUsers() {
		s.stop()
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return nil
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
