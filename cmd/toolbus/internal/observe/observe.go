// Package observe is the command's own telemetry: it sets up OpenTelemetry from the OTEL_* variables,
// and measures the endpoint, the servers, the guards and the model.
package observe

import (
	"context"
	"errors"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/google/uuid"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	metricnoop "go.opentelemetry.io/otel/metric/noop"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/exemplar"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	tracenoop "go.opentelemetry.io/otel/trace/noop"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/otlp"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/guard/audit"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/redis"
	"github.com/toolbus-mcp/toolbus/telemetry"
)

const (
	flushTime = 2 * time.Second // the most that a collector can delay an exit
	maxSeries = 10_000          // of one metric

	keyServer attribute.Key = "toolbus.server.name"
)

// An Observer is the telemetry of one run. It is nil when that is off, and then wraps nothing.
type Observer struct {
	settings  telemetry.Config
	tracer    trace.Tracer
	meter     metric.Meter
	decisions metric.Int64Counter
	exporters []*otlp.Exporter
	shutdowns []func(context.Context) error
}

// Start returns a nil observer unless the OTEL_* variables ask for one, or there are readers.
func Start(display *terminal.Screen, version string, readers ...sdkmetric.Reader) (_ *Observer, flush func()) {
	o := &Observer{settings: telemetry.Config{
		TracerProvider: tracenoop.NewTracerProvider(), MeterProvider: metricnoop.NewMeterProvider(), Redact: display.Secrets.Replace,
	}}
	open := func(signal otlp.Signal) *otlp.Exporter {
		e, err := otlp.FromEnv(signal, display.Logger())
		if err != nil { // The variables may be meant for another program, so this one runs on.
			display.Say("warning: no %s are sent: %v", signal, err)
		} else if e != nil {
			o.exporters = append(o.exporters, e)
		}
		return e
	}
	spans, metrics := open(otlp.Traces), open(otlp.Metrics)
	if spans == nil && metrics == nil && readers == nil {
		return nil, func() {}
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		if !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, context.Canceled) { // The exporter tells of those.
			display.Say("warning: telemetry: %v", err)
		}
	}))
	self := resource.NewSchemaless( // The SDK would let these win over the variables.
		append([]attribute.KeyValue{
			attribute.String("service.name", "toolbus"), attribute.String("service.version", version),
			attribute.String("service.instance.id", uuid.NewString()), // Or replicas would write to one series.
		}, resource.Environment().Attributes()...)...)
	if spans != nil {
		provider := sdktrace.NewTracerProvider(sdktrace.WithResource(self), sdktrace.WithBatcher(spans))
		o.settings.TracerProvider = provider
		o.shutdowns = append(o.shutdowns, provider.Shutdown)
	}
	if metrics != nil {
		readers = append(readers, sdkmetric.NewPeriodicReader(metrics))
	}
	if readers != nil {
		options := []sdkmetric.Option{sdkmetric.WithResource(self), sdkmetric.WithCardinalityLimit(maxSeries), sdkmetric.WithExemplarFilter(exemplar.AlwaysOffFilter)}
		for _, reader := range readers {
			options = append(options, sdkmetric.WithReader(reader))
		}
		provider := sdkmetric.NewMeterProvider(options...)
		o.settings.MeterProvider = provider
		o.shutdowns = append(o.shutdowns, provider.Shutdown)
	}
	o.tracer = o.settings.TracerProvider.Tracer(telemetry.Scope)
	o.meter = o.settings.MeterProvider.Meter(telemetry.Scope)
	o.decisions = mustInstrument(o.meter.Int64Counter("toolbus.guard.decisions", metric.WithUnit("{call}"), metric.WithDescription("Calls, by what the guards decided.")))
	return o, func() {
		if o.flush() {
			display.Say("warning: the collector did not answer within %v, so the last telemetry is lost", flushTime)
		}
	}
}

// mustInstrument takes an instrument of our own, whose only possible error is a malformed name.
func mustInstrument[T any](instrument T, err error) T {
	if err != nil {
		panic(err)
	}
	return instrument
}

