package telemetry_test

import (
	"context"
	"fmt"
	"log"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/telemetry"
)

func Example() {
	spans := tracetest.NewSpanRecorder()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))

	s := server.New("clock")
	s.Add(server.Tool("now", func(context.Context, struct{}) (string, error) { return "noon", nil }).Describe("Tell the time."))
	conn := telemetry.Server(telemetry.Config{TracerProvider: provider})(s)

	c := client.New(telemetry.Client(telemetry.Config{TracerProvider: provider})(conn))
	defer c.Close()
	if _, err := c.CallTool(context.Background(), "now", nil); err != nil {
		log.Fatal(err)
	}
	for _, span := range spans.Ended() {
		fmt.Println(span.SpanKind(), span.Name())
	}
	// Output:
	// server tools/call now
	// client tools/call now
}
