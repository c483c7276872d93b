package frameworks_test

import (
	"context"
	"encoding/json"
	"testing"

	mcpgoclient "github.com/mark3labs/mcp-go/client"
	mcpgo "github.com/mark3labs/mcp-go/mcp"
	gosdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/stdio"
)

type object = map[string]any

// A peer is another library's client, connected to a Handler. It accepts every question.
type peer struct {
	revision string
	tools    func() ([]string, error)
	call     func(ctx context.Context, tool string, args object) (outcome, error)
	close    func() error

	questions chan string
	progress  chan float64
	changes   chan struct{}
}

// An outcome is what a tool's caller, or a model, gets to see.
type outcome struct {
	text   string
	failed bool
}

func newPeer() *peer {
	const room = 64
	return &peer{questions: make(chan string, room), progress: make(chan float64, room), changes: make(chan struct{}, room)}
}

func goSDKPeer(ctx context.Context, t *testing.T, h mcp.Handler, revision string) *peer {
	p := newPeer()
	c := gosdk.NewClient(&gosdk.Implementation{Name: "agent", Version: "1.0"}, &gosdk.ClientOptions{
		ElicitationHandler: func(_ context.Context, req *gosdk.ElicitRequest) (*gosdk.ElicitResult, error) {
			p.questions <- req.Params.Message
			return &gosdk.ElicitResult{Action: "accept", Content: object{}}, nil
		},
		ProgressNotificationHandler: func(_ context.Context, req *gosdk.ProgressNotificationClientRequest) {
			p.progress <- req.Params.Progress
		},
		ToolListChangedHandler: func(context.Context, *gosdk.ToolListChangedRequest) { p.changes <- struct{}{} },
	})
	conn := stdio.Pipe(ctx, h)
	session, err := c.Connect(ctx, &gosdk.IOTransport{Reader: conn, Writer: conn}, &gosdk.ClientSessionOptions{ProtocolVersion: revision})
	must(t, err)

	p.revision = session.InitializeResult().ProtocolVersion
	p.close = session.Close
	p.tools = func() (names []string, err error) {
		for tool, err := range session.Tools(t.Context(), nil) {
			if err != nil {
				return nil, err
			}
			names = append(names, tool.Name)
		}
		return names, nil
	}
	p.call = func(ctx context.Context, tool string, args object) (outcome, error) {
		res, err := session.CallTool(ctx, &gosdk.CallToolParams{Name: tool, Arguments: args, Meta: gosdk.Meta{"progressToken": tool}})
		if err != nil {
			return outcome{}, err
		}
		return outcome{res.Content[0].(*gosdk.TextContent).Text, res.IsError}, nil
	}
	return p
}

// Elicit answers mcp-go's questions.
func (p *peer) Elicit(_ context.Context, req mcpgo.ElicitationRequest) (*mcpgo.ElicitationResult, error) {
	p.questions <- req.Params.Message
	answer := mcpgo.ElicitationResponse{Action: mcpgo.ElicitationResponseActionAccept, Content: json.RawMessage(`{}`)}
	return &mcpgo.ElicitationResult{ElicitationResponse: answer}, nil
}

func mcpGoPeer(ctx context.Context, t *testing.T, h mcp.Handler, revision string) *peer {
	p := newPeer()
	c, err := connectMCPGo(ctx, h, mcpgoclient.WithProtocolVersion(revision), mcpgoclient.WithElicitationHandler(p))
	must(t, err)
	c.OnNotification(func(n mcpgo.JSONRPCNotification) {
		switch n.Method {
		case "notifications/progress":
			p.progress <- n.Params.AdditionalFields["progress"].(float64)
		case "notifications/tools/list_changed":
			p.changes <- struct{}{}
		}
	})
	if revision == mcp.Versions()[0] {
		_, err := c.ListenAsync(t.Context(), mcpgo.SubscriptionFilter{ToolsListChanged: true}, nil)
		must(t, err)
	}

	p.revision = c.ProtocolVersion()
	p.close = c.Close
	p.tools = func() (names []string, err error) {
		list, err := c.ListTools(t.Context(), mcpgo.ListToolsRequest{})
		if err != nil {
			return nil, err
		}
		for _, tool := range list.Tools {
			names = append(names, tool.Name)
		}
		return names, nil
	}
	p.call = func(ctx context.Context, tool string, args object) (outcome, error) {
		params := mcpgo.CallToolParams{Name: tool, Arguments: args, Meta: &mcpgo.Meta{ProgressToken: tool}}
		res, err := c.CallTool(ctx, mcpgo.CallToolRequest{Params: params})
		if err != nil {
			return outcome{}, err
		}
		return outcome{res.Content[0].(mcpgo.TextContent).Text, res.IsError}, nil
	}
	return p
}
