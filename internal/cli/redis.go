package cli

import (
	"github.com/redis/go-redis/v9/logging"

	"github.com/toolbus-mcp/toolbus/internal/config"
	"github.com/toolbus-mcp/toolbus/redis"
)

// openRedis sets a.redis if c names one. It is closed when the command ends.
func (a *app) openRedis(c *config.Config) error {
	if c.Redis.Problem != nil {
		return usagef("%w", c.Redis.Problem)
	}
	if c.Redis.URL == "" || a.redis != nil {
		return nil
	}
	a.screen.secrets.add(c.Redis.Secrets...)
	client, err := redis.Open(c.Redis.URL)
	if err != nil {
		return usagef("%s: %w", c.Path, err)
	}
	logging.Disable() // The library writes past the screen, and only what the client reports anyway.
	client.Logger = a.screen.logger()
	a.redis, a.redisURL = client, c.Redis.URL
	return nil
}
