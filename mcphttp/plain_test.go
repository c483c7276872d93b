package mcphttp_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	wire "github.com/toolbus-mcp/toolbus/internal/testkit/wiretest"
	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/server"
)

// Each range of sizes is written in its own way, and the responses follow each other on one connection.
func TestAResponseOfAnySizeArrivesWholeWithItsLength(t *testing.T) {
	s := server.New("sizes")
	s.Add(server.Tool("twice", func(_ context.Context, in wire.Text) (wire.Text, error) { return in, nil }).Describe("Return the text as content and as a structure."))
	p, stop := listen(t, &mcphttp.Server{Handler: s})
	defer stop()
	p = p.modern("tools/call", "twice")
	for _, size := range []int{1, 900, 1100, 1900, 2100, 5000, 30 << 10, 40 << 10, 3 << 20, 4<<20 + 1, 2100, 1} {
		text := strings.Repeat("x", size)
		resp := p.do(http.MethodPost, wire.Call(1, "twice", `"arguments":{"text":"`+text+`"}`, wire.Meta))
		body, err := io.ReadAll(resp.Body)
		if err != nil || resp.ContentLength != int64(len(body)) || resp.Header.Get("Date") == "" {
			t.Fatalf("size %d: read %d bytes with the headers %v: %v", size, len(body), resp.Header, err)
		}
		var reply struct {
			Result struct {
				Content           []wire.Text
				StructuredContent wire.Text
			}
		}
		if err := json.Unmarshal(body, &reply); err != nil {
			t.Fatalf("size %d: %v", size, err)
		}
		if got := reply.Result; got.StructuredContent.Text != text || len(got.Content) != 1 || got.Content[0].Text != `{"text":"`+text+`"}` {
			t.Errorf("size %d: got %.200s", size, body)
		}
	}
}

// The inner requests inherit the call's context. Joining their writes would flush them, and race for the call's connection.
func TestAnEndpointServedInsideACallLeavesItsConnectionAlone(t *testing.T) {
	inner := &mcphttp.Server{Handler: wire.NewServer()}
	defer inner.Close()
	text := strings.Repeat("x", 5000)
	callInner := func(ctx context.Context) {
		body := wire.Call(1, "echo", `"arguments":{"text":"`+text+`"}`, wire.Meta)
		req := httptest.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
		req.Header.Set("Content-Type", "application/json")
		req.Header.Set("Mcp-Protocol-Version", modern)
		req.Header.Set("Mcp-Method", "tools/call")
		req.Header.Set("Mcp-Name", "echo")
		got := httptest.NewRecorder()
		inner.ServeHTTP(got, req)
		if got.Flushed || !strings.Contains(got.Body.String(), text) {
			t.Errorf("flushed: %t, body: %.200s", got.Flushed, got.Body)
		}
	}
	outer := server.New("outer")
	outer.Add(server.Tool("fan", func(ctx context.Context, _ struct{}) (string, error) {
		var calls sync.WaitGroup
		for range 4 {
			calls.Go(func() { callInner(ctx) })
		}
		calls.Wait()
		return "done", nil
	}).Describe("Call the inner endpoint."))
	p, stop := listen(t, &mcphttp.Server{Handler: outer})
	defer stop()
	p.modern("tools/call", "fan").post(wire.Call(1, "fan", wire.Meta), http.StatusOK, "result.content", "~done")
}
