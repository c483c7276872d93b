package server_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/store"
)

// flood sends a request far more often than any limit of a test allows, and returns the last answer.
func flood(t *testing.T, h mcp.Handler, req *mcp.Request) (last string) {
	for range 200 {
		res, err := h.ServeMCP(t.Context(), req)
		if err != nil {
			last = err.Error()
		} else {
			last = string(res.Fields.JSON())
		}
		synctest.Wait()
	}
	return last
}

func wantOnlyWarning(t *testing.T, logged fmt.Stringer, limit string) {
	t.Helper()
	if text := logged.String(); strings.Count(text, "\n") != 1 || !strings.Contains(text, limit) {
		t.Errorf("want one line about %s, got %q", limit, text)
	}
}

func TestAFloodOfTicketsKeepsNobodyElseFromConfirming(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var logged strings.Builder
		config := server.Config{Logger: slog.New(slog.NewTextHandler(&logged, nil)), Store: &store.Memory{MaxBytes: 16_000}}
		d := newDesk(t, config, "Sure?")
		ann, bob := calledBy("ann", d), calledBy("bob", d)
		early := retryOf(t, bob, callRequest("act", "{}"), accept)
		wantText(t, flood(t, ann, askable(callRequest("act", "{}"))), "no room for another confirmation")
		wantText(t, outcome(t, bob, retryOf(t, bob, callRequest("act", "{}"), accept)), "done")
		wantText(t, outcome(t, bob, early), "done")
		wantOnlyWarning(t, &logged, "stored tickets")
	})
}

func TestAFloodOfStoredTasksKeepsNobodyElseFromStartingOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var logged strings.Builder
		config := server.Config{Logger: slog.New(slog.NewTextHandler(&logged, nil)), Store: &store.Memory{MaxBytes: 64_000}}
		job := func(context.Context, none) (string, error) { return strings.Repeat("x", 1000), nil }
		s := serve(t, config, tool("job", job).Task(server.TaskOptional))
		bob := calledBy("bob", s)
		early := startTask(t, bob, callRequest("job", "{}"))
		wantText(t, flood(t, s, tasking(callRequest("job", "{}"))), "no room to store another task")
		wantText(t, settled(t, bob, startTask(t, bob, callRequest("job", "{}"))), "completed")
		wantText(t, settled(t, bob, early), "completed")
		wantOnlyWarning(t, &logged, "stored tasks")
	})
}

func TestAnonymousCallersCanRunEveryTaskButKeepNobodyOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var logged strings.Builder
		config := server.Config{Logger: slog.New(slog.NewTextHandler(&logged, nil)), Tasks: server.TaskConfig{MaxRunning: 10, MaxPerCaller: 2}}
		release := make(chan struct{})
		defer close(release)
		job := func(context.Context, none) (none, error) {
			<-release
			return none{}, nil
		}
		s := serve(t, config, tool("job", job).Task(server.TaskOptional))
		wantText(t, flood(t, s, tasking(callRequest("job", "{}"))), "the server already has 10")
		startTask(t, calledBy("bob", s), callRequest("job", "{}"))
		wantOnlyWarning(t, &logged, "Tasks.MaxRunning")
	})
}
