package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
)

func TestGatewayReplicas(t *testing.T) {
	for _, revision := range []string{modern, legacy} {
		t.Run(revision, func(t *testing.T) {
			c := startCluster(t)
			yes, no, mute := patron(t, c.url, revision, agrees), patron(t, c.url, revision, declines), patron(t, c.url, revision, nil)
			front := patron(t, c.url+"/front", revision, agrees)
			calls, ran := 0, 0
			expect := func(from *client.Client, tool, want string) {
				t.Helper()
				if calls++; want == "recorded" {
					ran++
				}
				c.expect(from, tool, fmt.Sprint(calls), want)
			}
			for range len(c.gateways) {
				for _, tool := range []string{"new__confirm", "old__confirm", "new__job", "new__approved", "old__approved", "mail__plain"} {
					expect(yes, tool, "recorded")
				}
				expect(no, "new__approved", "did not approve")
				expect(front, "old__confirm", "recorded")
				expect(front, "new__confirm", "unknown tool")
			}
			if revision == modern { // A legacy client knows no tasks, and waits.
				task, _, err := yes.StartTool(deadline(t), "new__job", object{"id": "cancelled"})
				if err == nil {
					err = yes.CancelTask(deadline(t), task)
				}
				if _, end := yes.WaitTask(deadline(t), task); err != nil || !errors.Is(end, client.ErrTaskCancelled) {
					t.Errorf("the task %q: %v, then %v", task, err, end)
				}
			}
			for range allowance {
				expect(yes, "new__limited", "recorded")
				expect(yes, "old__job", "recorded") // Its two rounds count once.
			}
			expect(yes, "inbox__plain", "recorded")
			for range len(c.gateways) {
				expect(yes, "new__limited", "rate limit")
				expect(yes, "old__job", "rate limit")
				expect(no, "mail__plain", "did not approve")
			}
			expect(yes, "mail__confirm", "recorded")

			refusal := c.expect(mute, "new__approved", "held", "--call")
			id := regexp.MustCompile(`--call (\w+)`).FindStringSubmatch(refusal)
			if id == nil {
				t.FailNow()
			}
			run(t, cliAtHome(c.gateways[0].home).with("approve", "--call", id[1], "--yes"), nil)
			c.expect(mute, "new__approved", "held", "recorded")
			c.expect(mute, "new__approved", "held", "--call")
			if got := len(c.runs()); got != ran+1 {
				t.Errorf("%d calls ran, want %d", got, ran+1)
			}

			audited := 0
			for _, g := range c.gateways {
				g.stop(t)
				<-g.exited
				log, _ := run(t, cliAtHome(g.home).with("log", "--json"), nil)
				audited += strings.Count(string(log), `__confirm"`)
			}
			if want := 3*len(c.gateways) + 1; audited != want {
				t.Errorf("%d calls with a question have %d audit lines", want, audited)
			}
		})
	}
}

