package replica_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/internal/testkit/redistest"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/redis/replica"
	"github.com/toolbus-mcp/toolbus/server"
)

func TestReplicasThatStartWhileRedisIsDown(t *testing.T) {
	redis := redistest.Start(t)
	redis.Kill()
	join := func() *server.Server {
		config := server.Config{Logger: slog.New(slog.DiscardHandler)}
		if err := replica.Join(t.Context(), redis.URL, &config, &mcphttp.Server{}); err != nil {
			t.Fatal(err)
		}
		done := func(context.Context, struct{}) (string, error) { return "done", nil }
		s := server.New("ops", config)
		s.Add(server.Tool("plain", done).Describe("Act."), server.Tool("asking", done).Describe("Ask, and act.").Confirm("Sure?"))
		return s
	}
	asker, other := join(), join()
	c := client.New(mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		if req.State != "" {
			return other.ServeMCP(ctx, req)
		}
		return asker.ServeMCP(ctx, req)
	}))
	c.Elicit = func(context.Context, *mcp.Elicitation) (*mcp.ElicitResult, error) {
		return &mcp.ElicitResult{Action: mcp.Accept, Content: mcp.Object{{Name: "confirm", Value: []byte("true")}}}, nil
	}
	call := func(tool string) string {
		res, err := c.CallTool(t.Context(), tool, nil)
		if err != nil {
			return err.Error()
		}
		return res.Text()
	}

	if plain, asking := call("plain"), call("asking"); plain != "done" || !strings.Contains(asking, "try again later") {
		t.Errorf("without Redis, a plain call gave %q and one that asks %q", plain, asking)
	}
	redis.Restart()
	for deadline := time.Now().Add(time.Minute); ; <-time.After(10 * time.Millisecond) {
		if said := call("asking"); said == "done" {
			break
		} else if time.Now().After(deadline) {
			t.Fatalf("with Redis back: %s", said)
		}
	}
}
