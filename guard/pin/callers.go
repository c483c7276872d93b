package pin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/store"
)

// A server with Options.PerCaller has one entry in Lock.Callers for each caller, which gateways
// write, and others for its approvals, which Lock.Approve writes. So neither undoes the other's work.

const (
	// callersVersion is the format of both kinds of entry. A caller's has the version of its pins, if that is higher.
	callersVersion = 1

	callerLife    = 90 * 24 * time.Hour // since the entry was last written
	callerRenewal = 24 * time.Hour      // how old one must be for its time alone to be worth a write
)

var errNoCallerPins = errors.New("this caller's pins for it cannot be read; the gateway's log says why")

// callersPrefix starts the keys of a server's callers. It leaves out the lock file's path, so that moving a config resets no pins.
func callersPrefix(server string) string { return "caller-pins/" + names.Digest(server) + "/callers/" }

func (l *Lock) callers() store.Index { return cmp.Or[store.Index](l.Callers, &l.callersInMemory) }

// readEntry decodes an entry of Lock.Callers into v, and leaves v alone if there is none.
func (l *Lock) readEntry(ctx context.Context, key string, v any) error {
	value, err := l.callers().Get(ctx, key)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	var header struct {
		Version int `json:"version"`
	}
	err = rawjson.Unmarshal(value, &header)
	switch {
	case header.Version > formatVersion:
		return fmt.Errorf("the entry %s %w", key, errNewer)
	case err == nil && header.Version >= callersVersion && rawjson.Unmarshal(value, v) == nil:
		return nil
	}
	return fmt.Errorf("the entry %s is damaged; delete it", key)
}

// A callerEntry is what is stored for one caller of one server.
type callerEntry struct {
	Version int                 `json:"version"`
	Issuer  string              `json:"issuer,omitzero"`
	Subject string              `json:"subject,omitzero"`
	Written int64               `json:"written"`          // in Unix seconds
	Pins    string              `json:"pins,omitzero"`    // as a server's in the lock file; empty before the first use
	Waiting []pendingDefinition `json:"waiting,omitzero"` // what differs from Pins
}

// A callerState is a callerEntry in use.
type callerState struct {
	pins    *record // nil before the first use
	waiting []pendingDefinition
}

// state takes known for the pins if the entry has the same ones, or none: a store may lose what this process still has.
func (e callerEntry) state(known *record) (callerState, error) {
	state := callerState{known, recent(e.Waiting)}
	if e.Pins == "" || known != nil && string(known.text) == e.Pins {
		return state, nil
	}
	stored, err := decodeRecord(e.Pins)
	if err != nil {
		return state, fmt.Errorf("the pins of the caller %q are damaged: %w", e.Subject, err)
	}
	state.pins = stored
	return state, nil
}

// callerPins are one caller's pins for one server.
type callerPins struct {
	lock   *Lock
	server string
	caller mcp.Caller
	log    *warnings

	updating sync.Mutex
	record   atomic.Pointer[record] // in force; nil before the first use
}

// A caller is a party, whatever its scopes and groups: a change in those must not bring a new first use.
func callerKey(server string, caller mcp.Caller) string {
	return callersPrefix(server) + names.Digest(caller.ID())
}

// update reads the caller's entry, lets change alter it, and puts the outcome in force and in the store.
// While the store cannot be read, it goes on with the pins in memory, and fails if there are none.
func (c *callerPins) update(ctx context.Context, change func(*callerState)) error {
	c.updating.Lock()
	defer c.updating.Unlock()
	key := callerKey(c.server, c.caller)
	var stored callerEntry
	state := callerState{pins: c.record.Load()}
	err := c.lock.readEntry(ctx, key, &stored)
	if err == nil {
		state, err = stored.state(state.pins)
	}
	c.log.failure(ctx, "could not read the caller's pins", err)
	if err != nil && state.pins == nil {
		return errNoCallerPins
	}
	change(&state)
	c.record.Store(state.pins)
	if err == nil {
		c.log.failure(ctx, "could not save the caller's pins, so a change may go unnoticed", c.save(ctx, key, stored, state))
	}
	return nil
}

func (c *callerPins) save(ctx context.Context, key string, stored callerEntry, state callerState) error {
	next := callerEntry{
		Version: callersVersion, Issuer: c.caller.Issuer, Subject: c.caller.Subject,
		Written: time.Now().Unix(), Waiting: bounded(state.waiting),
	}
	if state.pins != nil {
		next.Pins = string(state.pins.text)
		next.Version = state.pins.version()
	}
	unchanged := next.Pins == stored.Pins && slices.Equal(next.Waiting, stored.Waiting)
	if unchanged && (next.Pins == "" || time.Since(time.Unix(stored.Written, 0)) < callerRenewal) {
		return nil
	}
	return c.lock.callers().Put(ctx, key, rawjson.MustMarshal(next), callerLife)
}

// load puts the stored pins in force, unless some are already.
func (c *callerPins) load(ctx context.Context) error {
	if c.record.Load() != nil {
		return nil
	}
	return c.update(ctx, func(*callerState) {})
}

// pinOnFirstUse pins the server for the caller, unless another process was first.
func (c *callerPins) pinOnFirstUse(ctx context.Context, first *record) error {
	return c.update(ctx, func(state *callerState) { state.pins = cmp.Or(state.pins, first) })
}

// applyApprovals pins those definitions of a listing that have been approved, and keeps the other differences for a review.
func (c *callerPins) applyApprovals(ctx context.Context, k kind, listed []definition) error {
	return c.update(ctx, func(state *callerState) {
		differing := state.pins.differing(k, listed, anyWording)
		if len(differing) > 0 {
			approved, err := c.lock.approvals(ctx, c.server)
			c.log.failure(ctx, "could not read what has been approved", err)
			var changes []Change
			differing = slices.DeleteFunc(differing, func(d definition) bool {
				if !approved.cover(k, d.name, d.canonical) {
					return false
				}
				change := state.pins.changeTo(k, d.name, d.canonical, anyWording)
				change.Late = d.inUse
				changes = append(changes, change)
				return true
			})
			if changes != nil {
				state.pins = state.pins.after(changes)
			}
		}
		state.waiting = withListing(state.waiting, k, "", listed, differing)
	})
}
