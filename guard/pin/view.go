package pin

import (
	"bytes"
	"context"
	"hash/maphash"
	"sync/atomic"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	// listLife is how long calls rely on a list. Not every server announces its changes.
	listLife = time.Minute

	maxViews   = 256 // callers of one server
	maxClients = 64  // sets of capabilities of one caller
)

// A view is what one caller last saw of a server.
type view struct {
	callerID string
	own      *callerPins // nil where callers share their pins
	log      *warnings
	latest   [listedKinds]atomic.Pointer[judgement]
	policies atomic.Pointer[listedPolicies]
	narrowed atomic.Bool // a page's pin has kept a policy out of the list of resources

	turn      chan struct{} // holds a value while someone lists the server, and guards the fields below it
	triedApps bool          // see trustApps
	variants  [listedKinds]map[string]map[string]variant
	first     [listedKinds]map[string]uint64 // the hash of each definition in the first list
}

var hashSeed = maphash.MakeSeed()

// markInUse marks the definitions that are not as in the first list.
func (s *view) markInUse(k kind, definitions []definition) {
	if s.first[k] == nil {
		s.first[k] = make(map[string]uint64, len(definitions))
		for _, d := range definitions {
			s.first[k][d.name] = maphash.Bytes(hashSeed, d.canonical)
		}
		return
	}
	for i, d := range definitions {
		definitions[i].inUse = s.first[k][d.name] != maphash.Bytes(hashSeed, d.canonical)
	}
}

// A variant is a definition that differs from its pin only because of a client's capabilities.
type variant struct {
	canonical []byte
	standard  definition
}

// A snapshot is one list at one moment.
type snapshot struct {
	definitions []definition
	catalog.Moment
}

