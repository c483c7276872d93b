package server_test

import (
	"context"
	"fmt"
	"log"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server"
)

func ExampleResult() {
	type Sales struct {
		Cents int `json:"cents"`
	}
	sales := func(ctx context.Context, in struct{}) (server.Result[Sales], error) {
		return server.Result[Sales]{
			Value:   Sales{Cents: 1250},
			Text:    "Today's sales are $12.50.",
			Content: []mcp.Content{mcp.Link(mcp.Resource{URI: "till://receipts", Name: "Receipts"})},
			Meta:    map[string]any{"com.example/till": 3},
		}, nil
	}
	s := server.New("till")
	s.Add(server.Tool("sales", sales).Describe("Add up today's sales."))

	res, err := client.New(s).CallTool(context.Background(), "sales", nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(res.Text(), string(res.StructuredContent))
	// Output: Today's sales are $12.50. {"cents":1250}
}
