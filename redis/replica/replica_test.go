package replica_test

import (
	"errors"
	"net"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/redis"
	"github.com/toolbus-mcp/toolbus/redis/replica"
	"github.com/toolbus-mcp/toolbus/server"
)

func TestJoinWhileRedisIsDown(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	l.Close()
	err = replica.Join(t.Context(), "redis://"+l.Addr().String(), &server.Config{}, &mcphttp.Server{})
	if !errors.Is(err, redis.ErrDown) || !strings.Contains(err.Error(), "start Redis") {
		t.Errorf("got %v, want the cause and the cure", err)
	}
}
