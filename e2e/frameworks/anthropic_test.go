package frameworks_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go"
	"github.com/anthropics/anthropic-sdk-go/option"
)

var question = anthropic.BetaToolRunnerParams{BetaMessageNewParams: anthropic.BetaMessageNewParams{
	Model:     "m",
	MaxTokens: 100,
	Messages:  []anthropic.BetaMessageParam{anthropic.NewBetaUserMessage(anthropic.NewBetaTextBlock("Where is order 7? Refund it."))},
}}

// mockClaude serves the Messages API on loopback. Its model calls each
// of the tools for order 7, and then answers with the results that it got.
func mockClaude(t *testing.T, tools ...string) anthropic.Client {
	type offered struct {
		Name        string
		InputSchema struct{ Required []string } `json:"input_schema"`
	}
	type result struct {
		IsError bool `json:"is_error"`
		Content []struct{ Text string }
	}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var req struct {
			Tools    []offered
			Messages []struct{ Content []result }
		}
		if err := json.NewDecoder(r.Body).Decode(&req); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		var content []object
		stop := "end_turn"
		if len(req.Messages) == 1 {
			stop = "tool_use"
			for _, name := range tools {
				if !slices.ContainsFunc(req.Tools, func(o offered) bool { return o.Name == name && slices.Contains(o.InputSchema.Required, "id") }) {
					t.Errorf("the model was not offered %s with its schema: %+v", name, req.Tools)
				}
				content = append(content, object{"type": "tool_use", "id": "use_" + name, "name": name, "input": object{"id": 7}})
			}
		} else {
			for _, res := range req.Messages[len(req.Messages)-1].Content {
				content = append(content, object{"type": "text", "text": fmt.Sprintf("error=%v %s", res.IsError, res.Content[0].Text)})
			}
		}
		w.Header().Set("Content-Type", "application/json")
		json.NewEncoder(w).Encode(object{"id": "msg", "type": "message", "role": "assistant", "model": "m", "content": content, "stop_reason": stop})
	}))
	t.Cleanup(web.Close)
	return anthropic.NewClient(option.WithBaseURL(web.URL), option.WithAPIKey("test"), option.WithMaxRetries(0))
}

func expectAnswer(t *testing.T, answer *anthropic.BetaMessage, want ...string) {
	t.Helper()
	if len(answer.Content) != len(want) {
		t.Fatalf("the answer is %s", answer.RawJSON())
	}
	for i, block := range answer.Content {
		if !strings.Contains(block.Text, want[i]) {
			t.Errorf("the model got %q, want %q", block.Text, want[i])
		}
	}
}

func TestAnthropicsToolRunnerUsesATypedServer(t *testing.T) {
	answer, err := runClaude(as(botName), mockClaude(t, "track", "refund"), newShop(), question)
	must(t, err)
	expectAnswer(t, answer, `error=false {"id":7,"state":"shipped"}`, "error=false refunded")
}

func TestAnthropicsToolRunnerIsStoppedByTheHubsRule(t *testing.T) {
	s := newShop()
	answer, err := runGuarded(t.Context(), mockClaude(t, "shop__track", "shop__refund"), s.config(t), question)
	must(t, err)
	expectAnswer(t, answer, `error=false {"id":7,"state":"shipped"}`, denial)
	if !strings.HasPrefix(answer.Content[1].Text, "error=true") || s.refunds.Load() != 0 {
		t.Errorf("%d refunds were made, and the model got %q", s.refunds.Load(), answer.Content[1].Text)
	}
}
