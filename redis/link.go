package redis

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/toolbus-mcp/toolbus/store"
)

// A link is the connections to one run of a server, in one epoch. Any doubt about them ends it as a whole.
type link struct {
	address  string
	life     context.Context // its cause is the error of all later operations
	end      context.CancelCauseFunc
	keys     keyspace
	db       *goredis.Client // nil if no primary was found
	feed     *goredis.PubSub
	reading  sync.WaitGroup
	pongs    sync.Map      // a chan struct{} for each unanswered PING on feed
	checkNow chan struct{} // has watch check at once

	learnRun  sync.Once
	run       string
	promotion string // differs each time that this run becomes a primary after being a replica; may be empty
	epoch     string
	settles   time.Time // see settleTime
}

func (c *Client) newLink() *link {
	l := &link{address: strings.Join(c.locator.addrs, ","), checkNow: make(chan struct{}, 1)}
	l.life, l.end = context.WithCancelCause(c.life)
	return l
}

// open points the link at a primary.
func (l *link) open(options *goredis.Options, keys keyspace) {
	options.OnConnect = func(ctx context.Context, conn *goredis.Conn) error { return l.checkRun(conn.InfoMap(ctx)) }
	l.address = options.Addr
	l.keys = keys
	l.db = goredis.NewClient(options)
	l.feed = l.db.Subscribe(l.life)
}

// checkRun keeps the link from using, unnoticed, a server that has restarted, has taken
// another's place, or has been a replica in the meantime and so may have dropped writes.
func (l *link) checkRun(info *goredis.InfoCmd) error {
	if err := info.Err(); err != nil {
		return err
	}
	run := info.Item("Server", "run_id")
	// This is the history that the server followed before its promotion. It is all zeros if there is none, or once
	// it is forgotten. Unlike master_replid, it does not take a new value when a backup or a first replica connects.
	promotion := strings.TrimLeft(info.Item("Replication", "master_replid2"), "0")
	l.learnRun.Do(func() {
		l.run = run
		l.promotion = promotion
	})
	switch {
	case info.Item("Replication", "role") == "slave":
		return errors.New("it is a read-only replica, not the primary")
	case run != l.run:
		return errors.New("it has restarted")
	case promotion != "" && promotion != l.promotion:
		return errors.New("it has failed over")
	}
	return nil
}

// fail ends the link, and returns the reason why it first failed.
func (l *link) fail(err error) error {
	l.end(fmt.Errorf("%w at %s: %v", ErrDown, l.address, err))
	return context.Cause(l.life)
}

// do runs op by the link's clock, not a caller's: a command that is abandoned costs its connection and its answer.
func (l *link) do(op func(context.Context, *link) error) error {
	ctx, cancel := context.WithTimeout(l.life, answerTime)
	defer cancel()
	err := op(ctx, l)
	_, answered := errors.AsType[goredis.Error](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, goredis.Nil):
		return store.ErrNotFound
	case goredis.IsOOMError(err):
		return fmt.Errorf("%w: Redis has reached its maxmemory", store.ErrFull)
	case answered && !endsLink(err):
		return fmt.Errorf("the Redis at %s refused a command: %w", l.address, err)
	}
	return l.fail(err)
}

// endsLink reports whether a server's error means that it is not, or not now, the one that has the link's data.
func endsLink(err error) bool {
	codes := []string{staleEpoch, "READONLY", "MASTERDOWN", "LOADING", "MOVED", "ASK", "TRYAGAIN", "CLUSTERDOWN"}
	return slices.ContainsFunc(codes, func(code string) bool { return goredis.HasErrorPrefix(err, code+" ") })
}

// read passes on what the subscribing connection brings, until the link fails.
// The channel that is only the prefix tells of a new epoch.
func (l *link) read(prefix string, deliver func(topic, message string)) {
	for {
		received, err := l.feed.Receive(l.life)
		if err != nil {
			l.fail(err)
			return
		}
		switch received := received.(type) {
		case *goredis.Message:
			topic := strings.TrimPrefix(received.Channel, prefix)
			deliver(topic, received.Payload)
			if topic == "" && len(l.checkNow) == 0 {
				l.checkNow <- struct{}{}
			}
		case *goredis.Pong:
			if answered, ok := l.pongs.LoadAndDelete(received.Payload); ok {
				close(answered.(chan struct{}))
			}
		}
	}
}

// flush returns once the server has acted on all that was sent on the subscribing connection.
func flush(ctx context.Context, l *link) error {
	token := rand.Text()
	answered := make(chan struct{})
	l.pongs.Store(token, answered)
	if err := l.feed.Ping(ctx, token); err != nil {
		return err
	}
	select {
	case <-answered:
		return nil
	case <-ctx.Done():
		return errNoAnswer
	}
}

// watch returns when the link has failed. It finds a server that hangs, was emptied or was replaced, while nobody uses it.
// It calls healthy after each check that passes.
func (l *link) watch(locator *locator, healthy func()) {
	for {
		select {
		case <-time.After(beatTime):
		case <-l.checkNow:
		case <-l.life.Done():
			return
		}
		err := l.do(func(ctx context.Context, l *link) error {
			if epoch, err := l.db.HGet(ctx, l.keys.ledger, "#epoch").Result(); err != nil && !errors.Is(err, goredis.Nil) {
				return err
			} else if epoch != l.epoch {
				return errors.New("it has lost its data")
			}
			if err := l.checkRun(l.db.InfoMap(ctx)); err != nil {
				return err
			}
			return flush(ctx, l)
		})
		if err == nil {
			err = locator.confirm(l.life, l.address)
		}
		if err != nil {
			l.fail(err)
			return
		}
		healthy()
	}
}

func (l *link) close() {
	if l.db == nil {
		return
	}
	l.db.Close()
	l.feed.Close()
	l.reading.Wait()
}
