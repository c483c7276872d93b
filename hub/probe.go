package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A Probe is what one server showed when it was started and listed.
type Probe struct {
	Revision  string        // of the protocol
	Startup   time.Duration // until its first answer
	RoundTrip time.Duration // of its quickest list

	Features []gateway.Feature // all that a gateway offers of it
	Withheld []string          // the tools and prompts that wait for approval

	Tools           []string     // its own names for the tools that pass the entry's filter
	UnfilteredTools []string     // the same, with those that the filter hides
	URIs            []string     // of its resources and templates
	Pages           []mcp.Object // of its lists, as it sent them; they may hold secrets

	OverrideMistakes []error // where the entry's overrides do not fit its tools

	CacheErr error // why its cached catalog was not renewed
}

// Probe starts s afresh, lists it through a gateway of its own, so that it sees what a host would, and ends it.
// It calls no tool. It pins a new server, and renews the cached catalog. What the connection
// and that gateway have to say goes to logger. It waits for the server until ctx is done.
//
// The error is a [*SetupError] if the entry could not even be dialled.
func (h *Hub) Probe(ctx context.Context, s config.Server, logger *slog.Logger) (*Probe, error) {
	if h.guards == nil {
		return nil, errNoGateway
	}
	logger = h.options.Secrets.logger(logger)
	unfiltered := s
	unfiltered.Tools = config.ToolFilter{}
	conn, err := h.dialExplained(unfiltered, logger)
	if err != nil {
		return nil, &SetupError{err}
	}
	whole := &recorder{Conn: conn}
	filtered := &recorder{Conn: filterTools(whole, s.Tools)}

	// An empty cache makes the gateway ask the server.
	fresh, cacheErr := makeFreshCache()
	defer os.RemoveAll(fresh)
	const untilCancelled = 24 * time.Hour
	hasFailed := func() bool { return ctx.Err() != nil || filtered.snapshot().err != nil }
	untilFailure := slog.New(mutedHandler{logger.Handler(), hasFailed}) // A failure is returned, and need not be logged too.
	settings := gateway.Config{Info: h.options.Info, CacheDir: fresh, ListWait: untilCancelled, Logger: untilFailure}
	g := gateway.New(settings)
	defer g.Close()
	if err := g.Mount(h.mountable(s, filtered)); err != nil {
		return nil, err
	}
	drawing := catalog.WithAudience(ctx, catalog.Drawing) // Most hosts draw pages, and their list is the fuller.
	features, err := g.Features(drawing)
	seen := filtered.snapshot()
	if err = cmp.Or(ctx.Err(), err, seen.err); err != nil {
		return nil, err
	}
	p := &Probe{
		Revision:        cmp.Or(s.Protocol, seen.revision),
		Startup:         seen.startup,
		RoundTrip:       seen.roundTrip,
		Features:        slices.Collect(features),
		Tools:           seen.tools,
		UnfilteredTools: whole.snapshot().tools,
		URIs:            seen.uris,
		Pages:           seen.pages,
	}
	p.OverrideMistakes = overrideMistakes(s, seen.pages)
	if !s.ReadOnly {
		p.Withheld = g.Withheld(drawing, s.Name)
	}
	if cacheErr == nil {
		h.cacheWithoutPages(ctx, s, g, settings, p.Revision)
		cacheErr = adoptCatalogs(fresh)
	}
	p.CacheErr = cacheErr
	return p, nil
}

// makeFreshCache returns a new, empty folder inside the cache, or "" with an error.
func makeFreshCache() (fresh string, err error) {
	cache, err := files.HomePath(catalogFolder)
	if err != nil {
		return "", err
	}
	if err = os.MkdirAll(cache, 0o700); err == nil {
		fresh, err = os.MkdirTemp(cache, "fresh")
	}
	return fresh, withCacheCure(err, cache)
}

// withCacheCure adds what to do about an error in the cache. It keeps nil.
func withCacheCure(err error, cache string) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w; remove %s", err, cache)
}

