package e2e_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// The official example Apps. Their pages call get-time and poll-system-stats by those names.
var (
	clockApp   = node("node_modules/@modelcontextprotocol/server-basic-vanillajs/dist/index.js").with("--stdio")
	monitorApp = node("node_modules/@modelcontextprotocol/server-system-monitor/dist/index.js").with("--stdio")
)

// An appHost does with a connection what the specification asks of a host that draws pages.
type appHost struct {
	*client.Client
	t     *testing.T
	tools map[string]mcp.ToolUI
}

func newAppHost(t *testing.T, server command, revision string) *appHost {
	c, _ := endpoint{argv: server(t)}.dial(t, revision)
	c.Extensions = mcp.Object{{Name: mcp.ExtensionUI, Value: json.RawMessage(`{"mimeTypes":["` + mcp.PageMIMEType + `"]}`)}}
	return &appHost{Client: c, t: t}
}

// call returns a tool's text, or what went wrong.
func (h *appHost) call(tool, arguments string) string {
	res, err := h.CallTool(deadline(h.t), tool, json.RawMessage(arguments))
	switch {
	case err != nil:
		return "refused: " + err.Error()
	case res.IsError:
		return "failed: " + res.Text()
	}
	return res.Text()
}

// list reads the tools, and returns the sorted names of those for the model and those for pages.
func (h *appHost) list() (model, pages string) {
	h.t.Helper()
	h.tools = map[string]mcp.ToolUI{}
	var forModel, forPages []string
	for tool, err := range h.Tools(deadline(h.t)) {
		if err != nil {
			h.t.Fatal(err)
		}
		ui := mcp.UIOf(tool.Meta)
		h.tools[tool.Name] = ui
		if ui.ForModel {
			forModel = append(forModel, tool.Name)
		}
		if ui.ForPages {
			forPages = append(forPages, tool.Name)
		}
	}
	slices.Sort(forModel)
	slices.Sort(forPages)
	return strings.Join(forModel, " "), strings.Join(forPages, " ")
}

// draw reads the page of a listed tool, and makes the call that is written into that page.
func (h *appHost) draw(tool, pageCalls, want string) {
	h.t.Helper()
	page, err := h.ReadResource(deadline(h.t), h.tools[tool].Page)
	if err != nil {
		h.t.Fatalf("the page of %s: %v", tool, err)
	}
	if content := page.Contents[0]; content.MIMEType != mcp.PageMIMEType || !strings.Contains(content.Text, pageCalls) {
		h.t.Errorf("the page of %s is %s, and should be an App's that calls %s", tool, content.MIMEType, pageCalls)
	}
	if !h.tools[pageCalls].ForPages {
		h.t.Errorf("the list does not let a page call %s", pageCalls)
	}
	contains(h.t, pageCalls, h.call(pageCalls, `{}`), want)
}

func appsConfig(t *testing.T, search string) map[string]any {
	return map[string]any{"search": search, "mcpServers": map[string]configured{
		"clock": configure(t, clockApp),
		"mon":   configure(t, monitorApp),
		"shop":  configure(t, shop),
	}}
}

// startApps calls each server, since a call waits for one that is slow to start and a list does not.
func (h *appHost) startApps() {
	h.t.Helper()
	contains(h.t, "get-time", h.call("clock__get-time", `{}`), "Z")
	contains(h.t, "get-system-info", h.call("mon__get-system-info", `{}`), "hostname")
	h.call("shop__search_docs", `{"query":"refund"}`)
}

