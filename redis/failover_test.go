package redis_test

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/toolbus-mcp/toolbus/internal/testkit/redistest"
	"github.com/toolbus-mcp/toolbus/redis"
	"github.com/toolbus-mcp/toolbus/store"
)

// until repeats try until it succeeds.
func until(t *testing.T, try func() error) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; <-time.After(20 * time.Millisecond) {
		if err := try(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

// awaitLoss waits until a Client works again, and knows that data may be lost.
func awaitLoss(t *testing.T, c *redis.Client) {
	t.Helper()
	until(t, func() error {
		values, err := c.Ledger().Read(t.Context(), store.Lost)
		if err == nil && len(values[0]) == 0 {
			return errors.New("the loss went unnoticed")
		}
		return err
	})
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	text := fmt.Sprint(err)
	if !strings.Contains(text, want) || strings.Contains(text, redistest.Password) || strings.Contains(text, redistest.SentinelPassword) {
		t.Errorf("got the error %q, want %q and no password", text, want)
	}
}

func TestFailoverLosesTheLatestWrites(t *testing.T) {
	t.Parallel()
	for name, start := range redistest.Groups {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, group := t.Context(), start(t)
			a, b := newGate(t, group.URL, gateOptions{}), newGate(t, group.URL, gateOptions{})
			check(t, a.Check(ctx))
			heard := listen(b.Client, "t")
			key, _ := a.Key(ctx)
			for _, name := range []string{"ticket", "session"} {
				check(t, a.Store().Put(ctx, name, []byte(name), time.Hour))
			}
			a.want(t, "ann", "limited", "ran")

			group.CutReplication()
			_, err := b.Store().Take(ctx, "ticket")
			check(t, err)
			a.want(t, "ann", "limited", "ran")
			b.want(t, "ann", "limited", "ran")
			a.want(t, "ann", "read", "ran")
			b.want(t, "ann", "payroll", "ran")
			group.Primary.Kill()
			for _, tool := range []string{"limited", "send"} {
				a.want(t, "ann", tool, "cannot read or write its state")
			}
			a.want(t, "ann", "plain", "ran")

			awaitLoss(t, a.Client)
			awaitLoss(t, b.Client)
			for _, name := range []string{"ticket", "session"} { // The standby never heard that the ticket was taken.
				_, err := b.Store().Get(ctx, name)
				check(t, err)
			}
			if _, err := a.Store().Take(ctx, "ticket"); !errors.Is(err, store.ErrNotFound) {
				t.Errorf("taking the ticket again: %v", err)
			}
			a.want(t, "ann", "send", "may have been lost")
			if ran := race(10, func(int) bool { return a.call("ann", "limited") == "ran" }); ran != 2 {
				t.Errorf("%d calls ran, with 2 left", ran)
			}
			if now, _ := b.Key(ctx); string(now) != string(key) {
				t.Error("the key changed")
			}
			check(t, a.Bus().Publish(ctx, "t", nil))
			next(t, heard)
			check(t, b.Check(ctx))
		})
	}
}

func TestCluster(t *testing.T) {
	t.Parallel()
	ctx, group := t.Context(), redistest.StartCluster(t)
	url := func(hosts string) string { return "redis://:" + redistest.Password + "@" + hosts }
	first := open(t, group.URL)
	check(t, first.Store().Put(ctx, "{a}/b", []byte("1"), time.Hour))
	for _, hosts := range []string{group.Standby.Addr, redistest.FreeAddr(t) + "," + group.Others[0].Addr} {
		if keys, err := open(t, url(hosts)).Store().Keys(ctx, "{a}"); len(keys) != 1 {
			t.Errorf("through %s: %q, %v", hosts, keys, err)
		}
	}
	other := open(t, group.URL+"/1")
	check(t, other.Check(ctx))
	if _, err := other.Store().Get(ctx, "{a}/b"); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("under another database number: %v", err)
	}

	// The old primary stays up, with its connections.
	group.Standby.Do("CLUSTER", "FAILOVER")
	awaitLoss(t, first)
	_, err := first.Store().Get(ctx, "{a}/b")
	check(t, err)

	// The slot moves to another shard.
	from, to := group.Standby, group.Others[0]
	slot, toID := from.Do("CLUSTER", "KEYSLOT", "toolbus1:ledger"), to.Do("CLUSTER", "MYID")
	fromID := from.Do("CLUSTER", "MYID")
	to.Await("slave "+fromID, "CLUSTER", "NODES")
	to.Do("CLUSTER", "SETSLOT", slot, "IMPORTING", fromID)
	from.Do("CLUSTER", "SETSLOT", slot, "MIGRATING", toID)
	host, port, _ := net.SplitHostPort(to.Addr)
	for key := range strings.FieldsSeq(strings.Trim(from.Do("CLUSTER", "GETKEYSINSLOT", slot, 100), "[]")) {
		from.Do("MIGRATE", host, port, key, 0, 5000, "AUTH", redistest.Password)
	}
	if _, err := first.Store().Get(ctx, "{a}/b"); !errors.Is(err, redis.ErrDown) {
		t.Errorf("while the slot moves: %v", err)
	}
	to.Do("CLUSTER", "SETSLOT", slot, "NODE", toID)
	from.Do("CLUSTER", "SETSLOT", slot, "NODE", toID)
	until(t, func() error {
		_, err := first.Store().Get(ctx, "{a}/b")
		return err
	})
}

