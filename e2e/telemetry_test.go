package e2e_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcphttp"
)

var tracedServer = goProgram(".", "./peers/traced")

// A collector takes OTLP over HTTP, and reads it with the OpenTelemetry Collector's own decoders.
type collector struct {
	url string

	mu      sync.Mutex
	bodies  []byte
	spans   []collectedSpan
	metrics map[string]pmetric.Metric // the last of each "SERVICE NAME"
}

type collectedSpan struct {
	ptrace.Span
	service string
}

func (s collectedSpan) String() string { return fmt.Sprint(s.service, " ", s.Kind(), " ", s.Name()) }

func startCollector(t *testing.T) *collector {
	c := &collector{metrics: map[string]pmetric.Metric{}}
	web := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if err := c.take(r); err != nil {
			t.Errorf("%s: %v", r.URL, err)
		}
	}))
	t.Cleanup(web.Close)
	c.url = web.URL
	return c
}

func (c *collector) take(r *http.Request) (err error) {
	if key := r.Header.Get("Api-Key"); key != "a b" {
		return fmt.Errorf("the key is %q", key)
	}
	if r.Header.Get("Content-Encoding") == "gzip" {
		if r.Body, err = gzip.NewReader(r.Body); err != nil {
			return err
		}
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.bodies = append(c.bodies, body...)
	switch kind := r.URL.Path + " " + r.Header.Get("Content-Type"); kind {
	case "/v1/traces application/json":
		return c.takeSpans(&ptrace.JSONUnmarshaler{}, body)
	case "/v1/traces application/x-protobuf":
		return c.takeSpans(&ptrace.ProtoUnmarshaler{}, body)
	case "/v1/metrics application/json":
		return c.takeMetrics(body)
	default:
		return fmt.Errorf("unexpected %s", kind)
	}
}

func (c *collector) takeSpans(decoder ptrace.Unmarshaler, body []byte) error {
	traces, err := decoder.UnmarshalTraces(body)
	if err != nil {
		return err
	}
	for _, resource := range traces.ResourceSpans().All() {
		service, _ := resource.Resource().Attributes().Get("service.name")
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				c.spans = append(c.spans, collectedSpan{span, service.Str()})
			}
		}
	}
	return nil
}

func (c *collector) takeMetrics(body []byte) error {
	metrics, err := (&pmetric.JSONUnmarshaler{}).UnmarshalMetrics(body)
	if err != nil {
		return err
	}
	for _, resource := range metrics.ResourceMetrics().All() {
		service, _ := resource.Resource().Attributes().Get("service.name")
		for _, scope := range resource.ScopeMetrics().All() {
			for _, m := range scope.Metrics().All() {
				c.metrics[service.Str()+" "+m.Name()] = m
			}
		}
	}
	return nil
}

// reporting is a program that sends its telemetry to c, under a service's name.
func (c *collector) reporting(service string, program command, env ...string) command {
	return func(t *testing.T) []string {
		return slices.Concat([]string{
			"env", "OTEL_EXPORTER_OTLP_ENDPOINT=" + c.url, "OTEL_EXPORTER_OTLP_HEADERS=api-key=a%20b", "OTEL_SERVICE_NAME=" + service,
		}, env, program(t))
	}
}

// ancestry returns the first span of that description, after those above it.
func (c *collector) ancestry(description string) (line []collectedSpan) {
	i := slices.IndexFunc(c.spans, func(s collectedSpan) bool { return s.String() == description })
	for i >= 0 {
		child := c.spans[i]
		line = slices.Insert(line, 0, child)
		i = slices.IndexFunc(c.spans, func(s collectedSpan) bool {
			return s.TraceID() == child.TraceID() && s.SpanID() == child.ParentSpanID()
		})
	}
	return line
}

// modelCalling is an OpenAI-compatible API whose model calls a tool with each of some arguments, and then answers.
func modelCalling(t *testing.T, tool string, arguments ...string) string {
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		delta, finish := `{"content":"done"}`, "stop"
		if n := bytes.Count(body, []byte(`"tool_call_id"`)); n < len(arguments) {
			delta = fmt.Sprintf(`{"tool_calls":[{"index":0,"id":"c%d","type":"function","function":{"name":%q,"arguments":%q}}]}`, n, tool, arguments[n])
			finish = "tool_calls"
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, `data: {"choices":[{"index":0,"delta":%s,"finish_reason":%q}],"usage":{"prompt_tokens":10,"completion_tokens":2}}`+"\n\ndata: [DONE]\n\n", delta, finish)
	}))
	t.Cleanup(web.Close)
	return web.URL
}

