package gateway_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/stdio"
)

func TestOneServerCanHaveEveryCallButBlocksNoOther(t *testing.T) {
	const limit, extra = 4096, 300
	inEachEra(t, func(t *testing.T, revision string) {
		var started sync.WaitGroup
		started.Add(limit)
		release := make(chan struct{})
		slow := server.New("slow")
		slow.Add(server.Tool("wait", func(context.Context, struct{}) (string, error) {
			started.Done()
			<-release
			return "released", nil
		}).Describe("Wait."))
		g := newGateway(t, gateway.Config{}, gateway.Server{Name: "slow", Handler: slow}, gateway.Server{Name: "well", Handler: named("well")})

		var logged strings.Builder
		dialer := stdio.Dialer{DialOptions: mcp.DialOptions{Protocol: revision}}
		conn := dialer.DialStream(func(context.Context) (io.ReadWriteCloser, error) {
			near, far := net.Pipe()
			s := stdio.Server{Handler: g, Logger: slog.New(slog.NewTextHandler(&logged, nil)), In: far, Out: far}
			go s.Serve(t.Context())
			return near, nil
		})
		defer conn.Close()
		c := client.New(conn)
		expect(t, toolNames(t, c), "slow__wait well__who")

		results := make(chan string, limit)
		for range limit {
			go func() { results <- call(t.Context(), c, "slow__wait") }()
		}
		started.Wait()
		for range extra {
			expect(t, call(t.Context(), c, "slow__wait"), `~failed: the server "slow" is unavailable: the gateway is at its limit of 4096 calls (Limits.Calls)`)
		}
		expect(t, call(t.Context(), c, "well__who"), "well")
		expect(t, toolNames(t, c), "slow__wait well__who")
		if strings.Count(logged.String(), `limit="Limits.Calls at slow"`) != 1 {
			t.Errorf("want the limit once in the log: %s", &logged)
		}

		close(release)
		for range limit {
			if got := <-results; got != "released" {
				t.Fatalf("a call within the limit: %s", got)
			}
		}
	})
}

func TestACallerWithManyScopesDropsItsOwnCatalogs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var listings atomic.Int32
		var logged strings.Builder
		config := gateway.Config{Logger: slog.New(slog.NewTextHandler(&logged, nil))}
		g := newGateway(t, config, listingBy(func(context.Context, *mcp.Request) (*mcp.Result, error) {
			listings.Add(1)
			return &mcp.Result{Fields: mcp.Split([]byte(`{"tools":[{"name":"t"}]}`))}, nil
		}))
		list := func(caller mcp.Caller) {
			if _, err := g.ServeMCP(mcp.WithCaller(t.Context(), caller), &mcp.Request{Method: mcp.MethodListTools}); err != nil {
				t.Fatal(err)
			}
		}
		list(mcp.Caller{Subject: "bob"})
		for i := range 300 {
			list(mcp.Caller{Subject: "ann", Scopes: []string{fmt.Sprint(i)}})
		}
		before := listings.Load()
		list(mcp.Caller{Subject: "bob"})
		if listings.Load() != before {
			t.Error("bob's catalog was dropped")
		}
		if strings.Count(logged.String(), `limit="callers' catalogs"`) != 1 {
			t.Errorf("want the limit once in the log: %s", &logged)
		}
	})
}

func TestAFloodOfQuestionsLeavesOthersTheirReplacedServer(t *testing.T) {
	g := newGateway(t, gateway.Config{Logger: slog.New(slog.DiscardHandler)})
	var asked atomic.Int32
	old := asking("old")
	g.Mount(gateway.Server{Name: "s", Handler: mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		res, err := old.ServeMCP(ctx, req)
		if err == nil && res.State != "" {
			res.State = fmt.Sprint(asked.Add(1))
		}
		return res, err
	})})
	ask := func(who string) (answer func() string) {
		ctx := asCaller(t.Context(), who)
		req := mcp.Request{Method: mcp.MethodCallTool, Name: "s__who"}
		res, err := g.ServeMCP(ctx, &req)
		if err != nil {
			t.Fatal(err)
		}
		return func() string {
			req.State = res.State
			req.Answers = mcp.Split([]byte(`{"q":{"action":"decline"}}`))
			res, err := g.ServeMCP(ctx, &req)
			if err != nil {
				t.Fatal(err)
			}
			return string(res.Fields.JSON())
		}
	}
	for range 10_000 {
		ask("ann")
	}
	answerAsAnn, answerAsBob := ask("ann"), ask("bob")
	g.Mount(gateway.Server{Name: "s", Handler: asking("new")})
	expect(t, answerAsAnn(), "~new got 1")
	expect(t, answerAsBob(), "~old got 1")
}
