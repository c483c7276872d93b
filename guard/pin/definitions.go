package pin

import (
	"encoding/json"
	"maps"
	"slices"
)

// Definitions returns copies of a server's pins, in the order of their names, by [Change.Kind].
// It asks no server, and leaves out the kinds that have no pins.
func (l *Lock) Definitions(server string) map[string][]json.RawMessage {
	record, definitions := l.record(server), map[string][]json.RawMessage{}
	for k := range instructionsKind + 1 {
		noun, pinned := kinds[k].noun, record.pinned(k)
		for _, name := range slices.Sorted(maps.Keys(pinned)) {
			definitions[noun] = append(definitions[noun], slices.Clone(pinned[name]))
		}
	}
	return definitions
}
