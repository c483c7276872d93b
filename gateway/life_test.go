package gateway_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/gateway"
	wire "github.com/toolbus-mcp/toolbus/internal/testkit/wiretest"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/stdio"
)

// A program stands for a stdio server's command: each start makes a new server, which the test can kill.
type program struct {
	build  func() (mcp.Handler, error)
	starts atomic.Int32

	mu      sync.Mutex
	running map[net.Conn]bool
	most    int // that ran at once
}

type processEnd struct {
	net.Conn
	exited chan struct{}
}

func (p processEnd) Close() error {
	err := p.Conn.Close()
	<-p.exited
	return err
}

func (p *program) dial(revision string) mcp.Conn {
	d := stdio.Dialer{DialOptions: mcp.DialOptions{Protocol: revision}}
	return d.DialStream(func(context.Context) (io.ReadWriteCloser, error) {
		p.starts.Add(1)
		h, err := p.build()
		if err != nil {
			return nil, err
		}
		near, far := net.Pipe()
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.running == nil {
			p.running = map[net.Conn]bool{}
		}
		p.running[far] = true
		p.most = max(p.most, len(p.running))
		exited := make(chan struct{})
		go func() {
			defer close(exited)
			(&stdio.Server{Handler: h, In: far, Out: far, Logger: slog.New(slog.DiscardHandler)}).Serve(context.Background())
			p.mu.Lock()
			defer p.mu.Unlock()
			delete(p.running, far)
		}()
		return processEnd{near, exited}, nil
	})
}

func (p *program) kill() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for conn := range p.running {
		conn.Close()
	}
}

// listen returns the methods of the notices that a subscription hears, from its acknowledgement on.
func listen(t *testing.T, h mcp.Handler, subscription string) <-chan string {
	heard := make(chan string, 100)
	go h.ServeMCP(t.Context(), &mcp.Request{
		Method: mcp.MethodListen, Params: mcp.Object{{Name: "notifications", Value: []byte(subscription)}},
		Notify: func(n mcp.Notification) { heard <- n.Method },
	})
	expect(t, <-heard, mcp.NotifySubscribed)
	return heard
}

const toolChanges = `{"toolsListChanged":true}`

func inEachEra(t *testing.T, test func(t *testing.T, revision string)) {
	for _, revision := range []string{modern, legacy} {
		t.Run(revision, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, revision) }) })
	}
}

func TestADeadOrSlowServerCostsOnlyItsOwnToolsAndComesBack(t *testing.T) {
	inEachEra(t, func(t *testing.T, revision string) {
		began := time.Now()
		dead := &program{build: func() (mcp.Handler, error) {
			if time.Since(began) < time.Minute {
				return nil, errors.New("no licence")
			}
			return named("dead"), nil
		}}
		slow := &program{build: func() (mcp.Handler, error) {
			<-time.After(time.Until(began.Add(20 * time.Second)))
			return named("slow"), nil
		}}
		g := newGateway(t, gateway.Config{}, gateway.Server{Name: "fine", Handler: named("fine")},
			gateway.Server{Name: "dead", Handler: dead.dial(revision)}, gateway.Server{Name: "slow", Handler: slow.dial(revision)})
		c, heard := client.New(g), listen(t, g, toolChanges)
		for range 2 {
			expect(t, toolNames(t, c)+" after "+time.Since(began).String(), "fine__who after 5s")
		}
		expect(t, call(t.Context(), c, "dead__who"), `failed: the server "dead" is unavailable: no licence`)
		<-heard
		expect(t, toolNames(t, c), "fine__who slow__who")
		<-heard
		expect(t, toolNames(t, c), "dead__who fine__who slow__who")
		expect(t, call(t.Context(), c, "dead__who"), "dead")
	})
}

