package hosts

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

type object = map[string]any

// A call is a tool call that the model makes. The server is named by its entry in the host.
type call struct {
	server, tool string
	args         object
}

// A transcript is what the model got from the host in one session.
type transcript struct {
	firstRequest time.Time
	tools        map[string]string // each definition as JSON, by the host's name for the tool
	results      []string          // as JSON, all that the host added to the conversation after each call
}

// A model makes the calls of its script, one in each turn, whatever their results are.
type model struct {
	api    api
	script []call
	// beforeCall, if set, runs before each call, and may fill in its arguments.
	beforeCall func(transcript)
	// beforeEnd, if set, runs after the last result has come, while the host waits.
	beforeEnd func()

	mu   sync.Mutex
	seen transcript
}

// A request has the fields of every API's request that the model reads.
type request struct {
	Tools    []object
	Messages []object // Anthropic Messages, OpenAI Chat Completions
	Input    []object // OpenAI Responses
	Contents []object // Gemini
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !strings.HasSuffix(r.URL.Path, m.api.path) {
		http.NotFound(w, r)
		return
	}
	var req request
	if err := json.NewDecoder(r.Body).Decode(&req); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	// A request without tools is no part of the conversation. It asks for a title, for example.
	if len(req.Tools) == 0 {
		m.api.say(w, "Done.")
		return
	}
	turn := m.record(req)
	if turn < len(m.script) {
		if m.beforeCall != nil {
			m.beforeCall(m.transcript())
		}
		m.api.call(w, fmt.Sprint("call_", turn), m.script[turn])
		return
	}
	if m.beforeEnd != nil {
		m.beforeEnd()
	}
	m.api.say(w, "Done.")
}

// record adds a request to the transcript, and returns how many calls have been answered.
func (m *model) record(req request) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.seen.tools == nil {
		m.seen.firstRequest = time.Now()
		m.seen.tools = m.api.tools(req.Tools)
		return 0
	}
	conversation := slices.Concat(req.Messages, req.Input, req.Contents)
	start := len(conversation)
	for start > 0 && !fromModel(conversation[start-1]) {
		start--
	}
	m.seen.results = append(m.seen.results, encode(conversation[start:]))
	return len(m.seen.results)
}

func (m *model) transcript() transcript {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.seen
}

func fromModel(item object) bool {
	return item["role"] == "assistant" || item["role"] == "model" || item["type"] == "function_call"
}

func encode(v any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		panic(err)
	}
	return strings.TrimSpace(text.String())
}

// send writes server-sent events. Those that have a type are named after it.
func send(w io.Writer, events ...object) {
	for _, event := range events {
		if name, ok := event["type"]; ok {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		fmt.Fprintf(w, "data: %s\n\n", encode(event))
	}
}
