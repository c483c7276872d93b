package e2e_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/internal/testkit/redistest"
)

func TestRedisFailsOverUnderLoad(t *testing.T) {
	for name, start := range redistest.Groups {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			service(t, "redis-server")
			group := start(t)
			c := startClusterOn(t, group.URL, 2)
			doctor := func() string {
				out, status := run(t, cliAtHome(c.gateways[0].home).with("doctor"), nil)
				if status != 0 || strings.Contains(string(out), redistest.Password) {
					t.Errorf("doctor ended with status %d:\n%s", status, out)
				}
				return string(out)
			}
			contains(t, "the diagnosis", doctor(), "Redis: ok")

			// The tight limit is spent after the standby's last copy, so only the gateways know of it.
			session := patron(t, c.url, legacy, agrees)
			c.expect(session, "new__approved", "before", "recorded")
			group.CutReplication()
			spender := patron(t, c.url, modern, nil)
			for i := range allowance {
				c.expect(spender, "new__limited", fmt.Sprint("spent", i), "recorded")
			}

			calls := map[string]*traffic{}
			stop := make(chan struct{})
			var load sync.WaitGroup
			finish := sync.OnceFunc(func() {
				close(stop)
				load.Wait()
			})
			defer finish()
			for _, tool := range []string{"new__plain", "new__limited", "old__limited", "new__approved", "old__confirm", "inbox__plain"} {
				counts := &traffic{}
				calls[tool] = counts
				for _, g := range c.gateways {
					from := patron(t, g.url, modern, agrees)
					load.Go(func() { counts.send(c, from, tool, stop) })
				}
			}
			allWork := func() {
				for tool, counts := range calls {
					if tool != "new__limited" {
						grows(t, tool+" to work", &counts.passed, 10)
					}
				}
			}
			allWork()
			group.Primary.Kill()
			grows(t, "a limited call to be refused", &calls["old__limited"].refused, 1)
			allWork()
			for i, g := range c.gateways {
				from, tries := patron(t, g.url, modern, nil), 0
				soon(t, "each gateway to reach the new primary", func() bool {
					tries++
					_, ok := c.attempt(from, "old__limited", fmt.Sprint("probe", i, "-", tries))
					return ok
				})
				c.expect(from, "new__limited", fmt.Sprint("over", i), "rate limit")
				c.expect(from, "mail__plain", fmt.Sprint("leak", i), "needs approval")
			}
			finish()

			c.expect(session, "new__approved", "after", "recorded")
			runs := c.runs()
			for tool, counts := range calls {
				t.Logf("%s: %d passed, %d refused", tool, counts.passed.Load(), counts.refused.Load())
			}
			for id := range runs {
				if strings.HasPrefix(id, "new__limited") {
					t.Errorf("%s ran over its limit", id)
				}
			}
			if n := calls["new__plain"].refused.Load(); n > 0 {
				t.Errorf("%d calls failed that need no Redis", n)
			}
		})
	}
}

// traffic counts the calls to one tool.
type traffic struct{ sent, passed, refused atomic.Int64 }

// send makes up to 50 calls a second, until stop is closed.
func (f *traffic) send(c *cluster, from *client.Client, tool string, stop <-chan struct{}) {
	for tick := time.Tick(20 * time.Millisecond); ; {
		select {
		case <-stop:
			return
		case <-tick:
		}
		if _, ok := c.attempt(from, tool, fmt.Sprint(tool, f.sent.Add(1))); ok {
			f.passed.Add(1)
		} else {
			f.refused.Add(1)
		}
	}
}
