package redis

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/toolbus-mcp/toolbus/store"
)

// An epoch is a time in which the server has lost nothing. Its name is in the same
// hash as the ledger and the sealing key, so that no eviction takes one without the others.

const (
	staleEpoch = "STALE"

	// settleTime is how long newcomers and rate limits wait, in a new epoch, for older replicas to put back what they know.
	settleTime = time.Second

	// handoverTime is how much longer all replicas wait behind Sentinel, where some may use the old primary until their next check.
	handoverTime = beatTime

	forever = 100 * 365 * 24 * time.Hour
)

const luaNow = `
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
`

// newScript returns a script that does nothing in another epoch than its caller's. Its own KEYS and ARGV start at 2.
func newScript(body string) *goredis.Script {
	return goredis.NewScript(`
if redis.call('HGET', KEYS[1], '#epoch') ~= ARGV[1] then
	return redis.error_reply('` + staleEpoch + ` it has lost its data')
end` + body)
}

// handshakeScript starts an epoch if the server is empty, has restarted, or has been promoted, and says so: a flush
// breaks no connection, and older replicas must not spend their settleTime waiting for their next check. The end
// of each epoch marks the ledger once, so that a late replica does not undo a person's clearing.
// Version 0.1.0 recorded no promotion.
const handshakeScript = luaNow + `
local ledger, run, promotion, fresh, known, key, keyIsOld, settle, lostKey, channel = KEYS[1], unpack(ARGV)
local lost = 0
local function ended(epoch)
	if redis.call('HSETNX', ledger, '#ended/' .. epoch, now) == 1 then
		redis.call('HSET', ledger, lostKey, epoch)
		lost = 1
	end
end

local epoch, lastRun, lastPromotion, began = unpack(redis.call('HMGET', ledger, '#epoch', '#run', '#promotion', '#began'))
local promoted = lastPromotion and promotion ~= '' and promotion ~= lastPromotion
if not epoch or lastRun ~= run or promoted then
	if epoch then ended(epoch) end
	epoch, began = fresh, now
	redis.call('HSET', ledger, '#epoch', epoch, '#run', run, '#began', began)
	redis.call('PUBLISH', channel, '')
end
if promoted or not lastPromotion then redis.call('HSET', ledger, '#promotion', promotion) end
if known ~= '' and known ~= epoch then ended(known) end

local unsettled = math.min(began + settle - now, settle)
redis.call(keyIsOld == '1' and unsettled > 0 and 'HSET' or 'HSETNX', ledger, '#key', key)
return {epoch, redis.call('HGET', ledger, '#key'), unsettled, lost}
`

// connect readies l, for a Client that last knew the server in some epoch, or in none.
func (c *Client) connect(l *link, known string) error {
	options, keys, err := c.locator.locate(l.life)
	if err != nil {
		return l.fail(err)
	}
	l.open(options, keys)

	// This connection comes first since, unlike the pool, it fails without writing to standard error.
	err = l.do(func(ctx context.Context, l *link) error { return l.feed.Subscribe(ctx, c.bus.prefix) })
	if err != nil {
		return err
	}
	l.reading.Go(func() { l.read(c.bus.prefix, c.bus.deliver) })

	old := c.key.Load()
	key, err := c.handshake(l, known, old)
	if wait := time.Until(l.settles); err == nil && old == nil && wait > 0 {
		pause(l.life, wait)
		key, err = c.handshake(l, l.epoch, nil)
	}
	if err != nil {
		return err
	}
	c.key.Store(&key)
	if err := c.limiter.restore(l); err != nil {
		return err
	}
	if c.locator.group != "" {
		ready := l.settles.Add(handoverTime)
		if old == nil { // A newcomer still comes after the older replicas.
			ready = ready.Add(settleTime)
		}
		pause(l.life, time.Until(ready))
	}
	return nil
}

func (c *Client) handshake(l *link, known string, oldKey *string) (key string, err error) {
	key = *cmp.Or(oldKey, new(rand.Text()+rand.Text()))
	err = l.do(func(ctx context.Context, l *link) error {
		reply, err := l.db.Eval(ctx, handshakeScript, []string{l.keys.ledger}, l.run, l.promotion, rand.Text(), known, key, oldKey != nil, settleTime.Milliseconds(), store.Lost, c.bus.prefix).Slice()
		if err != nil {
			return err
		}
		l.epoch = reply[0].(string)
		key = reply[1].(string)
		l.settles = time.Now().Add(time.Duration(reply[2].(int64)) * time.Millisecond)
		if reply[3].(int64) == 1 {
			c.logger().Warn("Redis has restarted, failed over or been emptied, and may have lost data", "address", l.address)
		}
		return nil
	})
	return key, err
}

func (c *Client) localKey() string {
	return fmt.Sprintf("redis-epoch1/%s/%d", cmp.Or(c.locator.group, c.locator.options.Addr), c.locator.options.DB)
}

// loadEpoch returns the epoch in which an earlier process knew the server, if one did.
func (c *Client) loadEpoch() string {
	if c.Local == nil {
		return ""
	}
	epoch, _ := c.Local.Get(c.life, c.localKey()) // If Local is broken, saveEpoch says so.
	return string(epoch)
}

func (c *Client) saveEpoch(epoch string) {
	if c.Local == nil {
		return
	}
	if err := c.Local.Put(context.Background(), c.localKey(), []byte(epoch), forever); err != nil {
		c.logger().Warn("a loss of Redis's data will go unnoticed if no replica is running then", "error", err)
	}
}
