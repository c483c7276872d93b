package server_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	_ "github.com/toolbus-mcp/toolbus/internal/testkit/spectest"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/store"
)

func listenRequest(filter string, notify func(mcp.Notification)) *mcp.Request {
	return &mcp.Request{Method: mcp.MethodListen, Params: mcp.Object{{Name: "notifications", Value: []byte(filter)}}, Notify: notify}
}

// notices holds each notification's method and URI. Its sender waits while it is full.
type notices chan string

// subscribe returns once the subscription is acknowledged. It ends with the test.
func subscribe(t *testing.T, h mcp.Handler, filter string, room int) notices {
	t.Helper()
	heard, done := make(notices, room), make(chan struct{})
	go func() {
		defer close(done)
		_, err := h.ServeMCP(t.Context(), listenRequest(filter, func(n mcp.Notification) {
			select {
			case heard <- strings.TrimSpace(n.Method + " " + n.Params.Text("uri")):
			case <-t.Context().Done():
			}
		}))
		if t.Context().Err() == nil {
			t.Errorf("the subscription ended: %v", err)
			close(heard)
		}
	}()
	t.Cleanup(func() { <-done })
	heard.want(t, mcp.NotifySubscribed)
	return heard
}

func (heard notices) want(t *testing.T, notices ...string) {
	t.Helper()
	for _, want := range notices {
		if got := <-heard; got != want {
			t.Fatalf("heard %q, want %q", got, want)
		}
	}
}

func updated(uri string) string { return mcp.NotifyResourceUpdated + " " + uri }

// A signallingBus tells of each new subscription.
type signallingBus struct {
	store.MemoryBus
	subscribed chan struct{}
}

func (b *signallingBus) Subscribe(topic string, receive func([]byte)) func() {
	stop := b.MemoryBus.Subscribe(topic, receive)
	if topic != store.Resumed {
		b.subscribed <- struct{}{}
	}
	return stop
}

func TestListChanges(t *testing.T) {
	bus := &signallingBus{subscribed: make(chan struct{}, 3)}
	s := serve(t, server.Config{Bus: bus}) // No client has yet seen a feature of any kind.
	mcptest.Run(t, s, func(t *testing.T, conn mcp.Handler) {
		heard := subscribe(t, conn, `{"toolsListChanged":true,"promptsListChanged":true,"resourcesListChanged":true}`, 16)
		for range 3 { // A legacy server acknowledges nothing, so its client cannot know when it starts to watch.
			<-bus.subscribed
		}
		text := returns("", nil)
		for _, step := range []struct {
			feature      server.Feature
			name         string
			remove       func(...string) int
			notice, list string
		}{
			{tool("late", text), "late", s.RemoveTools, mcp.NotifyToolsChanged, mcp.MethodListTools},
			{server.Prompt("late", text), "late", s.RemovePrompts, mcp.NotifyPromptsChanged, mcp.MethodListPrompts},
			{server.Resource("a://late", text), "A://late", s.RemoveResources, mcp.NotifyResourcesChanged, mcp.MethodListResources},
			{server.Resource("a://late/{language}", mirror[review]), "a://late/{language}", s.RemoveResources, mcp.NotifyResourcesChanged, mcp.MethodListTemplates},
		} {
			wantListed := func(want bool) {
				t.Helper()
				heard.want(t, step.notice)
				if got := fieldsOf(t, conn, &mcp.Request{Method: step.list}).JSON(); strings.Contains(string(got), `"name"`) != want {
					t.Errorf("%s gives %s", step.list, got)
				}
			}
			if err := s.Add(step.feature); err != nil {
				t.Fatal(err)
			}
			wantListed(true)
			if n := step.remove(step.name, "absent"); n != 1 {
				t.Fatalf("removed %d of %s", n, step.name)
			}
			wantListed(false)
		}
	})
}

func TestResourceUpdates(t *testing.T) {
	s := serve(t, server.Config{})
	mcptest.Run(t, s, func(t *testing.T, conn mcp.Handler) {
		heard := subscribe(t, conn, `{"resourceSubscriptions":["NOTE://x/%61/","note://last"]}`, 16)
		s.ToolsChanged()
		s.ResourceUpdated("note://other")
		s.ResourceUpdated("note://x/a")
		heard.want(t, updated("NOTE://x/%61/"))
		s.Add(server.Resource("note://last", returns("", nil)))
		heard.want(t, updated("note://last"))
		s.RemoveResources("note://last")
		heard.want(t, updated("note://last"))
	})
}

