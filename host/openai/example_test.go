package openai_test

import (
	"fmt"

	"github.com/toolbus-mcp/toolbus/host/openai"
)

func ExampleNewChat() {
	model := openai.NewChat("local")
	model.BaseURL = "http://localhost:8080/v1"
	fmt.Println(model.Info().Name)
	// Output: compatible/local
}
