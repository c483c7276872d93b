// Traced is a server that reports to a collector with OpenTelemetry's own exporter.
package main

import (
	"context"
	"errors"
	"log"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/toolbus-mcp/toolbus"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/telemetry"
)

type query struct {
	Text string `json:"text"`
}

func main() {
	s := server.New("traced")
	s.Add(server.Tool("lookup", func(ctx context.Context, in query) (string, error) {
		_, span := otel.Tracer("traced").Start(ctx, "database")
		defer span.End()
		if in.Text == "" {
			return "", errors.New("there is nothing to look up")
		}
		return "found " + in.Text, nil
	}).Describe("Look something up."))

	exporter, err := otlptracehttp.New(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter))
	defer provider.Shutdown(context.Background())
	otel.SetTracerProvider(provider)
	toolbus.Main(telemetry.Server(telemetry.Config{})(s))
}
