package main

import (
	"context"
	"encoding/base64"
	"errors"
	"path"
	"runtime"

	"github.com/mark3labs/mcp-go/client"
	mcptransport "github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

func runMCPGo(s *server.MCPServer, addr string) error {
	if addr == "" {
		return server.ServeStdio(s)
	}
	return server.NewStreamableHTTPServer(s).Start(addr)
}

// serveMCPGo validates no arguments, which is this SDK's default.
func serveMCPGo(addr string, templates int) error {
	contents := func(uri, text string) []mcp.ResourceContents {
		return []mcp.ResourceContents{mcp.TextResourceContents{URI: uri, MIMEType: "text/plain", Text: text}}
	}
	s := server.NewMCPServer("bench", "1")
	s.AddTool(mcp.NewTool(depthTool), mcp.NewTypedToolHandler(func(_ context.Context, _ mcp.CallToolRequest, in tree) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText(in.depth()), nil
	}))
	s.AddTool(mcp.NewTool(imageTool), mcp.NewTypedToolHandler(func(_ context.Context, _ mcp.CallToolRequest, in amount) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{mcp.NewImageContent(base64.StdEncoding.EncodeToString(picture(in.N)), "image/png")}}, nil
	}))
	s.AddTool(mcp.NewTool(progressTool), mcp.NewTypedToolHandler(func(ctx context.Context, req mcp.CallToolRequest, in amount) (*mcp.CallToolResult, error) {
		for i := 0; i < in.N; {
			step := map[string]any{"progressToken": req.Params.Meta.ProgressToken, "progress": i + 1, "total": in.N, "message": "working"}
			switch err := s.SendNotificationToClient(ctx, "notifications/progress", step); {
			case err == nil:
				i++
			case errors.Is(err, server.ErrNotificationChannelBlocked): // It drops what its queue has no room for.
				runtime.Gosched()
			default:
				return nil, err
			}
		}
		return mcp.NewToolResultText("done"), nil
	}))
	s.AddResourceTemplate(mcp.NewResourceTemplate(textTemplate, textTemplate), func(_ context.Context, req mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
		text, err := linesOf(path.Base(req.Params.URI))
		return contents(req.Params.URI, text), err
	})
	s.AddPrompt(mcp.NewPrompt(reviewPrompt, mcp.WithArgument("code", mcp.RequiredArgument())), func(_ context.Context, req mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		return mcp.NewGetPromptResult("", []mcp.PromptMessage{mcp.NewPromptMessage(mcp.RoleUser, mcp.NewTextContent(review(req.Params.Arguments["code"])))}), nil
	})
	for i := range templates {
		s.AddResourceTemplate(mcp.NewResourceTemplate(tableTemplate(i), tableTemplate(i), mcp.WithTemplateMIMEType("text/plain")), func(_ context.Context, req mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
			return contents(req.Params.URI, tableRow(i, path.Base(req.Params.URI))), nil
		})
	}
	return runMCPGo(s, addr)
}

func relayMCPGo(addr string, upstream target) error {
	ctx := context.Background()
	c, err := dialMCPGo(ctx, upstream)
	if err != nil {
		return err
	}
	defer c.Close()
	listed, err := c.ListTools(ctx, mcp.ListToolsRequest{})
	if err != nil {
		return err
	}
	s := server.NewMCPServer("relay", "1")
	for _, tool := range listed.Tools {
		s.AddTool(tool, func(ctx context.Context, req mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return c.CallTool(ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: req.Params.Name, Arguments: req.Params.Arguments}})
		})
	}
	return runMCPGo(s, addr)
}

func dialMCPGo(ctx context.Context, t target) (c *client.Client, err error) {
	if t.url != "" {
		c, err = client.NewStreamableHttpClient(t.url, mcptransport.WithHTTPBasicClient(pooledClient()), mcptransport.WithHTTPMaxMessageBytes(largeBytes))
	} else {
		c, err = client.NewStdioMCPClient(t.command[0], t.env, t.command[1:]...)
	}
	if err != nil {
		return nil, err
	}
	if err := c.Start(ctx); err != nil {
		return nil, err
	}
	_, err = c.Initialize(ctx, mcp.InitializeRequest{Params: mcp.InitializeParams{ClientInfo: mcp.Implementation{Name: "bench", Version: "1"}}})
	return c, err
}

type mcpGoSession struct {
	*client.Client
	wantsProgress bool
}

func connectMCPGo(ctx context.Context, t target, onProgress func()) (session, error) {
	c, err := dialMCPGo(ctx, t)
	if err == nil && onProgress != nil {
		c.OnNotification(func(n mcp.JSONRPCNotification) {
			if n.Method == "notifications/progress" {
				onProgress()
			}
		})
	}
	return mcpGoSession{c, onProgress != nil}, err
}

func mcpGoBlock[T mcp.Content](ctx context.Context, s mcpGoSession, tool string, arguments any) (block T, err error) {
	params := mcp.CallToolParams{Name: tool, Arguments: arguments}
	if s.wantsProgress {
		params.Meta = &mcp.Meta{ProgressToken: "p"}
	}
	res, err := s.CallTool(ctx, mcp.CallToolRequest{Params: params})
	if err != nil {
		return block, err
	}
	return sole[T](res.Content)
}

func (s mcpGoSession) text(ctx context.Context, tool string, arguments any) (string, error) {
	block, err := mcpGoBlock[mcp.TextContent](ctx, s, tool, arguments)
	return block.Text, err
}

func (s mcpGoSession) image(ctx context.Context, arguments any) ([]byte, error) {
	block, err := mcpGoBlock[mcp.ImageContent](ctx, s, imageTool, arguments)
	if err != nil {
		return nil, err
	}
	return base64.StdEncoding.DecodeString(block.Data)
}

func (s mcpGoSession) read(ctx context.Context, uri string) (string, error) {
	res, err := s.ReadResource(ctx, mcp.ReadResourceRequest{Params: mcp.ReadResourceParams{URI: uri}})
	if err != nil {
		return "", err
	}
	contents, err := sole[mcp.TextResourceContents](res.Contents)
	return contents.Text, err
}

func (s mcpGoSession) prompt(ctx context.Context, arguments map[string]string) (string, error) {
	res, err := s.GetPrompt(ctx, mcp.GetPromptRequest{Params: mcp.GetPromptParams{Name: reviewPrompt, Arguments: arguments}})
	if err != nil {
		return "", err
	}
	message, err := sole[mcp.PromptMessage](res.Messages)
	if err != nil {
		return "", err
	}
	block, err := sole[mcp.TextContent]([]mcp.Content{message.Content})
	return block.Text, err
}

func (s mcpGoSession) templates(ctx context.Context) (int, error) {
	res, err := s.ListResourceTemplates(ctx, mcp.ListResourceTemplatesRequest{})
	if err != nil {
		return 0, err
	}
	return len(res.ResourceTemplates), nil
}
