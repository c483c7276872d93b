package gemini_test

import (
	"fmt"

	"github.com/toolbus-mcp/toolbus/host/gemini"
)

func ExampleNew() {
	model := gemini.New("gemini-2.5-flash")
	model.Extra = []byte(`{"generationConfig": {"thinkingConfig": {"includeThoughts": true}}}`)
	fmt.Println(model.Info().Name)
	// Output: gemini/gemini-2.5-flash
}
