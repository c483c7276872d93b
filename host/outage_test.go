package host_test

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/png"
	"testing"
	"testing/synctest"

	"github.com/toolbus-mcp/toolbus/host"
	"github.com/toolbus-mcp/toolbus/host/anthropic"
	"github.com/toolbus-mcp/toolbus/host/internal/apitest"
	"github.com/toolbus-mcp/toolbus/mcp"
)

func TestAnOutageCostsNoImage(t *testing.T) {
	var shot bytes.Buffer
	png.Encode(&shot, image.NewGray(image.Rect(0, 0, 1, 1)))
	camera := tool("shot", func(context.Context) (*mcp.ToolResult, error) {
		return &mcp.ToolResult{Content: []mcp.Content{mcp.Image(shot.Bytes(), "image/png")}}, nil
	})
	call := apitest.Answer{Body: `{"content":[{"type":"tool_use","id":"a","name":"s__shot","input":{}}]}`}
	for _, failure := range []apitest.Answer{{Status: 400}, {Status: 429}, {Status: 529}, {Err: errors.New("no route")}} {
		synctest.Test(t, func(t *testing.T) {
			api := &apitest.Server{Answers: []apitest.Answer{call, failure}}
			model := &anthropic.Model{Name: "m", BaseURL: apitest.URL, HTTPClient: api.Client()}
			c := start(t, host.Config{Model: model, Rules: allowAll()}, serving("s", camera))
			_, err := c.Send(t.Context(), "go")
			wantError(t, err, "anthropic/m")
			if kept := lastResults(c)[0].Content[1].Type == mcp.ContentImage; kept != (failure.Status != 400) {
				t.Errorf("image kept: %v, after %v", kept, err)
			}
		})
	}
}
