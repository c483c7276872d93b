package redis_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/toolbus-mcp/toolbus/internal/testkit/redistest"
	"github.com/toolbus-mcp/toolbus/redis"
	"github.com/toolbus-mcp/toolbus/store"
)

func init() { logging.Disable() }

// A replica is a Client that can wait for the end of an outage.
type replica struct {
	*redis.Client
	resumed <-chan string
}

func open(t testing.TB, url string) *redis.Client {
	t.Helper()
	c, err := redis.Open(url)
	if err != nil {
		t.Fatal(err)
	}
	c.Logger = slog.New(slog.DiscardHandler)
	t.Cleanup(func() { c.Close() })
	return c
}

func join(t testing.TB, url string) replica {
	c := open(t, url)
	return replica{c, listen(c, store.Resumed)}
}

func listen(c *redis.Client, topic string) <-chan string {
	heard := make(chan string, 1000)
	c.Bus().Subscribe(topic, func(message []byte) { heard <- string(message) })
	return heard
}

func next(t testing.TB, from <-chan string) string {
	t.Helper()
	select {
	case message := <-from:
		return message
	case <-time.After(30 * time.Second):
		t.Fatal("no message came")
		return ""
	}
}

// admin returns a connection that is no replica's.
func admin(t testing.TB, s *redistest.Server) *goredis.Client {
	db := goredis.NewClient(&goredis.Options{Addr: s.Addr})
	t.Cleanup(func() { db.Close() })
	return db
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// race runs try n times at once, and returns how often it succeeded.
func race(n int, try func(i int) bool) int {
	var won atomic.Int32
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() {
			if try(i) {
				won.Add(1)
			}
		})
	}
	wg.Wait()
	return int(won.Load())
}

func isLost(t *testing.T, c *redis.Client) bool {
	t.Helper()
	values, err := c.Ledger().Read(t.Context(), store.Lost)
	check(t, err)
	return len(values[0]) > 0
}

// losses are the ways in which a server loses what was written since SAVE.
var losses = map[string]func(*testing.T, *redistest.Server) (lose func()){
	"restart": func(_ *testing.T, s *redistest.Server) func() { return s.Restart },
	"snapshot": func(t *testing.T, s *redistest.Server) func() {
		check(t, admin(t, s).Save(t.Context()).Err())
		return s.Restart
	},
	"flush": func(t *testing.T, s *redistest.Server) func() {
		return func() { check(t, admin(t, s).FlushAll(t.Context()).Err()) }
	},
}

func TestPasswordStaysHidden(t *testing.T) {
	t.Parallel()
	for _, url := range []string{"redis://:hunter2/x@127.0.0.1", "redis://:hunter2%zz@127.0.0.1", "http://:hunter2@127.0.0.1", "redis://hunter2:1#@127.0.0.1", "hunter2"} {
		if _, err := redis.Open(url); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Open(%q): %v", url, err)
		}
	}
	s := redistest.Start(t, "--requirepass", "a/b")
	check(t, open(t, "redis://:a%2Fb@"+s.Addr).Ping(t.Context()))
	if err := fmt.Sprint(open(t, "redis://:hunter2@"+s.Addr).Ping(t.Context())); !strings.Contains(err, "WRONGPASS") || strings.Contains(err, "hunter2") {
		t.Errorf("with the wrong password: %s", err)
	}
}

func TestStore(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), redistest.Start(t)
	stores := []store.Index{open(t, s.URL).Store(), open(t, s.URL).Store()}
	for _, key := range []string{"a*/2", "a*/é", "a*/1", "ab/1"} {
		check(t, stores[0].Put(ctx, key, []byte("\x00"+key), time.Hour))
	}
	check(t, stores[0].Put(ctx, "a*/expired", nil, -time.Second))
	if keys, err := stores[1].Keys(ctx, "a*/"); !slices.Equal(keys, []string{"a*/1", "a*/2", "a*/é"}) {
		t.Errorf("Keys = %q, %v", keys, err)
	}
	if won := race(50, func(i int) bool {
		value, _ := stores[i%2].Take(ctx, "ab/1")
		return string(value) == "\x00ab/1"
	}); won != 1 {
		t.Errorf("%d callers took one value", won)
	}
	for _, key := range []string{"ab/1", "a*/expired"} {
		if _, err := stores[1].Get(ctx, key); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("Get(%q): %v", key, err)
		}
	}
	db := admin(t, s)
	for _, key := range db.Keys(ctx, "*").Val() {
		if !strings.HasPrefix(key, "toolbus1:") {
			t.Errorf("the key %q has no prefix", key)
		}
	}
	check(t, db.ConfigSet(ctx, "maxmemory", "1").Err())
	if err := stores[0].Put(ctx, "more", nil, time.Hour); !errors.Is(err, store.ErrFull) {
		t.Errorf("past maxmemory: %v", err)
	}
}

func TestSnapshotBringsNothingBackToTake(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), redistest.Start(t)
	r := join(t, s.URL)
	check(t, r.Store().Put(ctx, "ticket", []byte("1"), time.Hour))
	lose := losses["snapshot"](t, s)
	_, err := r.Store().Take(ctx, "ticket")
	check(t, err)
	r.Close()
	lose()
	fresh := open(t, s.URL)
	if value, err := fresh.Store().Take(ctx, "ticket"); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("taken again: %q, %v", value, err)
	}
	if !isLost(t, fresh) {
		t.Error("a newcomer did not notice the restart")
	}
}

