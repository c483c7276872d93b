package redis_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/guard/pin"
	"github.com/toolbus-mcp/toolbus/internal/testkit/redistest"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server"
)

// A gate is one replica's guard, before a server whose tools all answer "ran".
type gate struct {
	replica
	mcp.Handler
	guard    *guard.Guard
	lock     *pin.Lock
	lockFile string
	server   *server.Server
}

type gateOptions struct {
	lockFile string
	frozen   bool
	extra    bool // The server has one more tool.
}

func newGate(t testing.TB, url string, o gateOptions) *gate {
	g := &gate{replica: join(t, url), lockFile: o.lockFile, server: server.New("desk")}
	names := strings.Fields("plain limited asks read payroll send browse")
	if o.extra {
		names = append(names, "extra")
	}
	for _, name := range names {
		g.server.Add(server.Tool(name, func(context.Context, struct{}) (string, error) { return "ran", nil }).Describe("Run."))
	}
	if g.lockFile == "" {
		g.lockFile = filepath.Join(t.TempDir(), "toolbus.lock.json")
	}
	var err error
	g.lock, err = pin.Open(g.lockFile)
	check(t, err)
	g.lock.Frozen, g.lock.Logger = o.frozen, slog.New(slog.DiscardHandler)
	g.lock.Share(g.Ledger()) // Some tests start a replica in an outage.
	g.guard = guard.New(guard.Config{Shared: g.Client, Pins: g.lock, Logger: g.lock.Logger})
	check(t, g.guard.SetPolicy(guard.Policy{
		Rules:  []guard.Rule{{Tool: "desk__asks", Action: guard.Ask}},
		Limits: []guard.Limit{{Tool: "desk__limited", Calls: 5, Per: time.Hour}},
	}))
	g.Handler = g.guard.Server(guard.Server{Name: "desk", Labels: []guard.Labeling{
		{Pattern: "read", Labels: guard.Untrusted}, {Pattern: "payroll", Labels: guard.Private}, {Pattern: "send", Labels: guard.Outbound},
		{Pattern: "browse", Labels: guard.Untrusted | guard.Private | guard.Outbound},
	}})(g.server)
	return g
}

func pair(t *testing.T) (*redistest.Server, []*gate) {
	t.Parallel()
	s := redistest.Start(t)
	return s, []*gate{newGate(t, s.URL, gateOptions{}), newGate(t, s.URL, gateOptions{})}
}

// call returns the text of a result or an error.
func (g *gate) call(caller, tool string) string {
	res, err := client.New(g.Handler).CallTool(mcp.WithCaller(context.Background(), mcp.Caller{Subject: caller}), tool, nil)
	if err != nil {
		return err.Error()
	}
	return res.Text()
}

func (g *gate) want(t *testing.T, caller, tool, want string) {
	t.Helper()
	if got := g.call(caller, tool); got != want && (want == "ran" || !strings.Contains(got, want)) {
		t.Errorf("%s calls %s: got %q, want %q", caller, tool, got, want)
	}
}

func TestReplicasAdmitNoMoreThanOneWould(t *testing.T) {
	_, gates := pair(t)
	gates[0].want(t, "ann", "asks", "--call")
	waiting, err := gates[1].guard.Waiting(t.Context())
	check(t, err)
	_, err = gates[1].guard.ApproveCall(t.Context(), waiting[0].ID)
	check(t, err)
	for tool, want := range map[string]int{"asks": 1, "limited": 5, "browse": 1} {
		if ran := race(30, func(i int) bool { return gates[i%2].call("ann", tool) == "ran" }); ran != want {
			t.Errorf("%s ran %d times, want %d", tool, ran, want)
		}
	}
}

func TestAnswerCountsOnceOnAnyReplica(t *testing.T) {
	_, gates := pair(t)
	var ran int
	c := client.New(mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		if req.State == "" {
			return gates[0].ServeMCP(ctx, req)
		}
		res, err := gates[1].ServeMCP(ctx, req)
		ran = race(10, func(i int) bool {
			_, err := gates[i%2].ServeMCP(ctx, req)
			return err == nil
		})
		return res, err
	}))
	c.Elicit = func(context.Context, *mcp.Elicitation) (*mcp.ElicitResult, error) {
		return &mcp.ElicitResult{Action: mcp.Accept}, nil
	}
	if res, err := c.CallTool(t.Context(), "asks", nil); err != nil || res.Text() != "ran" || ran != 0 {
		t.Errorf("got %v, %v, and %d repeats", res, err, ran)
	}
}

func TestFlow(t *testing.T) {
	s, gates := pair(t)
	gates[0].want(t, "ann", "read", "ran")
	gates[1].want(t, "ann", "payroll", "ran")
	gates[0].want(t, "ann", "send", "untrusted text (from desk__read) and private data (from desk__payroll)")
	gates[0].want(t, "bob", "send", "ran")
	check(t, gates[1].guard.ClearFlow(t.Context(), "bob"))
	gates[0].want(t, "ann", "send", "needs approval")
	check(t, gates[1].guard.ClearFlow(t.Context(), "ann"))
	gates[0].want(t, "ann", "send", "ran")

	s.Restart()
	for _, g := range gates {
		next(t, g.resumed)
	}
	gates[0].want(t, "ann", "send", "may have been lost")
	gates[0].want(t, "ann", "read", "ran")
	check(t, gates[1].guard.ClearFlow(t.Context(), "ann"))
	gates[0].want(t, "ann", "send", "ran")
	gates[0].want(t, "bob", "send", "may have been lost")
	check(t, gates[1].guard.ClearFlow(t.Context(), ""))
	gates[0].want(t, "bob", "send", "ran")
}

