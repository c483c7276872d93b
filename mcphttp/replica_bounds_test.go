package mcphttp_test

import (
	"fmt"
	"strings"
	"testing"

	wire "github.com/toolbus-mcp/toolbus/internal/testkit/wiretest"
)

func TestASharedSessionsURIsAreBounded(t *testing.T) {
	withFleet(t, func(t *testing.T, f *fleet) {
		send := func(p peer, method string, n int) string {
			uri := fmt.Sprintf(`"uri":"note://%d%s"`, n, strings.Repeat("x", 60<<10))
			return string(p.post(wire.Request(n, method, uri), 200))
		}
		accepted := func(reply string) {
			t.Helper()
			if !strings.Contains(reply, `"result"`) {
				t.Fatalf("got %.300s", reply)
			}
		}
		for n := range 8 {
			accepted(send(f.a, "resources/subscribe", n))
		}
		if reply := send(f.b, "resources/subscribe", 8); !strings.Contains(reply, "at most 524288 bytes") {
			t.Errorf("past 512 KiB: got %.300s", reply)
		}
		accepted(send(f.a, "resources/unsubscribe", 0))
		accepted(send(f.b, "resources/subscribe", 8))
	})
}
