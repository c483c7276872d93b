package console

import (
	"context"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// followLists counts the changes to the gateway's lists until ctx is done, so that a page knows when to fetch them again.
func (c *console) followLists(ctx context.Context) {
	listener := client.New(c.Gateway)
	for _, err := range listener.Listen(operator(ctx), mcp.Subscription{Tools: true, Prompts: true, Resources: true}) {
		if err == nil {
			c.listChanges.Add(1)
		} else if ctx.Err() == nil {
			c.Logger.Warn("the console no longer hears of changes to lists", "error", c.describe(err))
		}
	}
}
