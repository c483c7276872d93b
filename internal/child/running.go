package child

import (
	"slices"
	"sync"
)

var running sync.Map // its keys are process ids

// Running returns the ids of the processes that [Start] has started and that have not ended, in order.
func Running() []int {
	var ids []int
	for id := range running.Range {
		ids = append(ids, id.(int))
	}
	slices.Sort(ids)
	return ids
}
