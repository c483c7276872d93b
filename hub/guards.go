package hub

import (
	"io"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/config/presets"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/guard/audit"
	"github.com/toolbus-mcp/toolbus/guard/pin"
	"github.com/toolbus-mcp/toolbus/hub/internal/rulecheck"
	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/store"
	"github.com/toolbus-mcp/toolbus/store/folder"
)

// AuditFile is the audit log's name in Toolbus's folder.
const AuditFile = "audit.jsonl"

// catalogFolder is where, in Toolbus's folder, gateways cache what their servers offer.
const catalogFolder = "catalogs"

// guards are what a config puts between a model and its servers.
type guards struct {
	*guard.Guard
	pins      *pin.Lock
	audit     *audit.Log // nil if calls are not logged
	auditPath string
	rules     *rulecheck.Checker
}

// openGuards sets h.guards, which from then on hear of each token that h uses.
func (h *Hub) openGuards(c *config.Config) error {
	pins, err := h.openPins()
	if err != nil {
		return err
	}
	g := &guards{pins: pins, rules: &rulecheck.Checker{Pins: pins, ListCommand: h.command("list")}}
	h.guards = g
	if h.options.Mode == Serve && !c.Audit.Off {
		if g.audit, err = h.openAudit(c); err != nil {
			return err
		}
		g.auditPath, _ = files.HomePath(AuditFile) // The log is there.
	}
	h.joinHostSession()
	g.Guard = h.newGuard(g.pins, g.audit)
	if h.session.Load() != nil {
		h.background.Go(h.sweepHostSessions)
	}
	h.credentials.subscribe(g.AddSecrets)
	return g.adopt(c)
}

func (h *Hub) openAudit(c *config.Config) (log *audit.Log, err error) {
	path, err := files.HomePath(AuditFile)
	if err == nil {
		log, err = audit.Open(path, audit.Options{MaxBytes: c.Audit.MaxBytes, Arguments: c.Audit.Arguments, Logger: h.options.Logger})
	}
	if err != nil {
		return nil, setupErrorf(`%w; set TOOLBUS_HOME to a folder that can be written, or put "audit": false in %s`, err, c.Path)
	}
	return log, nil
}

// newGuard returns a Guard that shares its approvals and flow state with every other toolbus of this user, or on the same Redis.
func (h *Hub) newGuard(pins *pin.Lock, log *audit.Log) *guard.Guard {
	settings := guard.Config{Pins: pins, Audit: log, OnCall: h.options.OnCall, OnHold: noteHeld, Command: h.ApproveCommand(), Logger: h.options.Logger}
	if h.options.Mode == Direct {
		settings.OnCall = h.onDirectCall
	}
	if member := h.session.Load(); member != nil {
		settings.Session = member.ID
	}
	if h.redis != nil {
		settings.Shared = h.redis
	} else {
		settings.State = localState()
	}
	return guard.New(settings)
}

// localState returns nil if there is no home: then state ends with the process.
func localState() store.Index {
	dir, err := files.HomePath("state")
	if err != nil {
		return nil
	}
	return folder.New(dir)
}

// adopt puts c's secrets, rules and limits in force.
func (g *guards) adopt(c *config.Config) error {
	for _, s := range c.Servers {
		g.AddSecrets(s.Credentials.Values()...)
	}
	g.AddSecrets(c.Auth.Secrets()...)
	g.pins.AddFormerSecrets(c.FormerCredentials...)
	if err := g.SetPolicy(guard.Policy{Rules: c.Rules, Limits: c.Limits}); err != nil {
		return setupErrorf("%s: %w", c.Path, err)
	}
	g.rules.Use(c)
	return nil
}

// protect returns conn behind g and the program's own layers. Every guarded server is put together here,
// whatever the mode. Closing the result closes conn.
func (h *Hub) protect(g *guard.Guard, s config.Server, conn mcp.Conn) mcp.Conn {
	settings := guard.Server{Name: s.Name, ReadOnly: s.ReadOnly, Unpinned: s.Unpinned, PerCaller: isPerCaller(s)}
	settings.Overrides = activeOverrides(s)
	settings.QuietOverrides = h.options.Mode == Inspect // A Probe has the mistakes.
	if h.guards != nil {
		settings.Labels = presets.Labels(s)
	} else if !s.ReadOnly { // Only "readOnly" needs pins, and no flow is tracked.
		settings.Unpinned = true
	}
	return h.withOuter(s, g.Protect(settings, conn))
}

// protectFully returns conn behind all of h.guards.
func (h *Hub) protectFully(s config.Server, conn mcp.Conn) mcp.Conn {
	return h.protect(h.guards.Guard, s, h.guards.rules.Watch(s, h.withInner(s, conn)))
}

func (h *Hub) withInner(s config.Server, conn mcp.Conn) mcp.Conn {
	if h.options.Inner == nil {
		return conn
	}
	return wrappedConn{h.options.Inner(s, conn), conn}
}

func (h *Hub) withOuter(s config.Server, conn mcp.Conn) mcp.Conn {
	if h.options.Outer == nil {
		return conn
	}
	return wrappedConn{h.options.Outer(s, conn), conn}
}

// A wrappedConn is a Handler over a connection, which it closes.
type wrappedConn struct {
	mcp.Handler
	io.Closer
}

// auditOnly returns next with its calls in the audit log, and under no rule or pin.
func (g *guards) auditOnly(server string, next mcp.Handler) mcp.Conn {
	auditor := guard.New(guard.Config{Audit: g.audit, Logger: g.pins.Logger})
	return auditor.Protect(guard.Server{Name: server, Unpinned: true}, next)
}

// isPerCaller reports whether s is pinned for each caller. It is also where the one user is the
// operator, whose own definitions have no place in the lock file either.
func isPerCaller(s config.Server) bool { return s.PerCaller.Mode != "" }

// mountable returns s as a gateway takes it.
func (h *Hub) mountable(s config.Server, conn mcp.Conn) gateway.Server {
	roots, _ := configuredRoots(s) // Dialling has checked them.
	// With "readOnly", a person has chosen to believe the hints that were pinned, and the guard lets no other tool through.
	readOnly := func(tool string) bool { return s.ReadOnly || presets.ReadOnly(s, s.Overrides.Own(tool)) }
	guarded := h.protectFully(s, conn)
	return gateway.Server{
		Name:     s.Name,
		Handler:  guarded,
		Closer:   guarded,
		CacheKey: s.Key() + watchedProgram(s),
		Roots:    roots,
		ReadOnly: readOnly,
		Shared:   kindOf(s).remote,

		FormerNames: formerNames(s),
	}
}
