package validate_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/validate"
)

func TestResultsForgetsTheOldestTask(t *testing.T) {
	tasks := 0
	h := validate.Results(nil)(mcp.HandlerFunc(func(_ context.Context, req *mcp.Request) (*mcp.Result, error) {
		switch req.Method {
		case mcp.MethodListTools:
			return &mcp.Result{Fields: mcp.Split([]byte(`{"tools":[{"name":"t","outputSchema":{"type":"integer"}}]}`))}, nil
		case mcp.MethodCallTool:
			tasks++
			return &mcp.Result{Type: mcp.TaskCreated, Fields: mcp.Split(fmt.Appendf(nil, `{"taskId":"%d"}`, tasks))}, nil
		}
		return &mcp.Result{Fields: mcp.Split([]byte(`{"status":"completed","result":{"structuredContent":"no integer"}}`))}, nil
	}))
	bob := mcp.WithCaller(t.Context(), mcp.Caller{Subject: "bob"})
	if _, err := h.ServeMCP(bob, &mcp.Request{Method: mcp.MethodCallTool, Name: "t"}); err != nil {
		t.Fatal(err)
	}
	for range 4096 {
		if _, err := h.ServeMCP(t.Context(), &mcp.Request{Method: mcp.MethodCallTool, Name: "t"}); err != nil {
			t.Fatal(err)
		}
	}
	for id, wantChecked := range map[string]bool{"1": true, "2": false, "3": true, "4097": true} {
		ctx := t.Context()
		if id == "1" { // It is the oldest, but another caller's flood does not evict it.
			ctx = bob
		}
		res, err := h.ServeMCP(ctx, &mcp.Request{Method: mcp.MethodGetTask, Name: id})
		if err != nil {
			t.Fatal(err)
		}
		if result := res.Fields.Get("result"); (rawjson.Get(result, "isError") != nil) != wantChecked {
			t.Errorf("task %s: got %s", id, result)
		}
	}
}
