package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/examples/logbook/book"
	_ "github.com/toolbus-mcp/toolbus/internal/testkit/spectest" // Checks every message against the specification.
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/server"
)

// start returns the server that -db would give, with jiraURL as its JIRA_URL.
func start(t *testing.T, db, jiraURL string, writeScopes ...string) *server.Server {
	t.Setenv("JIRA_URL", jiraURL)
	t.Setenv("JIRA_TOKEN", strings.Repeat("x", len(jiraURL)))
	logbook, err := openBook(t.Context(), db)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { logbook.Close() })
	tracker, err := openTracker(logbook)
	if err != nil {
		t.Fatal(err)
	}
	s := newServer(logbook, tracker, server.Config{}, writeScopes...)
	if err := s.Err(); err != nil {
		t.Fatal(err)
	}
	return s
}

// says returns a function that checks a reply, as JSON, for each of want.
func says(t *testing.T, want ...string) func(any, error) {
	return func(reply any, err error) {
		t.Helper()
		data, _ := json.Marshal(reply)
		for _, w := range want {
			if err != nil || !strings.Contains(string(data), w) {
				t.Errorf("got %s, %v; want %q", data, err, w)
			}
		}
	}
}

func listed(ctx context.Context, c *client.Client) (uris string, err error) {
	for r, err := range c.Resources(ctx) {
		if err != nil {
			return "", err
		}
		uris += r.URI + ";"
	}
	return "(" + uris + ")", nil
}

type args = map[string]any

func TestSamples(t *testing.T) {
	mcptest.Run(t, start(t, "", ""), func(t *testing.T, conn mcp.Handler) {
		c, ctx := client.New(conn), t.Context()
		says(t, "Transfer timeout on xfer-01", "Night shift", "2026-03-07")(c.CallTool(ctx, "search_logbook", args{"query": "transfer timeout?"}))
		says(t, `"[]"`)(c.CallTool(ctx, "search_logbook", args{"query": "zebra"}))
		says(t, "# OPS-1: Large transfers", "Status: Open", "text/markdown")(c.ReadResource(ctx, "ticket://ops-1"))
		says(t, "(ticket://OPS-3;ticket://OPS-2;ticket://OPS-1;)")(listed(ctx, c))
		says(t, "12 hours", "DNS lookups slow", "OPS-2: Renew")(c.GetPrompt(ctx, "shift_handover", nil))
		for _, uri := range []string{"ticket://OPS-99", "ticket://OPS-1%3Fx"} {
			if _, err := c.ReadResource(ctx, uri); err == nil || !strings.Contains(err.Error(), "not found") {
				t.Errorf("%s: got %v", uri, err)
			}
		}
	})
}

// drawing returns a client that declares that it draws pages.
func drawing(conn mcp.Handler) *client.Client {
	c := client.New(conn)
	c.Extensions = mcp.Object{{Name: mcp.ExtensionUI, Value: []byte(`{"mimeTypes":["` + mcp.PageMIMEType + `"]}`)}}
	return c
}

func TestChart(t *testing.T) {
	mcptest.Run(t, start(t, "", ""), func(t *testing.T, conn mcp.Handler) {
		c, ctx := drawing(conn), t.Context()
		says(t, `by day:\n2026-03-02: 3\n`, `{"date":"2026-03-07","entries":3}]`)(c.CallTool(ctx, "chart_logbook", nil))
		says(t, `"days":[{"date":"2026-03-06"`)(c.CallTool(ctx, "chart_logbook", args{"days": 2}))
		says(t, "ui/initialize", mcp.PageMIMEType)(c.ReadResource(ctx, "ui://logbook/chart"))
		says(t, `"entries":[{"id":4,"date":"2026-03-03T02:05`, `"more":false`)(c.CallTool(ctx, "list_entries", args{"date": "2026-03-03"}))
		says(t, "is no date")(c.CallTool(ctx, "list_entries", args{"date": "Tuesday"}))
		says(t, "Nightly backup of db-03")(c.CallTool(ctx, "open_entry", args{"id": 4}))
		says(t, "no entry has the id 99")(c.CallTool(ctx, "open_entry", args{"id": 99}))
	})
}

