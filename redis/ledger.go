package redis

import (
	"context"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/store"
)

const ledgerTopics = "ledger/"

var (
	readScript = newScript(`
return redis.call('HMGET', KEYS[1], unpack(ARGV, 2))`)

	swapScript = newScript(`
local key, old, new, channel = unpack(ARGV, 2)
if (redis.call('HGET', KEYS[1], key) or '') ~= old then return 0 end
if new == '' then redis.call('HDEL', KEYS[1], key) else redis.call('HSET', KEYS[1], key, new) end
redis.call('PUBLISH', channel, '')
return 1`)
)

// A ledger is the fields of one hash. Those that start with # are the Client's own.
type ledger struct{ client *Client }

func (g ledger) Read(ctx context.Context, keys ...string) ([][]byte, error) {
	args := make([]any, len(keys))
	for i, key := range keys {
		args[i] = key
	}
	reply, err := g.client.run(ctx, readScript, nil, args...)
	if err != nil {
		return nil, err
	}
	found, err := reply.Slice()
	values := make([][]byte, len(keys))
	for i, value := range found {
		if text, ok := value.(string); ok {
			values[i] = []byte(text)
		}
	}
	return values, err
}

func (g ledger) Swap(ctx context.Context, key string, old, next []byte) (bool, error) {
	reply, err := g.client.run(ctx, swapScript, nil, key, old, next, g.client.bus.prefix+ledgerTopics+key)
	if err != nil {
		return false, err
	}
	return reply.Bool()
}

func (g ledger) Keys(ctx context.Context, prefix string) (keys []string, err error) {
	err = g.client.do(ctx, func(ctx context.Context, l *link) error {
		keys, err = l.db.HKeys(ctx, l.keys.ledger).Result()
		return err
	})
	keys = slices.DeleteFunc(keys, func(key string) bool { return !strings.HasPrefix(key, prefix) || strings.HasPrefix(key, "#") })
	slices.Sort(keys)
	return keys, err
}

func (g ledger) Watch(key string, changed func()) (stop func()) {
	receive := func([]byte) { changed() }
	stopChanges := g.client.bus.Subscribe(ledgerTopics+key, receive)
	stopOutages := g.client.bus.Subscribe(store.Resumed, receive)
	return func() {
		stopChanges()
		stopOutages()
	}
}
