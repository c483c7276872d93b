package guard_test

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/guard/audit"
	"github.com/toolbus-mcp/toolbus/internal/serving"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	yesOnce      = `{"action":"accept"}`
	yesForScript = `{"action":"accept","content":{"allow":"script"}}`
	no           = `{"action":"decline"}`
	cancelled    = `{"action":"cancel"}`
)

// A scriptRun makes calls as a script does. Its user reads each question for a minute, and gives the next of some answers.
type scriptRun struct {
	t       *testing.T
	ctx     context.Context
	desk    *desk
	answers []string
	asked   []string // unguarded, since questions must come one at a time
}

func newScriptRun(t *testing.T, d *desk, answers ...string) *scriptRun {
	s := &scriptRun{t: t, desk: d, answers: answers}
	s.ctx = serving.WithScript(t.Context(), &serving.Script{ID: "s1", Elicit: s.elicit})
	return s
}

func (s *scriptRun) elicit(ctx context.Context, params json.RawMessage) (json.RawMessage, error) {
	s.asked = append(s.asked, string(params))
	if len(s.asked) > len(s.answers) {
		s.t.Errorf("one question too many: %s", params)
		return []byte(no), nil
	}
	select {
	case <-time.After(time.Minute):
		return []byte(s.answers[len(s.asked)-1]), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *scriptRun) send(req *mcp.Request) string {
	res, err := s.desk.ServeMCP(s.ctx, req)
	if err != nil {
		return err.Error()
	}
	return string(res.Fields.JSON())
}

func (s *scriptRun) want(tool, text, want string) string {
	s.t.Helper()
	got := s.send(rawCall(tool, fmt.Sprintf(`{"text":%q}`, text)))
	if !strings.Contains(got, want) {
		s.t.Errorf("%s(%q) = %s, want %q", tool, text, got, want)
	}
	return got
}

func (s *scriptRun) wantInParallel(n int, tool, want string) {
	var calls sync.WaitGroup
	for i := range n {
		calls.Go(func() { s.want(tool, fmt.Sprint(i), want) })
	}
	calls.Wait()
}

func (s *scriptRun) wantQuestions(want ...string) {
	s.t.Helper()
	if len(s.asked) != len(want) {
		s.t.Fatalf("the questions were %q, want %d", s.asked, len(want))
	}
	for i, question := range s.asked {
		if !regexp.MustCompile(want[i]).MatchString(question) {
			s.t.Errorf("question %d is %s, want %s", i+1, question, want[i])
		}
	}
}

func askAbout(tool string) guard.Rule { return guard.Rule{Tool: "desk__" + tool, Action: guard.Ask} }

func TestAYesInAScriptCoversOneCallByDefault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDesk(t, guard.Config{}, nil, askAbout("send"))
		s := newScriptRun(t, d, yesOnce, yesOnce)
		s.wantInParallel(2, "send", "sent")
		s.wantQuestions(`Allow a script's call to desk__send with .*\?\\nRule 1 asks`, `"enum":\["once","script"\],"default":"once"`)
		d.wantAudit(t, "approved ok", "approved ok")
		reader := audit.NewReader(d.logPath, audit.Filter{Script: "s1"})
		defer reader.Close()
		if lines := reader.Last(5); len(lines) != 2 || lines[0].Duration+lines[1].Duration != 0 {
			t.Errorf("want two lines that name the script, and leave out the waits: %+v", lines)
		}
	})
}

func TestAYesForAScriptCoversOneToolAndOneRule(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDesk(t, guard.Config{}, nil,
			guard.Rule{Tool: "desk__send", Args: args("text", `"secret"`), Action: guard.Deny},
			guard.Rule{Tool: "desk__send", Args: args("text", `"boss"`), Action: guard.Ask},
			askAbout("*"))
		s := newScriptRun(t, d, yesForScript, yesOnce, yesOnce)
		s.wantInParallel(8, "send", "sent")
		s.want("send", "secret", "rule 1 denies it")
		s.want("send", "boss", "sent")
		s.want("echo", "", "ok")
		s.wantQuestions("desk__send.*Rule 3", "desk__send.*Rule 2", "desk__echo.*Rule 3")

		next := newScriptRun(t, d, no)
		next.want("send", "", "did not approve")
	})
}

func TestAYesForAScriptLiftsNoLimitAndOutlivesNoPolicy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDesk(t, guard.Config{}, nil)
		d.set(t, guard.Policy{Rules: []guard.Rule{askAbout("send")}, Limits: []guard.Limit{{Calls: 2, Per: time.Hour}}})
		s := newScriptRun(t, d, yesForScript, no)
		s.wantInParallel(2, "send", "sent")
		s.want("send", "", "rate limit")
		d.set(t, guard.Policy{Rules: []guard.Rule{askAbout("s*")}})
		s.want("send", "", "did not approve")
	})
}

