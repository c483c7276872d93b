// Package gateway merges many MCP servers, remote or in this process, into one.
//
// Tools and prompts are named SERVER__NAME. Resources keep their URIs, which
// also appear inside results, and are routed to the server that owns them.
// Those of skills, and of pages that collide, get their server's name in them.
// A server that is dead or slow costs only its own features.
package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolbus-mcp/toolbus/gateway/internal/replica"
	"github.com/toolbus-mcp/toolbus/gateway/internal/stored"
	"github.com/toolbus-mcp/toolbus/internal/async"
	"github.com/toolbus-mcp/toolbus/internal/share"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/store"
)

// A Config holds a gateway's settings. A zero field means its default.
type Config struct {
	// Info names the gateway to its clients.
	Info mcp.Implementation

	// CacheDir is a folder in which catalogs are kept between runs, so that
	// listing starts no server. By default they are not kept.
	CacheDir string

	// ListWait is how long lists wait for a server whose catalog is not known
	// yet; 5 seconds. One that takes longer is announced when it is ready.
	ListWait time.Duration

	// Logger hears of servers that fail and of resource URIs that collide. Nil means [slog.Default].
	Logger *slog.Logger

	// Search says when tools are found by search, not listed. By default they never are.
	Search Search

	// Bus joins the replicas of one gateway, which mount the same servers. A retry with answers, or a
	// request about a task or a stored result, is then carried to the replica that holds it. Nil means that this is the only one.
	Bus store.Bus

	// Key returns the secret that replicas share, of at least 32 random bytes. Bus needs it.
	// It is called for each message, so it should keep what it fetches.
	Key func(context.Context) ([]byte, error)
}

// A Server is one server behind a gateway.
type Server struct {
	// Name goes before the names of its tools and prompts.
	Name string

	// Handler is a connection, or a server in this process, behind any Middleware.
	Handler mcp.Handler

	// Closer is closed when the server has been unmounted and its calls have ended. Nil means
	// Handler, if that is an io.Closer. Set it wherever Middleware stands around a connection.
	Closer io.Closer

	// Filter is for a layer of your own in Handler that shows only part of the server.
	// Guards and pins need none: they make themselves known, through any Middleware.
	Filter Filter

	// CacheKey stands for all that decides what the server offers, such as its
	// command and arguments. Only a digest of it is stored. If it is empty, the catalog is not cached.
	// Before a cached catalog is used, Handler gets one discovery whose context is already done, which must start nothing.
	CacheKey string

	// Roots are what the server is told when it asks for roots. It never gets a
	// client's: some servers take those as permission to work there.
	Roots []mcp.Root

	// ReadOnly, if not nil, reports whether [CallReadTool] takes the tool that the server calls by this name.
	// It must be your own word: a server can say anything of its tools.
	ReadOnly func(tool string) bool

	// FormerNames has, for each tool that a layer in Handler has renamed, the name that it had before.
	// The patterns of profiles and of [Search] match either name. Only the new one is listed, and can be called.
	FormerNames map[string]string

	// Shared says that all replicas reach the same server, as at a URL, and not each a child of its own.
	// Its tasks then outlast the replica that started them, and its notices need no passing on.
	Shared bool
}

// A Filter tells a gateway about a layer that shows only part of a server. Both methods
// answer for the caller in ctx, and must not contact the server.
type Filter interface {
	// Withheld returns the names that are kept out of the list that method asks for.
	// Calls to them reach the Handler, so that it can say why.
	Withheld(ctx context.Context, method string) []string

	// Stamp changes with what the layer lets through. A catalog cached under another stamp is not used.
	Stamp(ctx context.Context) string
}

// A Gateway is an [mcp.Handler] over the servers that are mounted in it. Its methods are safe for concurrent use.
type Gateway struct {
	config     Config
	info       []byte
	taskKey    string // binds task ids to their callers
	mounted    atomic.Pointer[table]
	asked      openQuestions
	limitLog   *share.Log
	search     atomic.Pointer[Search]
	indexes    indexes
	pageOwners pageOwners
	own        atomic.Pointer[[]ownTool]

	results    stored.Results
	foundTasks expiringSet[string] // the ids of tasks that CallTool or CallReadTool started, whose results are stored too

	node      *replica.Node // nil without a Bus
	name      string        // of this replica
	watches   watches
	followed  async.AwaitedTasks       // those that only this replica can answer for
	parked    expiringSet[questionKey] // the questions of added tools
	hasListed atomic.Bool

	running    sync.WaitGroup // unmounted upstreams that have not closed yet, and the work of indexes
	life       context.Context
	end        context.CancelFunc
	collisions sync.Map // those that have been logged

	mu        sync.Mutex
	listeners map[*listener]struct{}
}

