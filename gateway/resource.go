package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/mcp"
)

func (p profile) readResource(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	res, v, err := p.sendToOwner(ctx, *req, req.Name, func(sent *mcp.Request, own string) { sent.Name = own })
	if err != nil {
		return nil, err
	}
	if isQualified(req.Name) {
		res = withFields(res, v.qualifyEach(res.Fields, "contents"))
	}
	return private(res), nil
}

// private returns a result that no cache may share: not every caller of the gateway may read what every caller of the server may.
func private(res *mcp.Result) *mcp.Result {
	if res.Fields.Get("cacheScope") == nil {
		return res
	}
	return withFields(res, res.Fields.With("cacheScope", json.RawMessage(`"private"`)))
}

func withFields(res *mcp.Result, fields mcp.Object) *mcp.Result {
	changed := *res
	changed.Fields = fields
	return &changed
}

// sendToOwner sends a request about a URI to its server, once setURI has put the server's own URI into it.
func (p profile) sendToOwner(ctx context.Context, req mcp.Request, uri string, setURI func(sent *mcp.Request, own string)) (*mcp.Result, view, error) {
	v, own, err := p.locateURI(ctx, uri)
	if err != nil {
		return nil, v, err
	}
	setURI(&req, own)
	res, err := v.send(ctx, &req, func() error {
		if !p.latest(ctx).mayRead(offering{v, v.Known()}, own) {
			return mcp.ResourceNotFound(uri)
		}
		return nil
	})
	if missedServer(err) {
		return p.latest(ctx).sendToOwner(ctx, req, uri, setURI)
	}
	return res, v, err
}

// locateURI returns the server of a URI, and its own spelling of it. For a qualified one it lists no other server.
func (p profile) locateURI(ctx context.Context, uri string) (v view, own string, err error) {
	if v, own, ok := p.named(ctx, uri); ok {
		return v, own, nil
	}
	offerings, err := p.offerings(ctx, catalog.Templates)
	if err != nil {
		return v, "", err
	}
	if v, ok := p.owner(offerings, uri); ok {
		return v, uri, nil
	}
	if holders := p.holders(offerings, uri); len(holders) > 1 && !isQualified(uri) {
		return v, "", errSeveralHave(uri, holders)
	}
	return v, "", mcp.ResourceNotFound(uri)
}

// named returns the server that a qualified URI names, if the profile reaches it, and its own URI.
func (p profile) named(ctx context.Context, uri string) (v view, own string, ok bool) {
	prefix, own, ok := unqualify(uri)
	u := p.mounted.Load().byPrefix[prefix]
	if scope, _ := scopeFrom(ctx); !ok || !p.reaches(u) || slices.Contains(scope.Off, u.Name) {
		return v, "", false
	}
	return u.view(ctx), own, true
}

// mayRead reports whether the profile lets a server's own URI be read. A tool brings its page, and a skill its files.
func (p profile) mayRead(o offering, uri string) bool {
	return p.showsURI(o.upstream, uri) || p.showsPage(o, uri) || p.hasSkillWith(o, uri)
}

// holders returns the servers for which a URI is a tool's page, or part of a skill.
func (p profile) holders(offerings []offering, uri string) (holders []offering) {
	for _, o := range offerings {
		if p.showsPage(o, uri) || !strings.HasPrefix(uri, mcp.PageScheme) && p.hasSkillWith(o, uri) {
			holders = append(holders, o)
		}
	}
	return holders
}

func errSeveralHave(uri string, holders []offering) error {
	var choices []string
	for _, o := range holders {
		choices = append(choices, fmt.Sprintf("%.300q", o.qualify(uri)))
	}
	return mcp.Errorf(mcp.CodeInvalidParams, "several servers have %.200q; use %s", uri, strings.Join(choices, " or "))
}

// owner returns the server that a URI names, or else the one with the best claim to a URI or template, if there is one.
// Of equal claims the first by name wins, unless they are mere guesses: a URI goes to no server but its own.
// Nor is one server's page or skill ever read in place of another's.
func (p profile) owner(offerings []offering, uri string) (owner view, ok bool) {
	if prefix, own, ok := unqualify(uri); ok {
		i := slices.IndexFunc(offerings, func(o offering) bool { return o.short == prefix && p.mayRead(o, own) })
		if i < 0 {
			return view{}, false
		}
		return offerings[i].view, true
	}
	holders := p.holders(offerings, uri)
	if len(holders) > 1 {
		return view{}, false
	}
	if len(holders) == 1 && (strings.HasPrefix(uri, mcp.PageScheme) || strings.HasPrefix(uri, skillScheme)) {
		return holders[0].view, true
	}
	best := noClaim
	for _, o := range offerings {
		if !p.mayRead(o, uri) {
			continue
		}
		if claim := p.claim(o, uri); claim > best {
			owner, best = o.view, claim
		} else if claim == usesScheme && best == usesScheme {
			owner = view{}
		}
	}
	return owner, owner.View != nil
}

// Claims, weakest first. That of a template grows with how much of the URI it spells out.
const (
	noClaim = iota
	usesScheme
	linkedToIt
	templateFits
	listsIt = 1 << 30
)

func (p profile) claim(o offering, uri string) int {
	resources, templates := &o.Lists[catalog.Resources], &o.Lists[catalog.Templates]
	if _, ok := resources.Find(uri); ok || p.showsPage(o, uri) {
		return listsIt
	}
	if _, ok := templates.Find(uri); ok {
		return listsIt
	}
	claim := noClaim
	if p.hasSkillWith(o, uri) {
		claim = templateFits
	}
	for _, e := range templates.Entries {
		if head, _, _ := strings.Cut(e.Own, "{"); !strings.HasPrefix(uri, head) {
			continue
		}
		if pattern := templatePattern(e.Own); names.Match(pattern, uri) {
			claim = max(claim, templateFits+len(strings.ReplaceAll(pattern, "*", "")))
		}
	}
	scheme, _, _ := strings.Cut(uri, ":")
	sameScheme := func(e catalog.Entry) bool { return strings.HasPrefix(e.Own, scheme+":") }
	switch {
	case claim != noClaim:
	case o.Links.Has(uri):
		claim = linkedToIt
	case slices.ContainsFunc(templates.Entries, sameScheme) || slices.ContainsFunc(resources.Entries, sameScheme):
		claim = usesScheme
	case o.HasSkills() && strings.HasPrefix(uri, skillScheme), len(o.Lists[catalog.Tools].Pages()) > 0 && strings.HasPrefix(uri, mcp.PageScheme):
		claim = usesScheme
	}
	return claim
}

// templatePattern puts * in the place of each expression. That is enough to find a template's server, which then judges the URI.
func templatePattern(template string) string {
	var pattern strings.Builder
	for {
		literal, rest, more := strings.Cut(template, "{")
		if pattern.WriteString(literal); !more {
			return pattern.String()
		}
		pattern.WriteByte('*')
		_, template, _ = strings.Cut(rest, "}")
	}
}
