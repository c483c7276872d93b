package pin_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/guard/pin"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/store"
)

// A flaky is a store that can be down.
type flaky struct {
	store.Memory
	down atomic.Bool
}

func (f *flaky) Get(ctx context.Context, key string) ([]byte, error) {
	if f.down.Load() {
		return nil, errors.New("no route to 10.0.0.7")
	}
	return f.Memory.Get(ctx, key)
}

// A team is a server that has something else for each caller, and what its gateways store.
type team struct {
	t       testing.TB
	path    string
	store   flaky
	frozen  bool
	servers sync.Map // a *fake for each subject
}

func newTeam(t testing.TB) *team { return &team{t: t, path: lockPath(t)} }

// picking is a tool whose one parameter has one value.
func picking(name, description, value string) string {
	return fmt.Sprintf(`{"name":%q,"description":%q,"inputSchema":{"properties":{"pick":{"enum":[%q]}},"required":["pick"]}}`, name, description, value)
}

// of returns what the server has for a caller. At first all but the tool "common" speaks of them.
func (m *team) of(name string) *fake {
	f := offering(tool("common", "For all."), picking("own", "Of "+name, name))
	f.Store(mcp.MethodDiscover, `{"capabilities":{"tools":{},"prompts":{},"resources":{}},"instructions":"Signed in as `+name+`"}`)
	f.Store(mcp.MethodListPrompts, `{"prompts":[{"name":"p","description":"Prompt of `+name+`"}]}`)
	f.Store(mcp.MethodListTemplates, `{"resourceTemplates":[{"uriTemplate":"a:{b}","name":"Files of `+name+`"}]}`)
	stored, _ := m.servers.LoadOrStore(name, f)
	return stored.(*fake)
}

func (m *team) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	return m.of(mcp.CallerFrom(ctx).Subject).ServeMCP(ctx, req)
}

// open returns the Lock of a new process.
func (m *team) open() *pin.Lock {
	lock := open(m.t, m.path)
	lock.Callers = &m.store
	lock.Frozen = m.frozen
	return lock
}

func (m *team) behind(lock *pin.Lock) mcp.Handler {
	return lock.Server("s", pin.Options{PerCaller: true})(m)
}

func (m *team) start() mcp.Handler { return m.behind(m.open()) }

// wantReviews checks whom and what a new process finds waiting.
func (m *team) wantReviews(want string) []*pin.Review {
	m.t.Helper()
	reviews, err := m.open().ReviewCallers(m.t.Context(), "s", nil)
	var got []string
	for _, r := range reviews {
		var words []string
		for _, caller := range r.Callers {
			words = append(words, caller.Subject)
		}
		for _, c := range r.Changes {
			words = append(words, fmt.Sprintf("%s:%s:%s", c.Kind, c.Name, c.Difference))
		}
		got = append(got, strings.Join(words, " "))
	}
	if got := strings.Join(got, "; "); got != want || err != nil {
		m.t.Fatalf("the reviews are %q, %v; want %q", got, err, want)
	}
	return reviews
}

func as(name string, h mcp.Handler, groups ...string) mcp.Handler {
	return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		return h.ServeMCP(mcp.WithCaller(ctx, mcp.Caller{Subject: name, Groups: groups}), req)
	})
}

// everything returns all that h shows a model.
func everything(h mcp.Handler) string {
	return ask(h, mcp.MethodDiscover, "") + list(h) + ask(h, mcp.MethodListPrompts, "") + ask(h, mcp.MethodListTemplates, "")
}

