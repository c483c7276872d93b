package gateway

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/search/rank"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// maxIndexes bounds the profiles and callers, with different tools each, whose indexes are kept.
const maxIndexes = 32

// indexes are the latest that were used, the last one last.
type indexes struct {
	mu   sync.Mutex
	kept []*index
}

// An index ranks the tools that one profile shows of some catalogs. Callers who are offered the same share it.
type index struct {
	settings *Search
	all      bool
	patterns []string
	sources  []source // guarded by indexes.mu
	user     string   // who used it last, with which servers off; likewise
	discard  context.CancelFunc

	built   chan struct{} // closed once the fields below are set
	tools   []indexed
	byName  map[string]int
	lexical *rank.Index
	hybrid  *rank.Hybrid // nil without an Embedder
}

type source struct {
	server  string
	entries []catalog.Entry
}

type indexed struct {
	catalog.Entry
	offering int
}

// index returns the index for these offerings. It does not wait for a new one to be built.
func (p profile) index(ctx context.Context, s *Search, offerings []offering) *index {
	scope, _ := scopeFrom(ctx)
	user := fmt.Sprintf("%q %q %d", callerKey(mcp.CallerFrom(ctx)), scope.Off, catalog.AudienceFrom(ctx))
	p.indexes.mu.Lock()
	defer p.indexes.mu.Unlock()
	kept := p.indexes.kept
	sameProfile := func(x *index) bool { return x.all == p.all && slices.Equal(x.patterns, p.patterns) }
	var found *index
	if i := slices.IndexFunc(kept, func(x *index) bool { return x.settings == s && sameProfile(x) && x.covers(offerings) }); i >= 0 {
		found = kept[i]
		kept = slices.Delete(kept, i, i+1)
	} else {
		found = p.newIndex(s, offerings)
		full := len(kept) >= maxIndexes
		kept = slices.DeleteFunc(kept, func(x *index) bool {
			outdated := full || x.settings != s || x.user == user && sameProfile(x)
			if full = false; outdated {
				x.discard()
			}
			return outdated
		})
	}
	found.user, found.sources = user, found.sources[:0]
	for _, o := range offerings { // A catalog that was only listed again compares at once next time.
		found.sources = append(found.sources, source{o.Name, o.Lists[catalog.Tools].Entries})
	}
	p.indexes.kept = append(kept, found)
	return found
}

func (x *index) covers(offerings []offering) bool {
	return slices.EqualFunc(x.sources, offerings, func(s source, o offering) bool {
		return s.server == o.Name && catalog.SameEntries(s.entries, o.Lists[catalog.Tools].Entries)
	})
}

func (p profile) newIndex(s *Search, offerings []offering) *index {
	life, discard := context.WithCancel(p.life)
	x := &index{settings: s, all: p.all, patterns: p.patterns, discard: discard, built: make(chan struct{})}
	build := func() {
		x.byName = map[string]int{}
		var docs []rank.Doc
		for i, e := range p.tools(offerings) {
			x.byName[e.Shown] = len(docs)
			x.tools, docs = append(x.tools, indexed{e, i}), append(docs, rank.Doc{Server: offerings[i].Name, Name: e.Own, Tool: e.Raw})
		}
		if x.lexical = rank.New(docs); s.Embedder == nil || life.Err() != nil {
			close(x.built)
			return
		}
		var vectors string
		if p.config.CacheDir != "" && s.EmbedderKey != "" {
			vectors = filepath.Join(p.config.CacheDir, "vectors")
		}
		x.hybrid = rank.NewHybrid(x.lexical, docs, s.Embedder, vectors, s.EmbedderKey, p.config.Logger)
		close(x.built)
		<-life.Done()
		x.hybrid.Close()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.life.Err() == nil {
		p.running.Go(build)
	} else {
		build() // Close may be waiting already.
	}
	return x
}

func (x *index) rank(ctx context.Context, query string, limit int) []rank.Hit {
	if x.hybrid != nil {
		return x.hybrid.Search(ctx, query, limit)
	}
	return x.lexical.Search(query, limit)
}
