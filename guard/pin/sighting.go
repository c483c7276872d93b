package pin

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/listing"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/rawjson"
	"github.com/toolbus-mcp/toolbus/store"
)

const (
	// sightingKeys starts the key of one server's sightings. The number is the version of their layout.
	sightingKeys = "pin-sightings1/"

	sightingLife    = 24 * time.Hour
	sightingRenewal = time.Hour // how old one must be for its time alone to be worth a write
)

// A sighting is a definition that a server in use offered, and that differed from its pin.
type sighting struct {
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	Canonical string `json:"definition"`
	Seen      int64  `json:"seen"` // in Unix seconds
}

func (s sighting) age() time.Duration { return time.Since(time.Unix(s.Seen, 0)) }

// sightingKey keeps apart the servers of one name in different lock files. Replicas' files lie anywhere, and count as one.
func (l *Lock) sightingKey(server string) string {
	if l.isShared() {
		return sightingKeys + names.Digest(server)
	}
	path := l.path
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil { // The file itself may not exist yet.
		path = filepath.Join(dir, filepath.Base(path))
	}
	return sightingKeys + names.Digest(path+"\x00"+server)
}

// reviseSightings replaces a server's sightings, newest first, by what revise makes of them, and returns the outcome.
// Writers that race can lose one. It comes back with the next listing, and one precedes each refusal.
func (l *Lock) reviseSightings(ctx context.Context, server string, revise func([]sighting) []sighting) ([]sighting, error) {
	if l.Sightings == nil {
		return nil, nil
	}
	key := l.sightingKey(server)
	var before []sighting
	value, err := l.Sightings.Get(ctx, key)
	if err == nil {
		err = rawjson.Unmarshal(value, &before)
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	after := revise(slices.DeleteFunc(slices.Clone(before), func(s sighting) bool {
		return s.age() >= sightingLife || !json.Valid([]byte(s.Canonical))
	}))
	size := 0
	for i, s := range after {
		if size += len(s.Canonical); size > listing.MaxBytes || i == listing.MaxEntries {
			after = after[:i]
			break
		}
	}
	if slices.Equal(before, after) {
		return after, nil
	}
	return after, l.Sightings.Put(ctx, key, rawjson.MustMarshal(after), sightingLife)
}

// noteSightings leaves what a listing holds without approval for a review, whose own listing may lack it.
func (p *Pinned) noteSightings(ctx context.Context, k kind, j *judgement) {
	unapproved := map[string][]byte{}
	for _, d := range j.definitions {
		if j.verdicts[d.name].difference != same {
			unapproved[d.name] = d.canonical
		}
	}
	if len(unapproved) == 0 && len(j.against.late(k)) == 0 { // A late one that is as pinned again has a sighting to drop.
		return
	}
	_, err := p.lock.reviseSightings(ctx, p.name, func(earlier []sighting) []sighting {
		earlier = slices.DeleteFunc(earlier, func(s sighting) bool {
			if s.Kind != kinds[k].noun || j.verdicts[s.Name].offered == nil {
				return false
			}
			stands := s.age() < sightingRenewal && string(unapproved[s.Name]) == s.Canonical
			if stands {
				delete(unapproved, s.Name)
			}
			return !stands
		})
		var news []sighting
		for _, d := range j.definitions {
			if unapproved[d.name] != nil {
				news = append(news, sighting{kinds[k].noun, d.name, string(d.canonical), time.Now().Unix()})
			}
		}
		return append(news, earlier...)
	})
	if err != nil && ctx.Err() == nil {
		p.warn("could not keep what is withheld for review; a review will show only what a new connection lists", kinds[k].noun, j.withheld, "error", err)
	}
}
