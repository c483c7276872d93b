package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/internal/access"
	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// FillCache starts s, pins it if it is new, caches what it lists and ends it, so that a host's first list starts nothing.
// Wrapped says that the host reaches it through [Hub.Server], and not [Hub.Handler]. It waits for the server until ctx is done.
//
// A host starts a wrapped server in its own environment, and declares its own capabilities. So the server is listed twice:
// with this process's whole environment and every capability, and with neither. If the two differ, no list is
// right for every host. Hosts that draw pages and those that do not are then tried apart, in the same way.
// A host for whose kind nothing is cached fills the cache for itself when it first starts the server.
func (h *Hub) FillCache(ctx context.Context, s config.Server, wrapped bool) error {
	if h.guards == nil {
		return errNoGateway
	}
	if !wrapped {
		probe, err := h.Probe(ctx, s, slog.New(slog.DiscardHandler))
		if err != nil {
			return err
		}
		return probe.CacheErr
	}
	withRoots := func(capabilities []byte) []byte {
		return mcp.Split(capabilities).With("roots", json.RawMessage("{}")).JSON()
	}
	full, err := h.snapshot(ctx, s, true, withRoots(catalog.PageCapabilities)) // First, so that the pins have all that a host may be shown.
	if err != nil {
		return err
	}
	dir := snapshotDir(s)
	if dir == "" {
		return nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	bare, err := h.snapshot(ctx, s, false, json.RawMessage("{}"))
	if err != nil { // It may need a key from the environment.
		return context.Cause(ctx)
	}
	fallbacks := h.fallbackFiles(s, false)
	if bare.Equal(full) {
		return errors.Join(bare.Save(fallbacks[catalog.Plain]), bare.Save(fallbacks[catalog.Drawing]))
	}
	onlyPages := mcp.Object{{Name: "extensions", Value: rawjson.Get(catalog.PageCapabilities, "extensions")}}.JSON()
	bareDrawing, err := h.snapshot(ctx, s, false, onlyPages)
	if err != nil || bareDrawing.Equal(bare) { // Pages are not what makes the difference.
		return context.Cause(ctx)
	}
	if bareDrawing.Equal(full) {
		if err := bareDrawing.Save(fallbacks[catalog.Drawing]); err != nil {
			return err
		}
	}
	fullPlain, err := h.snapshot(ctx, s, true, withRoots(catalog.Capabilities))
	if err != nil || !fullPlain.Equal(bare) {
		return context.Cause(ctx)
	}
	return bare.Save(fallbacks[catalog.Plain])
}

// snapshot starts s afresh, and lists it for a client with some capabilities, whose root is this process's folder.
func (h *Hub) snapshot(ctx context.Context, s config.Server, inherit bool, capabilities json.RawMessage) (*catalog.Snapshot, error) {
	roots, err := rootsOf("the working folder", []string{"."})
	if err != nil {
		return nil, err
	}
	conn, err := h.guarded(s, inherit)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	client := catalog.Client(rawjson.MustMarshal(h.options.Info), capabilities)
	ctx = catalog.WithAudience(ctx, catalog.AudienceOf(client))
	session := &access.Session{
		Roots:  mcp.Split(rawjson.Get(capabilities, "roots")),
		Ask:    answerRoots(roots),
		Log:    func(mcp.Notification) {},
		Follow: func(access.Follower) func() { return func() {} },
	}
	return catalog.TakeSnapshot(access.WithSession(ctx, session), conn, client, h.options.Logger)
}

// snapshotDir returns the folder for what s lists under its own names, or "" if there is no home.
// Logins belong to a URL, so that names the folder of a remote server.
func snapshotDir(s config.Server) string {
	dir, err := files.HomePath(catalogFolder)
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "single", names.Digest(cmp.Or(s.URL, s.Name))[:24])
}

