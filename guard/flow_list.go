package guard

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// A FlowState is what one caller has received, in one session or conversation.
type FlowState struct {
	ID        string // for [Guard.ClearFlowState]; it changes with what was received
	Caller    string // its subject
	InSession bool   // it ends with a host's session
	Expires   time.Time

	Untrusted, Private []string // the first few calls from which each has come
	Allowed            []string // destinations, see [ForSession]
}

// A storedFlow is a FlowState with its place in the store.
type storedFlow struct {
	FlowState
	key   string
	value []byte
}

// FlowStates returns the flow state of every Guard with the same store, in the order of the callers' names.
func (g *Guard) FlowStates(ctx context.Context) ([]FlowState, error) {
	flows, err := g.storedFlows(ctx)
	var states []FlowState
	for _, flow := range flows {
		states = append(states, flow.FlowState)
	}
	return states, err
}

// ClearFlowState is [Guard.ClearFlow] for one of [Guard.FlowStates]. It fails if that has received more since it was listed.
func (g *Guard) ClearFlowState(ctx context.Context, id string) error {
	flows, err := g.storedFlows(ctx)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(flows, func(f storedFlow) bool { return f.ID == id }); i >= 0 {
		if cleared, err := g.flows.Swap(ctx, flows[i].key, flows[i].value, nil); cleared || err != nil {
			return err
		}
	}
	return errors.New("that flow state has changed or ended meanwhile; look at it again")
}

func (g *Guard) storedFlows(ctx context.Context) ([]storedFlow, error) {
	keys, err := g.flows.Keys(ctx, flowKeys)
	if err != nil {
		return nil, err
	}
	var flows []storedFlow
	for batch := range slices.Chunk(keys, 1000) {
		values, err := g.flows.Read(ctx, batch...)
		if err != nil {
			return nil, err
		}
		for i, value := range values {
			var record flowRecord
			if rawjson.Unmarshal(value, &record) == nil && time.Now().Before(record.Expires) {
				flows = append(flows, storedFlow{record.state(batch[i]), batch[i], value})
			}
		}
	}
	slices.SortFunc(flows, func(a, b storedFlow) int {
		return cmp.Or(cmp.Compare(a.Caller, b.Caller), cmp.Compare(a.key, b.key))
	})
	return flows, nil
}

func (r *flowRecord) state(key string) FlowState {
	return FlowState{
		ID:        keyPart(key, r.Received.describe()),
		Caller:    r.Subject,
		InSession: strings.HasPrefix(key, flowKeys+"session/"),
		Expires:   r.Expires,
		Untrusted: r.Received.Untrusted,
		Private:   r.Received.Private,
		Allowed:   r.Allowed,
	}
}
