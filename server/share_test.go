package server_test

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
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

// serveHeldJobs returns a server whose tasks of the tool "job" run until release is called.
func serveHeldJobs(t *testing.T, config server.Config) (s mcp.Handler, release func()) {
	released, release := context.WithCancel(t.Context())
	type input struct {
		Text string `json:"text,omitempty"`
	}
	job := func(context.Context, input) (none, error) {
		<-released.Done()
		return none{}, nil
	}
	return serve(t, config, tool("job", job).Task(server.TaskOptional)), release
}

func TestOneCallerCannotRunEveryTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, release := serveHeldJobs(t, server.Config{Logger: slog.New(slog.DiscardHandler), Tasks: server.TaskConfig{MaxRunning: 10}})
		defer release()
		wantText(t, flood(t, calledBy("ann", s), tasking(callRequest("job", "{}"))), "this caller already has 9")
		startTask(t, calledBy("bob", s), callRequest("job", "{}"))
	})
}

func TestTheArgumentsOfRunningTasksShareTheMemory(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(256 << 20))
	synctest.Test(t, func(t *testing.T) {
		var logged strings.Builder
		s, release := serveHeldJobs(t, server.Config{Logger: slog.New(slog.NewTextHandler(&logged, nil))})
		arguments := `{"text":"` + strings.Repeat("x", 200<<10) + `"}`
		wantText(t, flood(t, calledBy("ann", s), tasking(callRequest("job", arguments))), "GOMEMLIMIT")
		startTask(t, calledBy("bob", s), callRequest("job", arguments))
		wantOnlyWarning(t, &logged, "memory for messages")
		release()
		synctest.Wait()
		startTask(t, calledBy("ann", s), callRequest("job", arguments))
	})
}
