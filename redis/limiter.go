package redis

import (
	"context"
	"maps"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/toolbus-mcp/toolbus/store"
)

// A window is a sorted set of its recent calls, by time. They are numbered in a row,
// so a replica that knows the last number and the size can name them all.
const windowKeys = "window:"

// countScript returns the full window and its wait, and then a tally for each window.
var countScript = newScript(luaNow + `
local reply = {0, 0}
for i = 2, #KEYS do
	local calls, per = tonumber(ARGV[2 * i - 2]), tonumber(ARGV[2 * i - 1])
	redis.call('ZREMRANGEBYSCORE', KEYS[i], '-inf', now - per)
	local oldest = redis.call('ZRANGE', KEYS[i], -calls, -calls, 'WITHSCORES')[2]
	if oldest and oldest + per - now > reply[2] then reply = {i - 2, oldest + per - now} end
end
local counted = {}
for i = 2, #KEYS do
	local last, at = unpack(redis.call('ZRANGE', KEYS[i], -1, -1, 'WITHSCORES'))
	last, at = tonumber(last or now * 1000), tonumber(at or now)
	if reply[2] == 0 and not counted[KEYS[i]] then
		counted[KEYS[i]] = true
		last, at = last + 1, math.max(at, now)
		redis.call('ZADD', KEYS[i], at, string.format('%.0f', last))
		redis.call('PEXPIRE', KEYS[i], ARGV[2 * i - 1])
	end
	for _, number in ipairs({last, redis.call('ZCARD', KEYS[i]), at}) do reply[#reply + 1] = number end
end
return reply`)

// A limiter keeps what it last saw of each window, to put that back if the server loses it.
type limiter struct {
	client *Client
	epoch  string // the last that was given the tallies

	mu      sync.Mutex
	tallies map[store.Window]tally
	sweepAt int
}

// A tally is a window's last call, its size, and that call's time in the server's Unix milliseconds.
type tally struct{ last, size, at int64 }

func (m *limiter) Count(ctx context.Context, windows []store.Window) (full int, wait time.Duration, err error) {
	if l, err := m.client.current(ctx); err == nil && time.Until(l.settles) > 0 { // Other replicas may still be putting theirs back.
		pause(ctx, time.Until(l.settles))
	}
	keys := make([]string, len(windows))
	var args []any
	for i, w := range windows {
		keys[i] = windowKeys + w.Key
		args = append(args, w.Calls, millis(w.Per))
	}
	reply, err := m.client.run(ctx, countScript, keys, args...)
	if err != nil {
		return 0, 0, err
	}
	numbers, err := reply.Int64Slice()
	if err != nil {
		return 0, 0, err
	}
	for i, w := range windows {
		t := numbers[2+3*i:]
		m.keep(w, tally{t[0], t[1], t[2]})
	}
	return int(numbers[0]), time.Duration(numbers[1]) * time.Millisecond, nil
}

func (m *limiter) keep(w store.Window, seen tally) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.tallies) >= m.sweepAt {
		maps.DeleteFunc(m.tallies, func(w store.Window, t tally) bool { return seen.at-t.at >= millis(w.Per) })
		m.sweepAt = 2*len(m.tallies) + 64
	}
	if seen.size > 0 && seen.last >= m.tallies[w].last {
		m.tallies[w] = seen
	}
}

// restore gives a new epoch the calls that it lacks, each as if it were as recent as the last.
func (m *limiter) restore(l *link) error {
	const batch = 1000
	if m.epoch == l.epoch {
		return nil
	}
	m.mu.Lock()
	tallies := maps.Clone(m.tallies)
	m.mu.Unlock()
	pipe := l.db.Pipeline()
	send := func(ctx context.Context, _ *link) error {
		_, err := pipe.Exec(ctx)
		return err
	}
	for w, t := range tallies {
		key := l.keys.prefix + windowKeys + w.Key
		for i := range t.size {
			if pipe.Len() >= batch {
				if err := l.do(send); err != nil {
					return err
				}
			}
			pipe.ZAddNX(l.life, key, goredis.Z{Score: float64(t.at), Member: t.last - i})
		}
		pipe.PExpire(l.life, key, max(w.Per, time.Millisecond))
	}
	err := l.do(send)
	if err == nil {
		m.epoch = l.epoch
	}
	return err
}
