package protobuf_test

import (
	"context"
	"fmt"
	"log"

	"google.golang.org/protobuf/types/known/apipb"
	"google.golang.org/protobuf/types/known/typepb"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/protobuf"
	"github.com/toolbus-mcp/toolbus/server"
)

// A catalog stands for the implementation of a gRPC service.
type catalog struct{}

func (catalog) GetMethod(_ context.Context, req *apipb.Mixin) (*apipb.Method, error) {
	return &apipb.Method{Name: req.GetName(), ResponseStreaming: true, Syntax: typepb.Syntax_SYNTAX_PROTO3}, nil
}

func ExampleMessages() {
	var service catalog

	s := server.New("catalog", protobuf.Messages())
	s.Add(server.Tool("get_method", service.GetMethod).Describe("Looks up a method by name."))

	res, err := client.New(s).CallTool(context.Background(), "get_method", map[string]any{"name": "Watch"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(res.StructuredContent))
	// Output: {"name":"Watch","responseStreaming":true,"syntax":"SYNTAX_PROTO3"}
}
