package hub

import (
	"time"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/internal/child"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	listedIdle  = time.Minute      // for a process that has only been listed
	gatewayIdle = 30 * time.Minute // for a caller's own process behind an HTTP endpoint
)

// sessionLifetime is for a server at a URL, whose sessions cost little.
func (h *Hub) sessionLifetime(s config.Server) mcp.Lifetime {
	lifetime := mcp.Lifetime{Idle: max(s.Idle, 0), AnnounceRestarts: true}
	if h.gate != nil {
		lifetime.Revoked = h.gate.Revoked
	}
	return lifetime
}

// processLifetime is for a server that runs as a child.
func (h *Hub) processLifetime(s config.Server) mcp.Lifetime {
	lifetime := h.sessionLifetime(s)
	if s.Idle != config.IdleNever {
		lifetime.ListedIdle = listedIdle
	}
	if s.Idle == 0 && h.options.HTTP && !s.Shared {
		lifetime.Idle = gatewayIdle
	}
	return lifetime
}

// keeperLifetime is for the connection to a keeper, which ends when nobody is connected.
// The keeper itself stops a server that was called and is idle, since only it sees every window's calls.
func (h *Hub) keeperLifetime(s config.Server) mcp.Lifetime {
	lifetime := h.processLifetime(s)
	if lifetime.Idle > 0 {
		lifetime.ListedIdle = min(lifetime.ListedIdle, lifetime.Idle)
	}
	lifetime.Idle = 0
	return lifetime
}

// programChanged has the clients of a watched server list it again.
func (h *Hub) programChanged(s config.Server) {
	if h.gateway != nil {
		h.refresh(s.Name)
	}
}

// watchedProgram goes into the key of a cached catalog, which a build makes stale even while Toolbus is not running.
// A shared command counts as watched, since it is in a keeper, and all processes must agree on the key.
// So does the file of an OpenAPI document.
func watchedProgram(s config.Server) string {
	if s.OpenAPI != nil {
		return apiFilesStamp(s)
	}
	if s.Command == "" || !s.Watch && !s.Shared {
		return ""
	}
	return child.ProgramStamp(s.Command, s.Args, s.Dir, s.Env)
}
