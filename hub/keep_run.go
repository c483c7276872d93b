package hub

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/hub/internal/keeper"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// RunKeeper makes this process a keeper, for the Hub that started it with [KeepOptions.Command].
// It takes over standard input and output. It returns when the keeper has ended, or ctx is done.
func RunKeeper(ctx context.Context) error {
	var spec keptSpec
	if err := keeper.ReadSpec(&spec); err != nil {
		return err
	}
	k, err := listenAsKeeper(ctx, spec)
	keeper.Announce(err)
	if err != nil {
		return err
	}
	return k.Serve(ctx)
}

// listenAsKeeper dials the server just as the Hub that sent the spec would have.
func listenAsKeeper(ctx context.Context, spec keptSpec) (*keeper.Keeper, error) {
	stderr, log := new(keeper.Log), new(keeper.Log)
	logger := log.Logger()
	h, err := Open(ctx, &config.Config{Path: spec.Status.Config}, Options{
		Mode:   Direct,
		Logger: logger,
		Stderr: func() io.Writer { return stderr },
	})
	if err != nil {
		return nil, err
	}
	options := mcp.DialOptions{Protocol: spec.Process.Protocol, Limits: spec.Limits, Logger: logger}
	if spec.Roots != nil {
		var answer struct{ Roots []mcp.Root }
		if err := json.Unmarshal(spec.Roots, &answer); err != nil {
			return nil, err
		}
		options.Answer = answerRoots(answer.Roots)
	}
	server, err := h.dialCommand(spec.Process.entry(spec.Status.Name), options)
	if err != nil {
		return nil, err
	}
	return keeper.Listen(keeper.Config{
		Socket:     spec.Socket,
		Server:     server,
		Limits:     spec.Limits,
		Status:     spec.Status,
		Log:        log,
		Stderr:     stderr,
		Folder:     spec.Status.Folder,
		IsOutdated: watchEntry(spec.Status.Config, spec.Status.Name).isOutdated,
	})
}

// An entryWatch tells whether a server's entry would still start the same child.
// A keeper has the folder and the variables of the process that started it, so it reads the config as that did.
type entryWatch struct {
	file     *Watcher
	name     string
	previous fileState // at the last reading
	first    string    // the entry when the keeper started
	latest   string
}

func watchEntry(path, name string) *entryWatch {
	w := &entryWatch{file: NewWatcher(path), name: name}
	w.previous = w.file.seen
	w.load()
	w.first = w.latest
	return w
}

// isOutdated loads the config when two readings agree on an edit, as a [Watcher] does.
// A thorough check loads it in any case, which also finds an edit of an "envFile".
func (w *entryWatch) isOutdated(thorough bool) bool {
	now := w.file.read()
	if thorough && now.readable || now == w.previous && now != w.file.seen {
		w.file.seen = now
		w.load()
	}
	w.previous = now
	return w.latest != w.first
}

// load sets latest, unless the config has a mistake: a slip of the editor should not cost the server's state.
func (w *entryWatch) load() {
	if !w.file.seen.readable { // It is gone, or was never a file.
		w.latest = ""
		return
	}
	if c, err := w.file.load(); err == nil {
		s, _ := c.Server(w.name)
		w.latest = fmt.Sprintf("%s %q %d %t", processOf(s).key(), s.Roots, s.MessageMB, s.Disabled)
	}
}
