package frameworks_test

import (
	"context"
	"encoding/json"
	"slices"
	"testing"

	"charm.land/fantasy"
	gosdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbus-mcp/toolbus/mcp"
)

// A fantasyTool gives Fantasy one tool of a go-sdk session. It passes on text only.
type fantasyTool struct {
	session *gosdk.ClientSession
	info    fantasy.ToolInfo
	options fantasy.ProviderOptions
}

func newFantasyTool(session *gosdk.ClientSession, tool *gosdk.Tool) (*fantasyTool, error) {
	encoded, err := json.Marshal(tool.InputSchema)
	if err != nil {
		return nil, err
	}
	var schema struct {
		Properties map[string]any
		Required   []string
	}
	if err := json.Unmarshal(encoded, &schema); err != nil {
		return nil, err
	}
	info := fantasy.ToolInfo{Name: tool.Name, Description: tool.Description, Parameters: schema.Properties, Required: schema.Required}
	return &fantasyTool{session: session, info: info}, nil
}

func (f *fantasyTool) Info() fantasy.ToolInfo                       { return f.info }
func (f *fantasyTool) ProviderOptions() fantasy.ProviderOptions     { return f.options }
func (f *fantasyTool) SetProviderOptions(o fantasy.ProviderOptions) { f.options = o }

func (f *fantasyTool) Run(ctx context.Context, call fantasy.ToolCall) (fantasy.ToolResponse, error) {
	res, err := f.session.CallTool(ctx, &gosdk.CallToolParams{Name: call.Name, Arguments: json.RawMessage(call.Input)})
	if err != nil {
		return fantasy.ToolResponse{}, err
	}
	response := fantasy.ToolResponse{Type: "text", IsError: res.IsError}
	for _, content := range res.Content {
		if text, ok := content.(*gosdk.TextContent); ok {
			response.Content += text.Text
		}
	}
	return response, nil
}

// A scriptedModel calls each of its tools for order 7, and keeps the results that it is then shown.
// It stands in for Fantasy's own providers, which link whole cloud SDKs.
type scriptedModel struct {
	fantasy.LanguageModel
	tools []string
	seen  []outcome
}

func (*scriptedModel) Provider() string { return "scripted" }
func (*scriptedModel) Model() string    { return "m" }

func (m *scriptedModel) Generate(_ context.Context, call fantasy.Call) (*fantasy.Response, error) {
	if len(call.Prompt) == 1 {
		response := &fantasy.Response{FinishReason: fantasy.FinishReasonToolCalls}
		for _, name := range m.tools {
			response.Content = append(response.Content, fantasy.ToolCallContent{ToolCallID: name, ToolName: name, Input: `{"id":7}`})
		}
		return response, nil
	}
	for _, part := range call.Prompt[len(call.Prompt)-1].Content {
		switch output := part.(fantasy.ToolResultPart).Output.(type) {
		case fantasy.ToolResultOutputContentText:
			m.seen = append(m.seen, outcome{text: output.Text})
		case fantasy.ToolResultOutputContentError:
			m.seen = append(m.seen, outcome{text: output.Error.Error(), failed: true})
		}
	}
	return &fantasy.Response{FinishReason: fantasy.FinishReasonStop, Content: fantasy.ResponseContent{fantasy.TextContent{Text: "Done."}}}, nil
}

// runFantasy runs an agent whose model calls the named tools, and returns what the model was shown.
func runFantasy(t *testing.T, h mcp.Handler, names ...string) []outcome {
	session, err := connectGoSDK(as(botName), h)
	must(t, err)
	defer session.Close()
	var tools []fantasy.AgentTool
	for listed, err := range session.Tools(t.Context(), nil) {
		must(t, err)
		tool, err := newFantasyTool(session, listed)
		must(t, err)
		tools = append(tools, tool)
	}
	model := &scriptedModel{tools: names}
	agent := fantasy.NewAgent(model, fantasy.WithTools(tools...))
	_, err = agent.Generate(t.Context(), fantasy.AgentCall{Prompt: "Where is order 7? Refund it."})
	must(t, err)
	return model.seen
}

func TestFantasysAgentUsesATypedServer(t *testing.T) {
	got := runFantasy(t, newShop(), "track", "refund")
	want := []outcome{{text: `{"id":7,"state":"shipped"}`}, {text: "refunded"}}
	if !slices.Equal(got, want) {
		t.Errorf("the model saw %v, want %v", got, want)
	}
}

func TestFantasysAgentIsStoppedByTheHubsRule(t *testing.T) {
	s := newShop()
	got := runFantasy(t, s.behindHub(t), "shop__track", "shop__refund")
	want := []outcome{{text: `{"id":7,"state":"shipped"}`}, {text: denial, failed: true}}
	if !slices.Equal(got, want) || s.refunds.Load() != 0 {
		t.Errorf("%d refunds were made, and the model saw %v, want %v", s.refunds.Load(), got, want)
	}
}
