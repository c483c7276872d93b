package stdio_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	wire "github.com/toolbus-mcp/toolbus/internal/testkit/wiretest"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/stdio"
)

// BenchmarkCall times all that a server does for a small call, but for the system calls.
func BenchmarkCall(b *testing.B) {
	type input struct {
		Text string `json:"text"`
	}
	echo := func(_ context.Context, in input) (input, error) { return in, nil }
	s := server.New("bench")
	s.Add(server.Tool("echo", echo).Describe("Send the text back."))
	const meta = `,"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
	listen := wire.Request(`"listen"`, mcp.MethodListen, `"notifications":{"toolsListChanged":true}`, wire.Meta) + "\n"
	for _, client := range []struct{ name, first, meta string }{{"modern", "", meta}, {"subscribed", listen, meta}, {"legacy", "", ""}} {
		b.Run(client.name, func(b *testing.B) {
			requests := bytes.NewBufferString(client.first)
			for id := range b.N {
				fmt.Fprintf(requests, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"echo","arguments":{"text":"hello"}%s}}`+"\n", id, client.meta)
			}
			var replies echoCounter
			b.ReportAllocs()
			b.ResetTimer()
			err := (&stdio.Server{Handler: s, In: requests, Out: &replies}).Serve(b.Context())
			if err != nil || int(replies) != b.N {
				b.Fatalf("%d of %d calls succeeded: %v", replies, b.N, err)
			}
		})
	}
}

// An echoCounter counts the successful results that are written to it.
type echoCounter int

func (c *echoCounter) Write(p []byte) (int, error) {
	*c += echoCounter(bytes.Count(p, []byte("structuredContent")))
	return len(p), nil
}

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
