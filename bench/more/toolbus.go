package main

import (
	"context"

	"github.com/toolbus-mcp/toolbus"
	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/stdio"
)

func serveToolbus(addr string, templates int) error {
	type code struct {
		Code string `json:"code"`
	}
	type row struct {
		ID string `json:"id"`
	}
	s := server.New("bench")
	s.Add(
		server.Tool(searchTool, func(_ context.Context, in amount) (hits, error) { return search(in.N), nil }).Describe(description),
		server.Tool(depthTool, func(_ context.Context, in tree) (string, error) { return in.depth(), nil }).Describe(description),
		server.Tool(imageTool, func(_ context.Context, in amount) (mcp.Content, error) {
			return mcp.Image(picture(in.N), "image/png"), nil
		}).Describe(description),
		server.Tool(progressTool, func(ctx context.Context, in amount) (string, error) {
			for i := range in.N {
				server.Progress(ctx, float64(i+1), float64(in.N), "working")
			}
			return "done", nil
		}).Describe(description),
		server.Resource(textTemplate, func(_ context.Context, in amount) (string, error) { return sourceText(in.N), nil }),
		server.Prompt(reviewPrompt, func(_ context.Context, in code) (string, error) { return review(in.Code), nil }),
	)
	for i := range templates {
		s.Add(server.Resource(tableTemplate(i), func(_ context.Context, in row) (string, error) { return tableRow(i, in.ID), nil }))
	}
	return (&toolbus.Program{Addr: addr}).Run(s)
}

type toolbusSession struct{ *client.Client }

func connectToolbus(ctx context.Context, t target, onProgress func()) (session, error) {
	var options mcp.DialOptions
	if t.large {
		options.Limits.MessageBytes = largeBytes
	}
	var c *client.Client
	if t.url != "" {
		c = client.New((&mcphttp.Dialer{DialOptions: options}).Dial(t.url))
	} else {
		c = client.New((&stdio.Dialer{DialOptions: options, Env: t.env}).Dial(t.command[0], t.command[1:]...))
	}
	c.CacheBytes = -1 // Every request is to reach the server.
	if onProgress != nil {
		c.OnProgress = func(mcp.Progress) { onProgress() }
	}
	_, err := c.Discover(ctx)
	return toolbusSession{c}, err
}

func (s toolbusSession) block(ctx context.Context, tool string, arguments any) (mcp.Content, error) {
	res, err := s.CallTool(ctx, tool, arguments)
	if err != nil {
		return mcp.Content{}, err
	}
	return sole[mcp.Content](res.Content)
}

func (s toolbusSession) text(ctx context.Context, tool string, arguments any) (string, error) {
	block, err := s.block(ctx, tool, arguments)
	return block.Text, err
}

func (s toolbusSession) image(ctx context.Context, arguments any) ([]byte, error) {
	block, err := s.block(ctx, imageTool, arguments)
	return block.Data, err
}

func (s toolbusSession) read(ctx context.Context, uri string) (string, error) {
	res, err := s.ReadResource(ctx, uri)
	if err != nil {
		return "", err
	}
	contents, err := sole[mcp.ResourceContents](res.Contents)
	return contents.Text, err
}

func (s toolbusSession) prompt(ctx context.Context, arguments map[string]string) (string, error) {
	res, err := s.GetPrompt(ctx, reviewPrompt, arguments)
	if err != nil {
		return "", err
	}
	message, err := sole[mcp.Message](res.Messages)
	return message.Content.Text, err
}

func (s toolbusSession) templates(ctx context.Context) (int, error) {
	return count(s.Templates(ctx))
}