func TestChartOfAnUnevenLogbook(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	db, file := filepath.Join(dir, "ops.db"), filepath.Join(dir, "entries.csv")
	empty, err := book.Create(ctx, db)
	if err != nil {
		t.Fatal(err)
	}
	empty.Close()
	c := drawing(start(t, db, ""))
	says(t, "has no entries", `"days":[]`)(c.CallTool(ctx, "chart_logbook", nil))

	rows := "date,author,text\n2026-05-01,夜勤,ポンプ停止\n2099-01-01,Planner,Far ahead\n" + strings.Repeat("2026-05-03 23:59:59,Day shift,Fan\n", 51)
	if err := os.WriteFile(file, []byte(rows), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := importEntries(ctx, io.Discard, db, file, ""); err != nil {
		t.Fatal(err)
	}
	says(t, `by day:\n2026-05-01: 1\n2026-05-02: 0\n2026-05-03: 51"`)(c.CallTool(ctx, "chart_logbook", nil))
	says(t, `"author":"夜勤","start":"ポンプ停止"`)(c.CallTool(ctx, "list_entries", args{"date": "2026-05-01"}))
	says(t, `"more":true`)(c.CallTool(ctx, "list_entries", args{"date": "2026-05-03"}))
	says(t, `"entries":[{"id":53,`, `"more":false`)(c.CallTool(ctx, "list_entries", args{"date": "2026-05-03", "skip": 50}))
}

func TestTicketIDsComplete(t *testing.T) {
	mcptest.Run(t, start(t, "", ""), func(t *testing.T, conn mcp.Handler) {
		res, err := conn.ServeMCP(t.Context(), &mcp.Request{Method: mcp.MethodComplete, Params: mcp.Split([]byte(
			`{"ref":{"type":"ref/resource","uri":"ticket://{ticket_id}"},"argument":{"name":"ticket_id","value":"ops-1"}}`))})
		if err != nil {
			t.Fatal(err)
		}
		says(t, `"values":["OPS-1"]`)(res.Fields, nil)
	})
}

func TestCloseTicketAsksFirst(t *testing.T) {
	c, ctx := client.New(start(t, "", "")), t.Context()
	var questions []string
	answer := mcp.Decline
	c.Elicit = func(_ context.Context, e *mcp.Elicitation) (*mcp.ElicitResult, error) {
		questions = append(questions, e.Message)
		return &mcp.ElicitResult{Action: answer}, nil
	}
	closing := args{"ticket_id": "OPS-1", "note": "Keepalives held."}

	says(t, `"isError":true`)(c.CallTool(ctx, "close_ticket", closing))
	says(t, "Status: Open")(c.ReadResource(ctx, "ticket://OPS-1"))

	answer = mcp.Accept
	says(t, "Closed OPS-1")(c.CallTool(ctx, "close_ticket", closing))
	says(t, "Status: Closed", "Keepalives held.")(c.ReadResource(ctx, "ticket://OPS-1"))

	says(t, "closed already")(c.CallTool(ctx, "close_ticket", closing))
	says(t, "no such ticket")(c.CallTool(ctx, "close_ticket", args{"ticket_id": "OPS-99"}))
	if len(questions) != 2 {
		t.Errorf("asked %q", questions)
	}
	says(t, "OPS-1", "Large transfers", "Keepalives held.")(questions, nil)
}

func TestJiraOutage(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	defer site.Close()
	mcptest.Run(t, start(t, "", site.URL), func(t *testing.T, conn mcp.Handler) {
		c := client.New(conn)
		if _, err := c.ReadResource(t.Context(), "ticket://OPS-1"); err == nil || !strings.Contains(err.Error(), "JIRA_TOKEN") {
			t.Errorf("got %v", err)
		}
		says(t, "DNS lookups slow", "could not be read")(c.GetPrompt(t.Context(), "shift_handover", nil))
	})
}

func TestImport(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	db, file := filepath.Join(dir, "ops.db"), filepath.Join(dir, "entries.csv")
	load := func(rows string) (string, error) {
		if err := os.WriteFile(file, []byte("date,author,text\n"+rows), 0o600); err != nil {
			t.Fatal(err)
		}
		var out strings.Builder
		err := importEntries(ctx, &out, db, file, "")
		return out.String(), err
	}
	const good = "2026-05-01,Day shift,Pump tripped\n"

	if _, err := load(good + "soon,Day shift,Fan\n"); err == nil || !strings.Contains(err.Error(), `line 3: "soon"`) {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(db); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a refused file left a database: %v", err)
	}
	says(t, "1 added", "0 already")(load(good))
	says(t, "0 added", "1 already")(load(good))

	c := client.New(start(t, db, ""))
	says(t, "Pump tripped")(c.CallTool(ctx, "search_logbook", args{"query": "pump"}))
	says(t, `"[]"`)(c.CallTool(ctx, "search_logbook", args{"query": "transfer timeout"}))
	says(t, "()")(listed(ctx, c))
}

func TestOnlyClosingNeedsAScope(t *testing.T) {
	c, ctx := client.New(start(t, "", "", "tickets:write")), mcp.WithCaller(t.Context(), mcp.Caller{Subject: "reader"})
	says(t, "Transfer timeout")(c.CallTool(ctx, "search_logbook", args{"query": "transfer"}))
	if _, err := c.CallTool(ctx, "close_ticket", args{"ticket_id": "OPS-1"}); err == nil || !strings.Contains(err.Error(), "tickets:write") {
		t.Errorf("got %v; want a demand for the scope", err)
	}
}
