// Command gosdk serves the workload with the official Go SDK, in its fastest settings.
package main

import (
	"context"
	"flag"
	"log"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbus-mcp/toolbus/bench/workload"
)

func main() {
	flag.Parse()
	s := mcp.NewServer(&mcp.Implementation{Name: "gosdk", Version: "1"},
		&mcp.ServerOptions{SchemaCache: mcp.NewSchemaCache(), PageSize: 100_000})
	for _, name := range workload.SearchNames() {
		mcp.AddTool(s, &mcp.Tool{Name: name, Description: workload.SearchDoc}, search)
	}
	mcp.AddTool(s, &mcp.Tool{Name: "echo", Description: "Send the text back."}, echo)

	if *workload.Addr == "" {
		if err := s.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
			log.Fatal(err)
		}
		return
	}
	// One handler of this SDK keeps sessions or speaks 2026-07-28, never both.
	get := func(*http.Request) *mcp.Server { return s }
	modern := mcp.NewStreamableHTTPHandler(get, &mcp.StreamableHTTPOptions{JSONResponse: true, Stateless: true})
	legacy := mcp.NewStreamableHTTPHandler(get, &mcp.StreamableHTTPOptions{JSONResponse: true})
	http.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Protocol-Version") >= "2026-07-28" {
			modern.ServeHTTP(w, r)
			return
		}
		legacy.ServeHTTP(w, r)
	})
	log.Fatal(http.ListenAndServe(*workload.Addr, nil))
}

func search(_ context.Context, _ *mcp.CallToolRequest, args workload.SearchArgs) (*mcp.CallToolResult, workload.SearchResult, error) {
	return nil, workload.Search(args), nil
}

func echo(_ context.Context, _ *mcp.CallToolRequest, args workload.EchoArgs) (*mcp.CallToolResult, any, error) {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: args.Text}}}, nil, nil
}
