package openai

import (
	"cmp"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"

	"github.com/toolbus-mcp/toolbus/host"
	"github.com/toolbus-mcp/toolbus/host/internal/adapt"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A Chat is a model behind a Chat Completions API. Set its fields before its first use.
type Chat struct {
	Name       string
	APIKey     string // may be empty
	BaseURL    string // with /v1
	HTTPClient *http.Client

	// Extra is a JSON object with more members for every request, such as temperature.
	Extra json.RawMessage

	ollama   bool
	textOnly atomic.Bool // the server has refused images
}

// NewChat returns a model of the server at OPENAI_BASE_URL, which gets OPENAI_API_KEY if that is set.
func NewChat(name string) *Chat {
	return &Chat{Name: name, APIKey: os.Getenv("OPENAI_API_KEY"), BaseURL: os.Getenv("OPENAI_BASE_URL")}
}

// NewOllama returns a model of the Ollama server at OLLAMA_HOST, or else on this machine.
func NewOllama(name string) *Chat {
	return &Chat{Name: name, BaseURL: ollamaURL(os.Getenv("OLLAMA_HOST")), ollama: true}
}

// ollamaURL fills in what OLLAMA_HOST may leave out. The same variable tells
// the server where to listen, so it often names no machine, or all addresses.
func ollamaURL(setting string) string {
	scheme, rest, hasScheme := strings.Cut(strings.Trim(setting, "\"' \t\r\n"), "://")
	if !hasScheme {
		scheme, rest = "http", scheme
	}
	address, path, _ := strings.Cut(rest, "/")
	name, port, err := net.SplitHostPort(address)
	if err != nil {
		name = strings.Trim(address, "[]")
	}
	if name == "" || net.ParseIP(name).IsUnspecified() {
		name = "127.0.0.1"
	}
	if port != "" || !hasScheme {
		address = net.JoinHostPort(name, cmp.Or(port, "11434"))
	}
	return strings.TrimSuffix(strings.TrimRight(scheme+"://"+address+"/"+path, "/"), "/v1") + "/v1"
}

func (m *Chat) dialect() *adapt.Dialect {
	if m.ollama {
		return &adapt.Ollama
	}
	return &adapt.Compatible
}

// Info implements [host.Model].
func (m *Chat) Info() host.ModelInfo { return m.dialect().Info(m.Name) }

// Adapt implements [host.Model].
func (m *Chat) Adapt(tool mcp.Tool) (host.Tool, error) { return m.dialect().Tool(tool) }
