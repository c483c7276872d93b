package host

import (
	"context"
	"slices"

	"github.com/toolbus-mcp/toolbus/gateway"
)

// scope has the gateway leave out the servers that are off, and search where the model could not take every tool.
// It leaves large results to the conversation, which saves them.
// If findable is not nil, a list adds to it the tools that only a search finds.
func (c *Conversation) scope(off []string, findable *[]string) gateway.Scope {
	s := gateway.Scope{Off: off, MaxTools: c.host.config.Model.Info().MaxTools - 1} // One place is ReadResultTool's.
	s.Results = func(handle string) (string, bool) {
		large, found := c.largeResult(handle)
		return large.Text, found
	}
	if findable != nil {
		s.Unlisted = func(name string) { *findable = append(*findable, name) }
	}
	return s
}

// findAgain brings up to date which of a server's tools a search finds.
func (c *Conversation) findAgain(ctx context.Context, server string) error {
	var all []string
	if _, err := collect(c.host.client.Tools(gateway.WithScope(ctx, c.scope(c.snapshot().Off, &all)))); err != nil {
		return err
	}
	c.update(func(s *state) {
		s.Findable = slices.Concat(
			slices.DeleteFunc(slices.Clone(s.Findable), func(name string) bool { return belongs(name, server) }),
			slices.DeleteFunc(all, func(name string) bool { return !belongs(name, server) }))
	})
	return nil
}
