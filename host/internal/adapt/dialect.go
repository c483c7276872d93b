// Package adapt turns tools into the form that a model's API takes.
package adapt

import (
	"github.com/toolbus-mcp/toolbus/host"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A Dialect is what one API accepts as a tool.
type Dialect struct{ maxTools int }

// The dialects of the APIs.
var (
	Anthropic  = Dialect{maxTools: 512}
	OpenAI     = Dialect{maxTools: 128}
	Gemini     = Dialect{maxTools: 512}
	Ollama     = Dialect{maxTools: 128}
	Compatible = Dialect{maxTools: 128}
)

// MaxTools returns how many tools one request may have.
func (d *Dialect) MaxTools() int { return d.maxTools }

// Tool returns t as the API takes it, or the reason why it cannot.
func (d *Dialect) Tool(t mcp.Tool) (host.Tool, error) {
	return host.Tool{Name: t.Name, Description: t.Description, Schema: t.InputSchema}, nil
}
