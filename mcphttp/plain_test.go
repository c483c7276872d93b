package mcphttp_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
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
