package hub

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/hub/internal/rulecheck"
	"github.com/toolbus-mcp/toolbus/internal/definition"
	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// CheckRules holds the config's rules against what the servers have listed so far. It returns
// the mistakes, and a warning for each rule that matches no tool or prompt.
func (h *Hub) CheckRules() (warnings []string, mistakes error) {
	if h.guards == nil {
		return nil, errNoGateway
	}
	return h.guards.rules.Findings()
}

// checkKnown returns the mistakes in c's rules that show without starting a server.
func (h *Hub) checkKnown(c *config.Config) error {
	err := rulecheck.Known(c, func(s config.Server) map[string][]json.RawMessage {
		switch {
		case isPerCaller(s): // What one caller is offered says nothing of the others.
			return nil
		case s.Unpinned && len(s.Overrides) > 0: // Its cached lists lack the fixed arguments, which a rule may name.
			return nil
		case s.Unpinned:
			return h.cachedLists(context.Background(), s)
		}
		return h.guards.pins.Definitions(s.Name)
	})
	if err != nil {
		return &SetupError{err}
	}
	return nil
}

// cachedLists returns by kind what a gateway lists of a server that it cannot reach, under the server's own names.
func (h *Hub) cachedLists(ctx context.Context, s config.Server) map[string][]json.RawMessage {
	cache, _ := files.HomePath(catalogFolder)
	offline := gateway.New(gateway.Config{CacheDir: cache, Logger: slog.New(slog.DiscardHandler)})
	defer offline.Close()
	offline.Mount(gateway.Server{Name: s.Name, Handler: h.protect(h.guards.Guard, s, deadConn{errors.ErrUnsupported}), CacheKey: s.Key() + watchedProgram(s)})
	features, err := offline.Features(ctx)
	if err != nil {
		return nil
	}
	lists := map[string][]json.RawMessage{}
	for f := range features {
		own := mcp.Split(f.Definition).With("name", rawjson.Quote(f.Name)).JSON()
		lists[f.Kind] = append(lists[f.Kind], definition.Aliases(f.Aliases).Restore(own))
	}
	return lists
}