func (p *Pinned) view(ctx context.Context) *view {
	caller := mcp.CallerFrom(ctx)
	key := caller.AccessKey()
	p.mu.RLock()
	s := p.views[key]
	p.mu.RUnlock()
	if s != nil {
		return s
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.views[key] == nil {
		for other := range p.views {
			if len(p.views) < maxViews {
				break
			}
			delete(p.views, other) // Its next call lists the server again.
		}
		p.views[key] = p.newView(caller)
	}
	return p.views[key]
}

func (p *Pinned) newView(caller mcp.Caller) *view {
	s := &view{callerID: caller.ID(), log: p.log, turn: make(chan struct{}, 1)}
	if p.opts.PerCaller {
		s.log = &warnings{Logger: p.log.With("caller", caller.Subject)}
		s.own = &callerPins{lock: p.lock, server: p.name, caller: caller, log: s.log}
	}
	return s
}

// pins returns those that hold for a caller, or nil before the first use.
func (p *Pinned) pins(s *view) *record {
	if s.own != nil {
		return s.own.record.Load()
	}
	return p.lock.record(p.name)
}

// loadOwn puts the caller's own pins in force, if callers have their own.
func (s *view) loadOwn(ctx context.Context) error {
	if s.own == nil {
		return nil
	}
	return s.own.load(ctx)
}

func (s *view) wording() wordingRule {
	if s.own != nil {
		return anyWording
	}
	return wordingFor(s.callerID)
}

// current returns the latest list as the pins now have it, or nil.
func (p *Pinned) current(s *view, k kind) *judgement {
	j := s.latest[k].Load()
	if j == nil || j.against == p.pins(s) {
		return j
	}
	anew := p.judge(s, k, j.snapshot)
	s.latest[k].CompareAndSwap(j, anew)
	return anew
}

// find returns the verdict on a name, and refuses none on the strength of an earlier list.
func (p *Pinned) find(ctx context.Context, req *mcp.Request, k kind, name string) (verdict, error) {
	s := p.view(ctx)
	suffices := func(j *judgement) bool {
		if j == nil || !j.verdicts[name].allows(req) {
			return false
		}
		isRetry := req.State != "" // A server that waits for the answer to its question may not take a list meanwhile.
		return isRetry || p.isFresh(kinds[k].list, j.Moment)
	}
	j := p.current(s, p.kindFor(s, req, k))
	if !suffices(j) {
		var err error
		if j, err = p.relist(catalog.ForCall(ctx), s, req, k, suffices); err != nil {
			return verdict{}, err
		}
	}
	return j.verdicts[name], nil
}

// recent returns a list that is as fresh as a call needs.
func (p *Pinned) recent(ctx context.Context, s *view, req *mcp.Request, k kind) (*judgement, error) {
	suffices := func(j *judgement) bool { return j != nil && (req.State != "" || p.isFresh(kinds[k].list, j.Moment)) }
	if j := p.current(s, p.kindFor(s, req, k)); suffices(j) {
		return j, nil
	}
	return p.relist(catalog.ForCall(ctx), s, req, k, suffices)
}

func (p *Pinned) isFresh(k catalog.Kind, listed catalog.Moment) bool {
	return p.next.Unchanged(k, listed) && time.Since(listed.Taken) < listLife
}

// relist lists the server for req's client, unless a list that someone fetched meanwhile suffices.
func (p *Pinned) relist(ctx context.Context, s *view, req *mcp.Request, k kind, suffices func(*judgement) bool) (*judgement, error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if j := p.current(s, p.kindFor(s, req, k)); suffices != nil && suffices(j) {
		return j, nil
	}
	from := p.lock.newSource(p.name, p.next, s.log.Logger, req.Meta)
	ctx, end := catalog.InRound(ctx)
	defer end()
	if err := p.trustOnFirstUse(ctx, s, from); err != nil {
		return nil, err
	}
	now, err := from.list(ctx, k)
	if err != nil {
		return nil, err
	}
	if k == toolKind && req.DrawsPages() {
		if err := p.trustApps(ctx, s, from, now.definitions); err != nil {
			return nil, err
		}
	}
	k = p.kindFor(s, req, k)
	if err := p.standardize(ctx, s, from, k, now.definitions); err != nil {
		return nil, err
	}
	s.markInUse(k, now.definitions)
	if s.own != nil {
		if err := s.own.applyApprovals(ctx, k, now.definitions); err != nil {
			return nil, err
		}
	}
	j := p.judge(s, k, now)
	s.latest[k].Store(j)
	if s.own == nil {
		p.savePending(ctx, s, k, j)
	}
	return j, nil
}

// standardize puts the standard definition in the place of each variant, which no review would ever show.
// Variants are learnt from a client's first list alone: what differs later is a change.
func (p *Pinned) standardize(ctx context.Context, s *view, from source, k kind, definitions []definition) error {
	client := string(rawjson.Canonical(from.capabilities))
	if k != appToolKind && client == string(rawjson.Canonical(from.standard().capabilities)) {
		return nil
	}
	variants, known := s.variants[k][client]
	if !known {
		var err error
		if variants, err = findVariants(ctx, from, k, p.pins(s), definitions); err != nil {
			return err
		}
		if s.variants[k] == nil || len(s.variants[k]) >= maxClients {
			s.variants[k] = map[string]map[string]variant{}
		}
		s.variants[k][client] = variants
	}
	for i, d := range definitions {
		if v, ok := variants[d.name]; ok && bytes.Equal(v.canonical, d.canonical) {
			definitions[i] = v.standard
		}
	}
	return nil
}

func findVariants(ctx context.Context, from source, k kind, pins *record, definitions []definition) (map[string]variant, error) {
	changed := map[string][]byte{}
	for _, d := range definitions {
		if _, difference := pins.match(k, d.name, d.canonical, anyWording); difference.altersContract() {
			changed[d.name] = d.canonical
		}
	}
	if len(changed) == 0 {
		return nil, nil
	}
	standard, ok := from.standardFor(k).listToCompare(ctx, k)
	if !ok {
		return nil, context.Cause(ctx)
	}
	if k == appToolKind {
		if err := from.withCommonParameters(ctx, pins, standard); err != nil {
			return nil, err
		}
	}
	variants := map[string]variant{}
	for _, d := range standard {
		if changed[d.name] != nil {
			variants[d.name] = variant{changed[d.name], d}
		}
	}
	return variants, nil
}
