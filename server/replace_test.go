package server_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/server"
)

func saying(name, text string) *server.ToolDef { return tool(name, returns(text, nil)) }

func wantSaid(t *testing.T, h mcp.Handler, name, want string) {
	t.Helper()
	if got, err := client.Call[string](t.Context(), client.New(h), name, nil); got != want || err != nil {
		t.Errorf("%s said %q, %v; want %q", name, got, err, want)
	}
}

func wantListed(t *testing.T, h mcp.Handler, want string) {
	t.Helper()
	var names []string
	for _, listed := range collect(t, client.New(h).Tools(t.Context())) {
		names = append(names, listed.Name)
	}
	if got := strings.Join(names, " "); got != want {
		t.Errorf("listed %q, want %q", got, want)
	}
}

func mustReplace(t *testing.T, s *server.Server, features ...server.Feature) {
	t.Helper()
	if err := s.Replace(features...); err != nil {
		t.Fatal(err)
	}
}

func TestReplace(t *testing.T) {
	started, finish := make(chan none), make(chan none)
	slow := tool("a", func(context.Context, none) (string, error) {
		close(started)
		<-finish
		return "old", nil
	})
	s := serve(t, server.Config{}, slow.Alias("gone"), saying("b", "b"))
	heard := subscribe(t, s, `{"toolsListChanged":true,"promptsListChanged":true}`, 0)
	var running sync.WaitGroup
	running.Go(func() { wantSaid(t, s, "a", "old") })
	<-started
	mustReplace(t, s, saying("a", "new"), saying("gone", "added"))
	close(finish)
	running.Wait()
	heard.want(t, mcp.NotifyToolsChanged)
	wantListed(t, s, "a b gone")

	wantText(t, s.Replace(saying("a", "bad").Describe("")).Error(), "no description")
	wantText(t, s.Replace(saying("a", "bad").Alias("b")).Error(), `the tool "b" already answers to its alias "b"`)
	wantSaid(t, s, "a", "new")
	s.PromptsChanged()
	heard.want(t, mcp.NotifyPromptsChanged)

	mustReplace(t, s, saying("renamed", "newer").Alias("a"))
	wantListed(t, s, "renamed b gone")
	wantSaid(t, s, "a", "newer")
	wantText(t, s.Replace(saying("a", "bad")).Error(), `an alias of the tool "renamed"`)
}

func TestReplacePromptsAndResources(t *testing.T) {
	version := func(text string) []server.Feature {
		return []server.Feature{
			server.Prompt("p", returns(text, nil)),
			server.Resource("a://b", returns(text, nil)),
			server.Resource("a://b/{text}", func(context.Context, query) (string, error) { return text, nil }),
		}
	}
	s := serve(t, server.Config{}, version("old")...)
	c := client.New(s)
	for _, want := range []string{"new", "newer"} {
		mustReplace(t, s, version(want)...)
		for _, uri := range []string{"a://b", "a://b/c"} {
			if res, err := c.ReadResource(t.Context(), uri); err != nil || res.Contents[0].Text != want {
				t.Errorf("%s: %v, %v", uri, res, err)
			}
		}
		if res, err := c.GetPrompt(t.Context(), "p", nil); err != nil || res.Messages[0].Content.Text != want {
			t.Errorf("%v, %v", res, err)
		}
	}
}

func TestAReplacedToolIsNeverUnknown(t *testing.T) {
	s := serve(t, server.Config{}, saying("t", "hi"))
	var replacing sync.WaitGroup
	replacing.Go(func() {
		for i := range 500 {
			if err := s.Replace(saying("t", "hi").Title(fmt.Sprint(i))); err != nil {
				t.Error(err)
			}
		}
	})
	for range 2000 {
		wantSaid(t, s, "t", "hi")
	}
	replacing.Wait()
}

func TestAlias(t *testing.T) {
	s := serve(t, server.Config{},
		saying("plain", "plain").Alias("old_plain", "older"),
		saying("task", "task").Alias("old_task").Task(server.TaskOptional),
		saying("hidden", "").Alias("old_hidden").VisibleIf(func(context.Context) bool { return false }),
		saying("asks", "").Alias("old_asks").Confirm("Sure?"),
		saying("scoped", "").Alias("old_scoped").RequireScopes("ops"))
	mcptest.Run(t, s, func(t *testing.T, conn mcp.Handler) {
		wantListed(t, conn, "plain task asks scoped")
		wantSaid(t, conn, "older", "plain")
		wantSaid(t, conn, "old_task", "task")
		_, err := client.New(conn).CallTool(t.Context(), "old_hidden", nil)
		wantError(t, err, mcp.CodeInvalidParams, "unknown tool")
	})
	startTask(t, s, callRequest("old_task", "{}"))
	if res, err := s.ServeMCP(t.Context(), askable(callRequest("old_asks", "{}"))); err != nil || res.Type != mcp.InputRequired {
		t.Errorf("no confirmation: %v, %v", res, err)
	}
	if _, err := s.ServeMCP(mcp.WithCaller(t.Context(), mcp.Caller{Subject: "ann"}), callRequest("old_scoped", "{}")); err == nil {
		t.Error("the alias needs no scope")
	}

	wantText(t, s.Add(saying("older", "")).Error(), `an alias of the tool "plain"`)
	wantText(t, s.Add(saying("x", "").Alias("older", "x", "a b")).Error(), `"plain" already answers`, "already has that name", "a name is 1 to 128")
	if n := s.RemoveTools("plain"); n != 1 {
		t.Errorf("removed %d", n)
	}
	_, err := s.ServeMCP(t.Context(), callRequest("older", "{}"))
	wantError(t, err, mcp.CodeInvalidParams, "unknown tool")
	if err := s.Add(saying("older", "")); err != nil {
		t.Error(err)
	}
}

func TestAnAliasHasItsHeadersChecked(t *testing.T) {
	type placed struct {
		Region string `json:"region" x-mcp-header:"Region"`
	}
	endpoint := &mcphttp.Server{Handler: serve(t, server.Config{}, tool("new", mirror[placed]).Alias("old"))}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Param-Region") == "us" {
			r.Header.Set("Mcp-Param-Region", "eu")
		}
		endpoint.ServeHTTP(w, r)
	}))
	defer web.Close()
	defer endpoint.Close()
	c := client.New(new(mcphttp.Dialer).Dial(web.URL))
	defer c.Close()
	if _, err := c.CallTool(t.Context(), "old", placed{"eu"}); err != nil {
		t.Error(err)
	}
	_, err := c.CallTool(t.Context(), "old", placed{"us"})
	wantError(t, err, mcp.CodeHeaderMismatch, "Mcp-Param-Region")
}
