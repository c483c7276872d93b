package pin

import "context"

// Sighted returns the unapproved definitions that a server in use has offered to any process with the same
// [Lock.Sightings], since its last review. It does not contact the server. The changes have no findings.
func (l *Lock) Sighted(ctx context.Context, name string) ([]Change, error) {
	pending, err := l.updatePending(ctx, name, func(all []pendingDefinition) []pendingDefinition { return all })
	record := l.record(name)
	var changes []Change
	for _, p := range pending {
		for k := range kind(len(kinds)) {
			if kinds[k].noun != p.Kind {
				continue
			}
			if c := record.changeTo(k, p.Name, []byte(p.Canonical), wordingFor(p.Caller)); c.Difference != same {
				changes = append(changes, c)
			}
		}
	}
	return changes, err
}

// Stamp changes whenever a server's pins in the lock file do.
func (l *Lock) Stamp(name string) string { return l.record(name).stamp() }
