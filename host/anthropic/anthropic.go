// Package anthropic is a [host.Model] for Anthropic's Messages API.
package anthropic

import (
	"cmp"
	"encoding/json"
	"net/http"
	"os"

	"github.com/toolbus-mcp/toolbus/host"
	"github.com/toolbus-mcp/toolbus/host/internal/adapt"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// DefaultBaseURL is Anthropic's own service.
const DefaultBaseURL = "https://api.anthropic.com"

// A Model is a model behind the Messages API. Set its fields before its first use.
type Model struct {
	Name       string
	APIKey     string // sent as X-Api-Key
	AuthToken  string // sent as a bearer token, which some gateways want
	BaseURL    string // without /v1
	HTTPClient *http.Client

	// Extra is a JSON object with more members for every request, such as thinking or temperature.
	Extra json.RawMessage
}

// New returns a model set up from ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN and ANTHROPIC_BASE_URL.
func New(name string) *Model {
	return &Model{
		Name:      name,
		APIKey:    os.Getenv("ANTHROPIC_API_KEY"),
		AuthToken: os.Getenv("ANTHROPIC_AUTH_TOKEN"),
		BaseURL:   cmp.Or(os.Getenv("ANTHROPIC_BASE_URL"), DefaultBaseURL),
	}
}

// Info implements [host.Model].
func (m *Model) Info() host.ModelInfo { return adapt.Anthropic.Info(m.Name) }

// Adapt implements [host.Model].
func (m *Model) Adapt(tool mcp.Tool) (host.Tool, error) { return adapt.Anthropic.Tool(tool) }
