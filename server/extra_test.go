package server_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/server"
)

func TestExtraArguments(t *testing.T) {
	type batch struct {
		Queries []query `json:"queries"`
	}
	first := func(_ context.Context, in batch) (string, error) { return in.Queries[0].Text, nil }
	s := serve(t, server.Config{}, tool("open", first).AllowExtraArguments(), tool("strict", first),
		tool("task", first).AllowExtraArguments().Task(server.TaskOptional))
	cases := []struct {
		arguments, text string
		isError         bool
	}{
		{`{"trace":{"a":[1]},"queries":[{"text":"hi","limit_reason":null}]}`, "hi", false},
		{`{"queries":[{"text":"hi","limit":1,"limt":2}]}`, "hi", false},
		{`{"queries":[{"text":"hi","limt":2}]}`, "hi\n" + `queries[0].limt: was taken as an extra argument; did you mean "limit"?`, false},
		{`{"qeuries":[]}`, "queries: is required; send an array\n" + `qeuries: was taken as an extra argument; did you mean "queries"?`, true},
	}
	mcptest.Run(t, s, func(t *testing.T, conn mcp.Handler) {
		c := client.New(conn)
		tools := collect(t, c.Tools(t.Context()))
		open, strict := string(tools[0].InputSchema), string(tools[1].InputSchema)
		if strings.Count(open, `"additionalProperties":true`) != 2 || strings.Count(strict, `"additionalProperties":false`) != 2 {
			t.Errorf("open: %s\nstrict: %s", open, strict)
		}
		for _, want := range cases {
			for _, name := range []string{"open", "task"} {
				res, err := c.CallTool(t.Context(), name, json.RawMessage(want.arguments))
				if err != nil || res.Text() != want.text || res.IsError != want.isError {
					t.Errorf("%s %s: %+v, %v", name, want.arguments, res, err)
				}
			}
			if res, err := c.CallTool(t.Context(), "strict", json.RawMessage(want.arguments)); err != nil || !res.IsError {
				t.Errorf("strict %s: %+v, %v", want.arguments, res, err)
			}
		}
	})
	raw := server.RawTool(mcp.Tool{Name: "raw"}, mirrorRaw).Describe("A tool.")
	wantText(t, s.Add(raw.AllowExtraArguments()).Error(), "is for typed tools")
}
