package gateway_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server"
)

// listingBy returns a server named "s" that has only tools, and lists them through list.
func listingBy(list mcp.HandlerFunc) gateway.Server {
	return gateway.Server{Name: "s", Handler: mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		if req.Method == mcp.MethodListTools {
			return list(ctx, req)
		}
		return &mcp.Result{Fields: mcp.Split([]byte(`{"supportedVersions":["` + modern + `"],"capabilities":{"tools":{}}}`))}, nil
	})}
}

func TestAListIsCutAtItsSize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		pages, mebibyte := 0, strings.Repeat("x", 1<<20)
		g := newGateway(t, gateway.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))}, listingBy(func(context.Context, *mcp.Request) (*mcp.Result, error) {
			pages++
			return &mcp.Result{Fields: mcp.Object{
				{Name: "tools", Value: fmt.Appendf(nil, `[{"name":"t%d","description":"%s"}]`, pages, mebibyte)},
				{Name: "nextCursor", Value: fmt.Appendf(nil, `"%d"`, pages)},
			}}, nil
		}))
		features, err := g.Features(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		kept := 0
		for range features {
			kept++
		}
		if expect(t, log.String(), "~cut a list short"); kept != 16 || pages != 16 {
			t.Errorf("kept %d tools of %d pages", kept, pages)
		}
	})
}

func TestAPageThatNeverComesFailsTheListing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGateway(t, gateway.Config{}, listingBy(func(ctx context.Context, _ *mcp.Request) (*mcp.Result, error) {
			<-ctx.Done()
			return nil, context.Cause(ctx)
		}))
		due := time.Now().Add(time.Minute)
		expect(t, toolNames(t, client.New(g)), "")
		<-time.After(time.Until(due) - time.Second)
		expect(t, g.Status()[0].Err.Error(), "~keeps waiting")
		<-time.After(2 * time.Second)
		expect(t, g.Status()[0].Err.Error(), "~did not finish within 1m0s")
	})
}

func TestTheCatalogUnusedForLongestIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var listings atomic.Int32
		g := newGateway(t, gateway.Config{}, listingBy(func(context.Context, *mcp.Request) (*mcp.Result, error) {
			listings.Add(1)
			return &mcp.Result{Fields: mcp.Split([]byte(`{"tools":[{"name":"t"}]}`))}, nil
		}))
		list := func(caller int, wantFetched bool) {
			t.Helper()
			before := listings.Load()
			ctx := mcp.WithCaller(t.Context(), mcp.Caller{Subject: fmt.Sprint(caller)})
			_, err := g.ServeMCP(ctx, &mcp.Request{Method: mcp.MethodListTools})
			if fetched := listings.Load() > before; err != nil || fetched != wantFetched {
				t.Fatalf("caller %d: got %v, and fetched is %t", caller, err, fetched)
			}
		}
		for caller := range 200 {
			list(caller, true)
		}
		list(0, false)
		list(200, true)
		list(0, false)
		list(2, false)
		list(1, true)
	})
}

func manyTools(n int) gateway.Server {
	var tools []server.Feature
	for i := range n {
		tools = append(tools, says(fmt.Sprint("t", i), "pear"))
	}
	return offering("s", tools...)
}

func TestSearchTakesOverPastAHundredTools(t *testing.T) {
	for tools, want := range map[int]string{100: "~s__t99", 101: ownTools} {
		g := newGateway(t, gateway.Config{Search: gateway.Search{Mode: gateway.SearchAuto}}, manyTools(tools))
		expect(t, toolNames(t, client.New(g)), want)
	}
}

func TestASearchGivesAtMostFiftyHits(t *testing.T) {
	c := client.New(newGateway(t, searching, manyTools(60)))
	if got := use(t.Context(), c, gateway.FindTools, `{"query":"pear","limit":60}`); strings.Count(got, `"name":"s__`) != 50 {
		t.Errorf("got %s", got)
	}
}
