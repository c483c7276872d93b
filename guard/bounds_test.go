package guard_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/guard/audit"
	"github.com/toolbus-mcp/toolbus/mcp"
)

func TestALateApprovalDoesNotCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := asking(t)
		inTime, late := wantQuestion(t, d, rawCall("send", `{}`)), wantQuestion(t, d, rawCall("send", `{}`))
		time.Sleep(59 * time.Minute)
		if _, err := d.ServeMCP(t.Context(), inTime); err != nil {
			t.Error(err)
		}
		time.Sleep(2 * time.Minute)
		_, err := d.ServeMCP(t.Context(), late)
		wantError(t, err, "requestState")
		if d.sent.Load() != 1 {
			t.Errorf("ran %d times, want 1", d.sent.Load())
		}
	})
}

func TestUnansweredQuestionsAreBoundedForEachCaller(t *testing.T) {
	var logged strings.Builder
	d := newDesk(t, guard.Config{Logger: slog.New(slog.NewTextHandler(&logged, nil))}, nil, askAll)
	call := rawCall("send", `{}`)
	var yes *mcp.Request
	for range 1000 {
		yes = wantQuestion(t, d, call)
	}
	if res, err := d.ServeMCP(t.Context(), call); err != nil || !strings.Contains(string(res.Fields.JSON()), "1000 questions unanswered") {
		t.Errorf("one more: got %v, %v", res, err)
	}
	d.ServeMCP(t.Context(), call)
	if strings.Count(logged.String(), `limit="unanswered questions"`) != 1 {
		t.Errorf("want the limit once in the log: %s", &logged)
	}
	if res, err := d.ServeMCP(as(t.Context(), "bob"), call); err != nil || res.Type != mcp.InputRequired {
		t.Errorf("another caller: got %v, %v", res, err)
	}
	if _, err := d.ServeMCP(t.Context(), yes); err != nil {
		t.Fatal(err)
	}
	wantQuestion(t, d, call)
}

func TestAQuestionWithLargeArgumentsIsAuditedAtOnce(t *testing.T) {
	d := asking(t)
	log, err := audit.Open(d.logPath, audit.Options{Arguments: true})
	if err != nil {
		t.Fatal(err)
	}
	d.log, d.Guard = log, guard.New(guard.Config{Audit: log})
	d.set(t, guard.Policy{Rules: []guard.Rule{askAll}})
	h := d.Server(guard.Server{Name: "desk"})(d.server)
	ask := func(size int) {
		wantQuestion(t, h, rawCall("send", fmt.Sprintf(`{"text":%q}`, strings.Repeat("x", size))))
	}
	ask(15 << 10)
	d.wantAudit(t)
	ask(17 << 10)
	d.wantAudit(t, "declined none")
}
