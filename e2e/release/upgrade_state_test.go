package release_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/server"
)

// serveDesk returns the URL of a server whose tools all answer with text.
func serveDesk(t *testing.T, text string, tools ...string) string {
	desk := server.New("desk")
	for _, name := range tools {
		desk.Add(server.Tool(name, func(context.Context, struct{}) (string, error) { return text, nil }).Describe("Answer."))
	}
	web := httptest.NewServer(&mcphttp.Server{Handler: desk})
	t.Cleanup(web.Close)
	return web.URL + "/mcp"
}

// upgradeTheGuardsState covers waiting and approved calls, rate limit counters, flow state and the HTTP token.
func upgradeTheGuardsState(u *user, before, now string) {
	u.write("home/toolbus.json", `{
		"mcpServers": {"desk": {
			"url": "`+serveDesk(u.T, "done", "waiting", "approved", "rare", "inbox", "send")+`",
			"labels": {"inbox": ["untrusted", "private"], "send": ["outbound"]}
		}},
		"rules": [{"tool": "desk__waiting", "action": "ask"}, {"tool": "desk__approved", "action": "ask"}],
		"rateLimits": [{"tool": "desk__rare", "calls": 1, "per": "1h"}]
	}`)
	leaveWaiting := func(tool string) (id string) {
		u.isRefused("approve --call", before, "call", "desk", tool)
		return rawjson.String(rawjson.Get(onlyElement(u.T, u.run(before, "approve", "--waiting", "--json")), "id"))
	}
	u.run(before, "approve", "--call", leaveWaiting("approved"))
	waiting := leaveWaiting("waiting")
	u.run(before, "call", "desk", "rare")
	u.run(before, "call", "desk__inbox", "--", before, "serve")
	u.serveHTTP(before)
	u.env = append(u.env, "TOKEN="+u.read(u.path("home/http-token")))

	u.isRefused("desk__inbox", now, "call", "desk__send", "--", now, "serve")
	u.sees("done", now, "call", "desk", "approved")
	u.run(now, "approve", "--call", waiting)
	u.sees("done", now, "call", "desk", "waiting")
	u.isRefused("rate limit", now, "call", "desk", "rare")
	u.sees("desk__rare", now, "list", u.serveHTTP(now), "--bearer-env", "TOKEN")
}

func onlyElement(t *testing.T, list string) json.RawMessage {
	t.Helper()
	var elements []json.RawMessage
	if err := json.Unmarshal([]byte(list), &elements); err != nil || len(elements) != 1 {
		t.Fatalf("want a list of one, got %s", list)
	}
	return elements[0]
}

// serveHTTP runs a gateway until the test ends, and returns its URL.
func (u *user) serveHTTP(toolbus string) string {
	cmd := u.command(toolbus, "serve", "--http", "127.0.0.1:0")
	stderr, err := cmd.StderrPipe()
	if err != nil {
		u.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		u.Fatal(err)
	}
	u.Cleanup(func() { cmd.Wait() })
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if _, url, found := strings.Cut(lines.Text(), "serving MCP at "); found {
			return url
		}
	}
	u.Fatalf("%s did not serve", toolbus)
	return ""
}

// upgradeALargeResult covers a conversation that holds a large result and its handle.
func upgradeALargeResult(u *user, before, now string) {
	hay := strings.Repeat("hay ", 50_000)
	u.run(before, "add", "desk", serveDesk(u.T, hay+"the needle is blue "+hay, "dump"))
	model := httptest.NewServer(http.HandlerFunc(callAsTold))
	defer model.Close()
	u.env = append(u.env, "OPENAI_BASE_URL="+model.URL, "TOOLBUS_MODEL=compatible/m")

	preview := u.run(before, "chat", "--allow", "desk__dump", "-p", "desk__dump {}")
	if !strings.Contains(preview, `handle "r1"`) || strings.Contains(preview, "needle") {
		u.Fatalf("the result was not stored: %.200s", preview)
	}
	const search = `read_result {"handle":"r1","search":"needle"}`
	chats, _ := filepath.Glob(u.path("home/chats/*.json"))
	if len(chats) != 1 {
		u.Fatalf("saved conversations: %q", chats)
	}
	saved := u.read(chats[0])
	u.sees("the needle is blue", now, "chat", "--resume", "-p", search)

	// The release also opened a conversation that an editor had saved.
	u.write("home/chats/edited.json", "\ufeff"+saved+"\r\n")
	u.sees("the needle is blue", now, "chat", "--resume=edited", "-p", search)
}

// callAsTold is a model that makes the call which the user spells out as "TOOL ARGUMENTS", and answers with its result.
func callAsTold(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var last []byte
	for message := range rawjson.Elements(rawjson.Get(body, "messages")) {
		last = message
	}
	content := rawjson.Get(last, "content")
	w.Header().Set("Content-Type", "application/json")
	if rawjson.String(rawjson.Get(last, "role")) == "tool" {
		fmt.Fprintf(w, `{"choices":[{"message":{"content":%s},"finish_reason":"stop"}]}`, content)
		return
	}
	tool, arguments, _ := strings.Cut(rawjson.String(content), " ")
	fmt.Fprintf(w, `{"choices":[{"message":{"tool_calls":[{"id":"call-%d","function":{"name":%q,"arguments":%q}}]},"finish_reason":"tool_calls"}]}`,
		len(body), tool, arguments)
}
