package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/child"
	"github.com/toolbus-mcp/toolbus/script/internal/engine"
)

// calling returns a Host whose every tool is f, and gives null.
func calling(f func(ctx context.Context)) engine.Host {
	return engine.Host{Call: func(ctx context.Context, _ string, _ json.RawMessage, _ engine.CallOptions) (json.RawMessage, error) {
		f(ctx)
		return json.RawMessage("null"), nil
	}}
}

// checkStopped runs a script that must fail, and checks that its log and the engine survive.
func checkStopped(t *testing.T, e *engine.Engine, code string, kind engine.FailureKind) *engine.Failure {
	t.Helper()
	got := run(t, e, "console.log('before');\n"+code)
	if got.Failure == nil || got.Failure.Kind != kind || got.Log != "before\n" {
		t.Fatalf("%s\ngave %+v and the log %q, want %s", code, got.Failure, got.Log, kind)
	}
	if next := run(t, e, "return 1"); string(next.Value) != "1" {
		t.Errorf("after %s, the next script gave %+v", code, next.Failure)
	}
	return got.Failure
}

func TestCPULimit(t *testing.T) {
	e := newEngine(t, engine.Limits{CPU: 200 * time.Millisecond})
	for _, code := range []string{
		"for (;;) {}",
		"for (;;) try { for (;;) {} } catch {}",
		"for (;;) await 0",
		"/(a+)+$/.test('a'.repeat(60) + '!')",
		"new Array(2**32 - 1).join('')",
	} {
		checkStopped(t, e, code, engine.FailureCPU)
	}
}

func TestMemoryLimit(t *testing.T) {
	e := newEngine(t, engine.Limits{MemoryBytes: 8 << 20, CPU: time.Minute})
	for _, code := range []string{
		"const all = []; for (;;) all.push('x'.repeat(1e5))",
		"let list; for (;;) list = {list}",
		"globalThis.all = []; await call('a'); for (;;) all = [all, () => {}]",
		"let s = 'x'; for (;;) s += s",
		"new Uint8Array(1e9)",
		"await load('[' + '{},'.repeat(5e5) + '0]')",
	} {
		checkStopped(t, e, code, engine.FailureMemory)
	}

	got, err := e.Run(t.Context(), "for (;;) call('a')", calling(func(ctx context.Context) { <-ctx.Done() }))
	if err != nil || got.Failure == nil || got.Failure.Kind != engine.FailureMemory {
		t.Errorf("a flood of calls gave %+v, %v", got.Failure, err)
	}
}

func TestDeepNesting(t *testing.T) {
	e := newEngine(t, engine.Limits{CPU: time.Minute})
	for _, code := range []string{
		"let a = []; for (let i = 0; i < 1e4; i++) a = [a]; return a",
		"JSON.parse('['.repeat(1e4))",
		"return " + strings.Repeat("[", 2000) + strings.Repeat("]", 2000),
	} {
		if f := run(t, e, code).Failure; f == nil || !strings.Contains(f.Message, "stack overflow") {
			t.Errorf("%.80s\ngave %+v", code, f)
		}
	}
}

func TestLog(t *testing.T) {
	e := newEngine(t, engine.Limits{})
	got := run(t, e, "console.log('a', 1n, {b: new Set([1])}, undefined); console.error('%s of %d', 1, 2, new Error('c'))")
	if want := "a 1 {\"b\":[1]} undefined\n1 of 2 Error: c\n"; got.Log != want {
		t.Errorf("the log is %q, want %q", got.Log, want)
	}

	got = run(t, newEngine(t, engine.Limits{LogBytes: 7}), "for (let i = 0; i < 100; i++) console.log('é€')")
	if got.Log != "é€\n" || got.LogDropped != 99*6 {
		t.Errorf("the log is %q, less %d bytes", got.Log, got.LogDropped)
	}
}

func TestCallsRunInParallel(t *testing.T) {
	var all sync.WaitGroup
	all.Add(20)
	meet := calling(func(context.Context) {
		all.Done()
		all.Wait()
	})
	got, err := newEngine(t, engine.Limits{}).Run(t.Context(), "return (await Promise.all(Array.from({length: 20}, () => call('a')))).length", meet)
	if err != nil || string(got.Value) != "20" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestForgottenAwait(t *testing.T) {
	got := run(t, newEngine(t, engine.Limits{}), "const out = []; [1].forEach(async n => out.push(await call('echo', {n}))); return out")
	if string(got.Value) != `[{"n":1}]` || !strings.Contains(got.Log, "await missing") {
		t.Errorf("got %s and the log %q", got.Value, got.Log)
	}
}

func killChildren() {
	for _, id := range child.Running() {
		if process, err := os.FindProcess(id); err == nil {
			process.Kill()
		}
	}
}

func TestEndFromOutside(t *testing.T) {
	for _, how := range []string{"cancel", "close", "kill"} {
		t.Run(how, func(t *testing.T) {
			e := newEngine(t, engine.Limits{CPU: time.Hour})
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			end := map[string]func(){"cancel": cancel, "close": func() { e.Close() }, "kill": killChildren}[how]
			got, err := e.Run(ctx, "console.log('before'); call('a'); for (;;) {}", calling(func(ctx context.Context) {
				end()
				<-ctx.Done()
			}))
			want := map[string]error{"cancel": context.Canceled, "close": engine.ErrClosed}[how]
			crashed := got.Failure != nil && got.Failure.Kind == engine.FailureCrash
			if !errors.Is(err, want) || crashed != (how == "kill") || got.Log != "before\n" {
				t.Errorf("got %+v, %v", got, err)
			}
			e.Close()
			if left := child.Running(); len(left) > 0 {
				t.Errorf("processes are left: %v", left)
			}
		})
	}
}

// rows returns a Host whose one stored result is a list of about that many bytes.
func rows(bytes int, id int64) engine.Host {
	row := fmt.Sprintf(`{"id":%d,"title":"A title of an ordinary length, with an é","open":true,"labels":["bug","ui"]},`, id)
	list := json.RawMessage("[" + strings.Repeat(row, bytes/len(row)) + "null]")
	return engine.Host{Owner: "tests", Load: func(context.Context, string) (json.RawMessage, error) { return list, nil }}
}

func TestLargeValueCrossesBothWays(t *testing.T) {
	host := rows(256<<10, 1<<60+1)
	want, _ := host.Load(t.Context(), "")
	got, err := newEngine(t, engine.Limits{CPU: time.Minute}).Run(t.Context(), "load('')", host)
	if err != nil || string(got.Value) != string(want) {
		t.Errorf("got %.200s, %+v, %v", got.Value, got.Failure, err)
	}
}
