package guard

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/toolbus-mcp/toolbus/guard/audit"
	"github.com/toolbus-mcp/toolbus/guard/pin"
	"github.com/toolbus-mcp/toolbus/guard/redact"
	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/seal"
	"github.com/toolbus-mcp/toolbus/internal/share"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/store"
)

// Config is the settings of a [Guard]. The zero value keeps everything in memory, and no audit log.
type Config struct {
	Pins  *pin.Lock   // nil pins in memory, for as long as the Guard lasts
	Audit *audit.Log  // nil keeps none
	State store.Index // approvals and flow; if it fails, the calls that need it are refused

	// Session, if not empty, gives callers flow state that only Guards with the same Session share, until
	// [Guard.EndSession]. Otherwise a caller's flow state ends after 8 hours without a labelled call.
	Session string

	// Limiter holds the counts of rate limits. Nil counts in memory, for this Guard alone.
	Limiter store.Limiter

	// StateKey seals the state of calls that have a question open. Replicas
	// share one, of at least 32 random bytes. Empty means a random one, and
	// another, kept in State, for questions that no approval, limit or flow check depends on.
	StateKey []byte

	// Shared, if set, takes the place of State, Limiter and StateKey.
	// If it may have lost flow state, outbound calls need approval until [Guard.ClearFlow].
	Shared Shared

	// OnCall, if not nil, hears of each call as it returns for the last time, also where there
	// is no audit log. It is called concurrently, and the caller waits for it.
	OnCall func(context.Context, audit.Record)

	// OnHold, if not nil, hears of each call that is refused and kept for [Guard.ApproveCall].
	// It gets the call's context, and is called concurrently.
	OnHold func(context.Context, Approval)

	// Command is what messages tell a person to run. Empty means "toolbus approve".
	Command string

	Logger *slog.Logger // nil means [slog.Default]
}

// A Guard guards any number of servers under one [Policy]. It is safe for concurrent use.
type Guard struct {
	config   Config
	policy   atomic.Pointer[policy]
	sealer   *seal.Sealer
	secrets  redact.Secrets
	flows    flowStore
	open     openRounds
	limitLog *share.Log

	flowPrefix    string // of the keys of its flow state
	hasFormerFlow bool   // An earlier release may have written to the store: see formerSources.

	holding sync.Mutex // makes one step of counting and adding a waiting call
	keying  sync.Mutex // makes one step of missing and making the key in the store
}

// New returns a Guard with the zero [Policy]. It panics if Config.StateKey is too short.
func New(c Config) *Guard {
	sealer, err := seal.New(c.StateKey, "guard")
	if err != nil {
		panic("guard: Config.StateKey: " + err.Error())
	}
	c.Command = cmp.Or(c.Command, "toolbus approve")
	c.Logger = cmp.Or(c.Logger, slog.Default())
	hasFormerFlow := c.State != nil && c.Shared == nil
	if c.State == nil {
		c.State = &store.Memory{}
	}
	if c.Limiter == nil {
		c.Limiter = &store.MemoryLimiter{}
	}
	var flows flowStore = indexLedger{c.State}
	if c.Shared != nil {
		c.State = c.Shared.Store()
		c.Limiter = c.Shared.Limiter()
		flows = c.Shared.Ledger()
	}
	g := &Guard{config: c, sealer: sealer, flows: flows, hasFormerFlow: hasFormerFlow}
	g.limitLog = share.NewLog(c.Logger)
	g.flowPrefix = flowKeys
	if c.Session != "" {
		g.flowPrefix = sessionKeys(c.Session)
	}
	g.open.log = c.Audit
	g.open.rounds = map[string]openRound{}
	g.policy.Store(&policy{})
	if c.Pins != nil {
		c.Pins.Redact(g.secrets.JSON)
	}
	return g
}

// SetPolicy replaces the policy, also for calls that wait for an answer. On an error the old one stays.
func (g *Guard) SetPolicy(p Policy) error {
	compiled, err := p.compile()
	if err == nil {
		g.policy.Store(compiled)
	}
	return err
}

// AddSecrets keeps values out of results, errors, pins and the audit log from now on. A result gets a
// mark in their place, and a call that brings the mark back is refused. What a call must send back,
// such as a tool's name, an enum or a resource's URI, is left as it is, with a warning.
func (g *Guard) AddSecrets(values ...string) { g.secrets.Add(values...) }

