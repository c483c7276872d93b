package toolbus_test

import (
	"context"
	"testing"

	wire "github.com/toolbus-mcp/toolbus/internal/testkit/wiretest"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
)

func TestResultsAreShapedForTheClientsRevision(t *testing.T) {
	const (
		audio  = `{"content":[{"type":"audio","data":"","mimeType":"audio/wav"}]}`
		link   = `{"messages":[{"role":"user","content":{"type":"resource_link","uri":"x:1","name":"one","annotations":{"priority":1}}}]}`
		object = `"inputSchema":{"type":"object"}`
	)
	for name, c := range map[string]struct{ revision, method, result, want string }{
		"audio is kept": {"2025-03-26", mcp.MethodCallTool, audio, audio},
		"audio becomes text": {"2024-11-05", mcp.MethodCallTool, audio,
			`{"content":[{"type":"text","text":"[audio/wav audio, which this client's revision of MCP cannot carry]"}]}`},
		"audio after text becomes text": {"2024-11-05", mcp.MethodCallTool, `{"content":[{"type":"text","text":"{\"a\":{}}"},{ "type":"audio","mimeType":"a"}]}`,
			`{"content":[{"type":"text","text":"{\"a\":{}}"},{"type":"text","text":"[a audio, which this client's revision of MCP cannot carry]"}]}`},
		"a link is kept": {"2025-06-18", mcp.MethodGetPrompt, link, link},
		"a link becomes text": {"2025-03-26", mcp.MethodGetPrompt, link,
			`{"messages":[{"role":"user","content":{"annotations":{"priority":1},"type":"text","text":"Resource one: x:1"}}]}`},
		"an array is kept":    {modern, mcp.MethodCallTool, `{"content":[],"structuredContent":[1]}`, `{"content":[],"structuredContent":[1]}`},
		"an array is wrapped": {legacy, mcp.MethodCallTool, `{"content":null,"structuredContent":[1]}`, `{"content":[],"structuredContent":{"result":[1]}}`},
		"text gets its text":  {legacy, mcp.MethodCallTool, `{"content":[{"type":"text"}]}`, `{"content":[{"type":"text","text":""}]}`},
		"no null or hint":     {legacy, mcp.MethodListPrompts, `{"prompts":null,"nextCursor":null,"ttlMs":5,"cacheScope":"public"}`, `{"prompts":[]}`},
		"schemas become plain": {legacy, mcp.MethodListTools,
			`{"tools":[{"name":"a","inputSchema":{"type":"object","properties":{"v":true,"w":false},"required":null}}]}`,
			`{"tools":[{"name":"a","inputSchema":{"type":"object","properties":{"v":{},"w":{"not":{}}}}}]}`},
		"an array's schema is wrapped": {legacy, mcp.MethodListTools,
			`{"tools":[{"name":"a",` + object + `,"outputSchema":{"type":"array","items":{"$ref":"#/$defs/n"},"$defs":{"n":{"anyOf":[{"$ref":"#"}]}}}}]}`,
			`{"tools":[{"name":"a",` + object + `,"outputSchema":{"type":"object","properties":{"result":{"type":"array","items":{"$ref":"#/properties/result/$defs/n"},"$defs":{"n":{"anyOf":[{"$ref":"#/properties/result"}]}}}},"required":["result"]}}]}`},
		"a schema of mixed types goes": {legacy, mcp.MethodListTools,
			`{"tools":[{"name":"a",` + object + `,"outputSchema":{"type":["object","null"]}}]}`, `{"tools":[{"name":"a",` + object + `}]}`},
	} {
		t.Run(name, func(t *testing.T) {
			h := mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
				if req.Method != c.method {
					return wire.NewServer().ServeMCP(ctx, req)
				}
				return &mcp.Result{Fields: mcp.Split([]byte(c.result))}, nil
			})
			res, err := mcptest.Stdio(t, h, c.revision).ServeMCP(t.Context(), &mcp.Request{Method: c.method, Name: "a"})
			if err != nil {
				t.Fatal(err)
			}
			if got := string(res.Fields.JSON()); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}
