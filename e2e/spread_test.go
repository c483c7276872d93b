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
