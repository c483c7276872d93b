// Package adapt turns tools into the form that a model's API takes.
//
// One schema that an API refuses fails the whole request, so each is rewritten in three steps:
// read into valid JSON Schema 2020-12, lowered to the keywords that the API keeps, and given
// property names that it allows. What cannot stay a keyword is said in a description.
// The server still checks the arguments against its own schema.
package adapt

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbus-mcp/toolbus/host"
	"github.com/toolbus-mcp/toolbus/internal/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// Limits on a server's schema.
const (
	maxSchemaBytes = 1 << 20
	maxDepth       = 128
)

// A Dialect is what one API accepts as a tool.
type Dialect struct {
	provider string
	maxTools int
	keys     *nameRule // for property names; nil allows any
	keywords []string  // those that the API keeps; nil means all

	inlineRefs bool // it does not follow $ref
	singleType bool // it refuses a list of types
	bareRoot   bool // of the root it keeps only type, properties and required
	grammar    bool // it may compile the schema to a grammar, as llama.cpp does
}

// The dialects of the APIs.
var (
	Anthropic = Dialect{provider: "anthropic", maxTools: 128, keys: &nameRule{marks: ".-", anyStart: true}}
	OpenAI    = Dialect{provider: "openai", maxTools: 128}

	// Gemini is for parametersJsonSchema. What that refuses is not documented, so
	// names, references and types keep to the limits of the older field, parameters.
	Gemini = Dialect{provider: "gemini", maxTools: 512, keys: &nameRule{}, inlineRefs: true, singleType: true}

	Ollama = Dialect{provider: "ollama", maxTools: 128, inlineRefs: true, bareRoot: true, keywords: []string{
		"type", "description", "properties", "required", "items", "enum", "anyOf",
	}}

	// Compatible is for any server that imitates OpenAI's chat API.
	Compatible = Dialect{provider: "compatible", maxTools: 128, inlineRefs: true, singleType: true, grammar: true, keywords: []string{
		"type", "description", "properties", "required", "items", "enum", "anyOf",
		"title", "default", "const", "format", "additionalProperties",
		"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum",
		"minLength", "maxLength", "minItems", "maxItems",
	}}
)

// Info describes one of the API's models.
func (d *Dialect) Info(model string) host.ModelInfo {
	return host.ModelInfo{Name: d.provider + "/" + model, MaxTools: d.maxTools}
}

// Tool returns t as the API takes it, or the reason why it cannot.
// The name depends on t.Name alone, and is the same in every dialect.
func (d *Dialect) Tool(t mcp.Tool) (host.Tool, error) {
	if t.Name == "" {
		return host.Tool{}, errors.New("it has no name")
	}
	source, err := compact(t.InputSchema)
	if err != nil {
		return host.Tool{}, fmt.Errorf("its inputSchema %w", err)
	}
	root, err := read(source, d.inlineRefs)
	if err != nil {
		return host.Tool{}, fmt.Errorf("its inputSchema %w", err)
	}
	if types := root.get("type"); types != nil && !types.has("object") {
		return host.Tool{}, fmt.Errorf("its inputSchema has the type %s, but a tool's arguments must be an object", types)
	}
	d.lowerRoot(root)

	// Not every API shows a model the root's description, so its notes go with the tool's.
	tool := host.Tool{Name: toolName(t.Name), Description: t.Description}
	if notes := slices.DeleteFunc(root.notes, func(note string) bool { return note == t.Description }); len(notes) > 0 {
		tool.Description = strings.TrimSpace(t.Description + "\n\n" + strings.Join(notes, " "))
	}
	root.notes = nil
	if d.keys != nil {
		tool.Restore = renameKeys(root, source, d.keys)
	}
	tool.Schema = root.append(make([]byte, 0, len(source)+32))
	if len(tool.Schema)+len(tool.Description)-len(t.Description) > growthFactor*maxSchemaBytes {
		return host.Tool{}, fmt.Errorf("its inputSchema grows past %d bytes in a form that this API takes", growthFactor*maxSchemaBytes)
	}
	return tool, nil
}

// compact returns a copy of a schema that is valid JSON and UTF-8, without white space.
func compact(schema []byte) ([]byte, error) {
	switch {
	case len(schema) > maxSchemaBytes:
		return nil, fmt.Errorf("has %d bytes, and the limit is %d", len(schema), maxSchemaBytes)
	case rawjson.Depth(schema) > maxDepth:
		return nil, fmt.Errorf("nests more than %d levels deep", maxDepth)
	case len(schema) == 0:
		return []byte("{}"), nil
	}
	value := jsontext.Value(schema).Clone()
	if err := value.Format(jsontext.AllowInvalidUTF8(true)); err != nil {
		return nil, fmt.Errorf("is not valid JSON: %w", err)
	}
	switch rawjson.Kind(value) {
	case '{':
		return value, nil
	case 'n', 't':
		return []byte("{}"), nil
	}
	return nil, errors.New("is not a JSON object")
}
