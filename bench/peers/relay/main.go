// Command relay is the gateway baseline: the thinnest gateway that mark3labs/mcp-go, the faster
// Go SDK, allows. It serves the tools of one stdio server over HTTP, with no guard and no log.
//
//	relay -http ADDR COMMAND [ARG ...]
package main

import (
	"context"
	"flag"
	"log"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/toolbus-mcp/toolbus/bench/workload"
)

func main() {
	flag.Parse()
	ctx := context.Background()
	upstream, err := client.NewStdioMCPClient(flag.Arg(0), nil, flag.Args()[1:]...)
	if err != nil {
		log.Fatal(err)
	}
	var hello mcp.InitializeRequest
	hello.Params.ClientInfo = mcp.Implementation{Name: "relay", Version: "1"}
	if _, err := upstream.Initialize(ctx, hello); err != nil {
		log.Fatal(err)
	}
	listed, err := upstream.ListTools(ctx, mcp.ListToolsRequest{})
	if err != nil {
		log.Fatal(err)
	}
	s := server.NewMCPServer("relay", "1", server.WithToolCapabilities(false))
	for _, tool := range listed.Tools {
		s.AddTool(tool, func(ctx context.Context, in mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			var out mcp.CallToolRequest
			out.Params.Name, out.Params.Arguments = in.Params.Name, in.Params.Arguments
			return upstream.CallTool(ctx, out)
		})
	}
	log.Fatal(server.NewStreamableHTTPServer(s).Start(*workload.Addr))
}
