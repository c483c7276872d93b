// Package frameworks_test connects Handlers to other libraries' clients and agents through stdio.Pipe.
package frameworks_test

// This file has the code of docs/guides/frameworks.md. The tests beside it run that code.

import (
	"context"

	"github.com/anthropics/anthropic-sdk-go"
	anthropicmcp "github.com/anthropics/anthropic-sdk-go/mcp"
	mcpgoclient "github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	mcpgo "github.com/mark3labs/mcp-go/mcp"
	gosdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/stdio"
)

func connectGoSDK(ctx context.Context, h mcp.Handler) (*gosdk.ClientSession, error) {
	conn := stdio.Pipe(ctx, h)
	c := gosdk.NewClient(&gosdk.Implementation{Name: "agent", Version: "1.0"}, nil)
	return c.Connect(ctx, &gosdk.IOTransport{Reader: conn, Writer: conn}, nil)
}

func connectMCPGo(ctx context.Context, h mcp.Handler, options ...mcpgoclient.ClientOption) (*mcpgoclient.Client, error) {
	conn := stdio.Pipe(ctx, h)
	c := mcpgoclient.NewClient(transport.NewIO(conn, conn, nil), options...)
	err := c.Start(ctx)
	if err == nil {
		var hello mcpgo.InitializeRequest
		hello.Params.ClientInfo = mcpgo.Implementation{Name: "agent", Version: "1.0"}
		_, err = c.Initialize(ctx, hello)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func runClaude(ctx context.Context, api anthropic.Client, h mcp.Handler, params anthropic.BetaToolRunnerParams) (*anthropic.BetaMessage, error) {
	session, err := connectGoSDK(ctx, h)
	if err != nil {
		return nil, err
	}
	defer session.Close()

	var tools []anthropic.BetaTool
	for listed, err := range session.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		tool, err := anthropicmcp.NewBetaTool(listed, session)
		if err != nil {
			return nil, err
		}
		tools = append(tools, tool)
	}
	return api.Beta.Messages.NewToolRunner(tools, params).RunToCompletion(ctx)
}

func runGuarded(ctx context.Context, api anthropic.Client, path string, params anthropic.BetaToolRunnerParams) (*anthropic.BetaMessage, error) {
	cfg, err := config.Load(path)
	if err != nil {
		return nil, err
	}
	h, err := hub.Open(ctx, cfg, hub.Options{})
	if err != nil {
		return nil, err
	}
	defer h.Close()

	ctx = mcp.WithCaller(ctx, mcp.Caller{Subject: "support-bot"})
	return runClaude(ctx, api, h.Handler(""), params)
}
