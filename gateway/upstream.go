package gateway

import (
	"context"

	"github.com/toolbus-mcp/toolbus/internal/access"
	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// An upstream is a mounted Server.
type upstream struct {
	Server
	rooted   mcp.Handler // Handler, with the gateway's own word on roots
	catalogs *catalog.Server
	gateway  *Gateway
	short    string
}

// A view is one server as one caller sees it.
type view struct {
	*upstream
	*catalog.View
}

func newUpstream(g *Gateway, s Server) *upstream {
	u := &upstream{Server: s, rooted: access.ReplaceRoots(s.Handler, s.Roots), gateway: g, short: shortName(s.Name)}
	u.catalogs = catalog.NewServer(catalog.Config{
		Name:       s.Name,
		Handler:    u.rooted,
		Closer:     s.Closer,
		Filter:     s.Filter,
		Info:       g.info,
		ListWait:   g.config.ListWait,
		Logger:     g.config.Logger.With("server", s.Name),
		CacheDir:   g.config.CacheDir,
		CacheKey:   s.CacheKey,
		Replicated: g.node != nil,
		OnChange:   u.announce,
	})
	return u
}

// callerKey is equal for callers that a server cannot tell apart.
func callerKey(caller mcp.Caller) string { return caller.AccessKey() }

// forClient returns a context whose views suit the client that meta describes, so that its lists agree with its calls.
func forClient(ctx context.Context, meta mcp.Object) context.Context {
	return catalog.WithAudience(ctx, catalog.AudienceOf(meta))
}

// view returns the server as the caller and the client in ctx see it.
func (u *upstream) view(ctx context.Context) view { return view{u, u.catalogs.View(ctx)} }

func (u *upstream) announce(ctx context.Context, changed []catalog.Kind, relisted bool) {
	change := listChange{Kinds: changed}
	if relisted {
		change.Server = u.Name
	}
	u.gateway.announce(ctx, change)
}

// Refresh is for when a server offers something else without saying so, as after an approval.
// A running server is listed again, any other loses its cached catalog, and clients are told. It does not wait for the server.
func (g *Gateway) Refresh(name string) {
	if u := g.mounted.Load().named(name); u != nil {
		u.catalogs.Refresh()
	}
}
