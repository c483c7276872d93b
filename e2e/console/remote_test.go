package console_test

import (
	"bufio"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/internal/testkit/authtest"
	"github.com/toolbus-mcp/toolbus/internal/testkit/redistest"
	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/server"
)

func answering(name, description string) server.Feature {
	return server.Tool(name, func(context.Context, struct{}) (string, error) { return "Ann has an open order.", nil }).Describe(description)
}

// startCRM serves one tool at a URL, behind a wrapper if there is one.
func startCRM(t *testing.T, wrap func(http.Handler) http.Handler) (*server.Server, *httptest.Server) {
	crm := server.New("crm")
	crm.Add(answering("search", "Search the customers."))
	var handler http.Handler = &mcphttp.Server{Handler: crm}
	if wrap != nil {
		handler = wrap(handler)
	}
	web := httptest.NewServer(handler)
	t.Cleanup(web.Close) // after the console, which holds a stream open
	return crm, web
}

func (b tab) searchCRM() {
	b.t.Helper()
	b.visit("Tools")
	b.click("button", "Search the customers")
	b.click("form//button", "Call")
}

func TestARemoteServerChangesAndGoesDown(t *testing.T) {
	crm, web := startCRM(t, nil)
	b := openConsole(t, object{"crm": object{"url": web.URL}})
	b.searchCRM()
	b.see("pre", "Ann has an open order")

	crm.Add(answering("merge", "Merge two customers."))
	b.see("a", "Approvals1")
	b.visit("Approvals")
	b.click("button", "Approve 1 change")
	b.see("a", "Tools2")

	b.visit("Overview")
	web.Listener.Close()
	web.CloseClientConnections()
	b.seeState("crm", "unavailable")
	b.see("p", "connection refused")
}

// logIn runs toolbus login as a user who agrees at once.
func logIn(t *testing.T, name string) {
	cmd := exec.CommandContext(t.Context(), filepath.Join(binDir, "toolbus"), "login", name)
	cmd.Env = append(os.Environ(), "BROWSER=true")
	lines := bufio.NewScanner(must(cmd.StderrPipe()))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	for lines.Scan() {
		if page := strings.TrimSpace(lines.Text()); strings.HasPrefix(page, "http") {
			if err := authtest.Visit(t.Context(), page); err != nil {
				t.Fatal(err)
			}
		}
	}
	if err := cmd.Wait(); err != nil {
		t.Fatal(err)
	}
}

func TestAServerThatNeedsALoginSaysSo(t *testing.T) {
	issuer := authtest.Start(t)
	_, web := startCRM(t, func(next http.Handler) http.Handler { return issuer.Protect(next) })
	b := openConsole(t, object{"crm": object{"url": web.URL + "/mcp"}})
	b.seeState("crm", "unavailable")
	b.see("p", "run: toolbus login crm")
	b.shoot("login")

	logIn(t, "crm")
	b.command("Check crm")
	b.seeState("crm", "ready")
	b.searchCRM()
	b.see("pre", "Ann has an open order")

	issuer.Revoke()
	b.click("form//button", "Call")
	b.visit("Overview")
	b.seeState("crm", "unavailable")
	b.see("p", "run: toolbus login crm")
}

func TestTheConsoleOfOneReplicaActsForAll(t *testing.T) {
	store := redistest.Start(t)
	desk := newScript(t)
	entry := exposing(desk)
	newHome := func() {
		home := t.TempDir()
		t.Setenv("TOOLBUS_HOME", home)
		write(t, home, "toolbus.json", string(must(json.Marshal(object{"mcpServers": object{"desk": entry}, "redis": store.URL}))))
	}
	newHome()
	b, _ := openBeside(t)
	b.seeState("desk", "ready")
	write(t, desk.folder, "tool", "Gained on disk.")
	newHome()
	other := client.New(mcphttp.Dial(start(t, "serve", "--no-auth", "--http", ":0")("serving MCP at ")))
	t.Cleanup(func() { other.Close() })
	runs := func(tool string) bool { return !must(other.CallTool(t.Context(), tool, nil)).IsError }

	if !runs("desk__ticket") || runs("desk__status") || runs("desk__extra") {
		t.Fatal("the other replica does not guard its calls")
	}
	b.see("a", "Approvals2") // a call and a change, both met by the other replica
	b.visit("Approvals")
	b.click("button", "Approve once")
	b.see("article", "make the same call again")
	if !runs("desk__status") {
		t.Error("the approved call did not run on the other replica")
	}
	b.seeNo("article", "make the same call again")

	b.click("button", "Clear")
	b.see("p", "No caller has received")
	if !runs("desk__status") {
		t.Error("the other replica still has the flow state")
	}

	b.click("button", "Approve 1 change")
	b.see("article", "Pinned as shown")
	b.callExtra()
	if !runs("desk__extra") {
		t.Error("the other replica still withholds the tool")
	}

	store.Kill()
	b.see("p", "The waiting calls cannot be read")
}
