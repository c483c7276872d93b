package models_test

import (
	"reflect"
	"testing"

	sdk "github.com/anthropics/anthropic-sdk-go"
	"github.com/anthropics/anthropic-sdk-go/option"

	"github.com/toolbus-mcp/toolbus/host"
	"github.com/toolbus-mcp/toolbus/host/anthropic"
)

var anthropicAPI = api{
	name: "anthropic", path: "/v1/messages", signs: true, flags: true,
	open: func(url string) host.Model {
		m := anthropic.New("m")
		m.BaseURL, m.APIKey = url, key
		return m
	},
	failure: func(status int) object {
		kind := map[int]string{429: "rate_limit_error", 529: "overloaded_error"}[status]
		return object{"type": "error", "error": object{"type": kind, "message": "Come back later."}}
	},
	stream: anthropicStream, readStream: readAnthropic, decodeRequest: decodeAnthropic,
}

func anthropicStream(turn turn) []event {
	events := []event{
		typed("message_start", object{"message": object{
			"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "content": list{}, "stop_reason": nil,
			"usage": object{"input_tokens": inputTokens, "output_tokens": 1},
		}}),
		typed("ping", object{}),
	}
	index := 0
	block := func(start object, deltas ...object) {
		events = append(events, typed("content_block_start", object{"index": index, "content_block": start}))
		for _, delta := range deltas {
			events = append(events, typed("content_block_delta", object{"index": index, "delta": delta}))
		}
		events = append(events, typed("content_block_stop", object{"index": index}))
		index++
	}
	deltas := func(kind, member, text string) (deltas []object) {
		for _, piece := range halves(text) {
			deltas = append(deltas, object{"type": kind, member: piece})
		}
		return deltas
	}

	if turn.thinking != "" {
		block(object{"type": "thinking", "thinking": "", "signature": ""},
			append(deltas("thinking_delta", "thinking", turn.thinking), object{"type": "signature_delta", "signature": turn.signature})...)
	}
	if turn.text != "" {
		block(object{"type": "text", "text": ""}, deltas("text_delta", "text", turn.text)...)
	}
	stop := "end_turn"
	for _, c := range turn.calls {
		block(object{"type": "tool_use", "id": c.id, "name": c.name, "input": object{}}, deltas("input_json_delta", "partial_json", c.arguments)...)
		stop = "tool_use"
	}
	if turn.refused {
		stop = "refusal"
	}
	return append(events,
		typed("message_delta", object{"delta": object{"stop_reason": stop, "stop_sequence": nil}, "usage": object{"output_tokens": outputTokens}}),
		typed("message_stop", object{}))
}

func readAnthropic(t *testing.T, url string) (got turn, err error) {
	client := sdk.NewClient(option.WithBaseURL(url), option.WithAPIKey(key))
	stream := client.Messages.NewStreaming(t.Context(), sdk.MessageNewParams{Model: "m", MaxTokens: 100})
	defer stream.Close()
	var message sdk.Message
	for stream.Next() {
		checkKnown(t, reflect.ValueOf(stream.Current()))
		must(t, message.Accumulate(stream.Current()))
	}
	for _, block := range message.Content {
		got.thinking += block.Thinking
		got.signature += block.Signature
		got.text += block.Text
		if block.Type == "tool_use" {
			got.calls = append(got.calls, call{block.ID, block.Name, string(block.Input)})
		}
	}
	got.refused = message.StopReason == sdk.StopReasonRefusal
	return got, stream.Err()
}

func decodeAnthropic(t testing.TB, body []byte) (h history) {
	request := decodeWhole[sdk.MessageNewParams](t, body)
	for _, tool := range request.Tools {
		h.tools = append(h.tools, tool.OfTool.Name)
	}
	for _, message := range request.Messages {
		if len(message.Content) == 0 {
			t.Error("a message is empty")
		}
		for _, block := range message.Content {
			switch {
			case block.OfThinking != nil:
				h.signatures = append(h.signatures, block.OfThinking.Signature)
			case block.OfImage != nil:
				h.images++
			case block.OfToolResult != nil:
				r := result{id: block.OfToolResult.ToolUseID, flagged: block.OfToolResult.IsError.Value}
				for _, part := range block.OfToolResult.Content {
					if part.OfImage != nil {
						h.images++
					} else {
						r.text += part.OfText.Text
					}
				}
				h.results = append(h.results, r)
			}
		}
	}
	return h
}
