package stdio_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	wire "github.com/toolbus-mcp/toolbus/internal/testkit/wiretest"
)

// BenchmarkBehindASlowCall times a quick call that arrives just after a slow one has taken a child's reading goroutine.
func BenchmarkBehindASlowCall(b *testing.B) {
	for _, tool := range []string{"block", "spin"} {
		b.Run(tool, func(b *testing.B) {
			child := exec.CommandContext(b.Context(), os.Args[0])
			child.Env = []string{"CHILD=plain"}
			in, _ := child.StdinPipe()
			out, _ := child.StdoutPipe()
			if err := child.Start(); err != nil {
				b.Fatal(err)
			}
			b.Cleanup(func() { child.Wait() })
			replies := bufio.NewScanner(out)
			var waits []time.Duration
			for b.Loop() {
				for range 20 { // Until the server expects quick calls again.
					fmt.Fprintln(in, wire.Call(1, "echo"))
					replies.Scan()
				}
				began := time.Now()
				fmt.Fprintln(in, wire.Call(2, tool)+"\n"+wire.Call(3, "echo"))
				replies.Scan()
				waits = append(waits, time.Since(began))
				replies.Scan()
			}
			slices.Sort(waits)
			b.ReportMetric(float64(waits[len(waits)/2].Microseconds()), "p50-µs")
			b.ReportMetric(float64(waits[len(waits)*99/100].Microseconds()), "p99-µs")
		})
	}
}