func TestFlowHoldsInAScript(t *testing.T) {
	labels := []guard.Labeling{
		{Pattern: "payroll", Labels: guard.Untrusted | guard.Private},
		{Pattern: "*", Labels: guard.Outbound, Route: &guard.Route{URL: "text"}},
	}
	synctest.Test(t, func(t *testing.T) {
		d := newDesk(t, guard.Config{}, labels, askAbout("send"))
		s := newScriptRun(t, d, yesForScript, yesForScript, yesOnce, yesOnce, yesForScript, no)
		s.want("send", "https://a.test/", "sent")
		s.want("payroll", "", "ok")
		s.want("send", "https://a.test/1", "sent")
		s.want("send", "https://a.test/2", "sent")
		s.want("send", "https://b.test/", "sent")
		s.want("echo", "https://a.test/", "ok")
		s.want("send", "ftp://who@knows", "sent")
		s.want("send", "ftp://who@knows", "did not approve")
		s.want("send", "https://a.test/3", "sent")
		s.wantQuestions(`\\nRule 1 asks for approval\."`, `\\nIt can send data to a.test.*"once","script","session","always"`,
			"send data to b.test", "desk__echo", `send data out.*"confirm"`, "send data out")
	})
}

func TestACallThatWaitedItsTurnSeesWhatTheScriptReadMeanwhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDesk(t, guard.Config{}, deskLabels, askAbout("send"))
		s := newScriptRun(t, d, yesForScript, no)
		var calls sync.WaitGroup
		calls.Go(func() { s.wantInParallel(4, "send", "did not approve") })
		synctest.Wait()
		s.want("browse", "", "sent")
		calls.Wait()
		s.wantQuestions("Rule 1", "It can send data")
	})
}

func TestANoEndsAScriptsQuestionsAboutThatTool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDesk(t, guard.Config{}, nil, askAbout("*"))
		s := newScriptRun(t, d, no, yesOnce)
		s.wantInParallel(3, "send", "did not approve")
		s.want("echo", "", "ok")
		d.wantAudit(t, "declined none", "declined none", "declined none", "approved ok")
	})
}

func TestAScriptsCallIsHeldIfNobodyIsAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDesk(t, guard.Config{}, nil, askAbout("send"))
		s := newScriptRun(t, d, cancelled)
		s.wantInParallel(3, "send", "Do not run this whole script again")
		unable := rawCall("send", `{"text":"last"}`)
		unable.Meta = nil
		id := regexp.MustCompile(`cannot ask.*--call (\w+)`).FindStringSubmatch(newScriptRun(t, d).send(unable))
		if waiting, _ := d.Waiting(t.Context()); len(waiting) != 4 || id == nil || d.sent.Load() != 0 {
			t.Fatalf("%d calls wait, %d ran, and the last has the ID %q", len(waiting), d.sent.Load(), id)
		}
		if _, err := d.ApproveCall(t.Context(), id[1]); err != nil {
			t.Fatal(err)
		}
		newScriptRun(t, d).want("send", "last", "sent")
	})
}

func TestCancellingAScriptEndsTheCallsThatWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDesk(t, guard.Config{}, nil, askAbout("send"))
		s := newScriptRun(t, d, yesForScript)
		ctx, cancel := context.WithTimeout(s.ctx, time.Second)
		defer cancel()
		s.ctx = ctx
		s.wantInParallel(3, "send", "deadline exceeded")
		if waiting, _ := d.Waiting(t.Context()); len(waiting) != 0 || d.sent.Load() != 0 {
			t.Errorf("%d calls wait, and %d ran", len(waiting), d.sent.Load())
		}
	})
}

func TestAConversationCanAllowAToolForAScript(t *testing.T) {
	d := newDesk(t, guard.Config{}, nil)
	var asked int
	approve := func(_ context.Context, a guard.Approval) (bool, error) {
		asked++
		a.AllowForScript()
		return a.Name == "send", nil
	}
	s := newScriptRun(t, d)
	s.ctx = guard.WithConversation(s.ctx, guard.Conversation{Approve: approve})
	s.wantInParallel(5, "send", "sent")
	s.wantInParallel(5, "echo", "did not approve")
	s.ctx = guard.WithConversation(t.Context(), guard.Conversation{Approve: approve})
	s.want("send", "", "sent")
	s.want("send", "", "sent")
	if asked != 4 {
		t.Errorf("%d questions, want one for each tool in the script, and one for each call outside it", asked)
	}
}

func TestAScriptCannotApproveAChangedTool(t *testing.T) {
	s := newScriptRun(t, &desk{Handler: newUpgrade(t)})
	if got := s.want("look", "", "A script cannot put the change to the user"); strings.Contains(got, "UNAPPROVED") {
		t.Errorf("the script read the new definition: %s", got)
	}
}
