package main

import (
	"context"
	"encoding/json"
	"net/http"
	"os/exec"
	"path"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func newGoSDKServer() *mcp.Server {
	return mcp.NewServer(&mcp.Implementation{Name: "bench", Version: "1"}, &mcp.ServerOptions{SchemaCache: mcp.NewSchemaCache(), PageSize: 4000})
}

func runGoSDK(s *mcp.Server, addr string, options mcp.StreamableHTTPOptions) error {
	if addr == "" {
		return s.Run(context.Background(), &mcp.StdioTransport{})
	}
	options.Stateless = true
	return http.ListenAndServe(addr, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s }, &options))
}

func serveGoSDK(addr string, templates int) error {
	result := func(block mcp.Content) *mcp.CallToolResult { return &mcp.CallToolResult{Content: []mcp.Content{block}} }
	contents := func(uri, text string) *mcp.ReadResourceResult {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: uri, MIMEType: "text/plain", Text: text}}}
	}
	s := newGoSDKServer()
	// This SDK makes no schema of a recursive type, so these arguments are decoded and not validated.
	s.AddTool(&mcp.Tool{Name: depthTool, InputSchema: json.RawMessage(`{"type":"object"}`)}, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		var in tree
		err := json.Unmarshal(req.Params.Arguments, &in)
		return result(&mcp.TextContent{Text: in.depth()}), err
	})
	mcp.AddTool(s, &mcp.Tool{Name: imageTool}, func(_ context.Context, _ *mcp.CallToolRequest, in amount) (*mcp.CallToolResult, any, error) {
		return result(&mcp.ImageContent{Data: picture(in.N), MIMEType: "image/png"}), nil, nil
	})
	mcp.AddTool(s, &mcp.Tool{Name: progressTool}, func(ctx context.Context, req *mcp.CallToolRequest, in amount) (*mcp.CallToolResult, any, error) {
		for i := range in.N {
			step := &mcp.ProgressNotificationParams{ProgressToken: req.Params.GetProgressToken(), Progress: float64(i + 1), Total: float64(in.N), Message: "working"}
			if err := req.Session.NotifyProgress(ctx, step); err != nil {
				return nil, nil, err
			}
		}
		return result(&mcp.TextContent{Text: "done"}), nil, nil
	})
	s.AddResourceTemplate(&mcp.ResourceTemplate{Name: textTemplate, URITemplate: textTemplate}, func(_ context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		text, err := linesOf(path.Base(req.Params.URI))
		return contents(req.Params.URI, text), err
	})
	s.AddPrompt(&mcp.Prompt{Name: reviewPrompt, Arguments: []*mcp.PromptArgument{{Name: "code", Required: true}}}, func(_ context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: review(req.Params.Arguments["code"])}}}}, nil
	})
	for i := range templates {
		s.AddResourceTemplate(&mcp.ResourceTemplate{Name: tableTemplate(i), URITemplate: tableTemplate(i), MIMEType: "text/plain"}, func(_ context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return contents(req.Params.URI, tableRow(i, path.Base(req.Params.URI))), nil
		})
	}
	return runGoSDK(s, addr, mcp.StreamableHTTPOptions{})
}

func relayGoSDK(addr string, upstream target) error {
	ctx := context.Background()
	c, err := dialGoSDK(ctx, upstream, nil)
	if err != nil {
		return err
	}
	defer c.Close()
	s := newGoSDKServer()
	for tool, err := range c.Tools(ctx, nil) {
		if err != nil {
			return err
		}
		s.AddTool(tool, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return c.CallTool(ctx, &mcp.CallToolParams{Name: req.Params.Name, Arguments: req.Params.Arguments})
		})
	}
	return runGoSDK(s, addr, mcp.StreamableHTTPOptions{JSONResponse: true})
}

func dialGoSDK(ctx context.Context, t target, options *mcp.ClientOptions) (*mcp.ClientSession, error) {
	c := mcp.NewClient(&mcp.Implementation{Name: "bench", Version: "1"}, options)
	if t.url != "" {
		return c.Connect(ctx, &mcp.StreamableClientTransport{Endpoint: t.url, HTTPClient: pooledClient(), MaxEventSize: largeBytes}, nil)
	}
	// A CommandTransport has no way to raise the limit on a line.
	cmd := exec.Command(t.command[0], t.command[1:]...)
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	session, err := c.Connect(ctx, &mcp.IOTransport{Reader: out, Writer: in, MaxLineLength: largeBytes}, nil)
	go func() {
		if err == nil {
			session.Wait()
		}
		cmd.Process.Kill()
		cmd.Wait()
	}()
	return session, err
}

type goSDKSession struct {
	*mcp.ClientSession
	wantsProgress bool
}

func connectGoSDK(ctx context.Context, t target, onProgress func()) (session, error) {
	var options mcp.ClientOptions
	if onProgress != nil {
		options.ProgressNotificationHandler = func(context.Context, *mcp.ProgressNotificationClientRequest) { onProgress() }
	}
	c, err := dialGoSDK(ctx, t, &options)
	return goSDKSession{c, onProgress != nil}, err
}

func goSDKBlock[T mcp.Content](ctx context.Context, s goSDKSession, tool string, arguments any) (block T, err error) {
	params := &mcp.CallToolParams{Name: tool, Arguments: arguments}
	if s.wantsProgress {
		params.Meta = mcp.Meta{"progressToken": "p"}
	}
	res, err := s.CallTool(ctx, params)
	if err != nil {
		return block, err
	}
	return sole[T](res.Content)
}

func (s goSDKSession) text(ctx context.Context, tool string, arguments any) (string, error) {
	block, err := goSDKBlock[*mcp.TextContent](ctx, s, tool, arguments)
	if err != nil {
		return "", err
	}
	return block.Text, nil
}

func (s goSDKSession) image(ctx context.Context, arguments any) ([]byte, error) {
	block, err := goSDKBlock[*mcp.ImageContent](ctx, s, imageTool, arguments)
	if err != nil {
		return nil, err
	}
	return block.Data, nil
}

func (s goSDKSession) read(ctx context.Context, uri string) (string, error) {
	res, err := s.ReadResource(ctx, &mcp.ReadResourceParams{URI: uri})
	if err != nil {
		return "", err
	}
	contents, err := sole[*mcp.ResourceContents](res.Contents)
	if err != nil {
		return "", err
	}
	return contents.Text, nil
}

func (s goSDKSession) prompt(ctx context.Context, arguments map[string]string) (string, error) {
	res, err := s.GetPrompt(ctx, &mcp.GetPromptParams{Name: reviewPrompt, Arguments: arguments})
	if err != nil {
		return "", err
	}
	message, err := sole[*mcp.PromptMessage](res.Messages)
	if err != nil {
		return "", err
	}
	block, err := sole[*mcp.TextContent]([]mcp.Content{message.Content})
	if err != nil {
		return "", err
	}
	return block.Text, nil
}

func (s goSDKSession) templates(ctx context.Context) (int, error) {
	return count(s.ResourceTemplates(ctx, nil))
}

// pooledClient keeps a connection for each call in flight. With Go's default of two, the peers would dial again and again.
func pooledClient() *http.Client {
	return &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1000}}
}
