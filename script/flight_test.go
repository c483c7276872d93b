package script_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/script"
)

// addFailAfter adds the tool db__fail_after, which fails once it has received from each of ready.
func addFailAfter(t *testing.T, f *fixture, ready ...<-chan context.Context) {
	f.add(t, rawTool("fail_after", func(context.Context, json.RawMessage) (*mcp.ToolResult, error) {
		for _, r := range ready {
			<-r
		}
		return &mcp.ToolResult{IsError: true}, nil
	}))
}

func TestAFailureLetsSentCallsFinishAndSendsNoOthers(t *testing.T) {
	f := newFixture(t, script.Limits{}, askingAboutWrites(t))
	started := make(chan context.Context, 1)
	asked := make(chan context.Context, 1)
	withdrawn := make(chan struct{}) // The script has ended by then.
	addFailAfter(t, f, started, asked)
	f.add(t, rawTool("slow", func(ctx context.Context, _ json.RawMessage) (*mcp.ToolResult, error) {
		started <- ctx
		<-withdrawn
		return textResult("done"), ctx.Err()
	}))
	ctx := guard.WithConversation(t.Context(), guard.Conversation{ID: "c", Approve: func(ctx context.Context, _ guard.Approval) (bool, error) {
		asked <- ctx
		<-ctx.Done()
		close(withdrawn)
		return true, nil // too late
	}})
	res, err := f.ServeMCP(ctx, request(`await Promise.all([call("db__slow"), call("db__write"), call("db__fail_after")])`))
	wantParts(t, decode(t, res, err), true, "db__slow ran", "db__write was waiting for approval, and was not run")
	if f.writes.Load() != 0 {
		t.Error("a call was sent after its script had failed")
	}
}

func TestACallThatDoesNotFinishIsCutOff(t *testing.T) {
	f := newFixture(t, script.Limits{FinishTime: time.Millisecond, Parallel: 2})
	addFailAfter(t, f, f.hanging)
	res := run(t, client.New(f), `await Promise.all([call("db__hang"), call("db__fail_after")])`)
	wantParts(t, res, true, "db__hang cut off, and may have run")
}

func TestAnUnansweredApprovalWasNotRun(t *testing.T) {
	f := newFixture(t, script.Limits{}, askingAboutWrites(t))
	retry := park(t, t.Context(), f, `await call("db__write", {id: 1})`)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	res, err := f.ServeMCP(ctx, retry)
	wantParts(t, decode(t, res, err), true, `db__write was waiting for approval, and was not run: {"id":1}`)
}
