package script_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/script"
)

func TestRunReportsTheParts(t *testing.T) {
	errDown := mcp.Errorf(mcp.CodeInternal, "the server is down")
	endpoint := mcp.HandlerFunc(func(context.Context, *mcp.Request) (*mcp.Result, error) { return nil, errDown })
	runner := script.New(script.Config{})
	defer runner.Close()
	const likeNothing = "The script made 0 calls and returned nothing."
	for _, tc := range []struct {
		code, value, remarks string
		failed, byCall       bool
	}{
		{code: `console.log("hi")`, remarks: "console.log:\nhi"},
		{code: `return "` + likeNothing + `"`, value: likeNothing},
		{code: `await call("db__get", {})`, remarks: "is down", failed: true, byCall: true},
		{code: `await call("db__get", {}).catch(e => { throw new Error("step 1: " + e.message) })`, remarks: "step 1", failed: true, byCall: true},
		{code: `await call("db__get", {}).catch(e => console.log(e.message)); throw new Error("other")`, remarks: "other", failed: true},
	} {
		report, err := runner.Run(t.Context(), endpoint, tc.code)
		check(t, err)
		value := (&mcp.ToolResult{Content: report.Value}).Text()
		byCall := errors.Is(errors.Join(report.Causes...), errDown)
		if value != tc.value || !strings.Contains(report.Remarks, tc.remarks) || report.Result.IsError != tc.failed || byCall != tc.byCall {
			t.Errorf("%s: got %+v", tc.code, report)
		}
	}
	if _, err := runner.Run(t.Context(), endpoint, " "); err == nil {
		t.Error("an empty script ran")
	}
}