// A table is the servers that are mounted at one moment. It is replaced, never changed.
type table struct {
	sorted   []*upstream
	byPrefix map[string]*upstream // by name, and by the short form that aliases use
}

// New returns a gateway with no servers. It panics if config has a Bus and no Key.
func New(config Config) *Gateway {
	config.Info.Name, config.Info.Version = cmp.Or(config.Info.Name, "toolbus"), cmp.Or(config.Info.Version, "0.0.0")
	config.ListWait, config.Logger = cmp.Or(config.ListWait, 5*time.Second), cmp.Or(config.Logger, slog.Default())
	g := &Gateway{config: config, info: rawjson.MustMarshal(config.Info), taskKey: rand.Text(), name: "only", listeners: map[*listener]struct{}{}}
	g.life, g.end = context.WithCancel(context.Background())
	g.limitLog = share.NewLog(config.Logger)
	g.mounted.Store(&table{})
	g.asked.askers = map[questionKey]*asker{}
	g.SetSearch(config.Search)
	g.SetTools()
	if config.Bus != nil {
		g.join()
	}
	return g
}

// Mount adds a server, in place of any of the same name. It does not contact the server.
func (g *Gateway) Mount(s Server) error {
	if s.Name == "" || s.Handler == nil {
		return errors.New("a server needs a Name and a Handler")
	}
	if s.Closer == nil {
		s.Closer, _ = s.Handler.(io.Closer)
	}
	return g.replace(s.Name, newUpstream(g, s))
}

// Unmount takes a server away. Its calls in flight run to their end.
func (g *Gateway) Unmount(name string) {
	g.replace(name, nil)
}

// Close unmounts every server without waiting for its calls, and returns when all are closed.
func (g *Gateway) Close() error {
	if g.node != nil {
		g.node.Close()
	}
	g.mu.Lock()
	g.end()
	g.mu.Unlock()
	for _, u := range g.mounted.Load().sorted {
		g.Unmount(u.Name)
	}
	g.running.Wait()
	g.results.Close()
	g.foundTasks.clear()
	g.parked.clear()
	return nil
}

func (g *Gateway) replace(name string, u *upstream) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	next := &table{byPrefix: map[string]*upstream{}}
	maps.Copy(next.byPrefix, g.mounted.Load().byPrefix)
	maps.DeleteFunc(next.byPrefix, func(_ string, other *upstream) bool { return other.Name == name })
	next.sorted = slices.DeleteFunc(slices.Clone(g.mounted.Load().sorted), func(other *upstream) bool { return other.Name == name })
	if u != nil {
		if g.life.Err() != nil {
			return errors.New("the gateway is closed")
		}
		if other := cmp.Or(next.byPrefix[name], next.byPrefix[u.short]); other != nil {
			return fmt.Errorf("the servers %q and %q would give their tools the same prefix; rename one", name, other.Name)
		}
		next.byPrefix[name], next.byPrefix[u.short], next.sorted = u, u, append(next.sorted, u)
		slices.SortFunc(next.sorted, func(a, b *upstream) int { return cmp.Compare(a.Name, b.Name) })
	}
	old := g.mounted.Swap(next).named(name)
	if old != nil {
		g.running.Go(func() { old.catalogs.Retire(g.life) })
	}
	if old != nil || u != nil {
		g.announceLocked(context.Background(), listChange{Kinds: everyList, ForAll: true})
	}
	return nil
}

func (t *table) named(name string) *upstream {
	if u := t.byPrefix[name]; u != nil && u.Name == name {
		return u
	}
	return nil
}

// ServeMCP implements [mcp.Handler].
func (g *Gateway) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	return profile{Gateway: g, all: true}.ServeMCP(ctx, req)
}

// Profile returns the part of the gateway that some patterns choose, in which *
// stands for any text. They are matched against SERVER__NAME, and for a resource
// against SERVER__URI. What they do not choose can be neither listed nor used.
func (g *Gateway) Profile(patterns ...string) mcp.Handler {
	return profile{Gateway: g, patterns: slices.Clone(patterns)}
}

// ProfileFunc is [Gateway.Profile] for patterns that depend on the caller, or change while serving.
// They are asked for when a request arrives, and again before it goes to a server that it may have waited for.
func (g *Gateway) ProfileFunc(patterns func(context.Context) []string) mcp.Handler {
	return profile{Gateway: g, choose: patterns}
}
