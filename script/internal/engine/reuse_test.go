package engine

import (
	"context"
	"encoding/json"
	"errors"
	"testing"
	"time"
)

// runAs runs a script, and returns the worker that it ran in. A call of "cancel" cancels it.
func runAs(t *testing.T, e *Engine, owner any, code string) (ranIn *worker, outcome Outcome) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	call := func(_ context.Context, name string, _ json.RawMessage, _ CallOptions) (json.RawMessage, error) {
		e.pool.mu.Lock()
		defer e.pool.mu.Unlock()
		for w := range e.pool.busy {
			ranIn = w
		}
		if name == "cancel" {
			cancel()
		}
		return nil, nil
	}
	outcome, err := e.Run(ctx, "await call('where');"+code, Host{Call: call, Owner: owner})
	if ranIn == nil || err != nil && !errors.Is(err, context.Canceled) {
		t.Fatalf("%s\ngave %+v, %v", code, outcome.Failure, err)
	}
	return ranIn, outcome
}

func TestWhoSharesAProcess(t *testing.T) {
	for name, c := range map[string]struct {
		first, second any
		code          string
		shares        bool
	}{
		"the same owner":       {"a", "a", "", true},
		"another owner":        {"a", "b", "", false},
		"no owner":             {nil, nil, "", false},
		"an owner, then none":  {"a", nil, "", false},
		"after an exception":   {"a", "a", "throw 1", false},
		"after a limit":        {"a", "a", "new Uint8Array(1e9)", false},
		"after a cancellation": {"a", "a", "await call('cancel')", false},
		"after much data":      {"a", "a", "console.log('x'.repeat(30e6))", false},
	} {
		t.Run(name, func(t *testing.T) {
			e := New(Limits{CPU: time.Minute})
			defer e.Close()
			first, _ := runAs(t, e, c.first, c.code)
			second, got := runAs(t, e, c.second, "return 1")
			if (first == second) != c.shares || string(got.Value) != "1" {
				t.Errorf("shared: %v; the second script gave %s and %+v", first == second, got.Value, got.Failure)
			}
		})
	}
}

func TestNothingIsLeftForTheNextScript(t *testing.T) {
	e := New(Limits{MemoryBytes: 16 << 20, LogBytes: 4})
	defer e.Close()
	const code = `
		const found = [globalThis.left, [].left, call.left, JSON.parse("1")];
		globalThis.left = {memory: new Uint8Array(10 << 20), globalThis};
		Array.prototype.left = call.left = 1;
		JSON.parse = () => 2;
		(async () => { await new Promise(() => {}); console.log("late") })();
		left.registry = new FinalizationRegistry(() => call("late"));
		left.registry.register(left.memory, 0);
		console.log("abc");
		return found`
	workers := map[*worker]bool{}
	for range 3 {
		w, got := runAs(t, e, "a", code)
		workers[w] = true
		if string(got.Value) != "[null,null,null,1]" || got.Log != "abc\n" {
			t.Errorf("got %s, %+v and the log %q", got.Value, got.Failure, got.Log)
		}
	}
	if len(workers) != 1 {
		t.Errorf("the scripts ran in %d processes", len(workers))
	}
}

// Together the scripts compute for longer than one may.
func TestEachScriptHasItsOwnCPU(t *testing.T) {
	e := New(Limits{CPU: 200 * time.Millisecond})
	defer e.Close()
	for range 8 {
		if _, got := runAs(t, e, "a", "for (const end = Date.now() + 40; Date.now() < end;);"); got.Failure != nil {
			t.Fatalf("%+v", got.Failure)
		}
	}
}

func TestIdleProcessThatDiedIsPassedOver(t *testing.T) {
	e := New(Limits{})
	defer e.Close()
	w, _ := runAs(t, e, "a", "")
	w.kill()
	w.process.Stop()
	if _, got := runAs(t, e, "a", "return 1"); string(got.Value) != "1" {
		t.Errorf("got %+v", got.Failure)
	}
}

func TestIdleProcessesAreFew(t *testing.T) {
	e := New(Limits{})
	defer e.Close()
	for owner := range maxIdle + 2 {
		runAs(t, e, owner, "")
	}
	e.pool.mu.Lock()
	defer e.pool.mu.Unlock()
	if len(e.pool.idle) > maxIdle+1 || e.pool.find(1) >= 0 || e.pool.find(2) < 0 {
		t.Errorf("%d processes are idle; want the spare, and those of the last %d owners", len(e.pool.idle), maxIdle)
	}
}
