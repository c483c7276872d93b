package pin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// ErrNotPinned is the error of [Lock.Check] for a server that has no pins.
var ErrNotPinned = errors.New("the server has no pins to compare with")

// Check lists a server, and returns how it differs from the pins under a name. It is [Lock.Review] for
// a test: it writes nothing, leaves out what only a gateway saw, and fails where it cannot compare all that is pinned.
// What is [Change.FirstUse] counts only if l is Frozen. [Change.Breaks] and [Change.Reasons] judge the changes.
func (l *Lock) Check(ctx context.Context, name string, h mcp.Handler) ([]Change, error) {
	record := l.record(name)
	if record == nil {
		return nil, ErrNotPinned
	}
	o, err := l.newSource(name, catalog.NewSource(h), l.logger().With("server", name), nil).wholeOffer(ctx, record)
	if err != nil {
		return nil, err
	}
	for k := range instructionsKind + 1 {
		if o.refused[k] != nil && len(record.pinned(k)) > 0 {
			return nil, fmt.Errorf("listing %ss: %w", kinds[k].noun, o.refused[k])
		}
	}
	changes := record.changesIn(o, [len(kinds)][]pendingDefinition{})
	return slices.DeleteFunc(changes, func(c Change) bool { return c.FirstUse && !l.Frozen }), nil
}