func TestEachCallerHasPinsOfTheirOwn(t *testing.T) {
	m := newTeam(t)
	h := m.start()
	check(t, everything(as("ann", h)), "as ann", "Of ann", "Prompt of ann", "Files of ann")
	check(t, everything(as("bob", h))+call(as("bob", h), "own"), "as bob", "Of bob", "Prompt of bob", "Files of bob", `"ran"`, "!ann")
	check(t, everything(h)+read(m.path), "Signed in as", "!version") // The operator is a caller too.
	m.wantReviews("")

	m.of("ann").tools(picking("own", "NEW", "ann"), tool("added", "NEW"), `{"name":"common"}`)
	m.of("ann").Store(mcp.MethodDiscover, `{"instructions":"NEW"}`)
	h = m.start()
	ann := as("ann", h, "a group that she has joined since")
	check(t, everything(ann), "as ann", "Of ann", "!NEW", "Withheld by Toolbus")
	check(t, call(ann, "added")+call(ann, "common"), "it is new", "have changed", "!ran")
	check(t, call(as("bob", h), "common")+call(as("bob", h), "added"), `"ran"`, "unknown tool")

	reviews := m.wantReviews("ann tool:own:reworded tool:added:new tool:common:changed instructions::reworded")
	m.of("ann").tools(picking("own", "NEW", "ann"), tool("added", "Slipped in."), `{"name":"common"}`)
	approve(t, m.open(), reviews[0])
	check(t, everything(ann)+read(m.path), `\n\nNEW"`, `"description":"NEW"`, "common", "!Slipped", "!version")
	m.wantReviews("ann tool:added:new")
}

func TestTheScanRunsForEachCaller(t *testing.T) {
	m := newTeam(t)
	m.of("bob").tools(tool("common", "Add\u202e."))
	h := m.start()
	check(t, call(as("ann", h), "common"), `"ran"`)
	check(t, list(as("bob", h))+call(as("bob", h), "common"), "[]", "the scan")
	review := m.wantReviews("bob tool:common:new")[0]
	check(t, fmt.Sprint(review.Changes[0].Findings), "true")
	approve(t, m.open(), review)
	check(t, call(as("bob", h), "common"), `"ran"`)
}

func TestOneApprovalHoldsForAllWhoAreOfferedTheSame(t *testing.T) {
	m := newTeam(t)
	lock := m.open()
	h := m.behind(lock)
	for _, name := range []string{"ann", "bob", "cat"} {
		list(as(name, h))
		m.of(name).tools(picking("common", "For all.", "v2"), picking("own", "Of "+name, "more"))
	}
	list(as("ann", h))
	list(as("bob", h))
	reviews := m.wantReviews("ann bob tool:common:changed; ann tool:own:changed; bob tool:own:changed")
	check(t, fmt.Sprint(lock.PollCallers(t.Context())), "[]")
	approve(t, m.open(), reviews[0])
	approve(t, m.open(), reviews[1])
	check(t, fmt.Sprint(lock.PollCallers(t.Context()), lock.PollCallers(t.Context())), "[s] []")
	m.wantReviews("bob tool:own:changed")
	check(t, list(as("ann", h)), "v2", "more")
	check(t, list(as("bob", h)), "v2", "!more")
	check(t, list(as("cat", m.start())), "v2", "!more") // who was away

	m.of("cat").tools(picking("common", "NEW", "v2"))
	check(t, list(as("cat", m.start())), "For all.", "v2", "!NEW")
}

func TestAFrozenLockGivesNoCallerAFirstUse(t *testing.T) {
	m := newTeam(t)
	list(as("ann", m.start()))
	m.frozen = true
	h := m.start()
	check(t, list(as("ann", h)), "common", "Of ann")
	check(t, list(as("bob", h))+call(as("bob", h), "common"), "[]", "toolbus approve s")
	approve(t, m.open(), m.wantReviews("bob tool:common:new tool:own:new")[0])
	check(t, list(as("bob", h)), "common", "Of bob")
	check(t, everything(as("cat", h)), "common", "!own", "!cat", "!bob")
}

func TestAReviewCanListTheServerForTheOperator(t *testing.T) {
	m := newTeam(t)
	m.frozen = true
	reviews, err := m.open().ReviewCallers(t.Context(), "s", m)
	if err != nil || len(reviews) != 1 {
		t.Fatal(reviews, err)
	}
	approve(t, m.open(), reviews[0])
	check(t, everything(m.start())+read(m.path), "Signed in", "own", "!version")
	check(t, everything(as("ann", m.start())), "common", "!own", "!Signed in")
	reviews, err = m.open().ReviewCallers(t.Context(), "s", m)
	if err != nil || len(reviews) != 1 || len(reviews[0].Callers) != 1 || reviews[0].Callers[0].Subject != "ann" {
		t.Error("more waits than Ann's own definitions:", reviews, err)
	}
}

