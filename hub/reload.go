package hub

import (
	"errors"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/hub/internal/identity"
)

// Reload puts next in force. Servers whose entries are the same keep running, and calls in flight run to their end.
// Clients are told that their lists have changed, and the requests of callers whose token is gone are ended.
//
// On an error nothing changes. A change to "audit" or "redis" is reported, and waits for the next Open.
func (h *Hub) Reload(next *config.Config) error {
	h.changing.Lock()
	defer h.changing.Unlock()
	switch {
	case h.life.Err() != nil:
		return errClosed
	case h.guards == nil:
		return errNoGateway
	}
	h.options.Secrets.Add(next.Auth.Secrets()...)
	if err := Check(next, ""); err != nil {
		return err
	}
	if err := h.checkKnown(next); err != nil {
		return err
	}
	policy, err := h.nextPolicy(next)
	if err != nil {
		return &SetupError{err}
	}
	if err := h.guards.adopt(next); err != nil { // Before the mounts, so that no new server is ever served under the old rules.
		return err
	}
	apply := func() {
		h.current.Store(next)
		h.reloadOverrides(next)
		if h.mounted {
			h.mounts.apply(next)
		}
	}
	if h.gate == nil {
		apply()
	} else {
		h.gate.Change(policy, apply)
	}
	if next.Audit != h.opened.Audit {
		h.report(`warning: the change to "audit" applies at the next start`)
	}
	if next.Redis.URL != h.opened.Redis.URL {
		h.report(`warning: the change to "redis" applies at the next start`)
	}
	return nil
}

// nextPolicy returns whom c lets in, or nil if the Hub has no gate.
func (h *Hub) nextPolicy(c *config.Config) (*identity.Policy, error) {
	if h.gate != nil {
		return h.gate.Prepare(c)
	}
	if h.options.HTTP && c.Auth != nil {
		return nil, errors.New(`"auth" cannot be added to an endpoint that runs without it; restart`)
	}
	return nil, nil
}
