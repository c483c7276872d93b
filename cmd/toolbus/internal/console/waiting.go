package console

import (
	"context"
	"slices"
	"time"

	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/internal/names"
)

type waitingCall struct {
	ID       string    `json:"id"`
	Tool     string    `json:"tool"`
	Caller   string    `json:"caller"`
	Time     time.Time `json:"time"`
	Question string    `json:"question"`
}

// waiting returns the calls that wait for a person, and those that wait only for their client to repeat them.
func (c *console) waiting(ctx context.Context) (waiting, approved []waitingCall, err error) {
	held, err := c.Guard.Waiting(ctx)
	if err != nil {
		return nil, nil, err
	}
	granted, err := c.Guard.Approved(ctx)
	held = slices.DeleteFunc(held, func(call guard.Approval) bool { // It was approved between the two readings.
		return slices.ContainsFunc(granted, func(other guard.Approval) bool { return other.ID == call.ID })
	})
	return showCalls(held), showCalls(granted), err
}

func showCalls(calls []guard.Approval) (shown []waitingCall) {
	for _, call := range calls {
		shown = append(shown, waitingCall{call.ID, call.Server + names.Separator + call.Name, call.Caller, call.Time, call.Question()})
	}
	return shown
}

// A choice names what a person has decided about.
type choice struct {
	ID string `json:"id"`
}

func (c *console) approveCall(ctx context.Context, in choice) (struct{}, error) {
	_, err := c.Guard.ApproveCall(ctx, in.ID)
	return struct{}{}, err
}

func (c *console) declineCall(ctx context.Context, in choice) (struct{}, error) {
	return struct{}{}, c.Guard.DeclineCall(ctx, in.ID)
}