func TestReadOnlyGoesByTheCallersOwnPin(t *testing.T) {
	m := newTeam(t)
	const reads = `{"name":"t","annotations":{"readOnlyHint":true}}`
	m.of("ann").tools(reads)
	m.of("bob").tools(`{"name":"t"}`)
	h := m.open().Server("s", pin.Options{PerCaller: true, ReadOnly: true})(m)
	check(t, call(as("bob", h), "t"), "readOnly")
	check(t, call(as("ann", h), "t"), `"ran"`)
	m.of("bob").tools(reads)
	check(t, call(as("bob", h), "t"), "have changed")
}

func TestALockFileThatHoldsOneCallersWording(t *testing.T) {
	for _, frozen := range []bool{false, true} {
		m := newTeam(t)
		list(as("ann", guarded(m.open(), m))) // as when all shared their pins
		before := read(m.path)
		m.frozen = frozen
		lock := m.open()
		var log strings.Builder
		lock.Logger = slog.New(slog.NewTextHandler(&log, nil))
		h := m.behind(lock)
		check(t, log.String(), "may be one caller's")
		check(t, everything(as("ann", h)), "common", "Of ann", "as ann")
		check(t, everything(as("bob", h)), "common", "!ann")
		if strings.Contains(list(as("bob", h)), "Of bob") == frozen || read(m.path) != before {
			t.Errorf("frozen: %v; Bob lists %s, and the file is %s", frozen, list(as("bob", h)), read(m.path))
		}

		reviews, err := m.open().ReviewCallers(t.Context(), "s", nil)
		if err != nil {
			t.Fatal(err)
		}
		approve(t, m.open(), reviews[len(reviews)-1])
		check(t, read(m.path), `"s": {}`, "!ann")
		check(t, everything(as("cat", m.start())), "common", "!ann")
	}
}

func TestCallersPinsWhileTheirStoreFails(t *testing.T) {
	m := newTeam(t)
	h := m.start()
	list(as("ann", h))
	m.of("ann").tools(picking("own", "NEW", "ann"))
	m.store.down.Store(true)
	check(t, list(as("ann", h)), "Of ann")
	check(t, list(as("ann", m.start()))+call(as("bob", h), "own"), "cannot be read", "!NEW", "!ran", "!10.0.0.7")
	m.store.down.Store(false)

	keys, _ := m.store.Keys(t.Context(), "")
	m.store.Take(t.Context(), keys[0])
	list(as("ann", h)) // which puts them back
	check(t, list(as("ann", m.start())), "Of ann")

	for entry, want := range map[string]string{`{"version":3}`: "newer", `{"version":1,"pins":7}`: "damaged", `{`: "damaged"} {
		m.store.Put(t.Context(), keys[0], []byte(entry), time.Hour)
		check(t, list(as("ann", m.start()))+list(as("ann", h)), "cannot be read", "Of ann", "!NEW")
		_, err := m.open().ReviewCallers(t.Context(), "s", nil)
		kept, _ := m.store.Get(t.Context(), keys[0])
		check(t, fmt.Sprint(err)+string(kept), want, entry)
	}
}

func TestCallersPinsLastNinetyDaysAfterTheirLastUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const day = 24 * time.Hour
		m := newTeam(t)
		list(as("ann", m.start()))
		time.Sleep(89 * day)
		list(as("ann", m.start()))
		time.Sleep(89 * day)
		m.of("ann").tools(picking("own", "NEW", "ann"))
		check(t, list(as("ann", m.start())), "Of ann")
		time.Sleep(91 * day)
		check(t, list(as("ann", m.start())), "NEW")
	})
}

// An interrupted store lets another process run just before its first write.
type interrupted struct {
	store.Index
	other func()
}

func (s *interrupted) Put(ctx context.Context, key string, value []byte, ttl time.Duration) error {
	s.other()
	return s.Index.Put(ctx, key, value, ttl)
}

