//go:build unix

package stdio_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	wire "github.com/toolbus-mcp/toolbus/internal/testkit/wiretest"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/stdio"
)

// In a run of quick calls each caller reads its own reply. Whatever comes next must still be served.
func TestWhatFollowsARunOfQuickCalls(t *testing.T) {
	c := dial(t, "plain", stdio.Dialer{})
	echo := func(t *testing.T, text string) {
		if res, err := c.CallTool(t.Context(), "echo", wire.Text{Text: text}); err != nil || res.Text() != text {
			t.Errorf("the echo of %.20q is wrong: %v", text, err)
		}
	}
	run := func(t *testing.T) {
		for i := range 200 {
			echo(t, strconv.Itoa(i))
		}
	}
	t.Run("long replies", func(t *testing.T) {
		for _, size := range []int{15_000, 20_000, 200_000} {
			run(t)
			echo(t, strings.Repeat("x", size))
		}
	})
	t.Run("a slow call", func(t *testing.T) {
		run(t)
		call(t.Context(), t, c, "block", "")
	})
	t.Run("a crowd", func(t *testing.T) {
		run(t)
		var callers sync.WaitGroup
		for range 3 {
			callers.Go(func() { run(t) })
		}
		callers.Wait()
	})
	t.Run("a call that is given up", func(t *testing.T) {
		pid, err := strconv.Atoi(call(t.Context(), t, c, "pid", ""))
		if err != nil {
			t.Fatal(err)
		}
		run(t)
		syscall.Kill(pid, syscall.SIGSTOP)
		defer syscall.Kill(pid, syscall.SIGCONT)
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
		defer cancel()
		if _, err := c.CallTool(ctx, "block", wire.Text{}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, want the context's error", err)
		}
	})
	t.Run("the child's death", func(t *testing.T) {
		run(t)
		if _, err := c.CallTool(t.Context(), "die", wire.Text{Text: "farewell"}); !errors.Is(err, mcp.ErrInterrupted) {
			t.Errorf("got %v, want an interrupted call", err)
		}
		echo(t, "restarted")
	})
}
