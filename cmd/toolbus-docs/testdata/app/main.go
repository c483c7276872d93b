package main

import (
	"context"
	"fmt"
	"log"

	"example.com/app/shop"

	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server"
)

//go:generate go run github.com/toolbus-mcp/toolbus/cmd/toolbus-docs

// greet says hello.
func greet(ctx context.Context, in struct {
	Name string // Whom to greet.
}) (string, error) {
	return in.Name, nil
}

func main() {
	s := server.New("shop", docs)
	s.Add(server.Tool("greet", greet), server.Tool("find", new(shop.Store).Find))
	res, err := s.ServeMCP(context.Background(), &mcp.Request{Method: mcp.MethodListTools})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s", res.Fields.Get("tools"))
}
