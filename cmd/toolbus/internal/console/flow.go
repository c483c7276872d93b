package console

import (
	"context"
	"time"
)

type shownFlow struct {
	ID        string    `json:"id"`
	Caller    string    `json:"caller"`
	InSession bool      `json:"inSession"`
	Expires   time.Time `json:"expires"`
	Untrusted []string  `json:"untrusted"`
	Private   []string  `json:"private"`
	Allowed   []string  `json:"allowed"`
}

func (c *console) flows(ctx context.Context, _ struct{}) ([]shownFlow, error) {
	states, err := c.Guard.FlowStates(ctx)
	var shown []shownFlow
	for _, state := range states {
		shown = append(shown, shownFlow(state))
	}
	return shown, err
}

func (c *console) clearFlow(ctx context.Context, in choice) (struct{}, error) {
	return struct{}{}, c.Guard.ClearFlowState(ctx, in.ID)
}
