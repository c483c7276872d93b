// Command mcpgo serves the workload with mark3labs/mcp-go, input validation on.
package main

import (
	"context"
	"flag"
	"log"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/toolbus-mcp/toolbus/bench/workload"
)

func main() {
	flag.Parse()
	s := server.NewMCPServer("mcpgo", "1", server.WithToolCapabilities(false), server.WithInputSchemaValidation())
	for _, name := range workload.SearchNames() {
		tool := mcp.NewTool(name, mcp.WithDescription(workload.SearchDoc),
			mcp.WithInputSchema[workload.SearchArgs](), mcp.WithOutputSchema[workload.SearchResult]())
		s.AddTool(tool, mcp.NewStructuredToolHandler(search))
	}
	s.AddTool(mcp.NewTool("echo", mcp.WithDescription("Send the text back."), mcp.WithInputSchema[workload.EchoArgs]()),
		mcp.NewTypedToolHandler(echo))

	if *workload.Addr == "" {
		if err := server.ServeStdio(s); err != nil {
			log.Fatal(err)
		}
		return
	}
	log.Fatal(server.NewStreamableHTTPServer(s).Start(*workload.Addr))
}

func search(_ context.Context, _ mcp.CallToolRequest, args workload.SearchArgs) (workload.SearchResult, error) {
	return workload.Search(args), nil
}

func echo(_ context.Context, _ mcp.CallToolRequest, args workload.EchoArgs) (*mcp.CallToolResult, error) {
	return mcp.NewToolResultText(args.Text), nil
}