func TestOfficialAppsMerged(t *testing.T) {
	const forPages = "clock__get-time get-system-info get-time mon__get-system-info mon__poll-system-stats poll-system-stats"
	for _, tc := range []struct{ search, revision, modelSees string }{
		{"off", legacy, "clock__get-time mon__get-system-info shop__"},
		{"on", modern, "call_read_tool call_tool clock__get-time find_tools mon__get-system-info read_result run_script"},
	} {
		t.Run("search "+tc.search, func(t *testing.T) {
			h := newAppHost(t, gatewayWith(t, appsConfig(t, tc.search)), tc.revision)
			h.startApps()
			model, pages := h.list()
			if !strings.HasPrefix(model, tc.modelSees) || pages != forPages {
				t.Errorf("the model gets %q, and pages get %q", model, pages)
			}
			h.draw("clock__get-time", "get-time", "Z")
			h.draw("mon__get-system-info", "poll-system-stats", "usedBytes")
			contains(t, "another server's tool", h.call("search_docs", `{"query":"refund"}`), "refused: ", "unknown tool")
			if tc.search == "off" {
				return
			}
			if found := h.call("find_tools", `{"query":"poll system stats"}`); strings.Contains(found, "mon__poll") {
				t.Errorf("a search finds %s", found)
			}
			contains(t, "call_tool", h.call("call_tool", `{"name":"mon__poll-system-stats"}`), "failed: ", "only for its App's page")
			contains(t, "a script", h.call("run_script", `{"code":"return await call('mon__poll-system-stats', {})"}`), "failed: ", "unknown tool")
			contains(t, "a script", h.call("run_script", `{"code":"return await call('get-time', {})"}`), "failed: ", "unknown tool")
			contains(t, "a script", h.call("run_script", `{"code":"return await call('mon__get-system-info', {})"}`), "hostname")
		})
	}
}

// subcommand returns another subcommand on the config of a gateway.
func subcommand(gateway command, args ...string) command {
	return func(t *testing.T) []string {
		argv := gateway(t)
		at := slices.Index(argv, "serve")
		return slices.Concat(argv[:at], argv[at+1:], args)
	}
}

func TestOfficialAppWrapped(t *testing.T) {
	h := newAppHost(t, subcommand(gatewayWith(t, appsConfig(t, "on")), "proxy", "mon"), legacy)
	model, pages := h.list()
	if model != "get-system-info" || pages != "get-system-info poll-system-stats" {
		t.Errorf("the model gets %q, and pages get %q", model, pages)
	}
	h.draw("get-system-info", "poll-system-stats", "usedBytes")
}

func TestGuardsHoldForAPage(t *testing.T) {
	monitor := configure(t, monitorApp)
	h := newAppHost(t, gatewayWith(t, map[string]any{
		"rules": []map[string]string{{"tool": "mon__get-system-info", "action": "deny"}},
		"mcpServers": map[string]any{"mon": map[string]any{
			"command": monitor.Command, "args": monitor.Args,
			"overrides": map[string]any{"poll-system-stats": map[string]string{"name": "poll"}},
		}},
	}), legacy)
	contains(t, "a renamed tool", h.call("mon__poll", `{}`), "usedBytes")
	h.list()
	h.draw("mon__get-system-info", "poll-system-stats", "usedBytes")
	denied := h.call("mon__get-system-info", `{}`)
	if got := h.call("get-system-info", `{}`); got != denied || strings.Contains(got, "hostname") {
		t.Errorf("the page gets %q, and the model %q", got, denied)
	}
}

func TestCommandsKeepToolsForPagesFromAgents(t *testing.T) {
	gateway := gatewayWith(t, appsConfig(t, "on"))
	report, _ := run(t, subcommand(gateway, "doctor"), nil)
	contains(t, "doctor", string(report), `the Apps "clock" and "mon" can call each other's tools`)
	for _, args := range [][]string{{"list", "--brief"}, {"search", "poll system stats"}} {
		out, _ := run(t, subcommand(gateway, args...), nil)
		if !strings.Contains(string(out), "mon__get-system-info") || strings.Contains(string(out), "poll-system-stats") {
			t.Errorf("%s prints %s", args[0], out)
		}
	}
	out, status := run(t, subcommand(gateway, "run", "--fresh", "--json", "-"), []byte(`return await call("mon__poll-system-stats", {})`))
	if status == 0 || strings.Contains(string(out), "usedBytes") {
		t.Errorf("run exits with %d and prints %s", status, out)
	}
}
