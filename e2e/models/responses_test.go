package models_test

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"testing"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/toolbus-mcp/toolbus/host"
	"github.com/toolbus-mcp/toolbus/host/openai"
)

var responsesAPI = api{
	name: "openai", path: "/v1/responses", signs: true,
	open: func(url string) host.Model {
		m := openai.New("m")
		m.BaseURL, m.APIKey = url+"/v1", key
		return m
	},
	failure: openAIFailure, stream: responsesStream, readStream: readResponses, decodeRequest: decodeResponses,
}

func openAIFailure(status int) object {
	code := map[int]string{429: "rate_limit_exceeded", 529: "server_is_overloaded"}[status]
	return object{"error": object{"type": "server_error", "code": code, "param": nil, "message": "Come back later."}}
}

func openAIClient(url string) *sdk.Client {
	return new(sdk.NewClient(option.WithBaseURL(url+"/v1"), option.WithAPIKey(key)))
}

func responsesStream(turn turn) (events []event) {
	emit := func(name string, data object) {
		data["sequence_number"] = len(events)
		events = append(events, typed(name, data))
	}
	output := list{}
	// item plays one item: first with the members of blank, then its text, and then whole.
	item := func(whole, blank object, delta, part, text string) {
		start := maps.Clone(whole)
		maps.Copy(start, blank)
		emit("response.output_item.added", object{"output_index": len(output), "item": start})
		for _, piece := range halves(text) {
			data := object{"output_index": len(output), "item_id": whole["id"], "delta": piece}
			if part != "" {
				data[part] = 0
			}
			emit(delta, data)
		}
		emit("response.output_item.done", object{"output_index": len(output), "item": whole})
		output = append(output, whole)
	}
	message := func(content object, delta, text string) {
		item(object{"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "phase": "final_answer", "content": list{content}},
			object{"status": "in_progress", "content": list{}}, delta, "content_index", text)
	}

	emit("response.created", object{"response": object{"id": "resp_1", "object": "response", "model": "m", "status": "in_progress", "output": list{}}})
	if turn.thinking != "" {
		item(object{"type": "reasoning", "id": "rs_1", "encrypted_content": turn.signature, "summary": list{object{"type": "summary_text", "text": turn.thinking}}},
			object{"encrypted_content": nil, "summary": list{}}, "response.reasoning_summary_text.delta", "summary_index", turn.thinking)
	}
	if turn.text != "" {
		message(object{"type": "output_text", "text": turn.text, "annotations": list{}}, "response.output_text.delta", turn.text)
	}
	if turn.refused {
		message(object{"type": "refusal", "refusal": "I cannot."}, "response.refusal.delta", "I cannot.")
	}
	for _, c := range turn.calls {
		item(object{"type": "function_call", "id": "fc_" + c.id, "call_id": c.id, "name": c.name, "arguments": c.arguments, "status": "completed"},
			object{"arguments": "", "status": "in_progress"}, "response.function_call_arguments.delta", "", c.arguments)
	}
	emit("response.completed", object{"response": object{
		"id": "resp_1", "object": "response", "model": "m", "status": "completed", "output": output,
		"usage": object{"input_tokens": inputTokens, "output_tokens": outputTokens, "total_tokens": inputTokens + outputTokens},
	}})
	return events
}

func readResponses(t *testing.T, url string) (got turn, err error) {
	stream := openAIClient(url).Responses.NewStreaming(t.Context(), responses.ResponseNewParams{Model: "m"})
	defer stream.Close()
	for stream.Next() {
		checkKnown(t, reflect.ValueOf(stream.Current()))
		switch e := stream.Current().AsAny().(type) {
		case responses.ResponseTextDeltaEvent:
			got.text += e.Delta
		case responses.ResponseReasoningSummaryTextDeltaEvent:
			got.thinking += e.Delta
		case responses.ResponseRefusalDeltaEvent:
			got.refused = true
		case responses.ResponseOutputItemDoneEvent:
			switch item := e.Item.AsAny().(type) {
			case responses.ResponseReasoningItem:
				got.signature = item.EncryptedContent
			case responses.ResponseFunctionToolCall:
				got.calls = append(got.calls, call{item.CallID, item.Name, item.Arguments})
			}
		}
	}
	return got, stream.Err()
}

func decodeResponses(t testing.TB, body []byte) (h history) {
	// Three variants of an input item have the type "message", and the client decodes them all as the
	// first. So the model's own messages are decoded apart, as the variant that is meant for them.
	var sent object
	must(t, json.Unmarshal(body, &sent))
	sent["input"] = slices.DeleteFunc(sent["input"].(list), func(item any) bool {
		own := item.(object)["type"] == "message" && item.(object)["id"] != nil
		if own {
			decodeWhole[responses.ResponseOutputMessageParam](t, []byte(encode(item)))
		}
		return own
	})
	request := decodeWhole[responses.ResponseNewParams](t, []byte(encode(sent)))
	for _, tool := range request.Tools {
		h.tools = append(h.tools, tool.OfFunction.Name)
	}
	for _, item := range request.Input.OfInputItemList {
		switch {
		case item.OfReasoning != nil:
			h.signatures = append(h.signatures, item.OfReasoning.EncryptedContent.Value)
		case item.OfMessage != nil:
			for _, part := range item.OfMessage.Content.OfInputItemContentList {
				if part.OfInputImage != nil {
					h.images++
				}
			}
		case item.OfFunctionCallOutput != nil:
			output := item.OfFunctionCallOutput.Output
			r := result{id: *item.GetCallID(), text: output.OfString.Value}
			for _, part := range output.OfResponseFunctionCallOutputItemArray {
				if part.OfInputImage != nil {
					h.images++
				} else {
					r.text += part.OfInputText.Text
				}
			}
			h.results = append(h.results, r)
		}
	}
	return h
}
