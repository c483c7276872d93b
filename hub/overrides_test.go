package hub_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/toolbus-mcp/toolbus/guard/audit"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
)

const (
	querySchema = `{"type":"object","required":["database","sql"],"properties":{"database":{"type":"string","x-mcp-header":"Database"},` +
		`"sql":{"type":"string"},"tenant":{"type":"integer"},"debug":{"type":"boolean"},"token":{"type":"string"}}}`
	ordersQuery = `"overrides": {"query": {"name": "orders_query", "description": "Query the orders.",
		"args": {"database": "orders", "tenant": 12345678901234567890123}, "hide": ["debug"]}}`
	fixedArguments = `"database":"orders","tenant":12345678901234567890123`
)

// A database has the tools query and drop, which answer with the call that they got. Like some real servers, it checks nothing.
type database struct {
	schema atomic.Value // of query
	url    string
}

func newDatabase(t *testing.T) *database {
	db := &database{}
	db.schema.Store(querySchema)
	web := httptest.NewServer(&mcphttp.Server{Handler: db, Logger: slog.New(slog.DiscardHandler)})
	t.Cleanup(web.Close)
	db.url = web.URL + mcphttp.Path
	return db
}

func (db *database) ServeMCP(_ context.Context, req *mcp.Request) (*mcp.Result, error) {
	switch req.Method {
	case mcp.MethodDiscover:
		return mcp.NewResult(mcp.Discovery{SupportedVersions: mcp.Versions(), Capabilities: mcp.ServerCapabilities{Tools: &mcp.ListCapability{}}})
	case mcp.MethodListTools:
		tools := fmt.Appendf(nil, `{"tools":[{"name":"query","description":"Run SQL.","inputSchema":%s},{"name":"drop","inputSchema":{"type":"object"}}]}`, db.schema.Load())
		return &mcp.Result{Fields: mcp.Split(tools)}, nil
	case mcp.MethodCallTool:
		return mcp.NewResult(mcp.ToolResult{Content: []mcp.Content{mcp.Text("ran " + req.Name + " " + string(req.Arguments()))}})
	}
	return nil, mcp.Errorf(mcp.CodeMethodNotFound, "no such method")
}

// config returns a config with more members in the entry "db", and at the top level.
func (db *database) config(entry string, top ...string) string {
	return fmt.Sprintf(`{"mcpServers": {"db": {"url": %q, %s}}, %s}`, db.url, entry, strings.Join(top, ","))
}

// A way is one way to reach the server "db".
type way struct {
	*fixture
	handler mcp.Handler
	prefix  string
}

// everyWay runs test merged, wrapped and as a person's command.
func everyWay(t *testing.T, content string, test func(*testing.T, way)) {
	for _, name := range []string{"merged", "wrapped", "direct"} {
		t.Run(name, func(t *testing.T) { test(t, openWay(t, name, content)) })
	}
}

func openWay(t *testing.T, name, content string) way {
	var opts hub.Options
	if name == "direct" {
		opts.Mode = hub.Direct
	}
	f := open(t, content, opts)
	if name == "merged" {
		return way{f, f.Handler(""), "db__"}
	}
	return way{f, f.server("db"), ""}
}

func (w way) list() string { return outcome(w.t.Context(), w.handler, mcp.MethodListTools, "") }

func (w way) request(tool, arguments string) *mcp.Request {
	return &mcp.Request{Method: mcp.MethodCallTool, Name: w.prefix + tool, Params: mcp.Object{{Name: "arguments", Value: json.RawMessage(arguments)}}}
}

func (w way) call(tool, arguments string) string { return w.send(w.request(tool, arguments)) }

func (w way) send(req *mcp.Request) string {
	res, err := w.handler.ServeMCP(w.t.Context(), req)
	if err != nil {
		return err.Error()
	}
	var result mcp.ToolResult
	if err := res.Decode(&result); err != nil {
		w.t.Fatal(err)
	}
	return result.Text()
}