// cacheKey stands for s, the account that it runs for, and the options that change what it lists.
func (h *Hub) cacheKey(s config.Server, inherit bool) string {
	if inherit {
		s.Env = withOwnValues(s.Env)
	}
	s.Env = slices.DeleteFunc(slices.Clone(s.Env), func(pair string) bool { return strings.HasPrefix(pair, "PATH=") })
	given := h.options.Overrides
	return fmt.Sprintf("%q", []any{s.Name, s.Key() + watchedProgram(s), given.Protocol, given.Header, given.Roots})
}

// fallbackFiles returns the files that [Hub.FillCache] writes for s. Their names do not depend on the folder that s starts in.
func (h *Hub) fallbackFiles(s config.Server, inherit bool) map[catalog.Audience]string {
	if s.Dir != "" {
		s.Args = replaceIn(s.Args, s.Dir, ".")
	}
	s.Dir = ""
	s.Roots = nil
	file := func(key string) string { return filepath.Join(snapshotDir(s), "any-"+names.Digest(key)[:24]+".json") }
	key := h.cacheKey(s, inherit)
	return map[catalog.Audience]string{catalog.Plain: file(key), catalog.Drawing: file("pages " + key)}
}

func replaceIn(values []string, old, new string) (replaced []string) {
	for _, value := range values {
		replaced = append(replaced, strings.ReplaceAll(value, old, new))
	}
	return replaced
}

// forgetCatalogs is for when the user's login to s changes, since another account may be offered other things.
func forgetCatalogs(s config.Server) {
	os.RemoveAll(snapshotDir(s))
	if dir, err := files.HomePath(catalogFolder); err == nil && !isAdHoc(s) {
		catalog.Forget(dir, s.Name)
	}
}

// mirror returns a guarded server behind its cache, which follows approvals until it is closed.
func (h *Hub) mirror(s config.Server, guarded *reguardedConn) mcp.Conn {
	settings := catalog.MirrorConfig{Handler: guarded, Closer: guarded, Logger: h.options.Logger, Dir: snapshotDir(s)}
	settings.Key = h.cacheKey(s, h.options.Inherit)
	if h.options.Inherit && s.Command != "" {
		folder, _ := os.Getwd() // In a folder that is gone, the server will not start.
		settings.Key += fmt.Sprintf("%q %q", folder, environmentCredentials())
	}
	if !h.actsPerCaller(s) {
		settings.Fallbacks = h.fallbackFiles(s, h.options.Inherit)
	}
	m := &followedMirror{Mirror: catalog.NewMirror(settings), set: &h.mirrors, guarded: guarded}
	h.mirrors.add(m, s.Name)
	h.changing.Lock()
	defer h.changing.Unlock()
	h.startFollowingPins()
	return m
}

// A followedMirror is in its Hub's set until it is closed.
type followedMirror struct {
	*catalog.Mirror
	set     *mirrorSet
	guarded *reguardedConn
}

// ServeMCP shows the layers below who the client is, since a cached discovery does not reach them.
// They get a request that is already cancelled, which starts nothing.
func (m *followedMirror) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	if req.Method == mcp.MethodDiscover && access.SessionFrom(ctx) != nil {
		ended, cancel := context.WithCancel(ctx)
		cancel()
		m.guarded.ServeMCP(ended, req)
	}
	return m.Mirror.ServeMCP(ctx, req)
}

func (m *followedMirror) Close() error {
	m.set.remove(m)
	return m.Mirror.Close()
}

// A mirrorSet has the open connections from [Hub.Server], each with its server's name. The zero value is ready.
type mirrorSet struct {
	mu   sync.Mutex
	open map[*followedMirror]string
}

func (s *mirrorSet) add(m *followedMirror, server string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open == nil {
		s.open = map[*followedMirror]string{}
	}
	s.open[m] = server
}

func (s *mirrorSet) remove(m *followedMirror) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.open, m)
}

// refresh tells every client of a server, merged or alone, that the guards now let something else through.
func (h *Hub) refresh(server string) {
	h.gateway.Refresh(server)
	h.mirrors.mu.Lock()
	open := maps.Clone(h.mirrors.open)
	h.mirrors.mu.Unlock()
	for m, name := range open {
		if name == server {
			m.Refresh()
		}
	}
}
