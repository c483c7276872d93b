package pin

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/toolbus-mcp/toolbus/guard/internal/scan"
	"github.com/toolbus-mcp/toolbus/internal/async"
	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// Options are the settings of one server.
type Options struct {
	// ReadOnly offers only the tools that are pinned with readOnlyHint.
	ReadOnly bool

	// PerCaller is for a server that may show each caller something else, as one that has their own credentials does.
	// Each caller then has a first use and pins of their own, in [Lock.Callers]. Nothing enters the lock
	// file, and no wording is served from it. Review such a server with [Lock.ReviewCallers].
	PerCaller bool
}

// Server returns [Lock.Pin] as Middleware.
func (l *Lock) Server(name string, opts Options) mcp.Middleware {
	return func(next mcp.Handler) mcp.Handler { return l.Pin(name, opts, next) }
}

// Pin returns a server that is held to the pins under a name.
func (l *Lock) Pin(name string, opts Options, server mcp.Handler) *Pinned {
	log := &warnings{Logger: l.logger().With("server", name)}
	p := &Pinned{lock: l, name: name, opts: opts, next: catalog.NewSource(server), log: log, views: map[string]*view{}}
	if opts.PerCaller && l.record(name).removal() != nil {
		log.Warn("the lock file still holds definitions that may be one caller's; a review takes them out", "review", p.command())
	}
	return p
}

// A Pinned is a server that shows only what is pinned. It gives each list on one page.
type Pinned struct {
	lock *Lock
	name string
	opts Options
	next *catalog.Source
	log  *warnings

	mu    sync.RWMutex
	views map[string]*view // by caller
}

// ServeMCP implements [mcp.Handler].
func (p *Pinned) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	switch req.Method {
	case mcp.MethodDiscover:
		return p.discover(ctx, req)
	case mcp.MethodListTools:
		return p.list(ctx, req, toolKind)
	case mcp.MethodListPrompts:
		return p.list(ctx, req, promptKind)
	case mcp.MethodListTemplates:
		return p.list(ctx, req, templateKind)
	case mcp.MethodListSkills:
		return p.list(ctx, req, skillKind)
	case mcp.MethodGetSkill:
		return p.getSkill(ctx, req)
	case mcp.MethodListResources:
		return p.listResources(ctx, req)
	case mcp.MethodReadDirectory:
		return p.readDirectory(ctx, req)
	case mcp.MethodReadResource:
		return p.read(ctx, req)
	case mcp.MethodListen:
		return p.next.ServeMCP(ctx, req)
	}
	v, err := p.admit(ctx, req)
	if err != nil {
		if _, withheld := errors.AsType[*WithheldError](err); withheld && req.Method == mcp.MethodCallTool { // As a tool's failure, it reaches the model.
			return mcp.NewResult(mcp.ToolResult{Content: []mcp.Content{mcp.Text(err.Error())}, IsError: true})
		}
		return nil, err
	}
	return p.next.ServeMCP(ctx, v.withPinnedDefaults(req))
}

// Definition returns the definition that is served for the tool or prompt that a request uses, or nil.
// It lists the server as [Pinned.Refusal] does.
func (p *Pinned) Definition(ctx context.Context, req *mcp.Request) json.RawMessage {
	k, name, ok := usedBy(req)
	if !ok {
		return nil
	}
	v, _ := p.find(ctx, req, k, name)
	return v.served
}

// usedBy returns the tool or prompt that a request uses, if it uses one.
func usedBy(req *mcp.Request) (k kind, name string, ok bool) {
	switch req.Method {
	case mcp.MethodCallTool:
		return toolKind, req.Name, true
	case mcp.MethodGetPrompt:
		return promptKind, req.Name, true
	case mcp.MethodComplete:
		ref := mcp.Split(req.Params.Get("ref"))
		return promptKind, ref.Text("name"), ref.Text("type") == "ref/prompt"
	}
	return 0, "", false
}

