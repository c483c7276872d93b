package spectest_test

import (
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/testkit/spectest"
	wire "github.com/toolbus-mcp/toolbus/internal/testkit/wiretest"
	"github.com/toolbus-mcp/toolbus/mcp"
)

func TestTheCheckerKnowsEachRevision(t *testing.T) {
	const audio = `{"jsonrpc":"2.0","id":1,"result":{"resultType":"complete","content":[{"type":"audio","data":"","mimeType":"audio/wav"}]}}`
	for i, revision := range mcp.Versions() {
		spectest.Shared(t, "spec", revision+".schema.json")
		var c spectest.Checker
		expect := func(valid, sent bool, message string) {
			t.Helper()
			if err := c.Check(sent, []byte(message)); (err == nil) != valid {
				t.Errorf("%s: %s: got %v", revision, message, err)
			}
		}
		meta := wire.Meta
		if i > 0 {
			meta = `"_meta":{}`
			expect(true, true, wire.Initialize(revision, "{}"))
		}
		expect(true, true, wire.Call(1, "play", meta))
		expect(revision != "2024-11-05", false, audio)
		expect(false, true, wire.Call(2, "play", meta, `"arguments":null`))
		expect(false, false, `{"jsonrpc":"2.0","id":2,"result":{"resultType":"complete","content":null}}`)
	}
}
