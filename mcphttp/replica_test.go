package mcphttp_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	wire "github.com/toolbus-mcp/toolbus/internal/testkit/wiretest"
	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/store"
)

// A flakyStore counts its reads, and fails them while it is down.
type flakyStore struct {
	store.Memory
	down  atomic.Bool
	reads atomic.Int64
}

func (s *flakyStore) Get(ctx context.Context, key string) ([]byte, error) {
	if s.reads.Add(1); s.down.Load() {
		return nil, errors.New("down")
	}
	return s.Memory.Get(ctx, key)
}

// A line is one replica's end of a bus. While it is cut, that replica hears nothing.
type line struct {
	*store.MemoryBus
	own store.MemoryBus // has store.Resumed
	cut atomic.Bool
}

func (l *line) Subscribe(topic string, receive func([]byte)) (stop func()) {
	if topic == store.Resumed {
		return l.own.Subscribe(topic, receive)
	}
	return l.MemoryBus.Subscribe(topic, func(message []byte) {
		if !l.cut.Load() {
			receive(message)
		}
	})
}

func (l *line) mend() {
	l.cut.Store(false)
	l.own.Publish(context.Background(), store.Resumed, nil)
}

// A fleet is three replicas, and a peer for each in one session that the first has made.
type fleet struct {
	*wire.Server
	store   flakyStore
	first   *mcphttp.Server
	line    line // of the first
	a, b, c peer
}

func withFleet(t *testing.T, test func(*testing.T, *fleet)) {
	synctest.Test(t, func(t *testing.T) {
		f, bus := &fleet{Server: wire.NewServer()}, &store.MemoryBus{}
		replica := func() *mcphttp.Server { return &mcphttp.Server{Handler: f.Server, Store: &f.store, Bus: bus} }
		f.first = replica()
		f.line.MemoryBus, f.first.Bus = bus, &f.line
		f.a = serve(t, f.first).with(acceptBoth).session(legacy, `{"elicitation":{}}`)
		f.b, f.c = serve(t, replica()).with(f.a.headers...), serve(t, replica()).with(f.a.headers...)
		test(t, f)
	})
}

