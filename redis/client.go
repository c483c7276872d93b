// Package redis holds what replicas share, on Redis or Valkey: one server, a cluster, or a primary behind Sentinel.
//
// No command is ever sent twice. While the server is down or hung, operations
// fail at once, and the [Client] reconnects by itself. If the server comes back
// empty or from a snapshot, or another takes its place, the Client notices, and puts back what it knows.
package redis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/toolbus-mcp/toolbus/store"
)

// prefix starts every key and channel. The number is the version of their layout.
const prefix = "toolbus1:"

const (
	answerTime = 2 * time.Second // after which the server counts as hung
	redialTime = 200 * time.Millisecond
	beatTime   = time.Second
)

var (
	// ErrDown is wrapped by the error of an operation that found the server out of reach.
	// If the operation had been sent, it may or may not have taken effect.
	ErrDown = errors.New("no connection to Redis")

	errClosed   = errors.New("the Redis client is closed")
	errNoAnswer = fmt.Errorf("no answer within %v", answerTime)
)

// A Client is one replica's use of a server. Set its fields before its first use; its methods are safe for concurrent use.
type Client struct {
	// Local, if set, outlasts this process. With it, a loss of the server's data
	// is noticed even if no replica has been running since before the loss.
	Local store.Store

	// Logger hears of outages and of lost data. Nil means [slog.Default].
	Logger *slog.Logger

	locator locator
	life    context.Context
	end     context.CancelCauseFunc
	start   sync.Once
	running sync.WaitGroup
	tried   chan struct{} // closed once link is set

	link    atomic.Pointer[link] // the latest, which may have failed
	key     atomic.Pointer[string]
	bus     bus
	limiter limiter
}

// Open returns a Client for one of these URLs. The schemes rediss and rediss+sentinel use TLS.
//
//	redis://[USER:PASSWORD@]HOST[:PORT][/DB]                    one server, or any node of a cluster
//	redis://[USER:PASSWORD@]HOST[:PORT],HOST[:PORT]…[/DB]       several nodes of a cluster
//	redis+sentinel://[USER:PASSWORD@]HOST[:PORT],…/NAME[/DB]    Sentinels, and their name for the primary
//	unix:///PATH
//
// The Sentinels' own login goes in the query, as sentinel_username and sentinel_password.
// The Client connects on first use. No error or log holds a password.
func Open(url string) (*Client, error) {
	target, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	c := &Client{locator: locator{target: target}, tried: make(chan struct{})}
	c.life, c.end = context.WithCancelCause(context.Background())
	// Unlike keys, channels are common to all of a server's databases.
	c.bus = bus{client: c, prefix: fmt.Sprintf("%s%d:", prefix, target.options.DB), topics: map[string]map[*subscriber]struct{}{}}
	c.limiter = limiter{client: c, tallies: map[store.Window]tally{}}
	return c, nil
}

// Store returns the store that replicas share. Since a snapshot or a failover may bring back
// what was taken, Take finds nothing that was put before the last restart or failover.
func (c *Client) Store() store.Index { return entries{c} }

// Bus returns the bus that replicas share, on one connection for all topics.
//
// Subscribe is in force when it returns, or else once the server is back. A subscriber gets one
// publisher's messages in order. Those sent during an outage are lost, and [store.Resumed] follows it:
// on this replica, and on all of them if this one failed to publish.
func (c *Client) Bus() store.Bus { return &c.bus }

// Ledger returns the ledger that replicas share.
func (c *Client) Ledger() store.Ledger { return ledger{c} }

// Limiter returns the counts that replicas share, which go by the server's clock.
func (c *Client) Limiter() store.Limiter { return &c.limiter }

// Key returns the key with which replicas seal state. Once the Client has reached the server, it needs it no more for this.
func (c *Client) Key(ctx context.Context) ([]byte, error) {
	if c.key.Load() == nil {
		if _, err := c.current(ctx); err != nil {
			return nil, err
		}
	}
	return []byte(*c.key.Load()), nil
}

// Ping returns nil if the server answers.
func (c *Client) Ping(ctx context.Context) error {
	return c.do(ctx, func(ctx context.Context, l *link) error { return l.db.Ping(ctx).Err() })
}

// Close ends the connections, and all operations with them.
func (c *Client) Close() error {
	c.end(errClosed)
	c.start.Do(func() {})
	c.running.Wait()
	return nil
}

func (c *Client) logger() *slog.Logger { return cmp.Or(c.Logger, slog.Default()) }

// current returns a link that works. It waits only for the very first attempt to make one.
func (c *Client) current(ctx context.Context) (*link, error) {
	c.start.Do(func() { c.running.Go(c.keepConnected) })
	select {
	case <-c.tried:
	case <-c.life.Done():
		return nil, errClosed
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	l := c.link.Load()
	return l, context.Cause(l.life)
}

func (c *Client) do(ctx context.Context, op func(context.Context, *link) error) error {
	l, err := c.current(ctx)
	if err != nil {
		return err
	}
	return l.do(op)
}

// run runs a script that was made by newScript. Its keys are given without their prefix.
func (c *Client) run(ctx context.Context, script *goredis.Script, keys []string, args ...any) (reply *goredis.Cmd, err error) {
	err = c.do(ctx, func(ctx context.Context, l *link) error {
		names := append(make([]string, 0, 1+len(keys)), l.keys.ledger)
		for _, key := range keys {
			names = append(names, l.keys.prefix+key)
		}
		reply = script.Run(ctx, l.db, names, append([]any{l.epoch}, args...)...)
		return reply.Err()
	})
	return reply, err
}

// keepConnected replaces each link that fails, until the Client is closed.
func (c *Client) keepConnected() {
	defer c.locator.close()
	epoch := c.loadEpoch()
	down := false
	for first := true; c.life.Err() == nil; first = false {
		l := c.newLink()
		err := c.connect(l, epoch)
		if l.epoch != "" && l.epoch != epoch {
			epoch = l.epoch
			c.saveEpoch(epoch)
		}
		if err == nil {
			err = c.bus.attach(l)
		}
		if err != nil {
			l.fail(err)
			c.link.Store(l)
		}
		if first {
			close(c.tried)
		}
		if err == nil {
			if down {
				c.logger().Info("Redis is back", "address", l.address)
				c.bus.deliver(store.Resumed, "")
			}
			down = false
			l.watch(&c.locator, c.bus.reportUnsent)
		}
		if !down && c.life.Err() == nil {
			c.logger().Warn("what needs Redis is refused until it is back", "error", context.Cause(l.life))
		}
		down = true
		l.close()
		if err != nil {
			pause(c.life, redialTime)
		}
	}
}

// pause reports whether ctx has outlasted the wait.
func pause(ctx context.Context, wait time.Duration) bool {
	select {
	case <-time.After(wait):
		return true
	case <-ctx.Done():
		return false
	}
}
