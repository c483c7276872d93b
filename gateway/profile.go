package gateway

import (
	"context"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A profile is a gateway as one endpoint shows it.
type profile struct {
	*Gateway
	all      bool
	patterns []string
	choose   func(context.Context) []string // the source of patterns; nil if they are fixed
}

// latest returns p with the patterns that hold now.
func (p profile) latest(ctx context.Context) profile {
	if p.choose != nil {
		p.patterns = p.choose(ctx)
	}
	return p
}

// ServeMCP implements [mcp.Handler].
func (p profile) ServeMCP(ctx context.Context, req *mcp.Request) (res *mcp.Result, err error) {
	ctx = forClient(ctx, req.Meta)
	p = p.latest(ctx)
	if p.node == nil {
		res, err = p.dispatch(ctx, req)
	} else {
		res, err = p.route(ctx, req)
	}
	if err != nil {
		return nil, err
	}
	ours := *res
	ours.Meta = res.Meta.With(mcp.MetaServerInfo, p.info)
	return &ours, nil
}

func (p profile) dispatch(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	switch req.Method {
	case mcp.MethodCallTool:
		return p.serveTool(ctx, req)
	case mcp.MethodGetPrompt:
		return p.getPrompt(ctx, req)
	case mcp.MethodReadResource:
		return p.readResource(ctx, req)
	case mcp.MethodListSkills:
		return p.listSkills(ctx, req)
	case mcp.MethodGetSkill:
		return p.getSkill(ctx, req)
	case mcp.MethodReadDirectory:
		return p.readDirectory(ctx, req)
	case mcp.MethodComplete:
		return p.complete(ctx, req)
	case mcp.MethodGetTask, mcp.MethodUpdateTask, mcp.MethodCancelTask:
		return p.serveTask(ctx, req)
	case mcp.MethodListen:
		return p.listen(ctx, req)
	case mcp.MethodDiscover:
		return p.discover(ctx, req)
	}
	if k, ok := catalog.KindOf(req.Method); ok {
		return p.list(ctx, req, k)
	}
	return nil, mcp.Errorf(mcp.CodeMethodNotFound, "this gateway has no method %.100q", req.Method)
}

// reaches reports whether the profile may show anything of a server. One that it cannot is never started for it.
func (p profile) reaches(u *upstream) bool {
	return u != nil && (p.all || slices.ContainsFunc(p.patterns, func(pattern string) bool {
		return !names.SpellsAnother(pattern, u.Name) && names.MatchesSome(pattern, u.Name+separator) || names.MatchesSome(pattern, u.short+separator)
	}))
}

// shows reports whether the profile has a feature, by its server's own name for it or by its alias.
func (p profile) shows(u *upstream, e catalog.Entry) bool {
	return p.all || slices.ContainsFunc(p.patterns, func(pattern string) bool {
		if former, ok := u.FormerNames[e.Own]; ok && names.Chooses(pattern, u.Name, former, names.Shown(u.Name, former)) {
			return true
		}
		return names.Chooses(pattern, u.Name, e.Own, e.Shown)
	})
}

// showsURI reports whether the profile lets a URI be read from a server.
func (p profile) showsURI(u *upstream, uri string) bool {
	if !p.all && mayLeavePath(uri) {
		uri = "*" // It may lead out of the part that a pattern chose, so the profile must have the whole server.
	}
	return p.shows(u, catalog.Entry{Own: uri, Shown: uri})
}

func mayLeavePath(uri string) bool {
	return strings.Contains(strings.ReplaceAll(strings.ToLower(uri), "%2e", "."), "..")
}
