package console

import (
	"context"
)

// A state is all that the page asks for each second.
type state struct {
	Servers  []serverState `json:"servers"`
	Waiting  []waitingCall `json:"waiting"`
	Approved []waitingCall `json:"approved"`
	Running  []shownCall   `json:"running"`
	Calls    []loggedCall  `json:"calls"`
	Logged   bool          `json:"logged"`
	Lists    int64         `json:"lists"` // grows when a list has changed
	Faults   []string      `json:"faults"`
}

type stateRequest struct {
	After int `json:"after"` // the number of the last call that the page has
}

// state gives what it can: a store that is down must not hide the servers and calls.
func (c *console) state(ctx context.Context, in stateRequest) (state, error) {
	s := state{Running: c.Running.show(), Lists: c.listChanges.Load(), Logged: c.AuditPath != ""}
	s.Servers = c.servers(ctx)
	err := c.Hub.ConfigError()
	if err != nil {
		s.Faults = append(s.Faults, "The config was not reloaded, and the old one still applies: "+c.describe(err))
	}
	if s.Waiting, s.Approved, err = c.waiting(ctx); err != nil {
		s.Faults = append(s.Faults, "The waiting calls cannot be read: "+c.describe(err))
	}
	if s.Calls, err = c.calls.after(in.After); err != nil {
		s.Faults = append(s.Faults, "The audit log cannot be read: "+c.describe(err))
	}
	return s, nil
}
