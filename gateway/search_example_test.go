package gateway_test

import (
	"context"
	"fmt"
	"log"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/server"
)

func ExampleSearch() {
	type ticket struct {
		ID int `json:"id"`
	}
	ops := server.New("ops")
	ops.Add(server.Tool("get_ticket", func(context.Context, ticket) (string, error) { return "open", nil }).Describe("Show a ticket."))

	g := gateway.New(gateway.Config{Search: gateway.Search{Mode: gateway.SearchOn, ReadOnly: []string{"ops__get_*"}}})
	defer g.Close()
	if err := g.Mount(gateway.Server{Name: "ops", Handler: ops}); err != nil {
		log.Fatal(err)
	}
	res, err := client.New(g).CallTool(context.Background(), gateway.FindTools, map[string]string{"query": "tickets"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(res.Text())
	// Output: {"tools":[{"name":"ops__get_ticket","description":"Show a ticket.","signature":"{id: integer}","call":"call_read_tool"}]}
}
