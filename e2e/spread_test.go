package e2e_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcphttp"
)

func TestReplicasConform(t *testing.T) {
	t.Parallel()
	redis := startRedis(t)
	var inSession, without [3]atomic.Int64
	var backends []string
	for i := range inSession {
		target, err := url.Parse(listen(t, confserver.with("-redis", redis.URL)).url)
		if err != nil {
			t.Fatal(err)
		}
		// This only counts what nginx sends to the replica.
		counter := httptest.NewServer(&httputil.ReverseProxy{FlushInterval: -1, Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = target.Scheme, target.Host
			if r.Out.Body != nil {
				// A reply's first byte closes the incoming body, and a proxy that still reads it then drops the stream.
				body, _ := io.ReadAll(r.Out.Body)
				r.Out.Body = io.NopCloser(bytes.NewReader(body))
			}
			if r.In.Header.Get("Mcp-Session-Id") != "" {
				inSession[i].Add(1)
			} else if r.In.Method == http.MethodPost {
				without[i].Add(1)
			}
		}})
		t.Cleanup(counter.Close)
		backends = append(backends, counter.URL)
	}
	serverConforms(t, startNginx(t, backends...))
	for i := range inSession {
		if a, b := inSession[i].Load(), without[i].Load(); a < 10 || b < 10 {
			t.Errorf("replica %d got %d requests in sessions and %d others, want at least 10 of each", i, a, b)
		}
	}
}

func TestAListChangesOnAllReplicasBeforeTheCallReturns(t *testing.T) {
	t.Parallel()
	redis := startRedis(t)
	join := func() *client.Client {
		c := client.New(mcphttp.Dial(listen(t, confserver.with("-redis", redis.URL)).url))
		t.Cleanup(func() { c.Close() })
		return c
	}
	replicas := []*client.Client{join()}
	for flip := range 20 {
		if res, err := replicas[flip%len(replicas)].CallTool(deadline(t), "test_trigger_tool_change", nil); err != nil || res.IsError {
			t.Fatal(res, err)
		}
		if flip == 0 { // This one has heard nothing.
			replicas = append(replicas, join())
		}
		if _, err := replicas[(flip+1)%2].CallTool(deadline(t), "test_passing", nil); (err == nil) != (flip%2 == 0) {
			t.Fatalf("after flip %d, a call on the other replica gave the error %v", flip, err)
		}
	}
}
