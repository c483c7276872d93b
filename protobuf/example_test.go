package protobuf_test

import (
	"context"
	"fmt"
	"log"

	"google.golang.org/protobuf/types/known/typepb"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/protobuf"
	"github.com/toolbus-mcp/toolbus/server"
)

// A catalog stands for the implementation of a gRPC service.
type catalog struct{}

func (catalog) GetField(_ context.Context, req *typepb.Field) (*typepb.Field, error) {
	return &typepb.Field{Kind: typepb.Field_TYPE_INT64, Name: req.GetName(), JsonName: "userId"}, nil
}

func ExampleMessages() {
	var service catalog

	s := server.New("catalog", protobuf.Messages())
	s.Add(server.Tool("get_field", service.GetField).Describe("Looks up a field by name."))

	res, err := client.New(s).CallTool(context.Background(), "get_field", map[string]any{"name": "user_id"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(res.StructuredContent))
	// Output: {"kind":"TYPE_INT64","name":"user_id","jsonName":"userId"}
}
