package stdio_test

import (
	"context"
	"runtime/debug"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	wire "github.com/toolbus-mcp/toolbus/internal/testkit/wiretest"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/stdio"
)

// withLittleMemory runs a test against a server with a budget of 32 MiB. Its tool "hang" never answers, and the others give a text.
func withLittleMemory(t *testing.T, text string, test func(*testing.T, *peer)) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(256 << 20))
	synctest.Test(t, func(t *testing.T) {
		test(t, serve(t, mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
			if req.Name == "hang" {
				<-ctx.Done()
				return nil, ctx.Err()
			}
			return mcp.NewResult(mcp.ToolResult{Content: []mcp.Content{mcp.Text(text)}})
		}), mcp.Limits{}))
	})
}

func TestALineWithNoRoomIsRefusedAndTheNextIsRead(t *testing.T) {
	large := `"arguments":{"text":"` + strings.Repeat("x", 20<<20) + `"}`
	withLittleMemory(t, "ok", func(t *testing.T, p *peer) {
		p.send(wire.Call(1, "hang", large), wire.Call(2, "text", large))
		if got := p.expect("id", "2"); !strings.Contains(got, "GOMEMLIMIT") {
			t.Errorf("got %s", got)
		}
		p.send(wire.Cancel(1), wire.Call(3, "text", large))
		p.expect("id", "3", "error", "")
	})
}

func TestUnreadResultsAreDroppedOnlyPastTheMemory(t *testing.T) {
	for name, test := range map[string]struct {
		size, calls int
		wantsDrops  bool
	}{"ordinary": {1 << 20, 50, false}, "large": {7 << 20, 10, true}} {
		t.Run(name, func(t *testing.T) {
			withLittleMemory(t, strings.Repeat("x", test.size), func(t *testing.T, p *peer) {
				for id := range test.calls {
					p.send(wire.Call(id, "text", `"arguments":{}`))
				}
				synctest.Wait()
				dropped := 0
				for range test.calls {
					if strings.Contains(p.expect(), "was dropped") {
						dropped++
					}
				}
				if (dropped > 0) != test.wantsDrops || dropped == test.calls {
					t.Errorf("%d of %d results were dropped", dropped, test.calls)
				}
			})
		})
	}
}

func TestCallsThatWaitForAnAnswerShareTheMemory(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(256 << 20))
	synctest.Test(t, func(t *testing.T) {
		n := newNursery(t, stdio.Dialer{DialOptions: mcp.DialOptions{Protocol: legacyRevision}}, func(next mcp.Handler) mcp.Handler {
			return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
				if req.Method == mcp.MethodCallTool {
					return &mcp.Result{Type: mcp.InputRequired, State: "asked", Questions: mcp.Questions{"q": {Method: "roots/list"}}}, nil
				}
				return next.ServeMCP(ctx, req)
			})
		})
		ask := func(caller string) error {
			_, err := n.ServeMCP(n.as(caller), &mcp.Request{
				Method: mcp.MethodCallTool,
				Name:   "count",
				Params: mcp.Split([]byte(`{"arguments":{"text":"` + strings.Repeat("x", 1<<20) + `"}}`)),
				Meta:   mcp.Object{{Name: mcp.MetaClientCapabilities, Value: []byte(`{"roots":{}}`)}},
			})
			return err
		}
		var err error
		for range 12 {
			err = ask("ann")
		}
		wantFailure(t, err, "GOMEMLIMIT")
		if err := ask("bob"); err != nil {
			t.Errorf("another caller: %v", err)
		}
		time.Sleep(time.Hour)
		if err := ask("ann"); err != nil {
			t.Errorf("after the questions expired: %v", err)
		}
	})
}
