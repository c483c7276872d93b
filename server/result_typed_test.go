package server_test

import (
	"context"
	"encoding/json"
	"math"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/server"
)

type headcount struct {
	N int `json:"n"`
}

func TestResultContent(t *testing.T) {
	image := []mcp.Content{mcp.Image([]byte("hi"), "image/png")}
	const imageJSON = `{"type":"image","data":"aGk=","mimeType":"image/png"}`
	type result = server.Result[headcount]
	cases := map[*server.ToolDef]string{
		tool("t", returns(result{}, nil)):                                     `{"content":[{"type":"text","text":"{\"n\":0}"}],"structuredContent":{"n":0}}`,
		tool("t", returns((*result)(nil), nil)):                               `{"content":[{"type":"text","text":"{\"n\":0}"}],"structuredContent":{"n":0}}`,
		tool("t", returns(result{Content: image}, nil)):                       `{"content":[{"type":"text","text":"{\"n\":0}"},` + imageJSON + `],"structuredContent":{"n":0}}`,
		tool("t", returns(&result{Value: headcount{1}, Text: "One."}, nil)):   `{"content":[{"type":"text","text":"One."}],"structuredContent":{"n":1}}`,
		tool("t", returns[any](&result{Text: "None."}, nil)):                  `{"content":[{"type":"text","text":"None."}],"structuredContent":{"n":0}}`,
		tool("t", returns[any]((*result)(nil), nil)):                          `{"content":[]}`,
		tool("t", returns(server.Result[none]{Content: image}, nil)):          `{"content":[` + imageJSON + `]}`,
		tool("t", returns(server.Result[string]{Text: "a", Value: "b"}, nil)): `{"content":[{"type":"text","text":"a"},{"type":"text","text":"b"}]}`,
	}
	for def, want := range cases {
		res, err := serve(t, server.Config{}, def).ServeMCP(t.Context(), callRequest("t", "{}"))
		if err != nil {
			t.Fatal(want, err)
		}
		wantJSON(t, res.Fields, want)
	}
	for _, bad := range []result{{Content: []mcp.Content{{}}}, {Meta: map[string]any{"x": math.NaN()}}} {
		if _, err := serve(t, server.Config{}, tool("t", returns(bad, nil))).ServeMCP(t.Context(), callRequest("t", "{}")); err == nil {
			t.Errorf("%v was sent", bad)
		}
	}
	type wider struct {
		result
		Lost string
	}
	wantText(t, server.New("test").Add(tool("t", returns(wider{}, nil))).Error(), "embeds a server.Result")
}

func TestResultKeepsItsSchemaAndMeta(t *testing.T) {
	rich := returns(server.Result[[]headcount]{Value: []headcount{{7}}, Text: "Seven.", Meta: map[string]any{"com.example/cost": 3}}, nil)
	s := serve(t, server.Config{Tasks: server.TaskConfig{PollInterval: time.Millisecond}}, tool("plain", returns([]headcount{}, nil)), tool("rich", rich), tool("task", rich).Task(server.TaskOptional))
	mcptest.Run(t, s, func(t *testing.T, conn mcp.Handler) {
		c := client.New(conn)
		tools := collect(t, c.Tools(t.Context()))
		wantJSON(t, tools[1].OutputSchema, string(tools[0].OutputSchema))
		for _, name := range []string{"rich", "task"} {
			res, err := c.CallTool(t.Context(), name, nil)
			if err != nil || res.Text() != "Seven." || string(res.Meta.Get("com.example/cost")) != "3" {
				t.Fatalf("%s: %+v, %v", name, res, err)
			}
			wantText(t, string(res.StructuredContent), `[{"n":7}]`)
		}
	})
	res, err := client.New(s).WaitTask(t.Context(), startTask(t, s, callRequest("task", "{}")))
	if err != nil || res.Text() != "Seven." || string(res.Meta.Get("com.example/cost")) != "3" || string(res.StructuredContent) != `[{"n":7}]` {
		t.Errorf("from a task: %+v, %v", res, err)
	}
}

func TestNoOutputSchema(t *testing.T) {
	count := returns(headcount{7}, nil)
	raw := server.RawTool(mcp.Tool{Name: "raw", OutputSchema: []byte(`{"type":"object"}`)}, mirrorRaw).Describe("A tool.")
	for _, s := range []*server.Server{
		serve(t, server.Config{}, tool("t", count).NoOutputSchema()),
		serve(t, server.Config{NoOutputSchema: true}, tool("t", count), raw),
	} {
		mcptest.Run(t, s, func(t *testing.T, conn mcp.Handler) {
			c := client.New(conn)
			for _, listed := range collect(t, c.Tools(t.Context())) {
				if listed.OutputSchema != nil {
					t.Errorf("%s promises %s", listed.Name, listed.OutputSchema)
				}
			}
			res, err := c.CallTool(t.Context(), "t", nil)
			if err != nil {
				t.Fatal(err)
			}
			wantJSON(t, res.StructuredContent, `{"n":7}`)
		})
	}
}

func mirrorRaw(_ context.Context, arguments json.RawMessage) (*mcp.ToolResult, error) {
	return &mcp.ToolResult{StructuredContent: arguments}, nil
}