// SetSecrets is AddSecrets for values that come and go, such as one caller's tokens.
// They take the place of the owner's earlier ones.
func (g *Guard) SetSecrets(owner string, values ...string) { g.secrets.Set(owner, values...) }

// Server returns [Guard.Protect] as Middleware.
func (g *Guard) Server(s Server) mcp.Middleware {
	return func(next mcp.Handler) mcp.Handler { return g.Protect(s, next) }
}

// Protect returns a server behind the guards. Closing the result writes the audit
// lines of the calls that were left at a question, and closes [Server.Closer].
func (g *Guard) Protect(s Server, server mcp.Handler) mcp.Conn {
	if s.Closer == nil {
		s.Closer, _ = server.(io.Closer)
	}
	h := &handler{Server: s, guard: g, browser: g.newBrowser(s.Labels)}
	redaction := redact.Options{RevealTags: true, Intact: h.mustStayIntact, Logger: g.config.Logger.With("server", s.Name)}
	if !s.Unpinned || s.ReadOnly { // What is read-only must not change under us, so it needs pins of some kind.
		options := pin.Options{ReadOnly: s.ReadOnly, PerCaller: s.PerCaller}
		h.pinned = g.lockFor(s).Pin(s.Name, options, g.withCleanErrors(server, redaction))
		server = h.pinned
	}
	h.next = g.secrets.Middleware(redaction)(server) // Above the pins, which hide more than a client can do without.
	return h
}

// lockFor returns Config.Pins, or pins in memory for a server that has none there.
func (g *Guard) lockFor(s Server) *pin.Lock {
	if g.config.Pins != nil && !s.Unpinned {
		return g.config.Pins
	}
	lock, _ := pin.Open("")
	lock.Logger = g.config.Logger
	lock.Redact(g.secrets.JSON)
	return lock
}

// withCleanErrors is for below the pins, which log the errors of their own listings, and return them from a refusal.
func (g *Guard) withCleanErrors(next mcp.Handler, opts redact.Options) mcp.Handler {
	return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		res, err := next.ServeMCP(ctx, req)
		if err != nil {
			return nil, g.secrets.Error(err, opts)
		}
		return res, nil
	})
}

// storeFailure logs an error of Config.State, and returns what the caller is told.
func (g *Guard) storeFailure(err error) string {
	g.config.Logger.Error("the guard's store failed", "error", err)
	return "the guard cannot read or write its state; its log says why"
}

// A handler is one guarded server.
type handler struct {
	Server
	guard   *Guard
	next    mcp.Handler
	pinned  *pin.Pinned      // nil if it is not pinned
	browser *browser         // nil unless the server has one
	listed  catalog.Recorder // what the rules read where there are no pins

	lastMistakes atomic.Value // a string with the mistakes in the overrides that were logged last
}

func (h *handler) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	if len(h.Overrides) > 0 {
		ctx = catalog.WrapFilters(ctx, h.asOffered)
	}
	switch req.Method {
	case mcp.MethodCallTool, mcp.MethodGetPrompt, mcp.MethodReadResource:
		return h.call(ctx, req)
	case mcp.MethodGetSkill, mcp.MethodReadDirectory:
		return h.call(ctx, namedByURI(req))
	case mcp.MethodComplete:
		return h.complete(ctx, req)
	case mcp.MethodListen:
		return h.listen(ctx, req)
	case mcp.MethodGetTask:
		return h.getTask(ctx, req)
	case mcp.MethodDiscover:
		if h.pinned == nil {
			catalog.Register(ctx, unpinned{})
		}
	case mcp.MethodListTools:
		res, err := h.list(ctx, req, catalog.Tools)
		if err != nil || len(h.Overrides) == 0 {
			return res, err
		}
		return h.offerTools(ctx, req, res), nil
	case mcp.MethodListSkills:
		return h.listSkills(ctx, req)
	case mcp.MethodListPrompts:
		return h.list(ctx, req, catalog.Prompts)
	}
	return redact.RefuseMarks(h.next).ServeMCP(ctx, req)
}

func (h *handler) Close() error {
	h.guard.open.abandon(h)
	if h.Closer == nil {
		return nil
	}
	return h.Closer.Close()
}

// unpinned is the filter of a server without pins. It withholds nothing, but a catalog that was cached with no guard may hold secrets.
type unpinned struct{}

func (unpinned) Withheld(context.Context, string) []string { return nil }
func (unpinned) Stamp(context.Context) string              { return "unpinned" }
