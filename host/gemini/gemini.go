// Package gemini is a [host.Model] for the Gemini API's generateContent.
package gemini

import (
	"cmp"
	"encoding/json"
	"net/http"
	"os"

	"github.com/toolbus-mcp/toolbus/host"
	"github.com/toolbus-mcp/toolbus/host/internal/adapt"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// DefaultBaseURL is Google's own service.
const DefaultBaseURL = "https://generativelanguage.googleapis.com"

// A Model is a model behind the Gemini API. Set its fields before its first use.
type Model struct {
	Name       string
	APIKey     string
	BaseURL    string // without /v1beta
	HTTPClient *http.Client

	// Extra is a JSON object with more members for every request, such as generationConfig or safetySettings.
	Extra json.RawMessage
}

// New returns a model set up from GOOGLE_API_KEY or else GEMINI_API_KEY, and GOOGLE_GEMINI_BASE_URL.
func New(name string) *Model {
	return &Model{
		Name:    name,
		APIKey:  cmp.Or(os.Getenv("GOOGLE_API_KEY"), os.Getenv("GEMINI_API_KEY")),
		BaseURL: cmp.Or(os.Getenv("GOOGLE_GEMINI_BASE_URL"), DefaultBaseURL),
	}
}

// Info implements [host.Model].
func (m *Model) Info() host.ModelInfo { return adapt.Gemini.Info(m.Name) }

// Adapt implements [host.Model].
func (m *Model) Adapt(tool mcp.Tool) (host.Tool, error) { return adapt.Gemini.Tool(tool) }