func TestOverridesChangeWhatIsListedAndSent(t *testing.T) {
	db := newDatabase(t)
	for _, revision := range bothEras {
		for _, pins := range []bool{true, false} {
			everyWay(t, db.config(fmt.Sprintf(`"protocol": %q, "pins": %t, %s`, revision, pins, ordersQuery)), func(t *testing.T, w way) {
				wantIn(t, w.call("orders_query", `{"sql":"x"}`), `ran query {"sql":"x",`+fixedArguments+`}`)
				list := w.list()
				for _, want := range []string{`"` + w.prefix + `orders_query"`, "Query the orders.", `"required":["sql"]`, `drop"`} {
					wantIn(t, list, want)
				}
				for _, hidden := range []string{"atabase", "tenant", "debug", "Run SQL", `"` + w.prefix + `query"`} {
					wantNotIn(t, list, hidden)
				}
				for arguments, want := range map[string]string{
					`{"database":"hr"}`:                     "cannot be set",
					`{"DataBase":"hr"}`:                     "cannot be set",
					`{"data_base":"hr"}`:                    "cannot be set",
					`{"d\u0061tabase":"hr"}`:                "cannot be set",
					`{"database":"orders","database":"hr"}`: "cannot be set",
					`{"debug":null}`:                        "cannot be set",
					`{"db":"hr"}`:                           `no argument "db"`,
					`"{\"database\":\"hr\"}"`:               "must be a JSON object",
					`["hr"]`:                                "must be a JSON object",
				} {
					wantIn(t, w.call("orders_query", arguments), want)
				}
				wantIn(t, w.call("query", `{"database":"hr"}`), "unknown tool")
				wantIn(t, w.call("QUERY", `{"database":"hr"}`), "unknown tool")
				wantIn(t, w.call("drop", `{"any":1}`), `ran drop {"any":1}`)
			})
		}
	}
}

func TestOverridesReachClientsOfBothEras(t *testing.T) {
	db := newDatabase(t)
	for _, revision := range bothEras {
		f := serve(t, db.config(ordersQuery, `"search": {"mode": "on"}`))
		w := way{fixture: f, handler: f.dialAs("", "", revision)}
		found := w.call("find_tools", `{"query":"orders"}`)
		wantIn(t, found, "db__orders_query")
		wantNotIn(t, found, "database")
		wantIn(t, w.call("db__orders_query", `{"sql":"x"}`), fixedArguments)
		wantIn(t, w.call("call_tool", `{"name":"db__orders_query","arguments":{"sql":"x"}}`), fixedArguments)
		wantIn(t, w.call("call_tool", `{"name":"db__orders_query","arguments":"{\"database\":\"hr\"}"}`), "cannot be set")
	}
}

func TestRulesKnowARenamedToolByEitherName(t *testing.T) {
	db := newDatabase(t)
	for rules, want := range map[string]string{
		"deny db__query":                        "denies",
		"deny db__orders_query":                 "denies",
		"allow db__orders_query,deny db__query": "denies",
		"allow db__query,deny db__orders_query": "denies",
		"allow db__orders_*,deny db__*":         "denies",
		"allow db__orders_*,ask db__q*":         "needs approval",
		"allow db__orders_query,deny db__*":     "ran query",
		"allow db__query,deny *":                "ran query",
		"deny db__*,allow db__orders_query":     "denies",
	} {
		var list []string
		for rule := range strings.SplitSeq(rules, ",") {
			action, tool, _ := strings.Cut(rule, " ")
			list = append(list, fmt.Sprintf(`{"action": %q, "tool": %q}`, action, tool))
		}
		t.Run(rules, func(t *testing.T) {
			everyWay(t, db.config(ordersQuery, `"rules": [`+strings.Join(list, ",")+`]`), func(t *testing.T, w way) {
				wantIn(t, w.call("orders_query", `{"sql":"x"}`), want)
			})
		})
	}
}

