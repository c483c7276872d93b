package catalog

import (
	"context"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// saveTime is how long closing waits for a server that has started to be listed, so that a short session fills the cache too.
const saveTime = time.Second

// A MirrorConfig holds the settings of a [Mirror].
type MirrorConfig struct {
	Handler mcp.Handler // the server, behind its guards
	Closer  io.Closer
	Logger  *slog.Logger

	// Dir is the folder for this server's snapshots, and Key stands for all that decides
	// them, apart from the client. Without a Dir, nothing is cached.
	Dir, Key string

	// Fallbacks has the files of the snapshots that any client of an audience may be shown while it has none of its own.
	Fallbacks map[Audience]string
}

// A Mirror stands in for one server until that is needed. It answers its first client's discovery and lists
// from a stored [Snapshot]. The first other request starts the server: the Mirror then stores what that lists,
// tells the client if it was shown something else, and from there on passes everything through.
// It is safe for concurrent use.
type Mirror struct {
	config MirrorConfig
	life   context.Context
	end    context.CancelFunc

	running chan struct{} // closed once the server has answered a discovery
	awake   atomic.Bool   // it has also listed its tools

	meeting sync.Once
	client  mirrorClient // set by meeting

	mu        sync.Mutex
	shown     *Snapshot // what lists are answered from, or nil
	shownFile string
	waking    *waking // nil before the first, and after one that failed
	listeners map[*mirrorListener]struct{}
}

// A mirrorClient is the one that a Mirror keeps snapshots for.
type mirrorClient struct {
	ctx  context.Context // has its caller, and ends with the Mirror
	key  string
	meta mcp.Object
	file string // empty if nothing is cached
}

// A waking is one try at starting the server and taking its snapshot.
type waking struct {
	ready chan struct{} // closed when requests may go on to the server
	err   error         // why it did not start; set before ready is closed
	done  chan struct{}
}

// NewMirror returns a Mirror. It does not contact the server.
func NewMirror(config MirrorConfig) *Mirror {
	m := &Mirror{config: config, running: make(chan struct{}), listeners: map[*mirrorListener]struct{}{}}
	m.life, m.end = context.WithCancel(context.Background())
	return m
}

// ServeMCP implements [mcp.Handler].
func (m *Mirror) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	res, err := m.serve(ctx, req)
	if err == nil && req.Method == mcp.MethodDiscover {
		return withNotices(res), nil
	}
	return res, err
}

// withNotices declares that each of a server's lists may change. Even if the server
// sends no notices, one does at an approval, or when the cache turns out to be wrong.
func withNotices(discovery *mcp.Result) *mcp.Result {
	capabilities := mcp.Split(discovery.Fields.Get("capabilities"))
	declared := *discovery
	for _, k := range []Kind{Tools, Prompts, Resources} {
		if settings := mcp.Split(capabilities.Get(k.Capability())); settings != nil {
			capabilities = capabilities.With(k.Capability(), settings.With("listChanged", []byte("true")).JSON())
			declared.Fields = discovery.Fields.With("capabilities", capabilities.JSON())
		}
	}
	return &declared
}

func (m *Mirror) serve(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	switch {
	case ctx.Err() != nil: // A gateway above may be looking for guards, and that must start nothing.
		return m.config.Handler.ServeMCP(ctx, req)
	case req.Method == mcp.MethodListen && req.Notify != nil:
		return m.listen(ctx, req)
	case m.awake.Load():
		return m.config.Handler.ServeMCP(ctx, req)
	}
	_, isList := KindOf(req.Method)
	onlyLooks := req.Method == mcp.MethodDiscover || isList && rawjson.IsNull(req.Params.Get("cursor"))
	if shown := m.snapshotFor(ctx, req); shown != nil && onlyLooks {
		return shown.answer(req.Method)
	}
	if err := m.awaitServer(ctx); err != nil && onlyLooks { // A call goes on, so that its guards see it fail.
		return nil, err
	}
	return m.config.Handler.ServeMCP(ctx, req)
}

