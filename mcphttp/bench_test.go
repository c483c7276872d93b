package mcphttp_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	wire "github.com/toolbus-mcp/toolbus/internal/testkit/wiretest"
	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/server"
)

type discardResponse struct {
	header http.Header
	status int
}

func (d *discardResponse) Header() http.Header         { return d.header }
func (d *discardResponse) WriteHeader(status int)      { d.status = status }
func (d *discardResponse) Write(p []byte) (int, error) { return len(p), nil }

// BenchmarkCall times a call with a structured result, less what net/http and the kernel do.
func BenchmarkCall(b *testing.B) {
	type row struct {
		Name string `json:"name"`
		Note string `json:"note"`
	}
	s := server.New("bench")
	s.Add(server.Tool("rows", func(_ context.Context, in wire.Text) (map[string][]row, error) {
		r := row{in.Text, strings.Repeat("a few words, ", 10)}
		return map[string][]row{"rows": {r, r, r, r, r}}, nil
	}).Describe("Make rows."))
	endpoint := &mcphttp.Server{Handler: s}
	defer endpoint.Close()
	hello := httptest.NewRecorder()
	endpoint.ServeHTTP(hello, httptest.NewRequest("POST", url, strings.NewReader(wire.Initialize(legacy, "{}"))))

	const arguments = `"arguments":{"text":"a \"quoted\" name"}`
	for era, c := range map[string]struct {
		body   string
		header http.Header
	}{
		"modern": {wire.Call(1, "rows", arguments, wire.Meta), http.Header{"Mcp-Protocol-Version": {modern}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {"rows"}}},
		"legacy": {wire.Call(1, "rows", arguments), http.Header{"Mcp-Protocol-Version": {legacy}, "Mcp-Session-Id": hello.Header()["Mcp-Session-Id"]}},
	} {
		b.Run(era, func(b *testing.B) {
			body := strings.NewReader(c.body)
			r := httptest.NewRequest("POST", url, body)
			r.Header, r.Body = c.header, io.NopCloser(body)
			r.Header.Set("Accept", "application/json, text/event-stream")
			w := &discardResponse{header: http.Header{}}
			b.ReportAllocs()
			for b.Loop() {
				body.Reset(c.body)
				if endpoint.ServeHTTP(w, r); w.status != 200 {
					b.Fatal(w.status)
				}
			}
		})
	}
}

// BenchmarkRoundTrip times a call from a client to a server over loopback, with a short result and a longer one.
func BenchmarkRoundTrip(b *testing.B) {
	s := server.New("bench")
	s.Add(server.Tool("fill", func(_ context.Context, in struct{ Size int }) (string, error) {
		return strings.Repeat("x", in.Size), nil
	}).Describe("Make a text."))
	endpoint := &mcphttp.Server{Handler: s}
	l, err := endpoint.Listen(":0")
	if err != nil {
		b.Fatal(err)
	}
	go endpoint.Serve(b.Context(), l)
	c := client.New(mcphttp.Dial("http://" + l.Addr().String() + mcphttp.Path))
	defer c.Close()
	for _, size := range []int{1000, 10_000} {
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if res, err := c.CallTool(b.Context(), "fill", struct{ Size int }{size}); err != nil || res.IsError {
					b.Fatal(res, err)
				}
			}
		})
	}
}
