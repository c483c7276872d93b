package mcptest_test

import (
	"context"
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/server"
)

func ExampleRun() {
	var t *testing.T // the parameter of your test function

	s := server.New("status")
	s.Add(server.Tool("check", func(context.Context, struct{}) (string, error) {
		return "all is well", nil
	}).Describe("Check the service."))

	mcptest.Run(t, s, func(t *testing.T, conn mcp.Handler) {
		got, err := client.Call[string](t.Context(), client.New(conn), "check", nil)
		if got != "all is well" || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
	})
}