// snapshotFor returns what may be shown to the client of req, or nil.
func (m *Mirror) snapshotFor(ctx context.Context, req *mcp.Request) *Snapshot {
	capabilities := mcp.Split(req.Meta.Get(mcp.MetaClientCapabilities)).JSON()
	key := mcp.CallerFrom(ctx).AccessKey() + string(rawjson.Canonical(capabilities))
	m.meeting.Do(func() {
		m.client = mirrorClient{ctx: WithAudience(mcp.CopyCaller(m.life, ctx), AudienceOf(req.Meta)), key: key}
		m.client.meta = mcp.Object{{Name: mcp.MetaClientCapabilities, Value: capabilities}}
		if info := req.Meta.Get(mcp.MetaClientInfo); info != nil {
			m.client.meta = Client(mcp.Split(info).JSON(), capabilities)
		}
		if m.config.Dir != "" {
			m.client.file = filepath.Join(m.config.Dir, names.Digest(names.Digest(m.config.Key) + key)[:24]+".json")
			m.load()
		}
	})
	if key != m.client.key {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.shown
}

// load finds a snapshot that came through the guards as they are now. An old one is shown, and checked meanwhile.
func (m *Mirror) load() {
	var filters filterSet
	filters.probe(m.client.ctx, m.config.Handler)
	stamp := filters.stamp(m.client.ctx)
	for _, file := range []string{m.client.file, m.config.Fallbacks[AudienceOf(m.client.meta)]} {
		stored, saved := loadSnapshot(file)
		if stored == nil || stored.stamp != stamp {
			continue
		}
		m.mu.Lock()
		m.shown = stored
		m.shownFile = file
		m.mu.Unlock()
		if time.Since(saved) > cacheLife {
			m.wake()
		}
		return
	}
}

// awaitServer returns when the server has started and listed its tools, so that no call changes them before they are stored.
func (m *Mirror) awaitServer(ctx context.Context) error {
	w := m.wake()
	select {
	case <-w.ready:
		return w.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// wake starts the server, unless that is under way or has worked.
func (m *Mirror) wake() *waking {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.waking == nil {
		m.waking = &waking{ready: make(chan struct{}), done: make(chan struct{})}
		go m.start(m.waking)
	}
	return m.waking
}

func (m *Mirror) start(w *waking) {
	defer close(w.done)
	var shown *Snapshot
	var shownFile string
	started := false
	discovered := func() {
		started = true
		m.mu.Lock()
		shown, shownFile = m.shown, m.shownFile
		m.shown = nil
		close(m.running)
		m.mu.Unlock()
		m.awaitListeners()
	}
	passThrough := sync.OnceFunc(func() {
		m.awake.Store(true)
		close(w.ready)
	})
	now, err := takeSnapshot(m.client.ctx, withMeta(m.config.Handler, m.client.meta), m.config.Logger, discovered, passThrough)
	if !started && !LacksMethod(err) {
		m.mu.Lock()
		m.waking = nil
		m.mu.Unlock()
		w.err = err
		close(w.ready)
		return
	}
	if !started { // It has no discovery, and is served with no cache.
		discovered()
	}
	passThrough()
	switch {
	case err != nil && shown != nil && m.life.Err() == nil: // The client will meet the error when it lists again.
		os.Remove(shownFile)
		m.announce(Tools, Prompts, Resources)
	case err != nil:
	case shown == nil:
		m.save(now, m.client.file)
	case shown.Equal(now):
		m.save(now, shownFile)
	default:
		m.save(now, m.client.file)
		m.announce(shown.changedLists(now)...)
	}
}

func (m *Mirror) save(s *Snapshot, file string) {
	if file == "" {
		return
	}
	if err := s.Save(file); err != nil {
		m.config.Logger.Warn("could not cache the catalog", "error", err)
	}
}

// Refresh is for when the guards let something else through, as after an approval. The client is told to list again.
func (m *Mirror) Refresh() {
	m.mu.Lock()
	m.shown = nil
	m.mu.Unlock()
	m.announce(Tools, Prompts, Resources)
}

// Close closes the server.
func (m *Mirror) Close() error {
	m.mu.Lock()
	w := m.waking
	m.mu.Unlock()
	if w != nil && m.awake.Load() {
		select {
		case <-w.done:
		case <-time.After(saveTime):
		}
	}
	m.end()
	return m.config.Closer.Close()
}
