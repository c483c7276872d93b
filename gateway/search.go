package gateway

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// The tools that a gateway lists in place of all others while it searches. No server's tool can have these names, which lack a prefix.
const (
	FindTools    = "find_tools"
	CallReadTool = "call_read_tool"
	CallTool     = "call_tool"
)

// The number of tools that one search gives.
const (
	DefaultHits = 5
	MaxHits     = 50
)

// The limits of a [Search] that sets none.
const (
	DefaultMaxTools  = 100
	DefaultMaxTokens = 40_000
)

// A SearchMode says when a gateway lists [FindTools], [CallReadTool] and [CallTool] in place of its servers' tools.
type SearchMode int

// The modes of search.
const (
	SearchOff  SearchMode = iota
	SearchAuto            // where a profile has more for a caller than MaxTools or MaxTokens
	SearchOn
)

// Search holds the settings of tool search. With the zero value, every tool is listed.
// In any mode, a tool can also be called by its own name.
type Search struct {
	Mode SearchMode

	// MaxTools and MaxTokens are the most that [SearchAuto] lists directly.
	// A token is taken to be four bytes of names, descriptions and input schemas.
	MaxTools, MaxTokens int

	// Keep chooses the tools that stay listed, by patterns like those of [Gateway.Profile].
	Keep []string

	// ReadOnly chooses tools that [CallReadTool] takes, beside those of [Server.ReadOnly].
	ReadOnly []string

	// Embedder, if not nil, adds meaning to the ranking by words. It is sent the tools' definitions and each query.
	Embedder Embedder

	// EmbedderKey names the Embedder's model. Vectors are kept under it in [Config.CacheDir]; if it is empty, they are not kept.
	EmbedderKey string
}

// An Embedder returns one vector for each text. It is called concurrently.
type Embedder interface {
	Embed(ctx context.Context, texts []string) ([][]float32, error)
}

// SetSearch replaces [Config.Search], and tells clients that the list of tools may have changed.
func (g *Gateway) SetSearch(s Search) {
	s.MaxTools, s.MaxTokens = cmp.Or(s.MaxTools, DefaultMaxTools), cmp.Or(s.MaxTokens, DefaultMaxTokens)
	s.Keep, s.ReadOnly = slices.Clone(s.Keep), slices.Clone(s.ReadOnly)
	g.search.Store(&s)
	g.announce(context.Background(), listChange{Kinds: []catalog.Kind{catalog.Tools}, ForAll: true})
}

// searches reports whether the tools of these offerings are found, not listed.
func (p profile) searches(ctx context.Context, s *Search, offerings []offering) bool {
	if s.Mode != SearchAuto {
		return s.Mode == SearchOn
	}
	most := s.MaxTools
	if scope, _ := scopeFrom(ctx); scope.MaxTools >= searchToolCount {
		most = min(most, scope.MaxTools)
	}
	count, size := len(p.ownListed(ctx, false)), 0
	for _, e := range p.tools(offerings) {
		count++
		size += len(e.Raw)
		if count > most {
			return true
		}
	}
	if size/catalog.BytesPerToken <= s.MaxTokens {
		return false
	}
	size = 0 // Icons and output schemas do not reach a model.
	for _, e := range p.tools(offerings) {
		size += len(e.Shown) + len(rawjson.Get(e.Raw, "description")) + len(rawjson.Get(e.Raw, "inputSchema"))
	}
	return size/catalog.BytesPerToken > s.MaxTokens
}

// tools yields each tool that the profile shows to a model, with the place of its offering.
func (p profile) tools(offerings []offering) iter.Seq2[int, catalog.Entry] {
	return func(yield func(int, catalog.Entry) bool) {
		for i, o := range offerings {
			for _, e := range o.Lists[catalog.Tools].Entries {
				if p.showsModel(o.upstream, e) && !yield(i, e) {
					return
				}
			}
		}
	}
}

// showsModel reports whether the profile has a tool, and the tool is not for pages only.
func (p profile) showsModel(u *upstream, e catalog.Entry) bool {
	return e.UI.ForModel && p.shows(u, e)
}

// staysListed reports whether a tool is listed in spite of search. A host draws a page only for a tool that it has in its list.
func (s *Search) staysListed(u *upstream, e catalog.Entry, drawsPages bool) bool {
	return drawsPages && e.UI.Page != "" || profile{patterns: s.Keep}.shows(u, e)
}

// reads reports whether a person or a preset has marked a tool read-only.
func (s *Search) reads(u *upstream, e catalog.Entry) bool {
	return u.ReadOnly != nil && u.ReadOnly(e.Own) || profile{patterns: s.ReadOnly}.shows(u, e)
}
