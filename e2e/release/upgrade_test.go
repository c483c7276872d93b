package release_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/testkit/authtest"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/server"
)

// TestUpgrade has the command of release 0.1.0 store files, and that of the working tree use them.
func TestUpgrade(t *testing.T) {
	builder := newUser(t)
	for out, source := range map[string]string{"old": builder.unpackRelease(), "new": builder.checkout} {
		builder.run("go", "-C", source, "build", "-buildvcs=false", "-o", builder.path(out)+"/", "./cmd/toolbus", "./examples/logbook")
	}
	for name, upgrade := range map[string]func(u *user, before, now string){
		"setup":        upgradeASetup,
		"guards":       upgradeTheGuardsState,
		"large result": upgradeALargeResult,
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.env = append(u.env, "HOME="+u.dir, "XDG_CONFIG_HOME="+u.path(".config"))
			upgrade(u, builder.path("old/toolbus"), builder.path("new/toolbus"))
		})
	}
}

// upgradeASetup covers a config, pins, a login, an install record, catalogs, an audit log, a conversation and a logbook.
func upgradeASetup(u *user, before, now string) {
	logbookBeside := func(toolbus string) string { return filepath.Join(filepath.Dir(toolbus), "logbook") }

	issuer := authtest.Start(u.T)
	desk := server.New("desk")
	desk.Add(server.Tool("check", func(context.Context, struct{}) (string, error) { return "all is well", nil }).Describe("Check."))
	web := httptest.NewServer(issuer.Protect(&mcphttp.Server{Handler: desk}, "read"))
	defer web.Close()

	model := httptest.NewServer(http.HandlerFunc(quoteFirstQuestion))
	defer model.Close()
	u.env = append(u.env, "OPENAI_BASE_URL="+model.URL, "TOOLBUS_MODEL=compatible/m")

	u.write("entries.csv", "date,author,text\n2026-03-02 09:42,On-call,The quokka server was restarted.\n")
	u.run(logbookBeside(before), "-db", "ops.db", "-import", "entries.csv")
	cursor := `{"mcpServers": {"desk": {"url": "` + web.URL + `/mcp"}}} // mine`
	u.write(".cursor/mcp.json", cursor)
	u.run(before, "import", "cursor")
	u.run(before, "add", "ops", "--", logbookBeside(now), "-db", u.path("ops.db"))
	u.run("env", "SECRET=sesame99", before, "login", "desk", "--client-credentials", "--client-id", "ci", "--client-secret-env", "SECRET")
	u.run(before, "install", "cursor", "--yes")
	if strings.Contains(u.read(u.path(".cursor/mcp.json")), web.URL) {
		u.Fatal("install took no entry, so its record would prove nothing")
	}
	u.sees("all is well", before, "call", "desk__check", "--", before, "serve")
	u.run(before, "chat", "-p", "Where is the wombat?")
	config, listed := u.read(u.path("home/toolbus.json")), u.run(before, "list")
	catalogs, _ := filepath.Glob(u.path("home/catalogs/*.json"))
	if len(catalogs) != 2 {
		u.Fatalf("cached catalogs: %q", catalogs)
	}

	u.sees("desk__check", now, "log")

	// Only the old pins can tell which of these tools is new.
	desk.Add(server.Tool("late", func(context.Context, struct{}) (string, error) { return "ran", nil }).Describe("Come late."))
	if got := u.run(now, "approve", "desk", "--yes"); !strings.Contains(got, "Come late.") || strings.Contains(got, "Check.") {
		u.Errorf("approve should show the late tool, and no other:\n%s", got)
	}
	desk.RemoveTools("late")

	u.sees("Where is the wombat?", now, "chat", "--resume", "-p", "What did I ask?")

	// The token is used as it is, and once it has expired the login's settings get another.
	granted := len(issuer.Requests("client_credentials"))
	u.sees("all is well", now, "call", "desk", "check")
	if n := len(issuer.Requests("client_credentials")); granted == 0 || n != granted {
		u.Errorf("%d tokens were granted before the upgrade, and %d by now", granted, n)
	}
	issuer.Expire()
	u.sees("all is well", now, "call", "desk", "check")

	// The old catalogs are only caches, and are fetched anew if their format has changed.
	if got := u.run(now, "list"); got != listed {
		u.Errorf("the list was:\n%s\nand is:\n%s", listed, got)
	}

	u.sees("quokka server was restarted", now, "call", "ops__search_logbook", "query=quokka", "--", now, "serve")
	u.run(now, "uninstall", "cursor")
	if got := u.read(u.path(".cursor/mcp.json")); got != cursor {
		u.Errorf("uninstall left:\n%s", got)
	}
	if got := u.read(u.path("home/toolbus.json")); got != config {
		u.Errorf("the config became:\n%s", got)
	}
}

// quoteFirstQuestion is a model that answers with the first message of the user's in the conversation.
func quoteFirstQuestion(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	for message := range rawjson.Elements(rawjson.Get(body, "messages")) {
		if rawjson.String(rawjson.Get(message, "role")) == "user" {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"choices":[{"message":{"content":%q},"finish_reason":"stop"}]}`, rawjson.Get(message, "content"))
			return
		}
	}
	http.NotFound(w, r)
}
