package pin

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/store"
)

const (
	// pendingKeys starts the key of one server's pending definitions. The number is the version of their layout.
	pendingKeys = "pin-sightings1/"

	pendingLife    = 24 * time.Hour
	pendingRenewal = time.Hour // how old one must be for its time alone to be worth a write

	maxPendingOfAName = 8 // for one caller
)

// A pendingDefinition is one that a server in use offered, and that differed from its pin.
type pendingDefinition struct {
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	Canonical string `json:"definition"`
	Seen      int64  `json:"seen"`            // in Unix seconds
	InUse     bool   `json:"inUse,omitzero"`  // as in a definition
	Caller    string `json:"caller,omitzero"` // the ID of who saw it, where callers share the list
}

func (s pendingDefinition) age() time.Duration { return time.Since(time.Unix(s.Seen, 0)) }

// pendingKey keeps apart the servers of one name in different lock files. Replicas' files lie anywhere, and count as one.
func (l *Lock) pendingKey(server string) string {
	if l.isShared() {
		return pendingKeys + names.Digest(server)
	}
	path := l.path
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil { // The file itself may not exist yet.
		path = filepath.Join(dir, filepath.Base(path))
	}
	return pendingKeys + names.Digest(path+"\x00"+server)
}

// updatePending replaces a server's pending definitions, newest first, by what revise makes of them, and returns the outcome.
// Writers that race can lose one. It comes back with the next listing, and one precedes each refusal.
func (l *Lock) updatePending(ctx context.Context, server string, revise func([]pendingDefinition) []pendingDefinition) ([]pendingDefinition, error) {
	if l.Sightings == nil {
		return nil, nil
	}
	key := l.pendingKey(server)
	var before []pendingDefinition
	value, err := l.Sightings.Get(ctx, key)
	if err == nil {
		err = rawjson.Unmarshal(value, &before)
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	after := bounded(revise(recent(before)))
	if slices.Equal(before, after) {
		return after, nil
	}
	return after, l.Sightings.Put(ctx, key, rawjson.MustMarshal(after), pendingLife)
}

// recent returns a copy of the pending definitions that still count.
func recent(all []pendingDefinition) []pendingDefinition {
	return slices.DeleteFunc(slices.Clone(all), func(s pendingDefinition) bool {
		return s.age() >= pendingLife || !json.Valid([]byte(s.Canonical))
	})
}

// bounded returns as many of the first pending definitions as a list can hold.
func bounded(all []pendingDefinition) []pendingDefinition {
	size := 0
	for i, s := range all {
		size += len(s.Canonical)
		if size > catalog.MaxBytes || i == catalog.MaxEntries {
			return all[:i]
		}
	}
	return all
}

// withListing returns the earlier pending definitions, brought up to date with one caller's listing, of which some definitions differ from their pins.
//
// What is listed under a name replaces what that caller saw under it before, except a form with
// other parameters that the server took on while in use: it may go back and forth between them.
func withListing(earlier []pendingDefinition, k kind, caller string, listed, differing []definition) []pendingDefinition {
	offered := byName(listed)
	unseen := byName(differing)
	formsKept := map[string]int{}
	earlier = slices.DeleteFunc(earlier, func(s pendingDefinition) bool {
		now, isListed := offered[s.Name]
		if s.Kind != kinds[k].noun || s.Caller != caller || !isListed {
			return false
		}
		switch compare(k, []byte(s.Canonical), now.canonical) {
		case Changed, Compatible:
			formsKept[s.Name]++
			return !s.InUse || formsKept[s.Name] >= maxPendingOfAName
		case same:
			d, differs := unseen[s.Name]
			if differs && s.age() < pendingRenewal && (s.InUse || !d.inUse) {
				delete(unseen, s.Name)
				return false
			}
		}
		return true
	})
	var news []pendingDefinition
	for _, d := range differing {
		if _, isNews := unseen[d.name]; isNews {
			news = append(news, pendingDefinition{
				Kind: kinds[k].noun, Name: d.name, Canonical: string(d.canonical),
				Seen: time.Now().Unix(), InUse: d.inUse, Caller: caller,
			})
		}
	}
	return append(news, earlier...)
}

func byName(definitions []definition) map[string]definition {
	named := make(map[string]definition, len(definitions))
	for _, d := range definitions {
		named[d.name] = d
	}
	return named
}

// savePending leaves what a listing holds without approval for a review, whose own listing may lack it.
func (p *Pinned) savePending(ctx context.Context, s *view, k kind, j *judgement) {
	differing := slices.DeleteFunc(slices.Clone(j.definitions), func(d definition) bool { return j.verdicts[d.name].difference == same })
	if len(differing) == 0 && !j.against.hasLate(k) { // A late one that is as pinned again has a pending definition to drop.
		return
	}
	_, err := p.lock.updatePending(ctx, p.name, func(earlier []pendingDefinition) []pendingDefinition {
		return withListing(earlier, k, s.callerID, j.definitions, differing)
	})
	if err != nil && ctx.Err() == nil {
		s.log.names("could not keep what is withheld for review; a review will show only what a new connection lists", kinds[k].noun, j.withheld, "error", err)
	}
}