func (o *Observer) flush() (timedOut bool) {
	for _, e := range o.exporters {
		e.Hurry()
	}
	ctx, cancel := context.WithTimeout(context.Background(), flushTime)
	defer cancel()
	var flushing sync.WaitGroup
	for _, shutdown := range o.shutdowns {
		flushing.Go(func() { shutdown(ctx) }) // The exporters log what they lose.
	}
	flushing.Wait()
	return ctx.Err() != nil
}

func (o *Observer) with(overHTTP bool, attributes ...attribute.KeyValue) telemetry.Config {
	settings := o.settings
	if overHTTP {
		settings.Attributes = append(attributes, attribute.String("network.transport", "tcp"), attribute.String("network.protocol.name", "http"))
	} else {
		settings.Attributes = append(attributes, attribute.String("network.transport", "pipe"))
	}
	return settings
}

// Serving returns h as it should be served, and does the same for the endpoint's profiles.
func (o *Observer) Serving(endpoint *mcphttp.Server, overHTTP bool, h mcp.Handler) mcp.Handler {
	if o == nil {
		return h
	}
	observed := telemetry.Server(o.with(overHTTP))
	if named := endpoint.Named; named != nil {
		endpoint.Named = func(name string) mcp.Handler {
			if profile := named(name); profile != nil {
				return observed(profile)
			}
			return nil
		}
	}
	return observed(h)
}

// Instrument has a hub measure its calls to servers, and its guards' decisions.
func (o *Observer) Instrument(opts *hub.Options) {
	if o != nil {
		opts.Inner = o.calling
		opts.OnCall = o.decided
	}
}

// calling returns the connection to s as it should be called.
func (o *Observer) calling(s config.Server, conn mcp.Handler) mcp.Handler {
	attributes := []attribute.KeyValue{keyServer.String(s.Name)}
	address := s.URL
	if s.OpenAPI != nil {
		address = s.OpenAPI.BaseURL
	}
	if u, err := url.Parse(address); err == nil && u.Host != "" {
		port, err := strconv.Atoi(u.Port())
		if err != nil {
			port = map[string]int{"http": 80, "https": 443}[u.Scheme]
		}
		attributes = append(attributes, attribute.String("server.address", o.settings.Redact(u.Hostname())), attribute.Int("server.port", port))
	}
	return telemetry.Client(o.with(s.Command == "", attributes...))(conn)
}

// decided counts what the guards made of a call, and notes it in the span that the call is part of.
func (o *Observer) decided(ctx context.Context, call audit.Record) {
	server, decision := keyServer.String(call.Server), attribute.String("toolbus.guard.decision", call.Decision)
	o.decisions.Add(ctx, 1, metric.WithAttributes(server, decision))
	if call.Decision != audit.Allow {
		trace.SpanFromContext(ctx).AddEvent("toolbus.guard", trace.WithAttributes(server, decision))
	}
}

// pingTime is well under the second that probes commonly wait.
const pingTime = 300 * time.Millisecond

// RedisIsUp reports whether Redis answers soon enough for a probe.
func RedisIsUp(ctx context.Context, shared *redis.Client) bool {
	ctx, cancel := context.WithTimeout(ctx, pingTime)
	defer cancel()
	return shared.Ping(ctx) == nil
}

// WatchState reports the state of a hub's servers, and of Redis, whenever metrics are collected.
func (o *Observer) WatchState(parts hub.Parts) {
	if o == nil {
		return
	}
	gauge := func(name, description string, read metric.Int64Callback) {
		mustInstrument(o.meter.Int64ObservableGauge(name, metric.WithDescription(description), metric.WithInt64Callback(read)))
	}
	gauge("toolbus.server.state", "1 for the state that a server is in, and 0 for the others.", func(_ context.Context, o metric.Int64Observer) error {
		for _, s := range parts.Gateway.Status() {
			for _, state := range []gateway.State{gateway.Idle, gateway.Starting, gateway.Ready, gateway.Unavailable} {
				o.Observe(oneIf(s.State == state), metric.WithAttributes(keyServer.String(s.Name), attribute.String("state", string(state))))
			}
		}
		return nil
	})
	if parts.Redis != nil {
		gauge("toolbus.redis.up", "1 if Redis answers.", func(ctx context.Context, o metric.Int64Observer) error {
			o.Observe(oneIf(RedisIsUp(ctx, parts.Redis)))
			return nil
		})
	}
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
