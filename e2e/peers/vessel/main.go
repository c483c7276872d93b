// Vessel is a server with every default limit, and features that take or give as much as they are told to.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/toolbus-mcp/toolbus"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server"
)

type amount struct {
	N int `json:"n"`
}

type name struct {
	Name string `json:"name"`
}

func main() {
	s := server.New("vessel")
	s.Add(
		server.RawTool(mcp.Tool{Name: "take", Description: "Take anything.", InputSchema: []byte(`{"type":"object"}`)}, take),
		server.Tool("hang", hang).Describe("Report progress, and wait to be cancelled.").Task(server.TaskOptional),
		server.Tool("blobs", blobs).Describe("Give n images."),
		server.Tool("ask", ask).Describe("Ask n questions, one after the other."),
		server.Resource("note://{name}", func(context.Context, name) (string, error) { return "read", nil }),
	)
	prompts, _ := strconv.Atoi(os.Getenv("PROMPTS"))
	var more []server.Feature
	for i := range prompts {
		more = append(more, server.Prompt(fmt.Sprint("p", i), func(context.Context, struct{}) (string, error) { return "", nil }))
	}
	s.Add(more...)
	toolbus.Main(s)
}

func take(context.Context, json.RawMessage) (*mcp.ToolResult, error) {
	return new(mcp.ToolResult), nil
}

func hang(ctx context.Context, _ struct{}) (string, error) {
	server.Progress(ctx, 1, 2, "")
	<-ctx.Done()
	return "", ctx.Err()
}

func blobs(_ context.Context, in amount) ([]mcp.Content, error) {
	return slices.Repeat([]mcp.Content{mcp.Image([]byte("x"), "image/png")}, in.N), nil
}

func ask(ctx context.Context, in amount) (string, error) {
	for i := range in.N {
		if err := server.Confirm(ctx, fmt.Sprint("Go on to ", i, "?")); err != nil {
			return "", err
		}
	}
	return "done", nil
}