func TestBadSubscriptions(t *testing.T) {
	s := serve(t, server.Config{})
	for filter, want := range map[string]string{
		`null`:                     `needs "notifications"`,
		`{"toolsListChanged":"1"}`: `needs "notifications"`,
		`{"resourceSubscriptions":["` + strings.Repeat("a", 70_000) + `"]}`:     "limit of 65536",
		`{"resourceSubscriptions":[` + strings.Repeat(`"a",`, 10_000) + `"a"]}`: "at most 10000",
	} {
		_, err := s.ServeMCP(t.Context(), listenRequest(filter, func(mcp.Notification) { t.Error("acknowledged") }))
		wantError(t, err, mcp.CodeInvalidParams, want)
	}
	_, err := s.ServeMCP(t.Context(), listenRequest(`{}`, nil))
	wantError(t, err, mcp.CodeInvalidRequest)
}

func TestSlowReaderStallsNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serve(t, server.Config{})
		const filter = `{"toolsListChanged":true,"resourceSubscriptions":["a://1"]}`
		slow, quick := subscribe(t, s, filter, 0), subscribe(t, s, filter, 0)
		for range 10_000 {
			s.ResourceUpdated("a://1")
			quick.want(t, updated("a://1"))
			synctest.Wait()
		}
		s.ToolsChanged()
		// One was being written, and all the others have become one.
		slow.want(t, updated("a://1"), updated("a://1"), mcp.NotifyToolsChanged)
	})
}

// A countingBus counts live subscriptions and deliveries.
type countingBus struct {
	store.MemoryBus
	live, delivered atomic.Int64
}

func (b *countingBus) Subscribe(topic string, receive func([]byte)) func() {
	b.live.Add(1)
	stop := b.MemoryBus.Subscribe(topic, func(message []byte) { b.delivered.Add(1); receive(message) })
	return func() { b.live.Add(-1); stop() }
}

func TestReplicasShareNotices(t *testing.T) {
	bus := &countingBus{}
	a, b, stranger := serve(t, server.Config{Bus: bus}), serve(t, server.Config{Bus: bus}), server.New("other", server.Config{Bus: bus})
	heard := subscribe(t, a, `{"resourcesListChanged":true}`, 16)
	stranger.ResourcesChanged()
	b.Add(server.Resource("a://1", returns("", nil))) // A replica that is starting changes nothing.
	b.ResourcesChanged()
	heard.want(t, mcp.NotifyResourcesChanged)
	if n := bus.delivered.Load(); n != 1 {
		t.Errorf("%d deliveries, want 1", n)
	}
}

type brokenBus struct{ store.MemoryBus }

func (*brokenBus) Publish(context.Context, string, []byte) error { return errors.New("no route") }

func TestBusFailureIsLogged(t *testing.T) {
	var log strings.Builder
	serve(t, server.Config{Bus: &brokenBus{}, Logger: slog.New(slog.NewTextHandler(&log, nil))}).ResourceUpdated("a://?key=secret")
	if wantText(t, log.String(), "no route"); strings.Contains(log.String(), "secret") {
		t.Errorf("the URI is in the log: %s", &log)
	}
}

func TestManyListeners(t *testing.T) {
	const listeners = 5000
	inUse := func() int64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc + m.StackInuse)
	}
	bus := &countingBus{}
	s := serve(t, server.Config{Bus: bus})
	ctx, cancel := context.WithCancel(t.Context())
	heard := make(notices)
	var running sync.WaitGroup
	before := inUse()
	for i := range listeners {
		filter := fmt.Sprintf(`{"toolsListChanged":true,"promptsListChanged":true,"resourcesListChanged":true,"resourceSubscriptions":["a://%d"]}`, i)
		running.Go(func() { s.ServeMCP(ctx, listenRequest(filter, func(n mcp.Notification) { heard <- n.Method })) })
		heard.want(t, mcp.NotifySubscribed)
	}
	each := (inUse() - before) / listeners
	if t.Logf("%d bytes a listener", each); each > 24<<10 {
		t.Error("that leaves a transport less than half of 48 KiB")
	}
	s.ResourceUpdated("a://7")
	heard.want(t, mcp.NotifyResourceUpdated)
	if n := bus.delivered.Load(); n != 1 {
		t.Errorf("one URI's notice reached %d listeners", n)
	}
	s.ToolsChanged()
	heard.want(t, slices.Repeat([]string{mcp.NotifyToolsChanged}, listeners)...)
	cancel()
	running.Wait()
	if n := bus.live.Load(); n != 0 {
		t.Errorf("%d subscriptions are left on the bus", n)
	}
}