func TestAnswersAndResumingReachTheReplicaWithTheCall(t *testing.T) {
	withFleet(t, func(t *testing.T, f *fleet) {
		stream := events(t, f.b.do("POST", wire.Call(1, "confirm")))
		question := stream.expect("method", `"elicitation/create"`)
		stream.Close()
		resumed := events(t, f.c.with("Last-Event-ID: "+stream.lastID).do("GET", ""))
		f.a.post(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":{"action":"accept","content":{}}}`, wire.Get(question, "id")), 202)
		resumed.expect("id", "1", "result.content", "~confirmed")
	})
}

func TestCancellationAndDeleteCrossReplicas(t *testing.T) {
	withFleet(t, func(t *testing.T, f *fleet) {
		go f.a.try(t.Context(), "POST", wire.Call(1, "wait"))
		<-f.Started
		f.b.post(wire.Cancel(1), 202)
		<-f.Cancelled
		go f.a.try(t.Context(), "POST", wire.Call(2, "wait"))
		<-f.Started
		read(t, f.b.do("DELETE", ""), 204)
		<-f.Cancelled
		f.a.post(ping, 404)
		f.c.post(ping, 404)
	})
}

func TestASessionOutlivesItsReplicaAndItsCallFails(t *testing.T) {
	withFleet(t, func(t *testing.T, f *fleet) {
		stream := events(t, f.a.do("POST", wire.Call(7, "confirm")))
		stream.expect("method", `"elicitation/create"`)
		stream.Close()
		f.first.Close()
		synctest.Wait()
		events(t, f.b.with("Last-Event-ID: "+stream.lastID).do("GET", "")).expect("id", "7", "error.message", "~is gone")
		f.c.post(ping, 200)
		<-time.After(2 * time.Hour)
		f.b.post(ping, 404)
	})
}

func TestOneStreamHearsEachSubscriptionOnce(t *testing.T) {
	withFleet(t, func(t *testing.T, f *fleet) {
		go io.Copy(io.Discard, f.c.do("GET", "").Body)
		heard := make(chan []byte)
		body := f.a.do("GET", "").Body
		go func() { all, _ := io.ReadAll(body); heard <- all }()
		var subscribing sync.WaitGroup
		for i, p := range []peer{f.a, f.b, f.c} {
			subscribing.Go(func() { p.post(wire.Request(i, "resources/subscribe", fmt.Sprintf(`"uri":"note://%d"`, i)), 200) })
		}
		subscribing.Wait()
		f.c.post(wire.Request(3, "resources/unsubscribe", `"uri":"note://0"`), 200)
		for i := range 3 {
			f.ResourceUpdated(fmt.Sprint("note://", i))
		}
		f.ToolsChanged()
		synctest.Wait()
		f.first.Drain()
		all := string(<-heard)
		for text, want := range map[string]int{"note://0": 0, "note://1": 1, "note://2": 1, "tools/list_changed": 1} {
			if got := strings.Count(all, text); got != want {
				t.Errorf("heard %s %d times, want %d", text, got, want)
			}
		}
	})
}

func TestWithTheStoreDownNoSessionIsCalledUnknown(t *testing.T) {
	withFleet(t, func(t *testing.T, f *fleet) {
		f.store.down.Store(true)
		f.a.post(ping, 200)
		f.b.post(ping, 503)
		before := f.store.reads.Load()
		f.b.modern("tools/call", "echo").post(wire.Call(1, "echo", wire.Meta), 200)
		if f.store.reads.Load() != before {
			t.Error("a modern call read the store")
		}
		f.store.down.Store(false)
		keys, _ := f.store.Keys(t.Context(), "")
		for _, key := range keys { // It comes back empty.
			f.store.Take(t.Context(), key)
		}
		f.a.post(ping, 200)
		f.b.post(ping, 200)
	})
}

func TestAReplicaThatWasCutOffGetsItsAnswersAndCancellations(t *testing.T) {
	withFleet(t, func(t *testing.T, f *fleet) {
		go f.a.try(t.Context(), "POST", wire.Call(1, "wait"))
		<-f.Started
		stream := events(t, f.a.do("POST", wire.Call(2, "confirm")))
		question := stream.expect("method", `"elicitation/create"`)

		f.line.cut.Store(true)
		f.b.post(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":{"action":"accept","content":{}}}`, wire.Get(question, "id")), 202)
		f.c.post(wire.Cancel(1), 202)
		synctest.Wait()
		f.line.mend()
		if synctest.Wait(); len(f.Cancelled) != 1 {
			t.Fatal("the cancellation was lost")
		}
		stream.expect("id", "2", "result.content", "~confirmed")
	})
}

func TestOnlyTheLatestForwardedMessagesAreKept(t *testing.T) {
	withFleet(t, func(t *testing.T, f *fleet) {
		for id := range 33 {
			go f.a.try(t.Context(), "POST", wire.Call(id, "wait"))
			<-f.Started
		}
		var cancelled atomic.Int64
		go func() {
			for range 33 {
				<-f.Cancelled
				cancelled.Add(1)
			}
		}()
		f.line.cut.Store(true)
		for id := range 33 {
			f.b.post(wire.Cancel(id), 202)
		}
		f.line.mend()
		if synctest.Wait(); cancelled.Load() != 32 {
			t.Errorf("%d cancellations were sent again, want 32", cancelled.Load())
		}
	})
}

func TestNoChangeIsLostOnceASubscriptionIsAcknowledged(t *testing.T) {
	for _, late := range []string{"the GET", "the replica with the GET"} {
		t.Run(late, func(t *testing.T) {
			withFleet(t, func(t *testing.T, f *fleet) {
				heard := make(chan []byte)
				get := func() {
					body := f.a.do("GET", "").Body
					go func() { all, _ := io.ReadAll(body); heard <- all }()
				}
				arrive := get
				if late != "the GET" {
					get()
					f.line.cut.Store(true)
					arrive = f.line.mend
				}
				f.b.post(wire.Request(1, "resources/subscribe", `"uri":"note://1"`), 200)
				f.ResourceUpdated("note://1")
				arrive()
				synctest.Wait()
				f.first.Drain()
				if all := string(<-heard); !strings.Contains(all, "note://1") {
					t.Errorf("heard only %q", all)
				}
			})
		})
	}
}