func TestBus(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), redistest.Start(t)
	from, to := join(t, s.URL), join(t, s.URL)
	stuck := make(chan struct{})
	defer close(stuck)
	to.Bus().Subscribe("t", func([]byte) { <-stuck })
	heard, otherDB := listen(to.Client, "t"), open(t, s.URL+"/1")
	check(t, otherDB.Bus().Publish(ctx, "t", []byte("from another deployment")))
	for i := range 200 {
		topic, once := fmt.Sprint("own", i), make(chan string, 2)
		stop := to.Bus().Subscribe(topic, func(message []byte) { once <- string(message) })
		check(t, from.Bus().Publish(ctx, topic, nil))
		check(t, from.Bus().Publish(ctx, "t", []byte(topic)))
		next(t, once)
		stop()
	}
	for i := range 200 {
		if got := next(t, heard); got != fmt.Sprint("own", i) {
			t.Fatalf("message %d is %q", i, got)
		}
	}
	if clients := admin(t, s).ClientList(ctx).Val(); strings.Count(clients, "flags=P") != 3 {
		t.Errorf("want one subscribing connection for each client:\n%s", clients)
	}

	s.Kill()
	if err := from.Bus().Publish(ctx, "t", nil); !errors.Is(err, redis.ErrDown) {
		t.Errorf("Publish in an outage: %v", err)
	}
	late := listen(to.Client, "late")
	s.Restart()
	next(t, from.resumed)
	next(t, to.resumed)
	for topic, heard := range map[string]<-chan string{"t": heard, "late": late} {
		check(t, from.Bus().Publish(ctx, topic, []byte("again")))
		if got := next(t, heard); got != "again" {
			t.Errorf("%s got %q", topic, got)
		}
	}
}

func TestOthersHearOfWhatOneReplicaCouldNotSend(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), redistest.Start(t)
	db := admin(t, s)
	check(t, db.ACLSetUser(ctx, "cut", "on", ">secret", "~*", "&*", "+@all").Err())
	from, to := join(t, "redis://cut:secret@"+s.Addr), join(t, s.URL)

	check(t, db.ACLSetUser(ctx, "cut", "off").Err())
	check(t, db.ClientKillByFilter(ctx, "USER", "cut").Err())
	for !errors.Is(from.Bus().Publish(ctx, "t", nil), redis.ErrDown) { // Until it has noticed.
	}
	check(t, db.ACLSetUser(ctx, "cut", "on").Err())
	next(t, to.resumed)
}

func TestHungServer(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), redistest.Start(t)
	r := join(t, s.URL)
	check(t, admin(t, s).ClientPause(ctx, 4*time.Second).Err())
	if refused := race(500, func(int) bool { return errors.Is(r.Ping(ctx), redis.ErrDown) }); refused != 500 {
		t.Errorf("%d of 500 were refused", refused)
	}
	for range 1000 { // Were each to wait, the server would be back.
		if err := r.Ping(ctx); !errors.Is(err, redis.ErrDown) {
			t.Fatal(err)
		}
	}
	next(t, r.resumed)
	if isLost(t, r.Client) {
		t.Error("a pause counts as a loss")
	}
}

func TestLoss(t *testing.T) {
	t.Parallel()
	for name, prepare := range losses {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, s := t.Context(), redistest.Start(t)
			old := join(t, s.URL)
			if isLost(t, old.Client) {
				t.Fatal("a new server counts as a loss")
			}
			lose, windows := prepare(t, s), []store.Window{{Key: "wide", Calls: 9, Per: time.Hour}, {Key: "narrow", Calls: 3, Per: time.Hour}}
			admitted := func(c *redis.Client, windows []store.Window) int {
				return race(20, func(int) bool {
					_, wait, err := c.Limiter().Count(ctx, windows)
					return wait == 0 && err == nil
				})
			}
			killed := open(t, s.URL)
			if n := admitted(killed, windows) + admitted(old.Client, windows); n != 3 {
				t.Errorf("%d calls passed a limit of 3", n)
			}
			killed.Close()
			key, _ := old.Key(ctx)

			lose()
			fresh := open(t, s.URL)
			check(t, fresh.Ping(ctx))
			next(t, old.resumed)
			if now, err := fresh.Key(ctx); len(key) < 32 || string(now) != string(key) {
				t.Errorf("the key changed (%v)", err)
			}
			if !isLost(t, fresh) {
				t.Error("the loss went unnoticed")
			}
			if n := admitted(fresh, windows[:1]); n != 6 {
				t.Errorf("%d calls passed, with 6 left", n)
			}
		})
	}
}

func TestLossWithNoReplicaRunning(t *testing.T) {
	t.Parallel()
	s, disk := redistest.Start(t), &store.Memory{}
	for _, want := range []bool{false, true} {
		c := open(t, s.URL)
		if c.Local = disk; isLost(t, c) != want {
			t.Errorf("lost is not %t", want)
		}
		c.Close()
		s.Restart()
	}
}

func BenchmarkCount(b *testing.B) {
	limiter, windows := join(b, redistest.Start(b).URL).Limiter(), []store.Window{{Key: "k", Calls: 1e6, Per: time.Second}}
	for b.Loop() {
		_, _, err := limiter.Count(context.Background(), windows)
		check(b, err)
	}
}
