package e2e_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/internal/testkit/redistest"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
)

// allowance is how often new__limited may run.
const allowance = 5

// A cluster is several gateways behind nginx, which share only Redis and their servers' ledger.
type cluster struct {
	t        *testing.T
	url      string
	redis    *redistest.Server // nil after startClusterOn
	ledger   string
	gateways []*gatewayProcess
}

type gatewayProcess struct {
	*exec.Cmd
	url, home string
	exited    chan struct{}
}

func startCluster(t *testing.T) *cluster {
	redis := startRedis(t)
	c := startClusterOn(t, redis.URL, 3)
	c.redis = redis
	return c
}

func startClusterOn(t *testing.T, redisURL string, gateways int) *cluster {
	c := &cluster{t: t, ledger: filepath.Join(t.TempDir(), "ledger")}
	child := func(revision string, labels ...string) object {
		return object{"command": teller(t)[0], "args": []string{c.ledger}, "protocol": revision, "labels": append([]string{}, labels...)}
	}
	config := canonical(t, object{
		"redis": redisURL,
		"mcpServers": object{
			"new": child(modern), "old": child(legacy),
			"inbox": child(modern, "untrusted", "private"), "mail": child(modern, "outbound"),
		},
		"rules": []object{{"tool": "*__approved", "action": "ask"}},
		"rateLimits": []object{
			{"tool": "new__limited", "calls": allowance, "per": "1h"},
			{"tool": "old__job", "calls": allowance, "per": "1h"},
			{"tool": "old__limited", "calls": 100_000, "per": "1h"},
		},
		"profiles": object{"front": []string{"old__*"}},
	})
	var urls []string
	for range gateways {
		g := startGatewayProcess(t, config)
		c.gateways, urls = append(c.gateways, g), append(urls, g.url)
	}
	c.url = startNginx(t, urls...)
	return c
}

func startGatewayProcess(t *testing.T, config string) *gatewayProcess {
	g := &gatewayProcess{home: t.TempDir(), exited: make(chan struct{})}
	if err := os.WriteFile(filepath.Join(g.home, "toolbus.json"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	argv := cliAtHome(g.home).with("serve", "--no-auth", "--http", "127.0.0.1:0")(t)
	stderr := newStderr(t, argv)
	g.Cmd = exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	g.Stderr, g.WaitDelay = stderr, time.Second
	if err := g.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		g.Wait()
		close(g.exited)
	}()
	t.Cleanup(func() { <-g.exited })
	select {
	case g.url = <-stderr.url:
	case <-g.exited:
		t.Fatalf("the gateway ended: %v", g.ProcessState)
	}
	return g
}

// stop sends SIGTERM, and returns once the gateway takes no more connections.
func (g *gatewayProcess) stop(t *testing.T) {
	g.Process.Signal(syscall.SIGTERM)
	probe := patron(t, g.url, modern, nil)
	soon(t, "the gateway to stop listening", func() bool {
		_, err := probe.Discover(t.Context())
		return err != nil
	})
}

// patron returns a client whose user gives these answers, or that cannot be asked.
func patron(t *testing.T, url, revision string, agrees func() bool) *client.Client {
	dialer := mcphttp.Dialer{DialOptions: mcp.DialOptions{Protocol: revision}}
	c := client.New(dialer.Dial(url))
	t.Cleanup(func() { c.Close() })
	if c.CacheBytes = -1; agrees != nil {
		c.Elicit = func(context.Context, *mcp.Elicitation) (*mcp.ElicitResult, error) {
			if !agrees() {
				return &mcp.ElicitResult{Action: mcp.Decline}, nil
			}
			return &mcp.ElicitResult{Action: mcp.Accept, Content: mcp.Object{{Name: "confirm", Value: []byte("true")}}}, nil
		}
	}
	return c
}

func agrees() bool   { return true }
func declines() bool { return false }

// attempt returns what a call said, and whether that is its receipt. It fails the test if the call hangs.
func (c *cluster) attempt(from *client.Client, tool, id string) (said string, ok bool) {
	ctx, cancel := context.WithTimeout(c.t.Context(), patience/3)
	defer cancel()
	res, err := from.CallTool(ctx, tool, object{"id": id})
	if ctx.Err() != nil {
		c.t.Errorf("%s %s hung", tool, id)
	}
	if err != nil {
		return err.Error(), false
	}
	return res.Text(), res.Text() == "recorded "+id
}

func (c *cluster) expect(from *client.Client, tool, id, want string) string {
	c.t.Helper()
	said, _ := c.attempt(from, tool, id)
	contains(c.t, tool, said, want)
	return said
}

// runs returns how often each call ran, and fails the test if one ran twice.
func (c *cluster) runs() map[string]int {
	data, err := os.ReadFile(c.ledger)
	if err != nil {
		c.t.Fatal(err)
	}
	runs := map[string]int{}
	for _, id := range strings.Fields(string(data)) {
		if runs[id]++; runs[id] > 1 {
			c.t.Errorf("%s ran twice", id)
		}
	}
	return runs
}

func soon(t *testing.T, what string, done func() bool) {
	t.Helper()
	for ctx := deadline(t); !done(); <-time.After(10 * time.Millisecond) {
		if ctx.Err() != nil {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

// grows waits until a count is greater by some more.
func grows(t *testing.T, what string, count *atomic.Int64, more int64) {
	t.Helper()
	goal := count.Load() + more
	soon(t, what, func() bool { return count.Load() >= goal })
}
