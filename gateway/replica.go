package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/gateway/internal/replica"
	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/serving"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// Each replica has its own connections and children, so what a server keeps between
// two requests lives in one of them. The second request is carried there whole, before
// any mounted Handler sees it: a guard then counts and audits the call in one place.

// stateVersion starts a replica's requestState, which goes on TAG.STATE.
const stateVersion = "r1."

// An errand goes with a request or a query to another replica, which holds it to the same profile.
type errand struct {
	All      bool
	Patterns []string
	URI      string // of a query
}

func (g *Gateway) join() {
	if g.config.Key == nil {
		panic("gateway: Config.Bus needs Config.Key")
	}
	g.watches.ours, g.watches.theirs = map[string]*remoteWatch{}, map[string]*lease{}
	g.node = replica.New(replica.Config{
		Bus: g.config.Bus, Key: g.config.Key, Logger: g.config.Logger,
		Serve: g.serveCarried, Has: g.hasLink, Hear: g.hear, Missed: g.missed,
	})
	g.name = g.node.Name
	g.node.Join()
}

// Drain is for a replica that takes no more requests from clients. It returns once its open
// questions have been answered through other replicas, those calls have ended, and the clients
// that poll its servers' tasks have their outcomes, or ctx is done.
// Without [Config.Bus] it returns at once.
func (g *Gateway) Drain(ctx context.Context) {
	if g.node == nil {
		return
	}
	g.Announce() // The replicas that stay may have a newer config than the lists that came from here.
	isAwaited := func() bool { return g.asked.isAnyOpen() || !g.parked.isEmpty() || g.followed.Any() }
	// A carried call takes its question, and may leave another or a task, while it counts as being served.
	serving.WaitWhile(ctx, func() bool { return isAwaited() || g.node.IsServing() || isAwaited() })
}

// route is dispatch among replicas.
func (p profile) route(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	holder, local, err := p.locate(ctx, req)
	var res *mcp.Result
	switch {
	case err != nil:
	case holder != p.node.Name:
		res, err = p.carry(ctx, holder, req)
	case (req.Method == mcp.MethodReadResource || req.Method == mcp.MethodReadDirectory) && req.State == "":
		res, err = p.readAnywhere(ctx, req)
	default:
		res, err = p.serveHere(ctx, local)
	}
	if lost, ok := err.(replica.Lost); ok && req.Method == mcp.MethodCallTool { // As a tool's failure, it reaches the model.
		return toolFailure(lost.Error())
	}
	return res, err
}

// locate returns the replica that must serve a request, and the request as that one dispatches it.
func (p profile) locate(ctx context.Context, req *mcp.Request) (holder string, local *mcp.Request, err error) {
	switch req.Method {
	case mcp.MethodGetTask, mcp.MethodUpdateTask, mcp.MethodCancelTask:
		task, err := p.findTask(ctx, req.Name)
		return task.holder, req, err
	}
	if req.State == "" {
		return p.node.Name, req, nil
	}
	tagged, _ := strings.CutPrefix(req.State, stateVersion)
	tag, state, _ := strings.Cut(tagged, ".")
	if holder, err = p.node.Holder(ctx, tag, "state", state); err == replica.ErrForeign {
		err = mcp.Errorf(mcp.CodeInvalidParams, "requestState was %v; the call may have run: to run it anew, send the request without requestState", err)
	}
	untagged := *req
	untagged.State = state
	return holder, &untagged, err
}

func (p profile) carry(ctx context.Context, holder string, req *mcp.Request) (*mcp.Result, error) {
	return p.node.Carry(ctx, holder, errand{All: p.all, Patterns: p.patterns}, req)
}

// serveCarried never carries a request on.
func (g *Gateway) serveCarried(ctx context.Context, body json.RawMessage, req *mcp.Request) (*mcp.Result, error) {
	if req.Method == methodReadStored {
		return g.serveStored(ctx, req)
	}
	p, _ := g.profileOf(body)
	_, local, err := p.locate(ctx, req)
	if err != nil {
		return nil, err
	}
	return p.serveHere(forClient(ctx, req.Meta), local)
}

// profileOf returns the profile of an errand. One that cannot be read shows nothing.
func (g *Gateway) profileOf(body json.RawMessage) (p profile, uri string) {
	var e errand
	if rawjson.Unmarshal(body, &e) != nil {
		return profile{Gateway: g}, ""
	}
	return profile{Gateway: g, all: e.All, patterns: e.Patterns}, e.URI
}

func (p profile) serveHere(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	res, err := p.dispatch(ctx, req)
	if err != nil || res.Type != mcp.InputRequired || res.State == "" {
		return res, err
	}
	tagged := *res
	tagged.State = stateVersion + p.node.Tag(ctx, p.node.Name, "state", res.State) + "." + res.State
	return &tagged, nil
}

// readAnywhere reads a resource at the replica whose server linked to it, if that is another. Links
// are not announced, which would put plain calls on the bus: the others are asked when a read needs one.
func (p profile) readAnywhere(ctx context.Context, req *mcp.Request) (res *mcp.Result, err error) {
	uri := cmp.Or(req.Name, req.Params.Text("uri"))
	if isQualified(uri) {
		return p.serveHere(ctx, req)
	}
	offerings, err := p.offerings(ctx, catalog.Templates)
	if err != nil {
		return nil, err
	}
	v, owned := p.owner(offerings, uri)
	claimed := owned && p.claim(offering{v, v.Known()}, uri) >= linkedToIt
	if claimed { // Only another replica's child may have made what fits a template.
		res, err = p.serveHere(ctx, req)
		if refusal, ok := errors.AsType[*mcp.Error](err); !ok || refusal.Code != mcp.CodeInvalidParams || v.Shared {
			return res, err
		}
	}
	if holder := p.node.Find(ctx, errand{p.all, p.patterns, uri}); holder != "" {
		return p.carry(ctx, holder, req)
	}
	if claimed {
		return res, err
	}
	return p.serveHere(ctx, req)
}

// hasLink reports whether a server here has given the caller a link. It starts no server.
func (g *Gateway) hasLink(ctx context.Context, body json.RawMessage) bool {
	p, uri := g.profileOf(body)
	return slices.ContainsFunc(g.mounted.Load().sorted, func(u *upstream) bool {
		return p.reaches(u) && u.catalogs.HasLink(ctx, uri)
	})
}
