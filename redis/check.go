package redis

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/toolbus-mcp/toolbus/store"
)

// Check tries each kind of operation on keys and a topic of its own, which it removes or lets expire.
// It fails on a server that answers but would refuse what calls need, for example by its ACL or for lack of memory.
func (c *Client) Check(ctx context.Context) error {
	if err := c.Ping(ctx); err != nil {
		return err
	}
	name := "check/" + rand.Text()
	for _, step := range []struct {
		what string
		try  func(ctx context.Context, name string) error
	}{
		{"counting a call against rate limits", c.checkLimiter},
		{"storing a value", c.checkStore},
		{"updating pins and flow state", c.checkLedger},
		{"sending a message between replicas", c.checkBus},
	} {
		if err := step.try(ctx, name); err != nil {
			return fmt.Errorf("%s: %w", step.what, err)
		}
	}
	return nil
}

// Eviction returns the primary's maxmemory-policy if that lets it delete keys when its memory is full, or else "".
func (c *Client) Eviction(ctx context.Context) (policy string, err error) {
	err = c.do(ctx, func(ctx context.Context, l *link) error {
		info := l.db.InfoMap(ctx, "memory") // Hosted servers often disable CONFIG.
		policy = info.Item("Memory", "maxmemory_policy")
		return info.Err()
	})
	if policy == "noeviction" {
		return "", err
	}
	return policy, err
}

func (c *Client) checkLimiter(ctx context.Context, name string) error {
	_, _, err := c.Limiter().Count(ctx, []store.Window{
		{Key: name + "/a", Calls: 1, Per: time.Second},
		{Key: name + "/b", Calls: 1, Per: time.Second},
	})
	return err
}

func (c *Client) checkStore(ctx context.Context, name string) error {
	values := c.Store()
	putErr := values.Put(ctx, name, []byte("first"), time.Minute)
	_, getErr := values.Get(ctx, name)
	_, swapErr := values.Swap(ctx, name, []byte("first"), []byte("second"), time.Minute)
	_, keysErr := values.Keys(ctx, name)
	_, takeErr := values.Take(ctx, name)
	return cmp.Or(putErr, getErr, swapErr, keysErr, takeErr)
}

func (c *Client) checkLedger(ctx context.Context, name string) error {
	_, readErr := c.Ledger().Read(ctx, name)
	_, swapErr := c.Ledger().Swap(ctx, name, nil, nil) // A value would never expire.
	_, keysErr := c.Ledger().Keys(ctx, name)
	return cmp.Or(readErr, swapErr, keysErr)
}

func (c *Client) checkBus(ctx context.Context, name string) error {
	waiting, heard := context.WithCancel(ctx)
	defer heard()
	stop := c.bus.Subscribe(name, func([]byte) { heard() })
	defer stop()
	if err := c.bus.Publish(ctx, name, nil); err != nil {
		return err
	}
	if pause(waiting, answerTime) {
		return errors.New("it did not arrive")
	}
	return context.Cause(ctx)
}
