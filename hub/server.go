package hub

import (
	"context"
	"errors"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/guard/redact"
	"github.com/toolbus-mcp/toolbus/internal/access"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// Server returns a new connection to the config's server of that name, behind the same guards as in [Hub.Handler].
// Its names, definitions, instructions and capabilities are its own. If they are cached, it starts at the first
// request that is no discovery or list. It gets the roots in its entry, or else its client's. The caller closes it.
func (h *Hub) Server(name string) (mcp.Conn, error) {
	c := h.current.Load()
	s, ok := c.Server(name)
	switch {
	case !ok:
		return nil, setupErrorf("%s has no server %q", c.Path, name)
	case s.Disabled:
		return nil, setupErrorf("the server %q is disabled in %s; enable it there to use it", name, c.Path)
	}
	return h.Connect(s)
}

// Connect is [Hub.Server] for an entry that need not be in the config.
//
// An entry with no Name stands for a URL or a command that a person typed. Such a command inherits the whole environment.
// Rules and pins go by name, so only the mode [Direct] takes one, and applies neither to it.
func (h *Hub) Connect(s config.Server) (mcp.Conn, error) {
	if h.options.Mode == Direct {
		return h.direct(s)
	}
	if isAdHoc(s) {
		return nil, setupErrorf("%s needs a name for its pins and rules; give it one, or use Bridge", Label(s))
	}
	if h.options.Inherit && !h.options.HTTP {
		return keepEra(func() (mcp.Conn, error) { return h.cached(s) })
	}
	return h.cached(s)
}

// cached returns a new connection to s behind every guard and its cache.
func (h *Hub) cached(s config.Server) (mcp.Conn, error) {
	guarded, err := h.guarded(s, h.options.Inherit)
	if err != nil {
		return nil, err
	}
	mirror := h.mirror(s, guarded)
	return wrappedConn{h.tellingWhy(s, mirror), mirror}, nil
}

// Bridge returns a connection for passing on to a client a server that is in no config, and so has no guards.
// It only refuses redaction marks, which a host may bring from another of its servers. The caller closes it.
func (h *Hub) Bridge(s config.Server) (mcp.Conn, error) {
	conn, err := h.dialForClient(s, h.options.Inherit)
	if err != nil {
		return nil, err
	}
	return wrappedConn{redact.RefuseMarks(h.tellingWhy(s, h.withInner(s, conn))), conn}, nil
}

// guarded returns a new connection to s behind every guard.
func (h *Hub) guarded(s config.Server, inherit bool) (*reguardedConn, error) {
	conn, err := h.dialForClient(s, inherit)
	if err != nil {
		return nil, err
	}
	h.guards.AddSecrets(h.handedSecrets(s)...)
	if inherit {
		secrets := inheritedSecrets(s)
		h.guards.AddSecrets(secrets...)
		h.options.Secrets.Add(secrets...)
	}
	return h.newReguardedConn(s, conn), nil
}

// dialForClient returns an unguarded connection to s for serving it to a client. Its errors may leave the process.
func (h *Hub) dialForClient(s config.Server, inherit bool) (mcp.Conn, error) {
	if inherit {
		s = inheriting(s)
	}
	roots, err := h.prepare(s)
	if err != nil {
		return nil, err
	}
	relayed := inherit && !h.options.HTTP // Over HTTP, a message might reach another client than its own.
	if relayed && !h.keeps(s) {
		s.Shared = false // It has one client, and a shared server could not ask for roots.
	}
	conn, err := h.dial(s, answerRoots(roots), h.options.Logger)
	if err != nil {
		return nil, err
	}
	var next mcp.Handler = conn
	if relayed {
		next = &sessionRelay{next: next, hub: h, name: s.Name, roots: roots}
	}
	if roots != nil {
		next = access.ReplaceRoots(next, roots)
	}
	if kindOf(s).remote && h.options.Browser != nil {
		next = &browserLogin{next: next, logIn: func() error { return h.LogIn(h.life, s, h.options.Browser(s), nil) }}
	}
	return &explainedConn{wrappedConn{next, conn}, h, s}, nil
}

// prepare returns the roots of s, or the reason why it cannot be dialled.
func (h *Hub) prepare(s config.Server) ([]mcp.Root, error) {
	if h.life.Err() != nil {
		return nil, errClosed
	}
	if err := h.admit(s); err != nil {
		return nil, err
	}
	return h.Roots(s)
}

// tellingWhy lets the client know why s gave no answer, which a transport would keep from it.
// It goes above the guards, which take an [*mcp.Error] for the server's own word.
func (h *Hub) tellingWhy(s config.Server, next mcp.Handler) mcp.Handler {
	return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		res, err := next.ServeMCP(ctx, req)
		if err == nil || ctx.Err() != nil {
			return res, err
		}
		if _, refused := errors.AsType[*mcp.Error](err); refused {
			return nil, err
		}
		failure := mcp.Errorf(mcp.CodeInternal, "the server %q is unavailable: %v", Label(s), err)
		h.report("%s", failure.Message)
		return nil, failure
	})
}
