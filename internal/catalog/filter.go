package catalog

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/toolbus-mcp/toolbus/mcp"
)

// A Filter is a layer that shows only part of its server. Both methods answer for the caller in ctx, and contact no server.
type Filter interface {
	// Withheld returns the names that it keeps out of the list that method asks for.
	Withheld(ctx context.Context, method string) []string

	// Stamp changes with what it lets through.
	Stamp(ctx context.Context) string
}

// A filterSet is the layers that stand between a catalog and its server. Any Middleware may hide
// them, so they cannot be found by their types: each calls [Register] as a request for a list passes it.
type filterSet struct {
	mu    sync.Mutex
	found []Filter // outermost first; only appended to
}

type filtersKey struct{}

// A registrar takes the filters that a request passes.
type registrar func(Filter)

// collect returns a context whose requests add to f the filters that they pass.
func (f *filterSet) collect(ctx context.Context) context.Context {
	return context.WithValue(ctx, filtersKey{}, registrar(f.add))
}

// Register tells whoever makes a catalog with the request in ctx that it passes filter, which must be comparable.
func Register(ctx context.Context, filter Filter) {
	if register, ok := ctx.Value(filtersKey{}).(registrar); ok {
		register(filter)
	}
}

// WrapFilters is for a layer that renames what lies below it. Each filter that registers with
// the returned context counts as what wrap makes of it, which must be comparable.
func WrapFilters(ctx context.Context, wrap func(Filter) Filter) context.Context {
	register, ok := ctx.Value(filtersKey{}).(registrar)
	if !ok {
		return ctx
	}
	return context.WithValue(ctx, filtersKey{}, registrar(func(filter Filter) { register(wrap(filter)) }))
}

func (f *filterSet) add(filter Filter) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.Contains(f.found, filter) {
		f.found = append(f.found, filter)
	}
}

// probe finds the filters in h without starting its server. It sends a discovery that is
// already cancelled: a filter registers and passes that on, and a connection refuses it.
func (f *filterSet) probe(ctx context.Context, h mcp.Handler) {
	ctx, cancel := context.WithCancel(f.collect(ctx))
	cancel()
	h.ServeMCP(ctx, &mcp.Request{Method: mcp.MethodDiscover})
}

func (f *filterSet) all() []Filter {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.found
}

func (f *filterSet) withheld(ctx context.Context, method string) (names []string) {
	for _, filter := range f.all() {
		names = append(names, filter.Withheld(ctx, method)...)
	}
	return names
}

// stamp is empty without any filter.
func (f *filterSet) stamp(ctx context.Context) string {
	var stamps []string
	for _, filter := range f.all() {
		stamps = append(stamps, filter.Stamp(ctx))
	}
	return strings.Join(stamps, ";")
}
