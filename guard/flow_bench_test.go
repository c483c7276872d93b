package guard_test

import (
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/internal/dirstore"
)

// BenchmarkLabelledCall shows what a label adds to a call when flow state is in files.
func BenchmarkLabelledCall(b *testing.B) {
	c := client.New(newDesk(b, guard.Config{State: dirstore.New(b.TempDir())}, deskLabels))
	for _, tool := range []string{"echo", "payroll"} {
		b.Run(tool, func(b *testing.B) {
			for b.Loop() {
				if _, err := c.CallTool(b.Context(), tool, note{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
