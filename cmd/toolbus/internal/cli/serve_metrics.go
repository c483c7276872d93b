package cli

import (
	"cmp"
	"context"
	"fmt"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/monitor"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/observe"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/config"
)

// observe starts serve's telemetry, and its listener for metrics and health. Both outlast ctx, whose end is the start of draining.
func (s *service) observe(ctx context.Context, c *config.Config) (_ *observe.Observer, stop func(), _ error) {
	addr := s.metrics
	if s.at.addr != "" { // Hosts start many stdio gateways from one config, and those cannot share a port.
		addr = cmp.Or(addr, c.Metrics)
	}
	if addr == "" {
		o, flush := observe.Start(s.screen, version())
		return o, flush, nil
	}
	m := &monitor.Monitor{Metrics: sdkmetric.NewManualReader(), Logger: s.screen.Logger()}
	m.Readiness = func(probe context.Context) (monitor.Phase, []string) {
		switch {
		case ctx.Err() != nil:
			return monitor.Draining, nil
		case !s.at.open.Load():
			return monitor.Starting, nil
		case s.hub.Parts().Redis == nil:
			return monitor.Ready, nil
		case observe.RedisIsUp(probe, s.hub.Parts().Redis):
			return monitor.Ready, []string{"redis: up"}
		}
		return monitor.Ready, []string{"redis: down"}
	}
	o, flush := observe.Start(s.screen, version(), m.Metrics)
	listening, stopListening, err := m.Start(addr)
	if err != nil {
		flush()
		return nil, nil, terminal.Usagef("the address for metrics cannot be used: %w; give --metrics another", err)
	}
	fmt.Fprintf(s.screen.Verbatim(), "serving metrics at http://%s/metrics\n", listening) // Scripts read this line.
	return o, func() { stopListening(); flush() }, nil
}