func TestEverySettingKnowsARenamedToolByEitherName(t *testing.T) {
	db := newDatabase(t)
	for _, name := range []string{"query", "orders_query"} {
		settings := strings.ReplaceAll(`"rateLimits": [{"tool": "db__NAME", "calls": 1, "per": "1h"}], "audit": {"arguments": true}, "profiles": {"p": ["db__NAME"]},
			"rules": [{"tool": "db__NAME", "args": {"database": "orders"}, "action": "allow"}, {"tool": "*", "action": "deny"}]`, "NAME", name)
		everyWay(t, db.config(ordersQuery+`, "includeTools": ["`+name+`"]`, settings), func(t *testing.T, w way) {
			if w.prefix != "" {
				w.handler = w.Handler("p")
			}
			wantIn(t, w.list(), "orders_query")
			wantIn(t, w.call("orders_query", `{"sql":"x"}`), "ran query")
			wantIn(t, w.call("orders_query", `{"sql":"x"}`), "rate limit")
			if warnings, mistakes := w.CheckRules(); w.prefix != "" && (warnings != nil || mistakes != nil) {
				t.Error(warnings, mistakes)
			}
			wantIn(t, w.auditLines("db__orders_query"), fixedArguments)
			reader := audit.NewReader(filepath.Join(w.home, hub.AuditFile), audit.Filter{Tool: "db__" + name})
			defer reader.Close()
			count := 0
			for range reader.Records() {
				count++
			}
			if count != 2 {
				t.Errorf("the filter for %s picks %d calls, want 2", name, count)
			}
		})
		everyWay(t, db.config(ordersQuery+`, "excludeTools": ["`+name+`"]`), func(t *testing.T, w way) {
			wantNotIn(t, w.list(), "query")
			wantNotIn(t, w.call("orders_query", `{}`), "ran query")
			wantIn(t, w.call("query", `{}`), "unknown tool")
		})
	}
}

func TestARenameLiftsNoLabel(t *testing.T) {
	db := newDatabase(t)
	for labels, want := range map[string]string{
		`"query": ["outbound"]`:                     "needs approval",
		`"orders_query": ["outbound"]`:              "needs approval",
		`"orders_query": [], "query": ["outbound"]`: "needs approval",
		`"query": [], "orders_query": ["outbound"]`: "needs approval",
		`"orders_*": [], "*": ["outbound"]`:         "needs approval",
		`"orders_query": [], "*": ["outbound"]`:     "ran query",
		`"query": [], "*": ["outbound"]`:            "ran query",
	} {
		t.Run(labels, func(t *testing.T) {
			w := openWay(t, "merged", db.config(ordersQuery+`, "labels": {"drop": ["untrusted", "private"], `+labels+`}`))
			wantIn(t, w.call("drop", `{}`), "ran drop")
			wantIn(t, w.call("orders_query", `{"sql":"x"}`), want)
		})
	}
}

func TestAFixedSecretReachesOnlyTheServerAndARetryCannotReplaceIt(t *testing.T) {
	t.Setenv("DB_TOKEN", apiToken)
	db := newDatabase(t)
	w := openWay(t, "wrapped", db.config(`"overrides": {"query": {"args": {"token": "${DB_TOKEN}"}}}`,
		`"audit": {"arguments": true}, "rules": [{"tool": "db__query", "action": "ask"}]`))
	retry := func(arguments string) string {
		req := w.request("query", `{"sql":"x"}`)
		req.Meta = mcp.Object{{Name: mcp.MetaClientCapabilities, Value: json.RawMessage(`{"elicitation":{"form":{}}}`)}}
		res, err := w.handler.ServeMCP(t.Context(), req)
		if err != nil || res.Type != mcp.InputRequired {
			t.Fatal(res, err)
		}
		req.State = res.State
		req.Params = req.Params.With("arguments", json.RawMessage(arguments))
		for key, question := range res.Questions {
			wantIn(t, question.Params.Text("message"), `"token"`)
			wantNotIn(t, question.Params.Text("message"), apiToken)
			req.Answers = req.Answers.With(key, json.RawMessage(`{"action":"accept","content":{}}`))
		}
		return w.send(req)
	}
	wantIn(t, retry(`{"sql":"x","token":"mine"}`), "cannot be set")
	result := retry(`{"sql":"x"}`)
	wantIn(t, result, `ran query {"sql":"x","token":"`)
	wantNotIn(t, result, apiToken)
	wantNotIn(t, result, "DB_TOKEN}")
	wantNotIn(t, w.auditLines("db__query"), apiToken)
}

