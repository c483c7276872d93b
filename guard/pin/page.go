package pin

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/compat"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	// dynamic stands for the digest of a page that differs at each read.
	dynamic = "dynamic"

	// maxPages bounds the pins of one server beyond which only a page that a pinned tool names has a first use.
	maxPages = 256
)

// A page is the definition of one, as it is pinned.
type page struct {
	URI    string   `json:"uri"`
	Digest string   `json:"digest"`
	Policy []string `json:"policy"` // see grantsIn
}

func parsePage(definition []byte) (p page) {
	rawjson.Unmarshal(definition, &p) // What a damaged pin lacks matches nothing.
	return p
}

// pageIn describes what a read returned. Listed is the policy that the list of resources has for it.
func pageIn(uri string, res *mcp.Result, listed []string) page {
	hash := sha256.New()
	policy := slices.Concat(listed, grantsIn(res.Meta))
	for i, part := range partsOf(res) {
		if i > 0 {
			fmt.Fprintf(hash, "\x00%d\x00", len(part))
		}
		hash.Write(part)
	}
	for content := range rawjson.Elements(res.Fields.Get("contents")) {
		policy = append(policy, grantsOf(content)...)
	}
	slices.Sort(policy)
	return page{uri, fmt.Sprintf("sha256:%x", hash.Sum(nil)), slices.Compact(policy)}
}

func pageChanges(pinned, offered []byte) (changes []compat.Change) {
	before := parsePage(pinned)
	now := parsePage(offered)
	if before.Digest != now.Digest {
		changes = append(changes, compat.Change{Path: []string{"digest"}, Summary: "the content has changed", Breaking: true})
	}
	for _, grant := range beyond(now.Policy, before.Policy) {
		changes = append(changes, compat.Change{Path: []string{"policy"}, Summary: fmt.Sprintf("now asks for %.200s", grant), Breaking: true})
	}
	for _, grant := range beyond(before.Policy, now.Policy) {
		changes = append(changes, compat.Change{Path: []string{"policy"}, Summary: fmt.Sprintf("no longer asks for %.200s", grant)})
	}
	return changes
}

func holdsPage(res *mcp.Result) bool {
	for content := range rawjson.Elements(res.Fields.Get("contents")) {
		if strings.Contains(strings.ToLower(rawjson.String(rawjson.Get(content, "mimeType"))), "mcp-app") {
			return true
		}
	}
	return false
}

// readPage serves a read that may be of a page. A page is pinned at its first read, so that no listing waits for it.
func (p *Pinned) readPage(ctx context.Context, s *view, req *mcp.Request) (*mcp.Result, error) {
	from := p.lock.newSource(p.name, p.next, s.log.Logger, req.Meta)
	tools, err := p.recent(ctx, s, req, toolKind)
	if catalog.LacksMethod(err) {
		tools = &judgement{}
	} else if err != nil {
		return nil, err
	}
	name := p.lock.redactions.hideText(req.Name)
	asked := *req
	asked.Name = tools.whereIs(name, req.Name)
	res, err := p.next.ServeMCP(ctx, &asked)
	if err != nil || res.Type == mcp.InputRequired {
		return res, err
	}
	isPinned := p.pins(s).pinned(pageKind)[name] != nil
	if !isPinned && !p.pins(s).namesPage(name) && !holdsPage(res) {
		return res, nil
	}
	policies, err := p.listedPolicies(ctx, s, from)
	if err != nil {
		return nil, err
	}
	offered := pageIn(req.Name, res, policies[asked.Name])
	if !isPinned && p.mayTrustPage(s, tools, name) {
		if err := p.trustPage(ctx, s, from, asked.Name, offered); err != nil {
			return nil, err
		}
	}
	d := from.definePage(offered, p.pins(s))
	v := p.verdictOn(pageKind, d, p.pins(s), s.wording())
	if asked.Name == req.Name || s.own != nil { // A review finds a page that has moved under its new URI.
		if v, err = p.judgeUnlisted(ctx, s, pageKind, d); err != nil {
			return nil, err
		}
	}
	switch {
	case v.served != nil:
		return withURI(res, asked.Name, req.Name), nil
	case v.pinned == nil:
		return nil, p.withhold(pageKind, req.Name, "it is new")
	case parsePage(v.pinned).Digest == parsePage(d.canonical).Digest:
		return nil, p.withhold(pageKind, req.Name, "its policy asks for more than was approved")
	}
	return nil, p.withhold(pageKind, req.Name, "it has changed")
}

