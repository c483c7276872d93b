package gateway

import (
	"context"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/catalog"
)

// A State is how far a gateway has got with a server.
type State string

// The states of a server. One that runs for several callers has the best state of any.
const (
	Idle        State = "idle" // nothing has needed it yet, or it was stopped for lack of use
	Starting    State = "starting"
	Ready       State = "ready"       // it was started and listed, and has not failed since
	Unavailable State = "unavailable" // it fails to start, has ended or does not answer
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

// Start starts a server for the caller in ctx, unless its catalog is known. It does not wait for the server.
func (g *Gateway) Start(ctx context.Context, name string) {
	if u := g.mounted.Load().named(name); u != nil {
		u.view(ctx).ForListing(ctx, catalog.Tools)
	}
}

func (u *upstream) status() Status {
	worstFirst := []State{Idle, Starting, Unavailable, Ready}
	best := Status{Name: u.Name, State: Idle}
	for _, v := range u.catalogs.Views() {
		if state, err := stateOf(v); slices.Index(worstFirst, state) > slices.Index(worstFirst, best.State) {
			best.State, best.Err = state, err
		}
	}
	return best
}

func stateOf(v *catalog.View) (State, error) {
	started, listed, err := v.Health()
	switch {
	case err != nil:
		return Unavailable, err
	case listed:
		return Ready, nil
	case started:
		return Starting, nil
	}
	return Idle, nil
}
