package frameworks_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/hub"
	wire "github.com/toolbus-mcp/toolbus/internal/testkit/wiretest"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/server"
)

const (
	botName = "support-bot"
	denial  = "shop__refund was stopped: rule 1 denies it"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type order struct {
	ID int `json:"id" doc:"The order's number." minimum:"1"`
}

type status struct {
	ID    int    `json:"id"`
	State string `json:"state"`
}

// A shop is a typed server. It also has the tools of [wire.Server].
type shop struct {
	*wire.Server
	refunds atomic.Int32
}

func newShop() *shop {
	s := &shop{Server: wire.NewServer()}
	s.Add(
		server.Tool("track", func(_ context.Context, in order) (status, error) {
			return status{ID: in.ID, State: "shipped"}, nil
		}).Describe("Track an order.").ReadOnly(),
		server.Tool("refund", func(context.Context, order) (string, error) {
			s.refunds.Add(1)
			return "refunded", nil
		}).Describe("Refund an order."),
		whoami,
	)
	return s
}

var whoami = server.Tool("whoami", func(ctx context.Context, _ struct{}) (string, error) {
	return mcp.CallerFrom(ctx).Subject, nil
}).Describe("Name the caller.")

// config serves the shop on loopback, and returns the path of a config that denies refunds to the bot alone.
func (s *shop) config(t *testing.T) string {
	home := t.TempDir()
	t.Setenv("TOOLBUS_HOME", home)
	t.Setenv("TOOLBUS_KEYRING", "off")
	endpoint := &mcphttp.Server{Handler: s}
	web := httptest.NewServer(endpoint)
	t.Cleanup(func() {
		endpoint.Close()
		web.Close()
	})
	path := filepath.Join(home, "toolbus.json")
	content := fmt.Sprintf(`{
		"mcpServers": {"shop": {"url": %q}},
		"rules": [{"tool": "shop__refund", "caller": %q, "action": "deny"}]
	}`, web.URL, botName)
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// behindHub returns the shop as a hub serves it, where its tools' names start with "shop__".
func (s *shop) behindHub(t *testing.T) mcp.Handler {
	cfg, err := config.Load(s.config(t))
	must(t, err)
	h, err := hub.Open(t.Context(), cfg, hub.Options{})
	must(t, err)
	t.Cleanup(func() { h.Close() })
	return h.Handler("")
}

// as returns a context with a caller. The test's end does not cancel it, so a
// connection that closing its client has not freed shows as a leaked goroutine.
func as(subject string) context.Context {
	return mcp.WithCaller(context.Background(), mcp.Caller{Subject: subject})
}

func await[T any](t *testing.T, what string, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(30 * time.Second):
		t.Fatalf("still waiting for %s", what)
		panic("unreachable")
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