func configFile(t *testing.T, config map[string]any) string {
	file := filepath.Join(t.TempDir(), "toolbus.json")
	if err := os.WriteFile(file, []byte(canonical(t, config)), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestOneTraceSpansChatGatewayAndServer(t *testing.T) {
	for _, revision := range []string{"2026-07-28", "2025-11-25"} {
		t.Run(revision, func(t *testing.T) {
			c := startCollector(t)
			backend := configure(t, c.reporting("server", tracedServer))
			backend.Protocol = revision
			gateway := configure(t, c.reporting("gateway", gatewayOf(t, map[string]configured{"db": backend}), "OTEL_EXPORTER_OTLP_COMPRESSION=gzip"))
			gateway.Protocol = revision
			const tool = "team__db__lookup"
			chat := c.reporting("chat", cliAtHome(t.TempDir()), "OPENAI_BASE_URL="+modelCalling(t, tool, `{"text":"private"}`, `{"text":""}`))
			config := configFile(t, map[string]any{"mcpServers": map[string]configured{"team": gateway}})
			out, status := run(t, chat.with("chat", "--config", config, "-m", "compatible/scripted", "--allow", "*", "-p", "a private question"), nil)
			if status != 0 || strings.TrimSpace(string(out)) != "done" {
				t.Fatalf("chat ended with %d and said %q", status, out)
			}

			c.mu.Lock() // Each program has flushed, since the one above it waits for its exit.
			defer c.mu.Unlock()
			line := c.ancestry("server Internal database")
			want := []string{
				"chat Internal invoke_agent toolbus", "chat Client tools/call db__lookup", "gateway Server tools/call db__lookup",
				"gateway Client tools/call lookup", "server Server tools/call lookup", "server Internal database",
			}
			if fmt.Sprint(line) != fmt.Sprint(want) || !line[0].ParentSpanID().IsEmpty() {
				t.Fatalf("the trace is %q, want %q, from %q", line, want, c.spans)
			}
			reply := c.ancestry("chat Client chat scripted")
			if len(reply) != 2 || reply[0].SpanID() != line[0].SpanID() {
				t.Fatalf("the model's reply is at %q", reply)
			}
			if got := reply[1].Attributes().AsRaw(); got["gen_ai.usage.input_tokens"] != int64(10) || fmt.Sprint(got["gen_ai.response.finish_reasons"]) != "[calls]" {
				t.Errorf("the model's reply has %v", got)
			}
			failed := 0
			for _, s := range c.spans {
				if s.StartTimestamp() == 0 || s.EndTimestamp() < s.StartTimestamp() {
					t.Errorf("%v lasts from %v to %v", s, s.StartTimestamp(), s.EndTimestamp())
				}
				if s.Status().Code() == ptrace.StatusCodeError && s.Attributes().AsRaw()["error.type"] == "tool_error" {
					failed++
				}
			}
			if failed != 4 {
				t.Errorf("%d spans tell of the call that failed, want both sides of both hops", failed)
			}
			if bytes.Contains(c.bodies, []byte("private")) || bytes.Contains(c.bodies, []byte("nothing to look up")) {
				t.Error("the collector was sent content")
			}

			calls := uint64(0)
			durations := c.metrics["gateway mcp.server.operation.duration"].Histogram()
			for _, p := range durations.DataPoints().All() {
				if p.Attributes().AsRaw()["gen_ai.tool.name"] == "db__lookup" && p.Sum() > 0 && p.BucketCounts().Len() == p.ExplicitBounds().Len()+1 {
					calls += p.Count()
				}
			}
			decisions := c.metrics["gateway toolbus.guard.decisions"].Sum()
			if allowed := decisions.DataPoints().At(0).IntValue(); calls != 2 || allowed != 2 || durations.AggregationTemporality() != pmetric.AggregationTemporalityCumulative {
				t.Errorf("%d calls were timed (%v) and %d allowed, want 2 (cumulative)", calls, durations.AggregationTemporality(), allowed)
			}
		})
	}
}

func fetchText(t *testing.T, url string) string {
	t.Helper()
	res, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	body, _ := io.ReadAll(res.Body)
	return fmt.Sprint(res.StatusCode, " ", string(body))
}

// sample returns the value, or for a histogram the count, of the first series that has all the labels.
func sample(family *dto.MetricFamily, labels ...string) float64 {
	for _, m := range family.GetMetric() {
		missing := slices.Clone(labels)
		for _, l := range m.GetLabel() {
			missing = slices.DeleteFunc(missing, func(want string) bool { return want == l.GetName()+"="+l.GetValue() })
		}
		if len(missing) == 0 {
			return m.GetCounter().GetValue() + m.GetGauge().GetValue() + float64(m.GetHistogram().GetSampleCount())
		}
	}
	return -1
}

// The collector here takes requests and never answers, which must hold up no call, and the exit only briefly.
func TestMetricsAndHealth(t *testing.T) {
	asked := make(chan struct{}, 1)
	stuck := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		io.Copy(io.Discard, r.Body)
		select {
		case asked <- struct{}{}:
		default:
		}
		<-r.Context().Done()
	}))
	t.Cleanup(stuck.Close)
	redis := startRedis(t)
	config := configFile(t, map[string]any{
		"mcpServers": map[string]configured{"db": configure(t, (&collector{url: stuck.URL}).reporting("server", tracedServer, "OTEL_TRACES_SAMPLER=always_off"))},
		"rules":      []any{map[string]any{"tool": "db__lookup", "args": map[string]string{"text": "forbidden"}, "action": "deny"}},
		"metrics":    ":0", "redis": redis.URL,
	})
	argv := (&collector{url: stuck.URL}).reporting("gateway", cliAtHome(t.TempDir()), "OTEL_BSP_SCHEDULE_DELAY=1").
		with("serve", "--config", config, "--http", ":0", "--no-auth")(t)
	cmd := exec.CommandContext(deadline(t), argv[0], argv[1:]...)
	said, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	var monitor, endpoint string
	for lines := bufio.NewScanner(said); endpoint == "" && lines.Scan(); {
		t.Log(lines.Text())
		if url, ok := strings.CutPrefix(lines.Text(), "serving metrics at "); ok {
			monitor = strings.TrimSuffix(url, "/metrics")
		} else if url, ok := strings.CutPrefix(lines.Text(), "serving MCP at "); ok {
			endpoint = url
		}
	}
	if !strings.HasPrefix(monitor, "http://127.0.0.1:") {
		t.Fatalf("metrics are at %q", monitor)
	}

	gateway := client.New(mcphttp.Dial(endpoint))
	defer gateway.Close()
	for i, text := range []string{"a", "b", "forbidden"} {
		if res, err := gateway.CallTool(deadline(t), "db__lookup", map[string]string{"text": text}); err != nil || res.IsError != (text == "forbidden") {
			t.Fatalf("looking up %s: %v, %v", text, res, err)
		}
		if i == 0 {
			<-asked
		}
	}
	const odd = "a\"b\\c\n} 1"
	gateway.CallTool(deadline(t), odd, nil)

	parser := expfmt.NewTextParser(model.LegacyValidation)
	text := strings.TrimPrefix(fetchText(t, monitor+"/metrics"), "200 ")
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	for series, want := range map[string]float64{
		"mcp_client_operation_duration_seconds,gen_ai_tool_name=lookup,toolbus_server_name=db":    2,
		"mcp_server_operation_duration_seconds,gen_ai_tool_name=db__lookup,error_type=tool_error": 1,
		"mcp_server_operation_duration_seconds,rpc_status_code=-32602,gen_ai_tool_name=" + odd:    1,
		"toolbus_guard_decisions_total,toolbus_guard_decision=allow":                              2,
		"toolbus_guard_decisions_total,toolbus_guard_decision=deny":                               1,
		"toolbus_server_state,toolbus_server_name=db,state=ready":                                 1,
		"toolbus_server_state,toolbus_server_name=db,state=unavailable":                           0,
		"toolbus_redis_up": 1,
	} {
		parts := strings.Split(series, ",")
		if got := sample(families[parts[0]], parts[1:]...); got != want {
			t.Errorf("%q is %v, want %v", series, got, want)
		}
	}

	expect := func(path, want string) {
		t.Helper()
		if got := fetchText(t, monitor+path); got != want {
			t.Errorf("%s gave %q, want %q", path, got, want)
		}
	}
	expect("/readyz", "200 ready\nredis: up\n")
	redis.Kill()
	expect("/readyz", "200 ready\nredis: down\n")

	// A request whose body is still to come keeps the gateway draining.
	body, rest := io.Pipe()
	slow, _ := http.NewRequest(http.MethodPost, endpoint, body)
	slow.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Expect": {"100-continue"}}
	go (&http.Transport{ExpectContinueTimeout: patience, DisableKeepAlives: true}).RoundTrip(slow)
	rest.Write([]byte("{"))
	cmd.Process.Signal(syscall.SIGTERM)
	for strings.HasPrefix(fetchText(t, monitor+"/readyz"), "200") {
	}
	expect("/readyz", "503 draining\n")
	expect("/healthz", "200 ok\n")
	rest.Close()
	last, _ := io.ReadAll(said)
	if err := cmd.Wait(); err != nil || !bytes.Contains(last, []byte("telemetry is lost")) {
		t.Errorf("the gateway ended with %v, and said %s", err, last)
	}
}
