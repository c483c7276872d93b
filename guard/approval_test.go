package guard_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/store/folder"
)

var askAll = guard.Rule{Action: guard.Ask}

// runEach gives each era and transport a desk of its own.
func runEach(t *testing.T, build func(*testing.T) *desk, test func(*testing.T, *desk, mcp.Handler)) {
	var current atomic.Pointer[desk]
	current.Store(build(t))
	mcptest.Run(t, mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		return current.Load().ServeMCP(ctx, req)
	}), func(t *testing.T, conn mcp.Handler) {
		current.Store(build(t))
		test(t, current.Load(), conn)
	})
}

func asking(t *testing.T) *desk { return newDesk(t, guard.Config{}, nil, askAll) }

func canAsk(conn mcp.Handler) bool { return mcptest.Revision(conn) >= "2025-06-18" }

func TestRoundsAreOneCall(t *testing.T) {
	runEach(t, asking, func(t *testing.T, d *desk, conn mcp.Handler) {
		d.set(t, guard.Policy{Rules: []guard.Rule{askAll}, Limits: []guard.Limit{{Calls: 2, Per: time.Hour}}})
		ctx, u := t.Context(), newUser(conn, mcp.Accept)
		if !canAsk(conn) {
			wantCall(ctx, t, u.Client, "close", "", "toolbus approve --call")
			return
		}
		wantCall(ctx, t, u.Client, "close", "a\n\u202e\U000e0041é", "sent")
		if len(u.asked) != 2 || !strings.HasPrefix(u.asked[0], `Allow a call to desk__close with {"text":"a\n\u202e\udb40\udc41é"}?`+"\nRule 1") || u.asked[1] != "Close it?" {
			t.Errorf("asked %q", u.asked)
		}
		u.answer = mcp.Decline
		wantCall(ctx, t, u.Client, "close", "", "did not approve")
		wantCall(ctx, t, u.Client, "close", "", "rate limit")
		if d.sent.Load() != 1 {
			t.Errorf("ran %d times", d.sent.Load())
		}
		d.wantAudit(t, "approved ok", "declined none", "limited none")
	})
}

var callID = regexp.MustCompile(`--call (\w+)`)

func TestApproveFromAnotherProcess(t *testing.T) {
	var dir string
	runEach(t, func(t *testing.T) *desk {
		dir = t.TempDir()
		return newDesk(t, guard.Config{State: folder.New(dir)}, nil, askAll)
	}, func(t *testing.T, d *desk, conn mcp.Handler) {
		ctx, c, cli := t.Context(), client.New(conn), guard.New(guard.Config{State: folder.New(dir)})
		id := callID.FindStringSubmatch(wantCall(ctx, t, c, "send", "a", "--call"))[1]
		wantCall(ctx, t, c, "send", "a", "--call "+id)
		if a, err := cli.ApproveCall(ctx, id); err != nil || string(a.Arguments) != `{"text":"a"}` {
			t.Fatal(a, err)
		}
		wantCall(ctx, t, c, "send", "b", "needs approval")
		wantCall(as(ctx, "bob"), t, client.New(d), "send", "a", "needs approval")
		wantCall(ctx, t, c, "send", "a", "sent")
		wantCall(ctx, t, c, "send", "a", "needs approval")
		if _, err := cli.ApproveCall(ctx, id); !errors.Is(err, guard.ErrNotWaiting) {
			t.Errorf("approving again: %v", err)
		}
	})
}

// accept returns the retry that says yes to every question of res.
func accept(req *mcp.Request, res *mcp.Result) *mcp.Request {
	retry := *req
	retry.State, retry.Answers = res.State, nil
	for key := range res.Questions {
		retry.Answers = retry.Answers.With(key, []byte(`{"action":"accept"}`))
	}
	return &retry
}

func wantQuestion(t *testing.T, h mcp.Handler, req *mcp.Request) *mcp.Request {
	t.Helper()
	res, err := h.ServeMCP(t.Context(), req)
	if err != nil || res.Type != mcp.InputRequired {
		t.Fatalf("got %v, %v; want a question", res, err)
	}
	return accept(req, res)
}

func TestApprovalHoldsForOneCall(t *testing.T) {
	d, ctx := asking(t), t.Context()
	yes := wantQuestion(t, d, rawCall("send", `{"text":"a"}`))
	unasked, forged, changed := *yes, *yes, *yes
	unasked.State, forged.State, changed.Params = "", "v1.AAAA", rawCall("send", `{"text":"b"}`).Params
	wantQuestion(t, d, &unasked)
	for _, try := range []func() (*mcp.Result, error){
		func() (*mcp.Result, error) { return d.ServeMCP(ctx, &forged) },
		func() (*mcp.Result, error) { return d.ServeMCP(ctx, &changed) },
		func() (*mcp.Result, error) { return d.ServeMCP(as(ctx, "bob"), yes) },
		func() (*mcp.Result, error) { return d.Server(guard.Server{Name: "other"})(d.server).ServeMCP(ctx, yes) },
	} {
		_, err := try()
		wantError(t, err, "requestState")
	}
	if _, err := d.ServeMCP(ctx, yes); err != nil {
		t.Fatal(err)
	}
	_, err := d.ServeMCP(ctx, yes)
	wantError(t, err, "already been used")

	yes = wantQuestion(t, d, rawCall("send", `{}`))
	d.set(t, guard.Policy{Rules: []guard.Rule{{Action: guard.Deny}}})
	if d.ServeMCP(ctx, yes); d.sent.Load() != 1 {
		t.Errorf("ran %d times", d.sent.Load())
	}
}

