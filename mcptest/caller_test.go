package mcptest_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/server"
)

func whoServer() *server.Server {
	s := server.New("who")
	s.Add(server.Tool("who", func(ctx context.Context, _ struct{}) (string, error) {
		return fmt.Sprint(mcp.CallerFrom(ctx)), nil
	}).Describe("Name the caller."))
	return s
}

func TestCallersOnOneConnectionAreKeptApart(t *testing.T) {
	callers := []mcp.Caller{
		{},
		{Subject: "ann"},
		{Subject: "bob"},
		{Subject: "ann", Issuer: "https://id.example"},
		{Subject: "ann", Scopes: []string{"write"}},
		{Subject: "ann", Groups: []string{"staff"}},
		{Subject: "ann", Expires: time.Now().Add(time.Hour)},
		{Scopes: []string{"write"}},
	}
	mcptest.Run(t, whoServer(), func(t *testing.T, conn mcp.Handler) {
		c := client.New(conn)
		expect := func(ctx context.Context, want mcp.Caller) {
			if got, err := client.Call[string](ctx, c, "who", nil); got != fmt.Sprint(want) {
				t.Errorf("%v was taken for %s, %v", want, got, err)
			}
		}
		var calls sync.WaitGroup
		for range 2 {
			for _, caller := range callers {
				calls.Go(func() { expect(mcp.WithCaller(t.Context(), caller), caller) })
			}
		}
		calls.Wait()
		expect(t.Context(), mcp.Caller{})
	})
}

func TestAClosedConnectionServesNoNewCaller(t *testing.T) {
	conn := mcptest.HTTP(t, whoServer(), "")
	conn.Close()
	ann := mcp.WithCaller(t.Context(), mcp.Caller{Subject: "ann"})
	if _, err := client.Call[string](ann, client.New(conn), "who", nil); err == nil {
		t.Error("the call succeeded")
	}
}

func TestARealServerTakesNoCallerFromItsClient(t *testing.T) {
	web := httptest.NewServer(&mcphttp.Server{Handler: whoServer()})
	defer web.Close()
	c := client.New(mcphttp.Dial(web.URL))
	defer c.Close()
	ann := mcp.WithCaller(t.Context(), mcp.Caller{Subject: "ann"})
	if got, err := client.Call[string](ann, c, "who", nil); got != fmt.Sprint(mcp.Caller{}) {
		t.Errorf("the server saw %s, %v", got, err)
	}
}
