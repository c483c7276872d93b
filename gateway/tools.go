package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A Tool is one that the gateway offers itself, beside [FindTools], [CallReadTool], [CallTool] and [ReadResult].
// Like them it is in every profile and belongs to no server, so no guard stands before it.
type Tool struct {
	// Definition is listed as it is. Its name must not contain "__", which marks a server's tool.
	Definition mcp.Tool

	// Always offers the tool whatever [Search] says. Otherwise it comes and goes with [FindTools].
	Always bool

	// Call answers a call, as [mcp.Handler.ServeMCP] does. Endpoint is the gateway or profile that the call came to.
	// What Call sends there with ctx passes that profile and each server's guards, as the same caller,
	// and its results come back whole, as does a list of tools while search is on.
	// What Call returns past 32 KB is stored: see [ReadResult].
	// If it asks for input with a State, the retry comes to the same replica.
	Call func(ctx context.Context, endpoint mcp.Handler, req *mcp.Request) (*mcp.Result, error)
}

// An ownTool is a tool of the gateway's own, built in or added.
type ownTool struct {
	name   string
	always bool
	define func(toolsByServer map[string][]string) []byte
	call   func(profile, context.Context, *mcp.Request) (*mcp.Result, error)
}

// SetTools replaces the tools that were added to the gateway's own, and tells clients that
// the list of tools may have changed. After an error the earlier ones stay.
func (g *Gateway) SetTools(tools ...Tool) error {
	reader := readResultTool()
	reader.always = slices.ContainsFunc(tools, func(t Tool) bool { return t.Always })
	own := append(searchTools(), reader)
	for _, t := range tools {
		name := t.Definition.Name
		switch {
		case name == "" || t.Call == nil:
			return fmt.Errorf("the tool %q needs a name and a Call", name)
		case strings.Contains(name, separator):
			return fmt.Errorf("the tool %q has %s in its name, and could hide a server's; rename it", name, separator)
		case slices.ContainsFunc(own, isNamed(name)):
			return fmt.Errorf("the gateway has a tool %q already; rename one", name)
		}
		definition, err := mcp.ObjectOf(t.Definition)
		if err != nil || rawjson.Kind(definition.Get("inputSchema")) != '{' {
			return fmt.Errorf("the tool %q needs a definition of valid JSON, with an object as its InputSchema", name)
		}
		listed := definition.JSON()
		ui := catalog.UIOf(listed)
		call := func(p profile, ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
			return p.callAdded(ctx, t, ui, req)
		}
		own = append(own, ownTool{name: name, always: t.Always, define: fixed(listed), call: call})
	}
	g.own.Store(&own)
	g.announce(context.Background(), listChange{Kinds: []catalog.Kind{catalog.Tools}, ForAll: true})
	return nil
}

// fixed is for a definition that does not depend on the servers.
func fixed(definition []byte) func(map[string][]string) []byte {
	return func(map[string][]string) []byte { return definition }
}

// callAdded answers a call of an added tool.
func (p profile) callAdded(ctx context.Context, t Tool, ui mcp.ToolUI, req *mcp.Request) (*mcp.Result, error) {
	calling := mcp.Carry(ctx, func(values context.Context) context.Context {
		return context.WithValue(values, callingKey{}, p.Gateway)
	})
	res, err := t.Call(calling, p, req)
	if p.node != nil {
		p.noteParked(ctx, req, res, err)
	}
	if err != nil {
		return nil, err
	}
	return p.summarize(ctx, res, ui), nil
}

// noteParked keeps count of the questions of added tools, for [Gateway.Drain].
func (g *Gateway) noteParked(ctx context.Context, req *mcp.Request, res *mcp.Result, err error) {
	key := func(state string) questionKey {
		return questionKey{caller: mcp.CallerFrom(ctx).ID(), name: req.Name, state: digest(state)}
	}
	if _, refused := errors.AsType[*mcp.Error](err); !refused && req.State != "" { // A refused answer can be given again.
		g.parked.remove(key(req.State))
	}
	if err == nil && res.Type == mcp.InputRequired && res.State != "" {
		g.parked.add(key(res.State), answerTime, maxQuestions)
	}
}

func isNamed(name string) func(ownTool) bool {
	return func(t ownTool) bool { return t.name == name }
}

// ownListed returns the gateway's own tools that a list has. If the model takes fewer than there are, the last ones go.
func (g *Gateway) ownListed(ctx context.Context, searching bool) (listed []ownTool) {
	scope, _ := scopeFrom(ctx)
	for _, t := range *g.own.Load() {
		if (searching || t.always) && (t.name != ReadResult || scope.Results == nil) {
			listed = append(listed, t)
		}
	}
	if searching && scope.MaxTools >= searchToolCount {
		return listed[:min(len(listed), scope.MaxTools)]
	}
	return listed
}

// ownDefinitions returns the start of a list of tools. They come first,
// since a host that takes only so many tools can reach the rest through them.
func (g *Gateway) ownDefinitions(ctx context.Context, searching bool, toolsByServer map[string][]string) (definitions [][]byte) {
	for _, t := range g.ownListed(ctx, searching) {
		definitions = append(definitions, t.define(toolsByServer))
	}
	return definitions
}

// serveTool answers a call. The gateway's own tools also answer below the threshold of search, for a client whose list is older.
func (p profile) serveTool(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	for _, t := range *p.own.Load() {
		if t.name != req.Name {
			continue
		}
		if _, scoped := scopeFrom(ctx); t.always || scoped || p.search.Load().Mode != SearchOff {
			return t.call(p, ctx, req)
		}
	}
	switch {
	case !p.drawsPages(ctx, req):
		return p.callTool(ctx, req, func(sent *mcp.Request, u *upstream, e catalog.Entry) error {
			return setUndrawnName(ctx, sent, u, e)
		})
	case p.serverOf(req.Name) == nil:
		return p.callBare(ctx, req)
	}
	return p.callTool(ctx, req, setName)
}

// toolListing returns the definitions that a list of tools has for the client of req.
func (p profile) toolListing(ctx context.Context, req *mcp.Request, offerings []offering) [][]byte {
	s := p.search.Load()
	searching := !p.isAddedToolCalling(ctx) && p.searches(ctx, s, offerings)
	draws := p.drawsPages(ctx, req)
	isListed := func(u *upstream, e catalog.Entry) bool { return !searching || s.staysListed(u, e, draws) }
	var toolsByServer map[string][]string
	if searching {
		toolsByServer = p.prepareSearch(ctx, s, offerings, isListed)
	}
	listed := p.ownDefinitions(ctx, searching, toolsByServer)
	if draws && slices.ContainsFunc(offerings, p.isApp) {
		return p.appListing(offerings, listed, isListed)
	}
	for i, e := range p.tools(offerings) {
		if isListed(offerings[i].upstream, e) {
			listed = append(listed, e.Raw)
		}
	}
	return listed
}
