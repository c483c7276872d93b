// Package models opens a [host.Model] by a name such as anthropic/NAME.
package models

import (
	"fmt"
	"strings"

	"github.com/toolbus-mcp/toolbus/host"
	"github.com/toolbus-mcp/toolbus/host/anthropic"
	"github.com/toolbus-mcp/toolbus/host/gemini"
	"github.com/toolbus-mcp/toolbus/host/openai"
)

const forms = "anthropic/NAME, openai/NAME, gemini/NAME, ollama/NAME or compatible/NAME"

// Open returns the model that spec names: anthropic/NAME, openai/NAME, gemini/NAME, ollama/NAME or
// compatible/NAME. It reads the vendor's usual variables, and says which one is missing. It sends nothing.
func Open(spec string) (host.Model, error) {
	provider, name, _ := strings.Cut(strings.TrimSpace(spec), "/")
	if name == "" {
		return nil, fmt.Errorf("%q names no model: write %s", spec, forms)
	}
	var model host.Model
	var missing string // Only a vendor's own service is known to need a key.
	switch strings.ToLower(provider) {
	case "anthropic":
		m := anthropic.New(name)
		if model = m; m.APIKey == "" && m.AuthToken == "" && m.BaseURL == anthropic.DefaultBaseURL {
			missing = "a key: set ANTHROPIC_API_KEY"
		}
	case "openai":
		m := openai.New(name)
		if model = m; m.APIKey == "" && m.BaseURL == openai.DefaultBaseURL {
			missing = "a key: set OPENAI_API_KEY"
		}
	case "gemini":
		m := gemini.New(name)
		if model = m; m.APIKey == "" && m.BaseURL == gemini.DefaultBaseURL {
			missing = "a key: set GEMINI_API_KEY"
		}
	case "ollama":
		model = openai.NewOllama(name)
	case "compatible":
		m := openai.NewChat(name)
		if model = m; m.BaseURL == "" {
			missing = "a server: set OPENAI_BASE_URL to an address such as http://localhost:8080/v1"
		}
	default:
		return nil, fmt.Errorf("unknown provider %q: write %s", provider, forms)
	}
	if missing != "" {
		return nil, fmt.Errorf("%s needs %s", spec, missing)
	}
	return model, nil
}
