package interpreter

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/script/internal/engine/frame"
)

// BenchmarkMachine is the child's work with no process or pipe, where a profile can see it.
func BenchmarkMachine(b *testing.B) {
	const row = `{"id":1,"title":"A title of an ordinary length, with an é","open":true,"labels":["bug","ui"]},`
	for _, c := range []struct {
		name, code, answer string
		calls              uint32
	}{
		{"empty", "return 1", "", 0},
		{"1000 calls", "for (let n = 0; n < 1000; n++) await tools.up.echo({n})", `{"n":1}`, 1000},
		{"10 MB", "(await load('')).length", "[" + strings.Repeat(row, 10e6/len(row)) + "null]", 1},
	} {
		b.Run(c.name, func(b *testing.B) {
			var answers bytes.Buffer
			for i := range c.calls {
				frame.NewConn(nil, &answers).Write(frame.Frame{Kind: frame.Resolve, Number: i + 1, Body: []byte(c.answer)})
			}
			limits := frame.Limits{CPUNanoseconds: int64(time.Hour), MemoryBytes: 256 << 20, ResultBytes: 100}
			for b.Loop() {
				m, err := newMachine(frame.NewConn(bytes.NewReader(answers.Bytes()), io.Discard), limits)
				if err != nil {
					b.Fatal(err)
				}
				if ending := m.run(c.code); ending.Kind != frame.Return {
					b.Fatalf("%s", ending.Body)
				}
				m.close()
			}
		})
	}
}