func TestGatewayReplicasUnderFailure(t *testing.T) {
	c := startCluster(t)
	var load sync.WaitGroup
	var next, plainFailed atomic.Int64
	var receipts sync.Map
	// A killed process closes its sockets one by one, and can take any call that comes meanwhile.
	// No plain call begins while this is full, so that only one can be in flight.
	dying := make(chan struct{}, 1)
	worked, refused := map[string]*atomic.Int64{}, new(atomic.Int64)
	running, stop := context.WithTimeout(t.Context(), patience)
	defer load.Wait()
	defer stop()
	for _, revision := range []string{modern, legacy} {
		for _, tool := range []string{"new__plain", "new__confirm", "old__confirm", "new__approved", "old__approved", "new__limited"} {
			answer, count := agrees, new(atomic.Int64)
			if tool == "old__approved" {
				answer = declines
			}
			worked[revision+tool] = count
			from := patron(t, c.url, revision, answer)
			load.Go(func() {
				for ; running.Err() == nil; <-time.After(5 * time.Millisecond) {
					plain := revision == modern && tool == "new__plain"
					if plain {
						dying <- struct{}{}
						<-dying
					}
					id := fmt.Sprint(tool, "/", next.Add(1))
					switch said, ok := c.attempt(from, tool, id); {
					case ok:
						receipts.Store(id, true)
						count.Add(1)
					case plain:
						plainFailed.Add(1)
					case strings.Contains(said, "cannot read or write its state"):
						refused.Add(1)
					}
				}
			})
		}
	}
	allWork := func(when string) {
		for _, revision := range []string{modern, legacy} {
			for _, tool := range []string{"new__plain", "new__confirm", "old__confirm", "new__approved"} {
				grows(t, revision+" "+tool+" "+when, worked[revision+tool], 10)
			}
		}
	}
	ranOf := func(tool string) (n int) {
		for id := range c.runs() {
			if strings.HasPrefix(id, tool+"/") {
				n++
			}
		}
		return n
	}
	allWork("at first")
	wary := patron(t, c.url, modern, declines)
	c.expect(wary, "inbox__plain", "read", "recorded")

	dying <- struct{}{}
	c.gateways[0].Process.Kill()
	<-c.gateways[0].exited
	<-dying
	allWork("without one replica")
	c.expect(wary, "mail__plain", "leak/1", "did not approve")
	if lost := plainFailed.Swap(0); lost > 1 {
		t.Errorf("the kill cost %d plain calls, and one was in flight", lost)
	}

	c.redis.Kill()
	grows(t, "refusals without Redis", refused, 20)
	grows(t, "plain calls without Redis", worked[modern+"new__plain"], 50)
	c.expect(wary, "mail__plain", "leak/2", "was stopped")
	c.expect(patron(t, c.url, modern, agrees), "new__approved", "leak/3", "was stopped")
	if got := ranOf("new__limited"); got > allowance {
		t.Errorf("%d calls passed a limit of %d", got, allowance)
	}

	c.redis.Restart()
	allWork("with Redis back")
	c.expect(wary, "mail__plain", "leak/4", "was stopped")
	stop()
	load.Wait()

	if n := plainFailed.Load(); n > 0 {
		t.Errorf("%d plain modern calls failed for want of Redis", n)
	}
	if n := ranOf("old__approved") + ranOf("leak"); n > 0 {
		t.Errorf("%d calls ran that nobody approved", n)
	}
	if got := ranOf("new__limited"); got > allowance {
		t.Errorf("with Redis back, %d calls have passed a limit of %d", got, allowance)
	}
	runs := c.runs()
	for id := range receipts.Range {
		if runs[id.(string)] == 0 {
			t.Errorf("%s has a receipt, and did not run", id)
		}
	}
	t.Logf("%d calls, of which %d ran", next.Load(), len(runs))
}

// answerElsewhere calls a tool at one gateway, does something while its question is open, and answers at another.
func (c *cluster) answerElsewhere(asker, other *gatewayProcess, tool string, meanwhile func()) string {
	first, second := mcphttp.Dial(asker.url), mcphttp.Dial(other.url)
	defer first.Close()
	defer second.Close()
	from := client.New(mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		if req.State == "" {
			return first.ServeMCP(ctx, req)
		}
		meanwhile()
		return second.ServeMCP(ctx, req)
	}))
	from.Elicit = patron(c.t, c.url, modern, agrees).Elicit
	said, _ := c.attempt(from, tool, asker.url)
	return said
}

func TestGatewayReplicaStopsWithAParkedCall(t *testing.T) {
	c := startCluster(t)
	drained, killed, other := c.gateways[0], c.gateways[1], c.gateways[2]
	contains(t, "after SIGTERM", c.answerElsewhere(drained, other, "old__confirm", func() { drained.stop(t) }), "recorded")
	if <-drained.exited; !drained.ProcessState.Success() {
		t.Errorf("the gateway ended with %v", drained.ProcessState)
	}
	contains(t, "after SIGKILL", c.answerElsewhere(killed, other, "old__confirm", func() {
		killed.Process.Kill()
		<-killed.exited
	}), "may have run")
	if runs := c.runs(); len(runs) != 1 {
		t.Errorf("ran %v", runs)
	}
}
