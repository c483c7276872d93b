package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// model is a chat API that makes three calls, and then answers with their results and a terminal command.
func model(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Messages []struct{ Role, Content string }
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	var results string
	for _, m := range request.Messages {
		if m.Role == "tool" {
			results += m.Content + "\n"
		}
	}
	choice := `{"finish_reason":"tool_calls","delta":{"tool_calls":[` +
		`{"index":0,"id":"a","function":{"name":"shop__get_campaign","arguments":"{\"campaign_id\":\"spring-sale\"}"}},` +
		`{"index":1,"id":"b","function":{"name":"logbook__search_logbook","arguments":"{\"query\":\"disk\"}"}},` +
		`{"index":2,"id":"c","function":{"name":"logbook__close_ticket","arguments":"{\"ticket_id\":\"OPS-1\"}"}}]}}`
	if results != "" {
		text, _ := json.Marshal(results + "\x1b[2J")
		choice = fmt.Sprintf(`{"finish_reason":"stop","delta":{"content":%s}}`, text)
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: {\"choices\":[%s]}\n\ndata: [DONE]\n\n", choice)
}

func TestCopilotUsesBothServersAndClosesNothing(t *testing.T) {
	bin := t.TempDir()
	if out, err := exec.Command("go", "build", "-o", bin, ".", "../logbook", "../shop").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	api := httptest.NewServer(http.HandlerFunc(model))
	defer api.Close()
	t.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	t.Setenv("OPENAI_BASE_URL", api.URL)
	t.Setenv("OPENAI_API_KEY", "")

	out, err := exec.CommandContext(t.Context(), "copilot", "compatible/m", "What is new?").CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for _, want := range []string{`calling "shop__get_campaign"`, "2027-04-04", `"excerpt":`, "it needs approval"} {
		if !strings.Contains(string(out), want) {
			t.Errorf("%q is not in %s", want, out)
		}
	}
	if strings.Contains(string(out), "\x1b") {
		t.Errorf("a terminal command got through: %q", out)
	}
}
