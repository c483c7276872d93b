package gateway_test

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server"
)

func TestStatusFollowsAServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := gateway.New(gateway.Config{Logger: slog.New(slog.DiscardHandler)})
		defer g.Close()
		var up atomic.Bool
		started, down, s := make(chan struct{}), errors.New("down"), server.New("s")
		g.Mount(gateway.Server{Name: "s", Handler: mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
			if <-started; !up.Load() {
				return nil, down
			}
			return s.ServeMCP(ctx, req)
		})})
		expect := func(state gateway.State, err error) {
			t.Helper()
			synctest.Wait()
			if got := g.Status()[0]; got.Name != "s" || got.State != state || !errors.Is(got.Err, err) {
				t.Errorf("got %v, want %s with %v", got, state, err)
			}
		}
		expect(gateway.Idle, nil)
		g.Features(t.Context())
		expect(gateway.Starting, nil)
		time.Sleep(catalog.SlowStart)
		expect(gateway.Unavailable, catalog.ErrSilent)
		close(started)
		expect(gateway.Unavailable, down)
		up.Store(true)
		time.Sleep(time.Minute)
		expect(gateway.Ready, nil)
	})
}
