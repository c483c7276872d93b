package hub

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/internal/files"
)

const pollTime = 250 * time.Millisecond

// A Watcher reloads a Hub when its config file is edited.
//
// It reads the file again and again by its path. Unlike the system's notices, that
// works through renames, changed links and network folders, and trusts no timestamp.
type Watcher struct {
	path string
	seen fileState
}

type fileState struct {
	content  string
	readable bool
}

// NewWatcher notes what the file at path holds now. Call it before loading the file, so that no edit falls between the two.
func NewWatcher(path string) *Watcher {
	w := &Watcher{path: path}
	w.seen = w.read()
	return w
}

// Run reloads h after each edit, until ctx is done. It calls done with each config that it has
// put in force, or else with the reason why the old one stays.
func (w *Watcher) Run(ctx context.Context, h *Hub, done func(*config.Config, error)) {
	w.onChange(ctx, func() {
		next, err := w.load()
		if err == nil {
			err = h.Reload(next)
		}
		h.refusedEdit.Store(&err)
		if err != nil {
			done(nil, err)
			return
		}
		done(next, nil)
	})
}

// load returns the config that was last seen. An empty file is more likely a save
// that failed than a wish to drop every server and rule.
func (w *Watcher) load() (*config.Config, error) {
	if !w.seen.readable {
		return config.Load(w.path) // Its error says why.
	}
	content := []byte(w.seen.content)
	if len(bytes.TrimSpace(files.Text(content))) == 0 {
		return nil, fmt.Errorf(`%s: the file is empty; to serve nothing, write {"mcpServers": {}} in it`, w.path)
	}
	return config.Parse(w.path, content)
}

func (w *Watcher) read() fileState {
	if info, err := os.Stat(w.path); err != nil || !info.Mode().IsRegular() { // A pipe can be read only once.
		return fileState{}
	}
	content, err := files.ReadAtomic(w.path)
	return fileState{string(content), err == nil}
}

// onChange calls changed after each edit, until ctx is done. It waits for two
// readings that agree, since some editors empty or remove a file while they save it.
func (w *Watcher) onChange(ctx context.Context, changed func()) {
	tick := time.NewTicker(pollTime)
	defer tick.Stop()
	for previous := w.seen; ; {
		select {
		case <-tick.C:
		case <-ctx.Done():
			return
		}
		now := w.read()
		if now == previous && now != w.seen {
			w.seen = now
			changed()
		}
		previous = now
	}
}