// cacheWithoutPages lists s for the hosts that draw no pages, once g has listed it for those that do.
// If that fails, they fetch the list themselves.
func (h *Hub) cacheWithoutPages(ctx context.Context, s config.Server, g *gateway.Gateway, settings gateway.Config, revision string) {
	if revision != mcp.Versions()[0] { // A legacy server must start again for that, and many cannot run twice at once.
		g.Close()
		settings.Logger = slog.New(slog.DiscardHandler)
		conn, err := h.dialExplained(s, settings.Logger)
		if err != nil {
			return
		}
		g = gateway.New(settings)
		defer g.Close()
		g.Mount(h.mountable(s, conn)) // It was mounted a moment ago.
	}
	g.ServeMCP(ctx, &mcp.Request{Method: mcp.MethodListTools})
}

// A mutedHandler drops what is logged while muted reports true.
type mutedHandler struct {
	slog.Handler
	muted func() bool
}

func (h mutedHandler) Enabled(ctx context.Context, level slog.Level) bool {
	return !h.muted() && h.Handler.Enabled(ctx, level)
}

func (h mutedHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return mutedHandler{h.Handler.WithAttrs(attrs), h.muted}
}

func (h mutedHandler) WithGroup(name string) slog.Handler {
	return mutedHandler{h.Handler.WithGroup(name), h.muted}
}

// adoptCatalogs moves the catalogs in fresh into the cache above it, in place of all that their server has there for any caller.
func adoptCatalogs(fresh string) error {
	cache := filepath.Dir(fresh)
	serverOf := func(file fs.DirEntry) string { return file.Name()[:strings.LastIndexByte(file.Name(), '-')+1] }
	files, err := os.ReadDir(fresh)
	for _, file := range files {
		cached, _ := os.ReadDir(cache)
		for _, old := range cached {
			if serverOf(old) == serverOf(file) && !slices.ContainsFunc(files, func(f fs.DirEntry) bool { return f.Name() == old.Name() }) {
				os.Remove(filepath.Join(cache, old.Name()))
			}
		}
		err = errors.Join(err, os.Rename(filepath.Join(fresh, file.Name()), filepath.Join(cache, file.Name())))
	}
	return withCacheCure(err, cache)
}

// A recorder notes what a server answers while a gateway starts and lists it.
type recorder struct {
	mcp.Conn

	mu    sync.Mutex
	seen  recording
	named map[[2]string]bool // by list and name
}

type recording struct {
	err       error // why the server was never listed
	revision  string
	startup   time.Duration // until its first answer
	roundTrip time.Duration // of its quickest list
	tools     []string
	uris      []string
	pages     []mcp.Object
}

func (r *recorder) snapshot() recording {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.seen
}

func (r *recorder) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	if ctx.Err() != nil { // A gateway looks for guards with such a request, which says nothing of the server.
		return r.Conn.ServeMCP(ctx, req)
	}
	began := time.Now()
	res, err := r.Conn.ServeMCP(ctx, req)
	took := time.Since(began)
	r.mu.Lock()
	defer r.mu.Unlock()
	_, refused := errors.AsType[*mcp.Error](err)
	switch {
	case req.Method == mcp.MethodListen:
	case err != nil:
		if req.Method == mcp.MethodDiscover || !refused || req.Method == mcp.MethodListTools && !catalog.LacksMethod(err) {
			r.seen.err = cmp.Or(r.seen.err, err)
		}
	case req.Method == mcp.MethodDiscover:
		r.seen.startup = cmp.Or(r.seen.startup, took)
		var supported []string
		rawjson.Unmarshal(res.Fields.Get("supportedVersions"), &supported) // Without them the revision stays blank.
		if i := slices.IndexFunc(mcp.Versions(), func(v string) bool { return slices.Contains(supported, v) }); i >= 0 {
			r.seen.revision = mcp.Versions()[i]
		}
	default:
		r.seen.roundTrip = min(cmp.Or(r.seen.roundTrip, took), took)
		r.seen.pages = append(r.seen.pages, res.Fields)
		r.note(&r.seen.tools, "tools", "name", res)
		r.note(&r.seen.uris, "resources", "uri", res)
		r.note(&r.seen.uris, "resourceTemplates", "uriTemplate", res)
	}
	return res, err
}

// note appends the names of those entries in a page that are new.
func (r *recorder) note(names *[]string, member, nameKey string, page *mcp.Result) {
	if r.named == nil {
		r.named = map[[2]string]bool{}
	}
	for entry := range rawjson.Elements(page.Fields.Get(member)) {
		name := rawjson.String(rawjson.Get(entry, nameKey))
		if key := [2]string{member, name}; name != "" && !r.named[key] {
			r.named[key] = true
			*names = append(*names, name)
		}
	}
}
