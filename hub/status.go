package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/gateway"
)

// Config returns the config that is in force. It must not be changed.
func (h *Hub) Config() *config.Config { return h.current.Load() }

// ConfigError returns why a [Watcher] could not put the file's latest edit in force, or nil.
func (h *Hub) ConfigError() error {
	if err := h.refusedEdit.Load(); err != nil {
		return *err
	}
	return nil
}

// Status returns the state of each server of [Hub.Handler]. It contacts none.
// Its errors hold no secret, and name the command for a login that is missing.
func (h *Hub) Status() []gateway.Status {
	if h.gateway == nil {
		return nil
	}
	all := h.gateway.Status()
	for i, status := range all {
		if _, explained := errors.AsType[*reworded](status.Err); status.Err != nil && !explained {
			s, _ := h.Config().Server(status.Name)
			all[i].Err = h.explain(s, status.Err)
		}
	}
	return all
}

// Restart replaces a server of [Hub.Handler] for every caller, drops its cached lists, and starts it
// for the caller in ctx. Calls in flight run to their end. It does not wait for the server: see [Hub.Status].
func (h *Hub) Restart(ctx context.Context, name string) error {
	h.changing.Lock()
	defer h.changing.Unlock()
	s, ok := h.Config().Server(name)
	switch {
	case h.life.Err() != nil:
		return errClosed
	case !ok || !h.mounted || !h.merges(s):
		return fmt.Errorf("the gateway has no server %q", name)
	}
	if err := h.stopKeeperOf(ctx, s); err != nil {
		return err
	}
	forgetCatalogs(s)
	if err := h.mounts.mount(s); err != nil {
		return err
	}
	h.gateway.Start(ctx, name)
	return nil
}

// keeperStopTime is more than a keeper gives its calls to finish.
const keeperStopTime = 15 * time.Second

// stopKeeperOf ends the keeper that h leaves s to, if one runs. A new connection would otherwise reach the old process.
func (h *Hub) stopKeeperOf(ctx context.Context, s config.Server) error {
	if s.Command == "" || !h.keeps(s) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, keeperStopTime)
	defer cancel()
	here, _ := os.Getwd() // In a folder that is gone, nothing is kept.
	kept, _ := Kept()     // One that does not answer cannot be told to stop.
	for _, k := range kept {
		if k.Name == s.Name && k.Config == h.opened.Path && k.Session == h.options.Keep.Session && k.Folder == cmp.Or(s.Dir, here) {
			if err := k.Stop(ctx); err != nil {
				return fmt.Errorf("stopping the kept server: %w", err)
			}
		}
	}
	return nil
}
