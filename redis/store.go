package redis

import (
	"context"
	"time"
)

// An entry is a hash of its value and the epoch that it was put in. Two sorted sets
// list the entries, by name and by expiry, so that Keys need not scan the server.
const (
	entryKeys   = "entry:"
	namesKey    = "names"
	expiriesKey = "expiries"
)

// In these parts of scripts, ARGV[2] is an entry's key, ARGV[3] its next value and ARGV[4] its time to live.
const (
	luaPut = luaNow + `
redis.call('HSET', KEYS[4], 'epoch', ARGV[1], 'value', ARGV[3])
redis.call('PEXPIRE', KEYS[4], ARGV[4])
redis.call('ZADD', KEYS[2], 0, ARGV[2])
redis.call('ZADD', KEYS[3], now + ARGV[4], ARGV[2])
local expired = redis.call('ZRANGEBYSCORE', KEYS[3], '-inf', now - 1, 'LIMIT', 0, 16)
if #expired > 0 then
	redis.call('ZREM', KEYS[2], unpack(expired))
	redis.call('ZREM', KEYS[3], unpack(expired))
end`

	luaDelete = `
redis.call('DEL', KEYS[4])
redis.call('ZREM', KEYS[2], ARGV[2])
redis.call('ZREM', KEYS[3], ARGV[2])`
)

var (
	putScript = newScript(luaPut + `
return 1`)

	takeScript = newScript(`
local epoch, value = unpack(redis.call('HMGET', KEYS[4], 'epoch', 'value'))` + luaDelete + `
return epoch == ARGV[1] and value`)

	swapEntryScript = newScript(`
if (redis.call('HGET', KEYS[4], 'value') or '') ~= ARGV[5] then return 0 end
if ARGV[3] == '' then` + luaDelete + `
else` + luaPut + `
end
return 1`)

	keysScript = newScript(luaNow + `
local live = {}
for _, name in ipairs(redis.call('ZRANGEBYLEX', KEYS[2], '[' .. ARGV[2], '(' .. ARGV[2] .. '\255')) do
	if tonumber(redis.call('ZSCORE', KEYS[3], name) or 0) > now then live[#live + 1] = name end
end
return live`)
)

type entries struct{ client *Client }

func keysOf(key string) []string { return []string{namesKey, expiriesKey, entryKeys + key} }

// millis rounds up, since to Redis no time at all means something else.
func millis(d time.Duration) int64 { return (d - 1).Milliseconds() + 1 }

func (e entries) Put(ctx context.Context, key string, value []byte, ttl time.Duration) error {
	_, err := e.client.run(ctx, putScript, keysOf(key), key, value, millis(ttl))
	return err
}

func (e entries) Get(ctx context.Context, key string) (value []byte, err error) {
	err = e.client.do(ctx, func(ctx context.Context, l *link) error {
		value, err = l.db.HGet(ctx, l.keys.prefix+entryKeys+key, "value").Bytes()
		return err
	})
	return value, err
}

func (e entries) Take(ctx context.Context, key string) ([]byte, error) {
	reply, err := e.client.run(ctx, takeScript, keysOf(key), key)
	if err != nil {
		return nil, err
	}
	value, err := reply.Text()
	return []byte(value), err
}

func (e entries) Keys(ctx context.Context, prefix string) ([]string, error) {
	reply, err := e.client.run(ctx, keysScript, []string{namesKey, expiriesKey}, prefix)
	if err != nil {
		return nil, err
	}
	return reply.StringSlice()
}

func (e entries) Swap(ctx context.Context, key string, old, next []byte, ttl time.Duration) (bool, error) {
	reply, err := e.client.run(ctx, swapEntryScript, keysOf(key), key, next, millis(ttl), old)
	if err != nil {
		return false, err
	}
	return reply.Bool()
}