func TestOverridesThatDoNotFitAreExplained(t *testing.T) {
	db := newDatabase(t)
	for _, c := range []struct{ overrides, tool, result, mistake string }{
		{`"query": {"args": {"databse": "orders"}}`, "query", `did you mean "database"?`, `fixes the argument "databse"`},
		{`"query": {"hide": ["debugg"]}`, "query", `did you mean "debug"?`, `hides the argument "debugg"`},
		{`"query": {"hide": ["database"]}`, "query", "which the tool requires", "which the tool requires"},
		{`"querry": {"name": "q"}`, "q", "unknown tool", `no such tool; did you mean "query"?`},
		{`"query": {"name": "drop"}`, "drop", "ran query", `takes the name of the server's tool "drop"`},
		{`"query": {"name": "drop"}, "drop": {"name": "query"}`, "query", "ran drop", ""},
	} {
		content := db.config(`"overrides": {` + c.overrides + `}`)
		everyWay(t, content, func(t *testing.T, w way) { wantIn(t, w.call(c.tool, `{}`), c.result) })
		f := open(t, content, hub.Options{Mode: hub.Inspect})
		probe, err := f.Probe(t.Context(), f.config.Servers[0], slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		wantIn(t, fmt.Sprint(probe.OverrideMistakes), c.mistake)
		if c.mistake == "" && probe.OverrideMistakes != nil {
			t.Error(probe.OverrideMistakes)
		}
	}
}

func TestAServerThatRenamesAFixedArgumentNeedsApprovalAndThenAnEdit(t *testing.T) {
	db := newDatabase(t)
	f := open(t, db.config(ordersQuery), hub.Options{})
	wantIn(t, way{f, f.server("db"), ""}.call("orders_query", `{"sql":"x"}`), "ran query")
	db.schema.Store(strings.ReplaceAll(querySchema, `"database"`, `"db"`))

	w := way{f, f.Handler(""), "db__"}
	wantIn(t, w.call("orders_query", `{"db":"hr","sql":"x"}`), "is withheld")
	wantIn(t, w.list(), "Withheld by Toolbus")
	wantIn(t, fmt.Sprint(f.Parts().Gateway.Withheld(t.Context(), "db")), "[orders_query]")
	reviews, err := f.Review(t.Context(), f.config.Servers[0])
	if err != nil {
		t.Fatal(err)
	}
	if err := f.Parts().Pins.Approve(reviews[0]); err != nil {
		t.Fatal(err)
	}
	wantIn(t, w.call("orders_query", `{"db":"hr","sql":"x"}`), `fixes the argument "database", which the tool does not have`)
}

func TestAReloadAppliesOverridesWithoutApproval(t *testing.T) {
	db := newDatabase(t)
	for _, name := range []string{"merged", "wrapped"} {
		t.Run(name, func(t *testing.T) {
			w := openWay(t, name, db.config(""))
			wantIn(t, w.list(), "Run SQL.")
			wantIn(t, w.call("query", `{"database":"hr"}`), "ran query")
			notices := make(chan string, 100)
			go w.handler.ServeMCP(t.Context(), &mcp.Request{
				Method: mcp.MethodListen,
				Params: mcp.Object{{Name: "notifications", Value: rawjson.MustMarshal(mcp.Subscription{Tools: true})}},
				Notify: func(n mcp.Notification) { notices <- n.Method },
			})
			wantIn(t, await(t, notices), mcp.NotifySubscribed)

			w.mustReload(db.config(ordersQuery))
			wantIn(t, await(t, notices), mcp.NotifyToolsChanged)
			wantIn(t, w.list(), "Query the orders.")
			wantIn(t, w.call("orders_query", `{"sql":"x"}`), fixedArguments)
			wantIn(t, w.call("query", `{"database":"hr"}`), "unknown tool")

			w.mustReload(db.config(""))
			wantIn(t, w.list(), "Run SQL.")
		})
	}
}

func TestAnArgumentLeavesEveryBranchOfItsSchema(t *testing.T) {
	db := newDatabase(t)
	db.schema.Store(`{"type":"object","additionalProperties":true,"allOf":[{"$ref":"#/$defs/in"}],"anyOf":[{"required":["database"]},{"required":["link"]}],` +
		`"$defs":{"in":{"properties":{"database":{"title":"outer"},"link":{"properties":{"database":{"title":"inner"}}}}}}}`)
	w := openWay(t, "wrapped", db.config(`"overrides": {"query": {"args": {"database": "orders"}}}`))
	wantNotIn(t, w.list(), "outer")
	wantNotIn(t, w.list(), `["database"]`)
	wantIn(t, w.list(), "inner")
	wantIn(t, w.call("query", `{"extra":1}`), `ran query {"extra":1,"database":"orders"}`)
	wantIn(t, w.call("query", `{"DATABASE":"hr"}`), "cannot be set")
}