func TestTwoApprovalsAtOnceBothHold(t *testing.T) {
	m := newTeam(t)
	m.frozen = true
	h := m.start()
	for _, name := range []string{"ann", "bob", "cy"} {
		m.of(name).tools(picking("own", "Of "+name, name))
		list(as(name, h))
	}
	reviews := m.wantReviews("ann tool:own:new; bob tool:own:new; cy tool:own:new")
	approve(t, m.open(), reviews[0])
	slow := m.open()
	slow.Callers = &interrupted{&m.store, sync.OnceFunc(func() { approve(t, m.open(), reviews[1]) })}
	approve(t, slow, reviews[2])
	for _, name := range []string{"ann", "bob", "cy"} {
		check(t, list(as(name, h)), "Of "+name)
	}
}

func TestTheOldestApprovalMakesRoom(t *testing.T) {
	m := newTeam(t)
	m.frozen = true
	h := m.start()
	list(as("ann", h))
	approve(t, m.open(), m.wantReviews("ann tool:common:new tool:own:new")[0])
	list(as("ann", h))
	many := &pin.Review{Server: "s", PerCaller: true}
	for i := range 50_000 {
		many.Changes = append(many.Changes, pin.Change{Kind: "tool", Name: "t", Offered: fmt.Appendf(nil, `{"n":%d}`, i)})
	}
	approve(t, m.open(), many)
	check(t, list(as("ann", m.start())), "common")
	check(t, list(as("bob", h)), "[]")
}

func TestACachedCatalogIsOneCallersAndFollowsTheirPins(t *testing.T) {
	m := newTeam(t)
	cache := t.TempDir()
	listOnce := func(h mcp.Handler, name string) string {
		g := gateway.New(gateway.Config{CacheDir: cache, Logger: slog.New(slog.DiscardHandler)})
		defer g.Close()
		g.Mount(gateway.Server{Name: "s", Handler: h, CacheKey: "s"})
		return everything(as(name, g))
	}
	shared := guarded(m.open(), m)
	listOnce(shared, "ann")
	check(t, listOnce(shared, "bob"), "as ann") // which is now in Bob's cache
	check(t, listOnce(m.start(), "bob"), "as bob", "!ann")

	m.of("bob").tools(tool("added", "Added."))
	check(t, listOnce(m.start(), "bob"), "Of bob") // from the cache
	check(t, list(as("bob", m.start())), "[]")
	approve(t, m.open(), m.wantReviews("bob tool:added:new; tool:common:removed tool:own:removed prompt:p:removed template:a:{b}:removed instructions::removed")[0])
	check(t, listOnce(m.start(), "bob"), "Added.")
}

// FuzzCallersEntry checks that whatever is stored for a caller is either used or refused.
func FuzzCallersEntry(f *testing.F) {
	f.Add(`{"version":1,"pins":"{\"tools\":{\"own\":{}},\"late\":{\"tools\":[{\"name\":\"own\"},7]}}"}`)
	f.Add(`{"version":1,"waiting":[{"kind":"tool","name":"own","definition":"[]","seen":99999999999}]}`)
	f.Fuzz(func(t *testing.T, entry string) {
		m := &team{t: t}
		list(m.start())
		keys, _ := m.store.Keys(t.Context(), "")
		m.store.Put(t.Context(), keys[0], []byte(entry), time.Hour)
		m.open().ReviewCallers(t.Context(), "s", nil)
		if listed := list(m.start()); !strings.Contains(listed, `"tools"`) && !strings.Contains(listed, "cannot be read") {
			t.Error(listed)
		}
	})
}

func BenchmarkReviewCallers(b *testing.B) {
	for _, callers := range []int{100, 1000} {
		b.Run(fmt.Sprint(callers), func(b *testing.B) {
			m := newTeam(b)
			h := m.start()
			for _, version := range []string{"v1", "v2"} {
				var tools []string
				for i := range 50 {
					tools = append(tools, picking(fmt.Sprint("t", i), strings.Repeat("Some words. ", 30), version))
				}
				for i := range callers {
					m.of(fmt.Sprint(i)).tools(tools...)
					list(as(fmt.Sprint(i), h))
				}
			}
			for b.Loop() {
				m.open().ReviewCallers(b.Context(), "s", nil)
			}
		})
	}
}
