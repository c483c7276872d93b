package presets

import (
	"maps"
	"slices"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/internal/names"
)

// renamedLabels returns a labeling, under the tool's own name, for each renamed tool that the config labels by its new name.
// All has the config's labelings and then the preset's, which know only own names.
//
// A tool gets the labels of both names. Only a labeling that spells out the new name can lift any, and only those
// of a preset or of a later pattern that covers both names. So a rename alone never takes a label away.
func renamedLabels(s config.Server, all []guard.Labeling) (renamed []guard.Labeling) {
	first := func(labelings []guard.Labeling, name string) int {
		return slices.IndexFunc(labelings, func(l guard.Labeling) bool { return names.Match(l.Pattern, name) })
	}
	for _, own := range slices.Sorted(maps.Keys(s.Overrides)) {
		offered := s.Overrides.Offered(own)
		byNew := first(s.Labels, offered)
		if byNew < 0 || names.Match(all[byNew].Pattern, own) {
			continue
		}
		merged := all[byNew]
		if byOwn := first(all, own); byOwn >= 0 {
			kept := all[byOwn]
			isFallback := byOwn >= len(s.Labels) || names.Match(kept.Pattern, offered)
			if merged.Pattern != offered || !isFallback {
				merged.Labels |= kept.Labels
				if kept.Labels&guard.Outbound != 0 {
					merged.Route = kept.Route
				}
			}
		}
		merged.Pattern = own
		renamed = append(renamed, merged)
	}
	return renamed
}
