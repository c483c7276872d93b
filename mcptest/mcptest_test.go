package mcptest_test

import (
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	wire "github.com/toolbus-mcp/toolbus/internal/testkit/wiretest"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
)

func TestRunSpeaksEachRevisionOverBothTransports(t *testing.T) {
	spoken := map[string]int{}
	mcptest.Run(t, wire.NewServer(), func(t *testing.T, conn mcp.Handler) {
		found, err := client.New(conn).Discover(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if found.SupportedVersions[0] != mcptest.Revision(conn) {
			t.Errorf("the server speaks %q, and Revision says %s", found.SupportedVersions, mcptest.Revision(conn))
		}
		spoken[found.SupportedVersions[0]]++
	})
	for _, revision := range mcp.Versions() {
		if spoken[revision] < 2 {
			t.Errorf("%s was spoken %d times", revision, spoken[revision])
		}
	}
}
