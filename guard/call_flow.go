package guard

import (
	"context"

	"github.com/toolbus-mcp/toolbus/mcp"
)

// enter returns why the flow of data wants approval, if it does. Otherwise, if the
// call is ready to go, its labels count from now: before any of its progress,
// questions or errors can reach the caller, and for every call that runs beside it.
func (c *call) enter(ctx context.Context, ready bool) (danger string, err error) {
	if c.labels == 0 {
		return "", nil
	}
	check := c.labels&Outbound != 0 && c.Approved&byFlow == 0 && !c.Sent
	if ready && c.guard.sharesFlow(ctx) {
		return c.guard.stepFlow(ctx, check, c.subject.String(), c.labels)
	}
	if check {
		if c.labels&received != 0 {
			c.guard.flowing.Lock()
			defer c.guard.flowing.Unlock()
		}
		if danger, err = c.guard.danger(ctx); danger != "" || err != nil {
			return danger, err
		}
	}
	if !ready {
		return "", nil
	}
	return "", c.guard.expose(ctx, c.subject.String(), c.labels)
}

// receive counts the labels again as the answer arrives, since a person may have cleared them meanwhile.
func (c *call) receive(ctx context.Context, res *mcp.Result) error {
	if c.labels&received == 0 {
		if c.guard.config.Shared != nil && len(c.Labels) > 0 && res != nil && res.Type == mcp.TaskCreated {
			c.rememberTask(ctx, res.Fields, origin{}) // If this fails, the task counts as labelled: see exposeTask.
		}
		return nil
	}
	if res != nil && res.Type == mcp.TaskCreated {
		if err := c.rememberTask(ctx, res.Fields, origin{c.subject.String(), c.labels}); err != nil {
			return err
		}
	}
	return c.guard.expose(ctx, c.subject.String(), c.labels)
}
