package server_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/server"
)

// A transport reuses the memory of the results that it has sent. These tests hold on to results in each way that a program can.

type memo struct {
	Text string `json:"text"`
}

func memoServer() *server.Server {
	s := server.New("memos")
	s.Add(
		tool("text", func(_ context.Context, in memo) (string, error) { return in.Text, nil }),
		tool("structured", func(_ context.Context, in memo) (memo, error) { return in, nil }),
	)
	return s
}

// exchangeMemos makes calls in parallel, short and long, and checks that each gets its own text back.
func exchangeMemos(t *testing.T, c *client.Client) {
	var calls sync.WaitGroup
	for caller := range 4 {
		calls.Go(func() {
			for _, repeats := range []int{1, 25_000, 100, 1} {
				sent := memo{strings.Repeat(fmt.Sprintf("%d \"%d\"\n", caller, repeats), repeats)}
				if got, err := client.Call[string](t.Context(), c, "text", sent); got != sent.Text {
					t.Errorf("sent %.20q, got the text %.20q, %v", sent.Text, got, err)
				}
				if got, err := client.Call[memo](t.Context(), c, "structured", sent); got != sent {
					t.Errorf("sent %.20q, got the value %.20q, %v", sent.Text, got.Text, err)
				}
			}
		})
	}
	calls.Wait()
}

// A hoard keeps results, each with a copy of what it held at first.
type hoard struct {
	mu   sync.Mutex
	kept map[*mcp.Result]string
}

func (h *hoard) keep(res *mcp.Result, err error) (*mcp.Result, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.kept == nil {
		h.kept = map[*mcp.Result]string{}
	}
	if err == nil {
		h.kept[res] = string(res.Fields.JSON())
	}
	return res, err
}

func (h *hoard) check(t *testing.T) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.kept) == 0 {
		t.Error("no result was kept")
	}
	for res, want := range h.kept {
		if got := string(res.Fields.JSON()); got != want {
			t.Errorf("the result %.60s has become %.60s", want, got)
		}
	}
	clear(h.kept)
}

// hoardingServer is middleware that has all the methods of a Server.
type hoardingServer struct {
	*server.Server
	hoard
}

func (s *hoardingServer) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	return s.keep(s.Server.ServeMCP(ctx, req))
}

func TestMiddlewareMayKeepResults(t *testing.T) {
	s := &hoardingServer{Server: memoServer()}
	mcptest.Run(t, s, func(t *testing.T, conn mcp.Handler) {
		exchangeMemos(t, client.New(conn))
		s.check(t)
	})
}

func TestAFunctionMayKeepResultsOfItsOwnServer(t *testing.T) {
	var results hoard
	s := memoServer()
	callAndKeep := func(ctx context.Context, _ none) (string, error) {
		_, err := results.keep(s.ServeMCP(ctx, callRequest("text", `{"text":"kept"}`)))
		return "done", err
	}
	s.Add(tool("keep", callAndKeep), server.Resource("memo://keep", callAndKeep))
	mcptest.Run(t, s, func(t *testing.T, conn mcp.Handler) {
		c := client.New(conn)
		if _, err := c.CallTool(t.Context(), "keep", nil); err != nil {
			t.Fatal(err)
		}
		if _, err := c.ReadResource(t.Context(), "memo://keep"); err != nil {
			t.Fatal(err)
		}
		exchangeMemos(t, c)
		results.check(t)
	})
}
