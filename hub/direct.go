package hub

import (
	"context"
	"fmt"
	"slices"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/guard/audit"
	"github.com/toolbus-mcp/toolbus/guard/pin"
	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/serving"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/store"
	"github.com/toolbus-mcp/toolbus/store/folder"
)

// An attendedConn restricts the calls of a command that a person typed. The guard is told that
// the client cannot be asked, so that neither --yes nor --answer can speak for that person.
type attendedConn struct {
	mcp.Conn
	hub     *Hub
	server  config.Server
	guard   *guard.Guard
	guarded mcp.Handler
}

// An attempt is one pass of a request through the guard.
type attempt struct {
	*mcp.Request
	held *guard.Approval // set if the guard keeps the call for a person to approve
}

type attemptKey struct{}

// noteHeld tells the attempt in ctx, if there is one, that its call waits for approval.
func noteHeld(ctx context.Context, a guard.Approval) {
	if try, ok := ctx.Value(attemptKey{}).(*attempt); ok {
		try.held = &a
	}
}

// isCall reports whether rules and rate limits apply to req.
func isCall(req *mcp.Request) bool {
	return req.Method == mcp.MethodCallTool || req.Method == mcp.MethodReadResource || req.Method == mcp.MethodGetPrompt
}

// direct returns a new connection to s for a person's own requests.
func (h *Hub) direct(s config.Server) (mcp.Conn, error) {
	roots, err := h.prepare(s)
	if err != nil {
		return nil, err
	}
	conn, err := h.dial(s, answerRoots(roots), h.options.Logger)
	if err != nil {
		return nil, err
	}
	restricted, err := h.restrict(s, h.withInner(s, conn))
	if err != nil {
		conn.Close()
		return nil, err
	}
	if isAdHoc(s) || h.opened.Audit.Off {
		return restricted, nil
	}
	return &auditedConn{restricted, h, s}, nil
}

// onDirectCall is the guard's OnCall in the mode Direct.
func (h *Hub) onDirectCall(ctx context.Context, r audit.Record) {
	noteDecision(ctx, r.Decision)
	if h.options.OnCall != nil {
		h.options.OnCall(ctx, r)
	}
}

// isRestricted reports whether the config has rules, rate limits, overrides or readOnly for s.
func (h *Hub) isRestricted(s config.Server) bool {
	c := h.current.Load()
	return !isAdHoc(s) && (s.ReadOnly || len(s.Overrides) > 0 ||
		slices.ContainsFunc(c.Rules, func(r guard.Rule) bool { return s.ReachedBy(r.Tool) }) ||
		slices.ContainsFunc(c.Limits, func(l guard.Limit) bool { return s.ReachedBy(l.Tool) }))
}

// soleGuard returns a Guard with the config's rules, for one server that is used with no gateway.
func (h *Hub) soleGuard(s config.Server) (*guard.Guard, error) {
	if err := h.openRedis(); err != nil {
		return nil, err
	}
	var pins *pin.Lock
	if s.ReadOnly {
		var err error
		if pins, err = h.openPins(); err != nil {
			return nil, err
		}
	}
	g := h.newGuard(pins, nil)
	c := h.current.Load()
	if err := g.SetPolicy(guard.Policy{Rules: c.Rules}); err != nil {
		return nil, setupErrorf("%s: %w", c.Path, err)
	}
	return g, nil
}

// restrict returns conn under the restrictions of s, if it has any.
func (h *Hub) restrict(s config.Server, conn mcp.Conn) (mcp.Conn, error) {
	if !h.isRestricted(s) {
		return h.withOuter(s, conn), nil
	}
	g, err := h.soleGuard(s)
	if err != nil {
		return nil, err
	}
	if s.ReadOnly || fixesArguments(s) { // No secret may reach the lock file, nor a fixed one a question or a result.
		h.shareCredentials(s, g.AddSecrets)
	}
	c := &attendedConn{Conn: conn, hub: h, server: s, guard: g}
	c.guarded = h.protect(g, s, wrappedConn{mcp.HandlerFunc(c.send), conn})
	return c, nil
}

func (c *attendedConn) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	if !isCall(req) {
		return c.guarded.ServeMCP(ctx, req)
	}
	try := &attempt{Request: req}
	mute := *req
	mute.Meta = req.Meta.With(mcp.MetaClientCapabilities, guardsCapabilities(ctx))
	ctx = context.WithValue(ctx, attemptKey{}, try)
	res, err := c.guarded.ServeMCP(ctx, &mute)
	if try.held == nil || c.hub.options.Approve == nil {
		return res, err
	}
	if err := c.hub.options.Approve(ctx, *try.held); err != nil {
		return nil, err
	}
	if _, err := c.guard.ApproveCall(ctx, try.held.ID); err != nil {
		return nil, err
	}
	return c.guarded.ServeMCP(ctx, &mute)
}

// guardsCapabilities returns what the guard is told of the client. A script has a way to
// its person that no server's question takes, so there the guard may ask.
func guardsCapabilities(ctx context.Context) []byte {
	if serving.ScriptFrom(ctx) != nil {
		return []byte(`{"elicitation":{}}`)
	}
	return []byte("{}")
}

// send is below the guard. It gives the server the client's true capabilities.
// Calls are counted here, so that one which is held and then approved counts once.
func (c *attendedConn) send(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	if isCall(req) && req.State == "" && req.Answers == nil {
		if err := countCall(ctx, c.hub.current.Load(), c.server, req); err != nil {
			return nil, err
		}
	}
	try, ok := ctx.Value(attemptKey{}).(*attempt)
	if !ok {
		return c.Conn.ServeMCP(ctx, req)
	}
	whole := *req
	whole.Meta = try.Meta
	// If another hub lies below, what it holds is no reason to repeat this call.
	return c.Conn.ServeMCP(context.WithValue(ctx, attemptKey{}, nil), &whole)
}

// countCall applies c's rate limits to one call. Each command is a process of its own, so the
// counts are in Toolbus's folder.
func countCall(ctx context.Context, c *config.Config, s config.Server, req *mcp.Request) error {
	offered := *req
	if req.Method == mcp.MethodCallTool {
		offered.Name = s.Overrides.Offered(req.Name)
	}
	caller := mcp.CallerFrom(ctx)
	limits := slices.DeleteFunc(slices.Clone(c.Limits), func(l guard.Limit) bool {
		return !l.Matches(caller, s.Name, req) && !l.Matches(caller, s.Name, &offered)
	})
	if len(limits) == 0 {
		return nil
	}
	dir, err := files.HomePath("state")
	if err != nil {
		return &SetupError{err}
	}
	windows := make([]store.Window, len(limits))
	for i, l := range limits {
		windows[i] = store.Window{Key: "commands/" + names.Digest(fmt.Sprint(c.Path, l))[:16], Calls: l.Calls, Per: l.Per}
	}
	full, wait, err := folder.New(dir).Count(ctx, windows)
	if err != nil || wait == 0 {
		return err
	}
	return &RateLimitError{limits[full]}
}