func TestOnlyGuardsTouchRedis(t *testing.T) {
	s, gates := pair(t)
	db := admin(t, s)
	for tool, want := range map[string]int{"plain": 0, "limited": 1, "send": 1, "read": 2} {
		gates[0].call("ann", tool)
		check(t, db.ConfigResetStat(t.Context()).Err())
		const calls = 200
		for range calls {
			gates[0].call("ann", tool)
		}
		count := func(pattern, section string) (n int) {
			if found := regexp.MustCompile(pattern + `(\d+)`).FindStringSubmatch(db.Info(t.Context(), section).Val()); found != nil {
				n, _ = strconv.Atoi(found[1])
			}
			return n
		}
		if scripts := count("evalsha:calls=", "commandstats"); scripts != want*calls {
			t.Errorf("%d calls to %s ran %d scripts", calls, tool, scripts)
		}
		if all := count("total_commands_processed:", "stats"); want == 0 && all > calls/4 { // Heartbeats go on.
			t.Errorf("%d plain calls made %d commands", calls, all)
		}
	}
}

func TestOutage(t *testing.T) {
	s, gates := pair(t)
	gates[0].want(t, "ann", "plain", "ran")
	s.Kill()
	pinned, unpinned := newGate(t, s.URL, gateOptions{lockFile: gates[0].lockFile}), newGate(t, s.URL, gateOptions{extra: true})
	for _, g := range []*gate{gates[0], pinned} {
		g.want(t, "ann", "plain", "ran")
		for _, tool := range []string{"limited", "asks", "read", "send"} {
			g.want(t, "ann", tool, "cannot read or write its state")
		}
	}
	unpinned.want(t, "ann", "extra", "no pins here yet")

	s.Restart()
	for _, g := range []*gate{gates[0], pinned, unpinned} {
		next(t, g.resumed)
		_, err := g.lock.Reload()
		check(t, err)
		g.want(t, "ann", "limited", "ran")
	}
	unpinned.want(t, "ann", "extra", "is withheld")
}

func TestPins(t *testing.T) {
	s, gates := pair(t)
	gates[0].want(t, "ann", "plain", "ran")
	stale := filepath.Join(t.TempDir(), "toolbus.lock.json")
	before, err := os.ReadFile(gates[0].lockFile)
	check(t, err)
	check(t, os.WriteFile(stale, before, 0o600))
	changed, frozen := newGate(t, s.URL, gateOptions{extra: true}), newGate(t, s.URL, gateOptions{extra: true, lockFile: stale, frozen: true})
	changed.want(t, "ann", "extra", "is withheld")
	newGate(t, s.URL, gateOptions{frozen: true}).want(t, "ann", "plain", "is withheld")

	lose, notices := losses["snapshot"](t, s), make(chan string, 10)
	changed.Ledger().Watch(pin.LedgerKey, func() { notices <- "" })
	review, err := gates[1].lock.Review(t.Context(), "desk", changed.server)
	check(t, err)
	check(t, gates[1].lock.Approve(review))
	next(t, notices)
	if servers, err := changed.lock.Reload(); fmt.Sprint(servers) != "[desk]" {
		t.Errorf("Reload = %q, %v", servers, err)
	}
	changed.want(t, "ann", "extra", "ran")
	if copied, _ := os.ReadFile(changed.lockFile); !strings.Contains(string(copied), `"extra"`) {
		t.Errorf("the lock file lacks the approval:\n%s", copied)
	}
	frozen.lock.Reload()
	frozen.want(t, "ann", "plain", "ran")
	frozen.want(t, "ann", "extra", "is withheld")

	lose()
	for _, g := range []*gate{changed, gates[0]} { // The one that missed the approval comes last, and must not undo it.
		next(t, g.resumed)
		_, err := g.lock.Reload()
		check(t, err)
	}
	newGate(t, s.URL, gateOptions{extra: true, lockFile: stale}).want(t, "ann", "extra", "ran")
}

func TestALockFileOutranksAFirstSightAfterAnOutage(t *testing.T) {
	s, gates := pair(t)
	gates[0].want(t, "ann", "plain", "ran")
	for _, g := range gates {
		g.Close()
	}
	s.Kill()
	pinned, fresh := newGate(t, s.URL, gateOptions{extra: true, lockFile: gates[0].lockFile}), newGate(t, s.URL, gateOptions{extra: true})
	s.Restart()
	next(t, fresh.resumed)
	fresh.want(t, "ann", "plain", "ran") // Its first sight reaches the empty server first.
	next(t, pinned.resumed)
	for _, g := range []*gate{pinned, fresh} {
		_, err := g.lock.Reload()
		check(t, err)
		g.want(t, "ann", "extra", "is withheld")
	}
}

func BenchmarkGuardedCall(b *testing.B) {
	g := newGate(b, redistest.Start(b).URL, gateOptions{})
	for _, tool := range []string{"plain", "send", "read"} {
		b.Run(tool, func(b *testing.B) {
			for b.Loop() {
				if got := g.call("ann", tool); got != "ran" {
					b.Fatal(got)
				}
			}
		})
	}
}
