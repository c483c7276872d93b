package host_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/toolbus-mcp/toolbus/host"
	"github.com/toolbus-mcp/toolbus/server"
)

// An instant model calls one tool for each message, and then answers.
type instant struct {
	*player
	call, answer step
}

func (m instant) Generate(_ context.Context, req *host.Request, _ func(host.Delta)) (*host.Reply, error) {
	if req.Messages[len(req.Messages)-1].Results == nil {
		return m.call(req)
	}
	return m.answer(req)
}

// BenchmarkSend times two turns and one guarded call, with 100 tools and a history of about some length.
func BenchmarkSend(b *testing.B) {
	var tools []server.Feature
	for i := range 100 {
		tools = append(tools, giving(fmt.Sprint("t", i), "a short result"))
	}
	for _, messages := range []int{0, 100, 1000, 10_000} {
		b.Run(fmt.Sprint("history=", messages), func(b *testing.B) {
			h := newHost(b, host.Config{Model: instant{play(), calls("s__t50 {}"), says("done")}, Rules: allowAll(), OnEvent: func(host.Event) {}}, serving("s", tools...))
			c, _ := h.Start(b.Context(), host.Options{})
			for range messages / 4 {
				c.Send(b.Context(), "go")
			}
			saved, _ := c.MarshalJSON()
			b.ReportAllocs()
			sent := 0
			for b.Loop() {
				if sent++; sent%max(messages/40, 10) == 0 { // Keep the history near its length.
					b.StopTimer()
					c, _ = h.Resume(saved)
					b.StartTimer()
				}
				if answer, err := c.Send(b.Context(), "go"); err != nil || answer.Turns != 2 {
					b.Fatal(answer, err)
				}
			}
		})
	}
}
