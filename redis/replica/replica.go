// Package replica makes a server one of several behind a load balancer. It is
// apart from package redis, so that programs without a server need not link one.
package replica

import (
	"context"

	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/redis"
	"github.com/toolbus-mcp/toolbus/server"
)

// Join sets the Store, Bus and SharedKey of a server's config, and the Store and
// Bus of its endpoint, to those on the Redis at url. A StateKey that is set stays
// in force. With an empty url, Join does nothing.
//
// A Redis that is down is logged, and is no error: what needs it is refused until it is up.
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
		config.SharedKey = shared.Key
	}
	shared.Ping(ctx) // The operator hears of a wrong URL now, and the first request does not wait.
	config.Store, config.Bus = shared.Store(), shared.Bus()
	endpoint.Store, endpoint.Bus = config.Store, config.Bus
	return nil
}
