package console_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/toolbus-mcp/toolbus/guard/pin"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/store/folder"
)

func TestApprovesWhatOneCallerWaitsFor(t *testing.T) {
	web := httptest.NewServer(&mcphttp.Server{Handler: server.New("crm")})
	t.Cleanup(web.Close) // after the console, which holds a stream open
	home := t.TempDir()
	t.Setenv("TOOLBUS_HOME", home)
	write(t, home, "toolbus.json", fmt.Sprintf(`{"mcpServers": {"crm": {"url": %q, "perCaller": "exchange"}},
		"auth": {"issuer": %[1]q, "resource": "http://127.0.0.1/mcp", "clientId": "gateway"}}`, web.URL))

	// This stands for a locked gateway in another process.
	lock := must(pin.Open(""))
	lock.Frozen = true
	lock.Callers = folder.New(filepath.Join(home, "state"))
	lock.Logger = slog.New(slog.DiscardHandler)
	crm := lock.Server("crm", pin.Options{PerCaller: true})(mcp.HandlerFunc(func(ctx context.Context, _ *mcp.Request) (*mcp.Result, error) {
		return mcp.NewResult(object{"tools": []object{{"name": "search", "description": "Search as " + mcp.CallerFrom(ctx).Subject}}})
	}))
	toolsOf := func(name string) string {
		ctx := mcp.WithCaller(t.Context(), mcp.Caller{Subject: name})
		return string(must(crm.ServeMCP(ctx, &mcp.Request{Method: mcp.MethodListTools})).Fields.Get("tools"))
	}
	toolsOf("ann")
	toolsOf("bob")

	b := open(t, start(t, "console")("console at "))
	b.visit("Approvals")
	b.see("article", "offered to “bob”")
	b.see("ins", "Search as ann")
	b.click("button", "Approve 1 change")
	b.see("article", "Pinned as shown")
	if ann, bob := toolsOf("ann"), toolsOf("bob"); ann == "[]" || bob != "[]" {
		t.Errorf("after the first approval, Ann has %s and Bob %s", ann, bob)
	}
}

func TestAPageThatNobodyHasUsedWaitsForApprovalOnlyIfLocked(t *testing.T) {
	configure(t, object{"logbook": program("logbook")})
	inConsole(t, "unlocked", func(b tab) {
		b.seeState("logbook", "ready")
		b.visit("Approvals")
		b.see("p", "Nothing to approve for 1 server")
	})
	b := open(t, start(t, "console", "--locked")("console at "))
	b.visit("Approvals")
	b.see("article", "ui://logbook/chart")
}
