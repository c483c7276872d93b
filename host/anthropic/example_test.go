package anthropic_test

import (
	"fmt"

	"github.com/toolbus-mcp/toolbus/host/anthropic"
)

func ExampleNew() {
	model := anthropic.New("claude-sonnet-4-6")
	model.Extra = []byte(`{"thinking": {"type": "adaptive"}}`)
	fmt.Println(model.Info().Name)
	// Output: anthropic/claude-sonnet-4-6
}
