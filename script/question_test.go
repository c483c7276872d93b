package script_test

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/script"
)

const writeAndAsk = `await call("db__write", {id: 1}); return await call("db__confirm", {id: 2})`

func accept(context.Context, mcp.Question) (json.RawMessage, error) {
	return json.RawMessage(`{"action":"accept","content":{}}`), nil
}

// park runs a script up to its first questions, and returns the retry that accepts them.
func park(t *testing.T, ctx context.Context, h mcp.Handler, code string) *mcp.Request {
	t.Helper()
	req := request(code)
	res, err := h.ServeMCP(ctx, req)
	check(t, err)
	if res.Type != mcp.InputRequired {
		t.Fatalf("the script did not ask: %s", res.Fields.JSON())
	}
	retry := *req
	retry.State = res.State
	retry.Answers, err = res.Questions.Answer(ctx, accept)
	check(t, err)
	return &retry
}

func askingAboutWrites(t *testing.T) mcp.Middleware {
	g := guard.New(guard.Config{})
	check(t, g.SetPolicy(guard.Policy{Rules: []guard.Rule{{Tool: "db__write", Action: guard.Ask}, {Action: guard.Allow}}}))
	return g.Server(guard.Server{Name: "db"})
}

func TestAScriptWaitsForAnswers(t *testing.T) {
	f := newFixture(t, script.Limits{}, askingAboutWrites(t))
	mcptest.Run(t, f, func(t *testing.T, conn mcp.Handler) {
		f.writes.Store(0)
		res := run(t, agreeing(conn), `
			await call("db__write");
			const rows = await Promise.all([1, 2, 3].map(id => call("db__confirm", {id})));
			await call("db__write");
			return rows.map(row => row.id)`)
		if mcptest.Revision(conn) < "2025-06-18" { // It has no elicitation.
			wantParts(t, res, true, "db__write failed")
			return
		}
		wantValue(t, res, "[1,2,3]")
		if n := f.writes.Load(); n != 2 {
			t.Errorf("got %d writes, want 2", n)
		}
	})
}

func TestTheQuestionOfALegacyServerReachesTheClient(t *testing.T) {
	f := newFixture(t, script.Limits{}, func(h mcp.Handler) mcp.Handler { return mcptest.Stdio(t, h, "2025-11-25") })
	wantValue(t, run(t, agreeing(f), writeAndAsk), `{"id":2}`)
}

func TestAStateIsForOneCallerOneScriptAndOneUse(t *testing.T) {
	f := newFixture(t, script.Limits{})
	ann := mcp.WithCaller(t.Context(), mcp.Caller{Subject: "ann"})
	retry := park(t, ann, f, writeAndAsk)
	wantRefusal := func(ctx context.Context, req *mcp.Request) {
		t.Helper()
		if _, err := f.ServeMCP(ctx, req); !errors.Is(err, mcp.ErrInterrupted) {
			t.Errorf("got %v, want a refusal", err)
		}
	}
	wantRefusal(mcp.WithCaller(t.Context(), mcp.Caller{Subject: "bob"}), retry)
	other := request(writeAndAsk + ";")
	other.State = retry.State
	wantRefusal(ann, other)
	res, err := f.ServeMCP(ann, retry)
	wantValue(t, decode(t, res, err), `{"id":2}`)
	wantRefusal(ann, retry)
	if n := f.writes.Load(); n != 1 {
		t.Errorf("got %d writes, want 1", n)
	}
}

func TestAQuestionWithoutAnAnswerIsAskedAgain(t *testing.T) {
	f := newFixture(t, script.Limits{})
	retry := park(t, t.Context(), f, writeAndAsk)
	retry.Answers = nil
	res, err := mcp.Resolve(t.Context(), f, retry, accept)
	wantValue(t, decode(t, res, err), `{"id":2}`)
}

func TestAClientThatGivesUpEndsTheScript(t *testing.T) {
	f := newFixture(t, script.Limits{})
	retry := park(t, t.Context(), f, writeAndAsk+`; await call("db__write")`)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	res, err := f.ServeMCP(ctx, retry)
	wantParts(t, decode(t, res, err), true, "cancelled", `db__write ran: {"id":1}`, `db__confirm cut off while waiting for an answer: {"id":2}`)
}

func TestALateAnswerLearnsWhatRan(t *testing.T) {
	f := newFixture(t, script.Limits{AnswerTime: time.Millisecond, Scripts: 1})
	retry := park(t, t.Context(), f, writeAndAsk)
	wantValue(t, run(t, client.New(f), "return 1"), "1") // It gets the place once the first has expired.
	res, err := f.ServeMCP(t.Context(), retry)
	wantParts(t, decode(t, res, err), true, "no answer came", `db__write ran: {"id":1}`)
}

func TestTooManyRoundsKeepTheListOfCalls(t *testing.T) {
	res := run(t, agreeing(newFixture(t, script.Limits{})), `for (let id = 1; ; id++) await call("db__confirm", {id})`)
	wantParts(t, res, true, "rounds of questions", "db__confirm ran: 30 calls", `waiting for an answer: {"id":31}`)
}

func TestCloseEndsAWaitingScript(t *testing.T) {
	f := newFixture(t, script.Limits{})
	req := request(`await Promise.all([call("db__hang"), call("db__confirm", {id: 1})])`)
	_, err := f.ServeMCP(t.Context(), req)
	check(t, err)
	inner := <-f.hanging
	check(t, f.runner.Close())
	<-inner.Done()
	wantParts(t, run(t, client.New(f), "return 1"), true, "shutting down")
}

func TestAConversationStaysWithAScriptThatHasWaited(t *testing.T) {
	f := newFixture(t, script.Limits{}, askingAboutWrites(t))
	var approvals atomic.Int32
	ctx := guard.WithConversation(t.Context(), guard.Conversation{ID: "c", Approve: func(context.Context, guard.Approval) (bool, error) {
		approvals.Add(1)
		return true, nil
	}})
	res, err := mcp.Resolve(ctx, f, request(`await call("db__confirm", {id: 1}); return await call("db__write")`), accept)
	wantValue(t, decode(t, res, err), "written")
	if approvals.Load() != 1 {
		t.Errorf("the conversation was asked %d times", approvals.Load())
	}
}