func TestNewRuleBetweenRounds(t *testing.T) {
	d := newDesk(t, guard.Config{}, nil)
	confirmed := wantQuestion(t, d, rawCall("close", `{}`))
	d.set(t, guard.Policy{Rules: []guard.Rule{askAll}})
	if _, err := d.ServeMCP(t.Context(), wantQuestion(t, d, confirmed)); err != nil || d.sent.Load() != 1 {
		t.Errorf("ran %d times: %v", d.sent.Load(), err)
	}
	d.wantAudit(t, "approved ok")
}

func TestAbandonedRetryIsPassedOn(t *testing.T) {
	d := newDesk(t, guard.Config{}, nil)
	var released string
	h := d.Server(guard.Server{Name: "desk", Unpinned: true})(mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		if ctx.Err() != nil {
			released = req.State
			return nil, ctx.Err()
		}
		return &mcp.Result{Type: mcp.InputRequired, State: "handle", Questions: mcp.Questions{"q": {Method: mcp.MethodListRoots}}}, nil
	}))
	mcp.Resolve(t.Context(), h, rawCall("x", `{}`), func(context.Context, mcp.Question) (json.RawMessage, error) { return nil, errors.New("gone") })
	if released != "handle" {
		t.Errorf("released %q", released)
	}
	d.wantAudit(t, "allow cancelled")
}

func TestWaitingIsBounded(t *testing.T) {
	d := asking(t)
	ctx, c := t.Context(), client.New(d)
	wantCall(as(ctx, "ann"), t, c, "send", "", "--call")
	for i := range 70 {
		wantCall(ctx, t, c, "send", fmt.Sprint(i), "--call")
	}
	wantCall(ctx, t, c, "send", strings.Repeat("x", 1<<20), "split it")
	if waiting, err := d.Waiting(ctx); err != nil || len(waiting) != 65 {
		t.Errorf("%d wait: %v", len(waiting), err)
	}
}

func TestConversation(t *testing.T) {
	d := newDesk(t, guard.Config{}, deskLabels, guard.Rule{Tool: "desk__browse", Action: guard.Allow})
	var asked []string
	in := func(id string) context.Context {
		return guard.WithConversation(t.Context(), guard.Conversation{ID: id, Approve: func(_ context.Context, a guard.Approval) (bool, error) {
			asked = append(asked, fmt.Sprint(a.Name, " ", a.Flow))
			return !a.Flow, nil
		}})
	}
	c := client.New(d)
	wantCall(in("1"), t, c, "echo", "", "ok")
	if _, err := c.ReadResource(in("1"), "ticket://1"); err != nil {
		t.Error(err)
	}
	wantCall(in("1"), t, c, "browse", "", "sent")
	wantCall(in("1"), t, c, "send", "", "did not approve")
	wantCall(in("2"), t, c, "browse", "", "sent")
	if got := strings.Join(asked, ", "); got != "echo false, send true" {
		t.Errorf("asked %s", got)
	}
}

func TestDeclineAWaitingOrApprovedCall(t *testing.T) {
	dir := t.TempDir()
	d := newDesk(t, guard.Config{State: folder.New(dir)}, nil, askAll)
	ctx, c, operator := t.Context(), client.New(d), guard.New(guard.Config{State: folder.New(dir)})
	hold := func() string { return callID.FindStringSubmatch(wantCall(ctx, t, c, "send", "a", "--call"))[1] }
	expect := func(err error, waiting, approved int) {
		t.Helper()
		held, heldErr := operator.Waiting(ctx)
		granted, grantedErr := operator.Approved(ctx)
		if err := errors.Join(err, heldErr, grantedErr); err != nil || len(held) != waiting || len(granted) != approved {
			t.Fatalf("%d wait and %d are approved, want %d and %d: %v", len(held), len(granted), waiting, approved, err)
		}
	}
	expect(operator.DeclineCall(ctx, hold()), 0, 0)

	id := hold()
	_, err := operator.ApproveCall(ctx, id)
	expect(err, 0, 1)
	expect(operator.DeclineCall(ctx, id), 0, 0)
	if err := operator.DeclineCall(ctx, id); !errors.Is(err, guard.ErrNotWaiting) {
		t.Errorf("declining it twice: %v", err)
	}

	_, err = operator.ApproveCall(ctx, hold())
	wantCall(ctx, t, c, "send", "a", "sent")
	expect(err, 0, 0)
}