// whereIs returns the URI at which the server has a page now. Some give it a new one with each build or start,
// while clients know the pinned one. Name is uri without its secrets.
func (j *judgement) whereIs(name, uri string) string {
	moved := uri
	for _, d := range j.definitions {
		switch now := catalog.UIOf(d.raw).Page; {
		case now == uri:
			return uri
		case now != "" && catalog.UIOf(j.verdicts[d.name].pinned).Page == name:
			moved = now
		}
	}
	return moved
}

// withURI returns a read's result as that of another URI.
func withURI(res *mcp.Result, from, to string) *mcp.Result {
	if from == to {
		return res
	}
	contents := slices.Collect(rawjson.Elements(res.Fields.Get("contents")))
	for i, content := range contents {
		contents[i] = mcp.Split(content).With("uri", rawjson.Quote(to)).JSON()
	}
	renamed := *res
	renamed.Fields = res.Fields.With("contents", rawjson.Array(contents))
	return &renamed
}

// mayTrustPage reports whether a page without a pin has a first use. One that came with an unapproved change to a tool has none.
func (p *Pinned) mayTrustPage(s *view, tools *judgement, name string) bool {
	pins := p.pins(s)
	if p.lock.Frozen || pins == nil {
		return false
	}
	hasIt := func(d definition) bool { return catalog.UIOf(d.canonical).Page == name }
	return pins.namesPage(name) || len(pins.pinned(pageKind)) < maxPages && !slices.ContainsFunc(tools.definitions, hasIt)
}

// trustPage pins a page that was read from a URI, unless another process was first.
func (p *Pinned) trustPage(ctx context.Context, s *view, from source, uri string, first page) error {
	if from.differsAgain(ctx, uri, first) {
		first.Digest = dynamic
		s.log.Warn("a page differs at each read, so only its policy is pinned", "uri", p.lock.redactions.hideText(first.URI))
	}
	d := from.definePage(first, nil)
	return p.extend(ctx, s, func(r *record) []Change {
		if r.pinned(pageKind)[d.name] != nil {
			return nil
		}
		return []Change{{Kind: kinds[pageKind].noun, Name: d.name, Offered: d.canonical}}
	})
}

// definePage leaves out the digest if the page's pin, among pins that may be nil, has none.
func (s source) definePage(offered page, pins *record) definition {
	if parsePage(pins.pinned(pageKind)[s.lock.redactions.hideText(offered.URI)]).Digest == dynamic {
		offered.Digest = dynamic
	}
	return s.define(pageKind, rawjson.MustMarshal(offered))
}

func (s source) read(ctx context.Context, uri string) (*mcp.Result, error) {
	return s.server.ServeMCP(ctx, &mcp.Request{Method: mcp.MethodReadResource, Name: uri, Meta: s.meta()})
}

// differsAgain reports whether a second read gives other content, as a page with a nonce does.
func (s source) differsAgain(ctx context.Context, uri string, first page) bool {
	res, err := s.read(ctx, uri)
	return err == nil && res.Type != mcp.InputRequired && pageIn(uri, res, nil).Digest != first.Digest
}

// addPages reads the pages that the offer's tools name, and those in pins, which may be nil.
func (s source) addPages(ctx context.Context, o *offer, pins *record) error {
	isNamed := map[string]bool{}
	for uri := range pins.pinned(pageKind) {
		isNamed[uri] = false
	}
	for _, d := range slices.Concat(o.definitions[toolKind], o.definitions[appToolKind]) {
		if uri := catalog.UIOf(d.raw).Page; uri != "" {
			isNamed[uri] = true
		}
	}
	if len(isNamed) == 0 {
		return nil
	}
	policies, err := s.listPolicies(ctx)
	if err != nil {
		return err
	}
	for _, uri := range slices.Sorted(maps.Keys(isNamed)) {
		res, err := s.read(ctx, uri)
		if err == nil && res.Type == mcp.InputRequired {
			continue
		}
		if _, refused := errors.AsType[*mcp.Error](err); refused {
			if isNamed[uri] && pins.pinned(pageKind)[uri] != nil {
				o.refused[pageKind] = err
			}
			continue
		} else if err != nil {
			return err
		}
		offered := pageIn(uri, res, policies.byURI[uri])
		if offered.Digest != parsePage(pins.pinned(pageKind)[uri]).Digest && s.differsAgain(ctx, uri, offered) {
			offered.Digest = dynamic
		}
		o.definitions[pageKind] = append(o.definitions[pageKind], s.definePage(offered, pins))
	}
	return nil
}