func TestSentinel(t *testing.T) {
	t.Parallel()
	ctx, group := t.Context(), redistest.StartSentinel(t)
	withoutPassword, _, _ := strings.Cut(group.URL, "?")
	wantError(t, open(t, withoutPassword).Ping(ctx), "sentinel_password")
	wantError(t, open(t, strings.Replace(group.URL, "/main", "/other", 1)).Ping(ctx), `no Sentinel names the primary "other"`)
	wantError(t, open(t, "redis://:"+redistest.SentinelPassword+"@"+group.Others[0].Addr).Ping(ctx), "redis+sentinel://")
	direct := "redis://:" + redistest.Password + "@"
	wantError(t, open(t, direct+group.Standby.Addr).Ping(ctx), "not the primary")
	wantError(t, open(t, direct+group.Primary.Addr+","+group.Standby.Addr).Ping(ctx), "only one host")

	check(t, open(t, direct+group.Primary.Addr+"/2").Store().Put(ctx, "ticket", nil, time.Hour))
	c := open(t, strings.Replace(group.URL, "/main", "/main/2", 1))
	_, err := c.Store().Take(ctx, "ticket")
	check(t, err)

	// The old primary cannot be demoted, so only the Sentinels can tell that it was replaced.
	group.Primary.Do("ACL", "SETUSER", "default", "-slaveof", "-replicaof")
	group.Others[0].Do("SENTINEL", "FAILOVER", "main")
	awaitLoss(t, c)
	const sinceEpochBegan = `local t = redis.call('TIME') return t[1] * 1000 + t[2] / 1000 - redis.call('HGET', KEYS[1], '#began')`
	db := goredis.NewClient(&goredis.Options{Addr: group.Standby.Addr, Password: redistest.Password, DB: 2})
	defer db.Close()
	if ms, err := db.Eval(ctx, sinceEpochBegan, []string{"toolbus1:ledger"}).Int(); ms < 1900 {
		t.Errorf("the new primary was in use after %d ms, when others may still use the old one (%v)", ms, err)
	}

	group.Others[0].Kill()
	until(t, func() error { return open(t, group.URL).Ping(ctx) })
	group.Others[1].Kill()
	until(t, func() error {
		if err := c.Ping(ctx); !strings.Contains(fmt.Sprint(err), "NOQUORUM") {
			return fmt.Errorf("with one Sentinel of three: %v", err)
		}
		return nil
	})
}

func TestFailoverThereAndBackWithNoReplicaRunning(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	first, second := redistest.Start(t, "--repl-diskless-sync-delay", "0"), redistest.Start(t, "--repl-diskless-sync-delay", "0")
	copyData := func(from, to *redistest.Server) {
		host, port, _ := net.SplitHostPort(from.Addr)
		to.Do("REPLICAOF", host, port)
		to.Await("master_link_status:up", "INFO", "replication")
		to.Do("REPLICAOF", "NO", "ONE")
	}
	check(t, open(t, first.URL).Store().Put(ctx, "ticket", nil, time.Hour))
	copyData(first, second)
	c := open(t, first.URL)
	_, err := c.Store().Take(ctx, "ticket") // Getting a replica is no loss.
	check(t, err)
	c.Close()

	copyData(second, first)
	if _, err := open(t, first.URL).Store().Take(ctx, "ticket"); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("taking the ticket again: %v", err)
	}
}

func TestWhatTheFirstReleaseStoredIsFound(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), redistest.Start(t)
	db := admin(t, s)
	s.Do("REPLICAOF", "127.0.0.1", strings.TrimPrefix(redistest.FreeAddr(t), "127.0.0.1:"))
	s.Do("REPLICAOF", "NO", "ONE") // A promotion that came before the data.
	run, now := db.InfoMap(ctx, "server").Item("Server", "run_id"), time.Now().UnixMilli()
	s.Do("HSET", "toolbus1:ledger", "#epoch", "E", "#run", run, "#began", 1, "#key", "sealing", "pins", "pinned")
	s.Do("HSET", "toolbus1:entry:ticket", "epoch", "E", "value", "1")
	s.Do("ZADD", "toolbus1:names", 0, "ticket")
	s.Do("ZADD", "toolbus1:expiries", now+3600e3, "ticket")
	s.Do("ZADD", "toolbus1:window:w", now, 1)

	c := open(t, s.URL)
	key, _ := c.Key(ctx)
	values, _ := c.Ledger().Read(ctx, "pins", store.Lost)
	names, _ := c.Store().Keys(ctx, "")
	ticket, _ := c.Store().Take(ctx, "ticket")
	_, wait, _ := c.Limiter().Count(ctx, []store.Window{{Key: "w", Calls: 1, Per: time.Hour}})
	if got := fmt.Sprintf("%s %q %s %s %t", key, values, names, ticket, wait > 0); got != `sealing ["pinned" ""] [ticket] 1 true` {
		t.Errorf("got %s", got)
	}
}
