package server_test

import (
	"context"
	"fmt"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server"
)

func ExamplePage() {
	mapHTML := "<!doctype html><title>Map</title>" // As a rule, from //go:embed.
	locate := func(context.Context, struct{}) (string, error) { return "Van 7 is at the depot.", nil }
	s := server.New("fleet")

	page := server.Page("map", mapHTML).
		CSP(server.CSP{Resources: []string{"https://*.tiles.example"}}).
		Permissions(server.Permissions{Geolocation: true}).
		Border(true)
	s.Add(
		server.Tool("show_vans", locate).Describe("Show where the vans are.").Page(page),
		server.Tool("refresh", locate).Describe("Give the latest positions.").ForPagesOnly(),
	)

	// This client draws no pages.
	for tool := range client.New(s).Tools(context.Background()) {
		fmt.Println(tool.Name, mcp.UIOf(tool.Meta).Page)
	}
	// Output: show_vans ui://fleet/map
}