// Withheld returns the sorted names that the latest listing for the caller in ctx held, and
// that are not served. Method is the one that lists them, or the one that uses them.
func (p *Pinned) Withheld(ctx context.Context, method string) []string {
	var names []string
	for k := range listedKinds {
		if method != kinds[k].list.Method() && method != kinds[k].use {
			continue
		}
		if j := p.current(p.view(ctx), k); j != nil {
			names = append(names, j.withheld...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Stamp changes whenever the server's options do, or the pins that shape its lists for the caller in ctx. It does not contact the server.
func (p *Pinned) Stamp(ctx context.Context) string {
	s := p.view(ctx)
	stampOf := (*record).stampOfLists
	if s.narrowed.Load() {
		stampOf = (*record).stamp
	}
	stamp := fmt.Sprintf("%s,readOnly=%t,frozen=%t", stampOf(p.lock.record(p.name)), p.opts.ReadOnly, p.lock.Frozen)
	isOutdated := func(j *judgement) bool { return j != nil && j.outdated }
	if isOutdated(p.current(s, toolKind)) || isOutdated(p.current(s, appToolKind)) {
		stamp += ",outdated" // The next process will offer something else, so it must not be listed from a cache.
	}
	if !p.opts.PerCaller {
		return stamp
	}
	approved, err := p.lock.approvals(ctx, p.name)
	if err != nil || s.own.load(ctx) != nil {
		return rand.Text() // Nothing can be said to be unchanged.
	}
	return fmt.Sprintf("%s,caller=%s,approved=%s", stamp, stampOf(p.pins(s)), approved.stamp)
}

// trustOnFirstUse pins the server if this is its first use: all kinds at once, so that nothing can claim a first use later.
func (p *Pinned) trustOnFirstUse(ctx context.Context, s *view, from source) error {
	if err := s.loadOwn(ctx); err != nil {
		return err
	}
	if p.lock.Frozen || p.pins(s) != nil {
		return nil
	}
	o, err := from.firstOffer(ctx)
	if err != nil {
		return err
	}
	first := newPins()
	for k := range instructionsKind + 1 {
		definitions := o.distinct(k)
		for i, finding := range async.Map(definitions, blockingFinding) {
			if d := definitions[i]; finding != nil {
				s.log.Warn("the scan blocked a definition", "kind", kinds[k].noun, "name", d.name, "finding", finding.Kind, "review", p.command())
			} else {
				first.definitions[k][d.name] = d.canonical
			}
		}
	}
	if s.own != nil {
		return s.own.pinOnFirstUse(ctx, first.record())
	}
	return p.lock.pinOnFirstUse(p.name, first.record())
}

// blockingFinding returns why the scan blocks a definition, or nil.
func blockingFinding(d definition) *scan.Finding {
	if finding, blocked := scan.Blocks(d.canonical); blocked {
		return &finding
	}
	return nil
}

// extend is [Lock.extend] for the pins that hold for a caller.
func (p *Pinned) extend(ctx context.Context, s *view, part firstUse) error {
	if s.own == nil {
		return p.lock.extend(p.name, part)
	}
	return s.own.update(ctx, func(state *callerState) {
		if changes := part(state.pins); changes != nil {
			state.pins = state.pins.after(changes)
		}
	})
}

func (p *Pinned) discover(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	catalog.Register(ctx, p)
	if ctx.Err() != nil { // A gateway may be looking for its filters, and there may be more below.
		p.next.ServeMCP(ctx, req)
		return nil, context.Cause(ctx)
	}
	ctx, end := catalog.InRound(ctx)
	defer end()
	s := p.view(ctx)
	from := p.lock.newSource(p.name, p.next, s.log.Logger, req.Meta)
	if err := p.trustOnFirstUse(ctx, s, from); err != nil {
		return nil, err
	}
	res, err := p.next.Discover(ctx, req)
	if err != nil {
		return nil, err
	}
	instructions := from.instructionsOf(res)
	if instructions != nil && req.DrawsPages() {
		instructions[0].name = appInstructions
	}
	if s.own != nil {
		if err := s.own.applyApprovals(ctx, instructionsKind, instructions); err != nil {
			return nil, err
		}
	}
	catalog.BeforeListing(ctx, res)
	judged := p.judge(s, instructionsKind, snapshot{definitions: instructions})
	waiting := judged.waiting
	if tools, err := p.relist(ctx, s, req, toolKind, nil); err == nil { // A request for the list will report a failure.
		waiting += tools.waiting
	}
	if declares(res, skillKind) {
		if skills, err := p.relist(ctx, s, req, skillKind, nil); err == nil {
			waiting += skills.waiting
		}
	}
	pinned := *res
	pinned.Fields = slices.DeleteFunc(slices.Clone(res.Fields), func(m mcp.Member) bool {
		return strings.EqualFold(m.Name, "instructions") // as some clients read it
	})
	if text := p.instructions(judged, waiting); text != "" {
		pinned.Fields = pinned.Fields.With("instructions", rawjson.Quote(text))
	}
	return &pinned, nil
}

// instructions returns the pinned ones. If changes wait, a note comes first, where no host cuts it off.
func (p *Pinned) instructions(judged *judgement, waiting int) string {
	var parts []string
	if waiting > 0 {
		parts = append(parts, fmt.Sprintf("Toolbus: changes to this server wait for approval (%d), and you do not see them. "+
			"If a tool seems to be missing, tell the user, who can review them with: %s", waiting, p.command()))
	}
	for _, text := range judged.listed {
		parts = append(parts, rawjson.String(text))
	}
	return strings.Join(parts, "\n\n")
}

func (p *Pinned) list(ctx context.Context, req *mcp.Request, k kind) (*mcp.Result, error) {
	catalog.Register(ctx, p)
	if !rawjson.IsNull(req.Params.Get("cursor")) {
		return nil, mcp.Errorf(mcp.CodeInvalidParams, "a pinned server gives a list on one page, so it has no cursors")
	}
	j, err := p.relist(ctx, p.view(ctx), req, k, nil)
	if err != nil {
		return nil, err
	}
	return &mcp.Result{Fields: mcp.Object{{Name: kinds[k].member, Value: rawjson.Array(j.listed)}}}, nil
}
