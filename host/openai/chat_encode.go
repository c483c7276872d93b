package openai

import (
	"context"
	"errors"
	"slices"

	"github.com/toolbus-mcp/toolbus/host"
	"github.com/toolbus-mcp/toolbus/host/internal/modelhttp"
	"github.com/toolbus-mcp/toolbus/internal/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const chatFormat = "openai-chat" // Native is an assistant message.

// Generate implements [host.Model]. Once the server says that its model takes no images, a note stands in for each.
func (m *Chat) Generate(ctx context.Context, req *host.Request, stream func(host.Delta)) (*host.Reply, error) {
	api := newAPI(m, m.BaseURL, "chat/completions", m.APIKey, m.HTTPClient)
	api.NewDecoder = func(stream func(host.Delta)) modelhttp.Decoder { return newChatDecoder(stream) }
	if m.ollama {
		api.KeyVariable, api.URLVariable = "OLLAMA_HOST, and that Ollama is signed in", "OLLAMA_HOST"
	}
	textOnly := m.textOnly.Load()
	reply, err := api.Generate(ctx, m.encode(req, textOnly), stream)
	if errors.Is(err, modelhttp.ErrNoImages) && !textOnly {
		m.textOnly.Store(true)
		return api.Generate(ctx, m.encode(req, true), stream)
	}
	return reply, err
}

func (m *Chat) settings(req *host.Request) mcp.Object {
	settings := mcp.Object{
		{Name: "model", Value: rawjson.Quote(m.Name)},
		{Name: "stream", Value: []byte("true")},
		{Name: "stream_options", Value: []byte(`{"include_usage":true}`)},
	}
	if req.MaxTokens > 0 {
		name := "max_tokens"
		if m.BaseURL == DefaultBaseURL { // OpenAI's newer models refuse the name that every other server knows.
			name = "max_completion_tokens"
		}
		settings = settings.With(name, rawjson.MustMarshal(req.MaxTokens))
	}
	if len(req.Tools) > 0 && !m.ollama {
		settings = settings.With("parallel_tool_calls", []byte("true")) // llama.cpp has them off.
	}
	return settings
}

func (m *Chat) encode(req *host.Request, textOnly bool) *modelhttp.Body {
	b := modelhttp.NewBody(req, m.settings(req), m.Extra, "tools", "messages")
	if len(req.Tools) > 0 {
		b.Next(`"tools":[`)
		for _, tool := range req.Tools {
			b.Next(`{"type":"function","function":{`).Tool(tool, "parameters").Raw("}}")
		}
		b.Raw("]")
	}
	b.Next(`"messages":[`)
	if req.System != "" {
		b.Next(`{"role":"system","content":`).String(req.System).Raw("}")
	}
	// Many chat templates refuse two user messages in a row, so their content waits here.
	var user []mcp.Content
	unanswered := false // the model has not replied to the last results
	for message := range b.History(req, modelhttp.Encoding{Format: chatFormat, TextOnly: textOnly}) {
		if message.Role == mcp.Assistant {
			writeUser(b, user)
			writeAssistant(b, message)
			user, unanswered = user[:0], false
			continue
		}
		for _, result := range message.Results {
			content := resultContent(result)
			note := imageLeftOut
			if !textOnly {
				note = "[an image, which follows in the user's next message]"
				for _, block := range content {
					if modelhttp.IsImage(block) {
						user = append(user, modelhttp.ImageLabel(result), block)
					}
				}
			}
			b.Next(`{"role":"tool","tool_call_id":`).String(result.ID).Raw(`,"content":`).String(modelhttp.Text(withoutImages(content, note))).Raw("}")
		}
		if unanswered = unanswered || len(message.Results) > 0; unanswered && len(message.Content) > 0 {
			b.Next(interruptedTurn)
			unanswered = false
		}
		if textOnly {
			message.Content = withoutImages(message.Content, imageLeftOut)
		}
		user = append(user, message.Content...)
	}
	writeUser(b, user)
	return b.Raw("]}")
}

// interruptedTurn ends a turn that stopped at its results. Templates that need alternating
// roles count neither calls nor results, and would see two user messages in a row.
const interruptedTurn = `{"role":"assistant","content":"[This turn was interrupted.]"}`

const imageLeftOut = "[an image, left out: this model reads only text]"

func withoutImages(content []mcp.Content, note string) []mcp.Content {
	if !slices.ContainsFunc(content, modelhttp.IsImage) {
		return content
	}
	content = slices.Clone(content)
	for i, block := range content {
		if modelhttp.IsImage(block) {
			content[i] = mcp.Text(note)
		}
	}
	return content
}

func writeUser(b *modelhttp.Body, content []mcp.Content) {
	if len(content) == 0 {
		return
	}
	b.Next(`{"role":"user","content":`)
	if !slices.ContainsFunc(content, modelhttp.IsImage) {
		b.String(modelhttp.Text(content)).Raw("}")
		return
	}
	b.Raw("[")
	for _, block := range content {
		if modelhttp.IsImage(block) {
			writeDataURL(b.Next(`{"type":"image_url","image_url":{"url":`), block).Raw("}}")
		} else {
			b.Next(`{"type":"text","text":`).String(block.Text).Raw("}")
		}
	}
	b.Raw("]}")
}

func writeAssistant(b *modelhttp.Body, message host.Message) {
	if message.Native != nil {
		b.Next("").JSON(message.Native)
		return
	}
	b.Next(`{"role":"assistant","content":`).String(modelhttp.Text(message.Content))
	if len(message.Calls) > 0 {
		b.Raw(`,"tool_calls":[`)
		for _, call := range message.Calls {
			b.Next("").JSON(toolCall(call).JSON())
		}
		b.Raw("]")
	}
	b.Raw("}")
}

func toolCall(call host.Call) mcp.Object {
	function := mcp.Object{{Name: "name", Value: rawjson.Quote(modelhttp.PortableName(call.Name))}, {Name: "arguments", Value: quotedArguments(call)}}
	return mcp.Object{
		{Name: "id", Value: rawjson.Quote(call.ID)},
		{Name: "type", Value: []byte(`"function"`)},
		{Name: "function", Value: function.JSON()},
	}
}