func TestAChangedListIsFetchedAndAnnouncedAlsoAfterARestart(t *testing.T) {
	inEachEra(t, func(t *testing.T, revision string) {
		p := &program{build: func() (mcp.Handler, error) {
			s := server.New("s")
			s.Add(server.Tool("grow", func(context.Context, struct{}) (string, error) { return "", s.Add(says("new", "fresh")) }).Describe("Add a tool."))
			return s, nil
		}}
		g := newGateway(t, gateway.Config{}, gateway.Server{Name: "s", Handler: p.dial(revision)})
		c, heard := client.New(g), listen(t, g, toolChanges)
		expect(t, toolNames(t, c), "s__grow")
		call(t.Context(), c, "s__grow")
		expect(t, call(t.Context(), c, "s__new"), "fresh")
		<-heard
		expect(t, toolNames(t, c), "s__grow s__new")
		p.kill()
		<-heard
		expect(t, toolNames(t, c), "s__grow")
		if p.most != 1 {
			t.Errorf("the server ran %d times at once", p.most)
		}
	})
}

func TestACachedCatalogIsListedWithoutStartingTheServer(t *testing.T) {
	inEachEra(t, func(t *testing.T, revision string) {
		dir, tool := t.TempDir(), "old.tool"
		p := &program{build: func() (mcp.Handler, error) {
			s := server.New("s")
			return s, s.Add(says(tool, tool))
		}}
		run := func(key string, use func(*client.Client)) (started bool) {
			before := p.starts.Load()
			g := newGateway(t, gateway.Config{CacheDir: dir}, gateway.Server{Name: "s", Handler: p.dial(revision), CacheKey: key})
			use(client.New(g))
			g.Close()
			return p.starts.Load() > before
		}
		lists := func(want string) func(*client.Client) {
			return func(c *client.Client) { expect(t, toolNames(t, c), want) }
		}
		if !run("v1", lists("~s__old_tool_")) || run("v1", lists("~s__old_tool_")) {
			t.Error("the server should start for the first list only")
		}
		starts := p.starts.Load()
		run("v1", func(c *client.Client) { expect(t, call(t.Context(), c, "s__old.tool"), "old.tool") })
		if starts = p.starts.Load() - starts; starts != 1 {
			t.Errorf("a call started an unchanged server %d times", starts)
		}
		tool = "new"
		run("v1", func(c *client.Client) { expect(t, call(t.Context(), c, "s__old.tool"), "~unknown tool") })
		if run("v1", lists("s__new")) || !run("v2", lists("s__new")) {
			t.Error("the cache should follow the server, and hold for one key")
		}
		files, _ := filepath.Glob(filepath.Join(dir, "*"))
		for _, file := range files {
			os.WriteFile(file, []byte(`{"version":1,"li`), 0o600)
		}
		if !run("v1", lists("s__new")) {
			t.Error("a damaged cache was used")
		}
	})
}

func TestReplacingAServerDropsNoCallAndKeepsSubscriptions(t *testing.T) {
	inEachEra(t, func(t *testing.T, revision string) {
		old, next := wire.NewServer(), named("s")
		old.Add(server.Resource("shared:readme", func(context.Context, struct{}) (string, error) { return "", nil }))
		first := &program{build: func() (mcp.Handler, error) { return old, nil }}
		second := &program{build: func() (mcp.Handler, error) { return next, nil }}
		g := newGateway(t, gateway.Config{}, gateway.Server{Name: "s", Handler: first.dial(revision)})
		c, updates, changes := client.New(g), listen(t, g, `{"resourceSubscriptions":["shared:readme"]}`), listen(t, g, toolChanges)
		old.ResourceUpdated("shared:readme")
		expect(t, <-updates, mcp.NotifyResourceUpdated)

		result := make(chan string)
		go func() { result <- call(t.Context(), c, "s__wait") }()
		<-old.Started
		g.Mount(gateway.Server{Name: "s", Handler: second.dial(revision)})
		<-changes
		expect(t, call(t.Context(), c, "s__who"), "s")
		<-updates // It may have changed unseen.
		next.ResourceUpdated("shared:readme")
		<-updates

		time.AfterFunc(time.Minute, func() { close(old.Release) })
		expect(t, <-result, "released")
		synctest.Wait()
		first.mu.Lock()
		defer first.mu.Unlock()
		if len(first.running) > 0 {
			t.Error("the old server still runs")
		}
	})
}
