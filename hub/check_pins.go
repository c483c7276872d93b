package hub

import (
	"context"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/guard/pin"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// CheckPins starts s afresh, and returns how it differs from its pins, as [pin.Lock.Check] does. It pins nothing.
func (h *Hub) CheckPins(ctx context.Context, s config.Server) (changes []pin.Change, err error) {
	if h.guards == nil {
		return nil, errNoGateway
	}
	h.guards.AddSecrets(s.Credentials.Values()...) // The entry may be newer than the last reload.
	_, err = h.reviewAfresh(ctx, s, func(ctx context.Context, conn mcp.Handler) (_ []*pin.Review, err error) {
		changes, err = h.guards.pins.Check(ctx, s.Name, conn)
		return nil, err
	})
	return changes, err
}
