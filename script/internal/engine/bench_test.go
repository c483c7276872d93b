package engine_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/script/internal/engine"
)

func BenchmarkEmptyScript(b *testing.B) {
	// A model's scripts come seconds apart, which gives the spare process time to start.
	for name, pause := range map[string]time.Duration{"apart": 30 * time.Millisecond, "back to back": 0} {
		b.Run(name, func(b *testing.B) {
			e := newEngine(b, engine.Limits{})
			run(b, e, "")
			for b.Loop() {
				b.StopTimer()
				time.Sleep(pause)
				b.StartTimer()
				run(b, e, "")
			}
		})
	}
}

func BenchmarkInnerCall(b *testing.B) {
	e := newEngine(b, engine.Limits{CPU: time.Hour})
	if got := run(b, e, fmt.Sprintf("for (let n = 0; n < %d; n++) await tools.echo({n})", b.N)); got.Failure != nil {
		b.Fatal(got.Failure)
	}
}

func BenchmarkLargeValue(b *testing.B) {
	for _, c := range []struct {
		name, code string
		id         int64
	}{
		{"in", "(await load('')).length", 1},
		{"in with long ids", "(await load('')).length", 1 << 60},
		{"in and out", "load('')", 1},
	} {
		for _, megabytes := range []int{1, 10} {
			b.Run(fmt.Sprintf("%s/%d MB", c.name, megabytes), func(b *testing.B) {
				e := newEngine(b, engine.Limits{})
				host := rows(megabytes*1e6, c.id)
				b.SetBytes(int64(megabytes) * 1e6)
				for b.Loop() {
					if got, err := e.Run(b.Context(), c.code, host); err != nil || got.Failure != nil {
						b.Fatal(got.Failure, err)
					}
				}
			})
		}
	}
}
