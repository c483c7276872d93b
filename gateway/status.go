package gateway

import (
	"maps"
	"slices"
)

// A State is how far a gateway has got with a server.
type State string

// The states of a server. One that runs for several callers has the best state of any.
const (
	Idle        State = "idle" // nothing has needed it yet
	Starting    State = "starting"
	Ready       State = "ready"       // it was started and listed; a later failure shows only in its calls
	Unavailable State = "unavailable" // it could not be started or listed, and is tried again
)

// A Status is the state of one mounted server.
type Status struct {
	Name  string
	State State
	Err   error // why it is Unavailable; it may hold the server's own text
}

// Status returns the state of each server, in the order of their names. It contacts none.
func (g *Gateway) Status() []Status {
	var all []Status
	for _, u := range g.mounted.Load().sorted {
		all = append(all, u.status())
	}
	return all
}

func (u *upstream) status() Status {
	u.mu.Lock()
	views := slices.Collect(maps.Values(u.views))
	u.mu.Unlock()
	worstFirst := []State{Idle, Starting, Unavailable, Ready}
	best := Status{Name: u.Name, State: Idle}
	for _, v := range views {
		if state, err := v.state(); slices.Index(worstFirst, state) > slices.Index(worstFirst, best.State) {
			best.State, best.Err = state, err
		}
	}
	return best
}

func (v *view) state() (State, error) {
	if attached, _ := v.progress(); attached {
		return Ready, nil
	}
	v.starting.Lock()
	defer v.starting.Unlock()
	switch {
	case v.lastErr != nil:
		return Unavailable, v.lastErr
	case v.hasStarted.Load():
		return Starting, nil
	}
	return Idle, nil
}
