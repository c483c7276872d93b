package redis

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/toolbus-mcp/toolbus/store"
)

// A window is a sorted set of its recent calls, by time.
const windowKeys = prefix + "window:"

var countScript = newScript(luaNow + `
local full, wait = 0, 0
for i = 2, #KEYS do
	local calls, per = tonumber(ARGV[2 * i - 1]), tonumber(ARGV[2 * i])
	redis.call('ZREMRANGEBYSCORE', KEYS[i], '-inf', now - per)
	local oldest = redis.call('ZRANGE', KEYS[i], -calls, -calls, 'WITHSCORES')[2]
	if oldest and oldest + per - now > wait then full, wait = i - 2, oldest + per - now end
end
if wait == 0 then
	for i = 2, #KEYS do
		redis.call('ZADD', KEYS[i], now, ARGV[2])
		redis.call('PEXPIRE', KEYS[i], ARGV[2 * i])
	end
end
return {full, wait, now}`)

// A limiter keeps the calls that this replica counted, to put them back if the server loses them.
type limiter struct {
	client *Client

	mu      sync.Mutex
	counted map[store.Window][]call // oldest first, and never empty
	sweepAt int
}

type call struct {
	id string
	at int64 // in Unix milliseconds, by the server's clock
}

func (c call) inside(w store.Window, now int64) bool { return now-c.at < millis(w.Per) }

func (m *limiter) Count(ctx context.Context, windows []store.Window) (full int, wait time.Duration, err error) {
	id := rand.Text()
	keys, args := make([]string, len(windows)), []any{id}
	for i, w := range windows {
		keys[i], args = windowKeys+w.Key, append(args, w.Calls, millis(w.Per))
	}
	reply, err := m.client.run(ctx, countScript, keys, args...)
	if err != nil {
		return 0, 0, err
	}
	numbers, err := reply.Int64Slice()
	if err != nil {
		return 0, 0, err
	}
	if numbers[1] == 0 {
		m.keep(windows, call{id, numbers[2]})
	}
	return int(numbers[0]), time.Duration(numbers[1]) * time.Millisecond, nil
}

func (m *limiter) keep(windows []store.Window, latest call) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.counted) >= m.sweepAt {
		maps.DeleteFunc(m.counted, func(w store.Window, calls []call) bool { return !calls[len(calls)-1].inside(w, latest.at) })
		m.sweepAt = 2*len(m.counted) + 64
	}
	for _, w := range windows {
		calls := m.counted[w]
		for len(calls) > 0 && !calls[0].inside(w, latest.at) {
			calls = calls[1:]
		}
		m.counted[w] = append(calls, latest)
	}
}

// putBack adds this replica's calls to their windows. Those that the server still has count once.
func (m *limiter) putBack(l *link) error {
	const batch = 1000
	m.mu.Lock()
	counted := maps.Clone(m.counted)
	m.mu.Unlock()
	pipe := l.db.Pipeline()
	send := func(ctx context.Context, _ *link) error {
		_, err := pipe.Exec(ctx)
		return err
	}
	queued := 0
	for w, calls := range counted {
		for some := range slices.Chunk(calls, batch) {
			members := make([]goredis.Z, len(some))
			for i, c := range some {
				members[i] = goredis.Z{Score: float64(c.at), Member: c.id}
			}
			pipe.ZAdd(l.life, windowKeys+w.Key, members...)
			pipe.PExpire(l.life, windowKeys+w.Key, max(w.Per, time.Millisecond))
			if queued += len(some); queued >= batch {
				if err := l.do(send); err != nil {
					return err
				}
				queued = 0
			}
		}
	}
	return l.do(send)
}
