// Package replica makes a server one of several behind a load balancer. It is
// apart from package redis, so that programs without a server need not link one.
package replica

import (
	"context"
	"fmt"

	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/redis"
	"github.com/toolbus-mcp/toolbus/server"
)

// Join sets the Store, Bus and StateKey of a server's config, and the Store and
// Bus of its endpoint, to those on the Redis at url. A StateKey that is set stays;
// without one, Redis must be up. With an empty url, Join does nothing.
//
// The connection lasts as long as the process. To end it sooner, use [redis.Open].
func Join(ctx context.Context, url string, config *server.Config, endpoint *mcphttp.Server) error {
	if url == "" {
		return nil
	}
	shared, err := redis.Open(url)
	if err != nil {
		return err
	}
	shared.Logger = config.Logger
	if len(config.StateKey) == 0 {
		if config.StateKey, err = shared.Key(ctx); err != nil {
			shared.Close()
			return fmt.Errorf("a replica needs Redis at its start, to read the key that all share; start Redis or correct its URL, then try again: %w", err)
		}
	}
	config.Store, config.Bus = shared.Store(), shared.Bus()
	endpoint.Store, endpoint.Bus = config.Store, config.Bus
	return nil
}
