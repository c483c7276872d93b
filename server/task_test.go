package server_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/store"
)

func tasking(req *mcp.Request) *mcp.Request {
	return declaring(`{"elicitation":{},"extensions":{"`+mcp.ExtensionTasks+`":{}}}`, req)
}

func taskRequest(method, id string) *mcp.Request {
	return tasking(&mcp.Request{Method: method, Name: id})
}

func startTask(t *testing.T, h mcp.Handler, req *mcp.Request) (id string) {
	t.Helper()
	res, err := h.ServeMCP(t.Context(), tasking(req))
	if err != nil || res.Type != mcp.TaskCreated {
		t.Fatalf("got %+v, %v; want a task", res, err)
	}
	return res.Fields.Text("taskId")
}

// settled returns the JSON of a task once everything in the synctest bubble is blocked.
func settled(t *testing.T, h mcp.Handler, id string) string {
	t.Helper()
	synctest.Wait()
	return outcome(t, h, taskRequest(mcp.MethodGetTask, id))
}

func untilDone(ctx context.Context, _ none) (none, error) {
	server.Progress(ctx, 1, 4, "")
	<-ctx.Done()
	return none{}, ctx.Err()
}

func TestTasksInEveryEra(t *testing.T) {
	quick := func(context.Context, none) (string, error) { return "waited", nil }
	s := serve(t, server.Config{}, tool("book", book).Task(server.TaskRequired), tool("quick", quick).Task(server.TaskOptional))
	mcptest.Run(t, s, func(t *testing.T, conn mcp.Handler) {
		wantText(t, outcome(t, conn, callRequest("quick", "{}")), "waited")
		_, err := conn.ServeMCP(t.Context(), callRequest("book", "{}"))
		wantError(t, err, mcp.CodeMissingCapability, mcp.ExtensionTasks)
		if mcptest.Revision(conn) < "2026-07-28" {
			wantText(t, outcome(t, conn, tasking(callRequest("quick", "{}"))), "waited")
			return
		}
		id := startTask(t, conn, callRequest("book", "{}"))
		ctx, cancel := context.WithCancel(t.Context())
		statuses := make(chan string, 8)
		listen := taskRequest(mcp.MethodListen, "")
		listen.Params = mcp.Split([]byte(`{"notifications":{"taskIds":["` + id + `","unknown"]}}`))
		listen.Notify = func(n mcp.Notification) { statuses <- n.Params.Text("status") }
		var listening sync.WaitGroup
		listening.Go(func() { conn.ServeMCP(ctx, listen); close(statuses) })
		defer listening.Wait()
		defer cancel()
		for status := range statuses {
			if status == "input_required" {
				outcome(t, conn, answering(taskRequest(mcp.MethodUpdateTask, id), "guest", `{"action":"accept","content":{"name":"Ada"}}`))
			} else if status == "completed" {
				break
			}
		}
		wantText(t, outcome(t, conn, taskRequest(mcp.MethodGetTask, id)), "Ada 2 fish")
	})
}

func TestTaskTakesPartialAnswersThroughAnotherReplica(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runs atomic.Int32
		both := tool("both", func(ctx context.Context, _ none) (who string, err error) {
			runs.Add(1)
			sure := make(chan error)
			go func() { sure <- server.Confirm(ctx, "Sure?", "sure") }()
			who, err = book(ctx, none{})
			return who, errors.Join(err, <-sure)
		}).Task(server.TaskOptional)
		config := server.Config{Store: &store.Memory{}, Bus: &store.MemoryBus{}}
		a, b := serve(t, config, both), serve(t, config, both)
		id := startTask(t, a, callRequest("both", "{}"))
		update := func(key, answer string) string {
			outcome(t, b, answering(taskRequest(mcp.MethodUpdateTask, id), key, answer))
			return settled(t, b, id)
		}
		wantText(t, settled(t, b, id), "input_required", `"sure"`, `"guest"`)
		wantText(t, update("unknown", accept), `"sure"`, `"guest"`)
		if got := update("sure", accept); strings.Contains(got, `"sure"`) || !strings.Contains(got, "input_required") {
			t.Errorf("after one answer: %s", got)
		}
		wantText(t, update("guest", accept), "invalid answer", `"guest_2"`)
		wantText(t, update("guest_2", ada), "completed", "Ada 2 fish")
		if runs.Load() != 1 {
			t.Errorf("the function ran %d times", runs.Load())
		}
	})
}

func TestAskingBeforeTheTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serve(t, server.Config{}, tool("book", func(ctx context.Context, _ none) (string, error) {
			who, err := book(ctx, none{})
			if err := errors.Join(err, server.StartTask(ctx)); err != nil {
				return "", err
			}
			return who, server.Confirm(ctx, "Book?", "again")
		}).Confirm("Book?").Task(server.TaskOptional).AsksFirst())
		id := startTask(t, s, retryOf(t, s, retryOf(t, s, callRequest("book", "{}"), accept), ada))
		wantText(t, settled(t, s, id), `"again"`)
		outcome(t, s, answering(taskRequest(mcp.MethodUpdateTask, id), "again", accept))
		wantText(t, settled(t, s, id), "Ada 2 fish")
	})
}

func TestTaskOutcomes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for want, fn := range map[string]func(context.Context) (string, error){
			`"isError":true`:  func(context.Context) (string, error) { return "", errors.New("no luck") },
			`"code":-32603`:   func(context.Context) (string, error) { panic("secret") },
			`"code":7`:        func(context.Context) (string, error) { return "", mcp.Errorf(7, "no") },
			`"code":-32021`:   func(ctx context.Context) (string, error) { _, err := server.Roots(ctx); return "", err },
			`could not store`: func(context.Context) (string, error) { return strings.Repeat("x", 2000), nil },
		} {
			config := server.Config{Logger: slog.New(slog.DiscardHandler), Store: &store.Memory{MaxBytes: 1200}}
			s := serve(t, config, tool("job", func(ctx context.Context, _ none) (string, error) { return fn(ctx) }).Task(server.TaskOptional))
			got := settled(t, s, startTask(t, s, callRequest("job", "{}")))
			if wantText(t, got, want); strings.Contains(got, "secret") || strings.Contains(got, `"failed"`) == strings.Contains(got, "isError") {
				t.Errorf("got %s", got)
			}
		}
	})
}

func TestTaskLimitsAndOwners(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limits := server.TaskConfig{TTL: time.Minute, MaxRunning: 2, MaxPerCaller: 1}
		s := serve(t, server.Config{Tasks: limits}, tool("job", untilDone).Task(server.TaskOptional))
		other := mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
			return s.ServeMCP(mcp.WithCaller(ctx, mcp.Caller{Subject: "another"}), req)
		})
		startTask(t, other, callRequest("job", "{}"))
		wantText(t, outcome(t, other, tasking(callRequest("job", "{}"))), "this caller already has 1")
		id := startTask(t, s, callRequest("job", "{}"))
		wantText(t, outcome(t, s, tasking(callRequest("job", "{}"))), "the server already has 2")
		for _, method := range []string{mcp.MethodGetTask, mcp.MethodUpdateTask, mcp.MethodCancelTask} {
			_, err := other.ServeMCP(t.Context(), taskRequest(method, id))
			wantError(t, err, mcp.CodeInvalidParams, "unknown task")
			_, err = s.ServeMCP(t.Context(), &mcp.Request{Method: method, Name: id})
			wantError(t, err, mcp.CodeMissingCapability)
		}
		time.Sleep(time.Second)
		wantText(t, settled(t, s, id), "working", "1 of 4")
		for range 2 {
			outcome(t, s, taskRequest(mcp.MethodCancelTask, id))
			wantText(t, settled(t, s, id), "cancelled")
		}
		startTask(t, s, callRequest("job", "{}"))
		time.Sleep(2 * time.Minute)
		_, err := s.ServeMCP(t.Context(), taskRequest(mcp.MethodGetTask, id))
		wantError(t, err, mcp.CodeInvalidParams, "expired")
		outcome(t, other, taskRequest(mcp.MethodCancelTask, startTask(t, other, callRequest("job", "{}"))))
	})
}
