package mcptest_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/server"
)

func ExampleGolden() {
	var t *testing.T     // the parameter of your test function
	var s *server.Server // your server

	mcptest.Golden(t, s, "testdata/server.json")
}

// failureLog keeps what a helper reports, in place of failing the test.
type failureLog struct {
	testing.TB
	text string
}

func (l *failureLog) Errorf(format string, args ...any) { l.text += fmt.Sprintf(format, args...) }

// wantGolden checks that Golden fails with all of some texts, or with none that it passes.
func wantGolden(t *testing.T, h mcp.Handler, path string, want ...string) {
	t.Helper()
	log := &failureLog{TB: t}
	mcptest.Golden(log, h, path)
	if len(want) == 0 && log.text != "" {
		t.Errorf("it failed: %s", log.text)
	}
	for _, text := range want {
		if !strings.Contains(log.text, text) {
			t.Errorf("want a failure with %q, got: %s", text, log.text)
		}
	}
}

func updateGolden(t *testing.T, h mcp.Handler, path string) {
	t.Helper()
	t.Setenv("MCPTEST_UPDATE", "1")
	wantGolden(t, h, path)
	t.Setenv("MCPTEST_UPDATE", "0")
}

// finder is a server whose one tool and one prompt take an In.
func finder[In any](description string) mcp.Handler {
	find := func(context.Context, In) (string, error) { return "", nil }
	s := server.New("finder")
	s.Add(server.Tool("find", find).Describe(description), server.Prompt("ask", find).Describe("Ask."))
	return s
}

type byTitle struct {
	Title string `json:"title"`
}

func TestGoldenJudgesEachChange(t *testing.T) {
	type wider struct {
		byTitle
		Shelf string `json:"shelf,omitzero"`
	}
	type stricter struct {
		byTitle
		Shelf string `json:"shelf"`
	}
	path := filepath.Join(t.TempDir(), "testdata", "server.json")
	original := finder[byTitle]("Find.")
	updateGolden(t, original, path)
	wantGolden(t, original, path)
	wantGolden(t, finder[byTitle]("Seek."), path, "breaks no caller", `compatible: tool "find": reworded`, `+  "description": "Seek."`)
	wantGolden(t, finder[wider]("Find."), path, "breaks no caller", "input.shelf: is added")
	wantGolden(t, finder[stricter]("Find."), path, "and breaks callers", `breaking: prompt "ask"`, `input: now requires "shelf" (breaks callers)`)
	wantGolden(t, server.New("finder"), path, `breaking: tool "find": removed`)

	updateGolden(t, server.New("finder"), path)
	wantGolden(t, original, path, `compatible: tool "find": added`)
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestGoldenFilesAsTheyAreCheckedOut(t *testing.T) {
	t.Setenv("MCPTEST_UPDATE", "")
	path := filepath.Join(t.TempDir(), "server.json")
	h := finder[byTitle]("Find.\nBy title.")
	wantGolden(t, h, path, "is missing", "MCPTEST_UPDATE=1")
	updateGolden(t, h, path)
	clean, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	save := func(content []byte) {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	save(append([]byte("\ufeff"), bytes.ReplaceAll(clean, []byte("\n"), []byte("\r\n"))...))
	wantGolden(t, h, path)
	save(bytes.Replace(clean, []byte(`"version": 1`), []byte(`"version": 99`), 1))
	wantGolden(t, h, path, "newer Toolbus")
	save(append([]byte("<<<<<<< ours\n"), clean...))
	wantGolden(t, h, path, "merge conflict")
	updateGolden(t, h, path)
	wantGolden(t, h, path)
}

func TestGoldenFailsIfAPinnedListIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "server.json")
	h := finder[byTitle]("Find.")
	updateGolden(t, h, path)
	wantGolden(t, mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		if req.Method == mcp.MethodListPrompts {
			return nil, mcp.Errorf(mcp.CodeInternal, "out of order")
		}
		return h.ServeMCP(ctx, req)
	}), path, "listing prompts", "out of order")
}

func TestGoldenCoversPages(t *testing.T) {
	run := func(context.Context, struct{}) (string, error) { return "", nil }
	app := func(page *server.PageDef, forPages string) mcp.Handler {
		s := server.New("app")
		s.Add(server.Tool("show", run).Describe("Show.").Page(page), server.Tool("refresh", run).Describe(forPages).ForPagesOnly())
		return s
	}
	page := func() *server.PageDef { return server.Page("p", "<p>1") }
	path := filepath.Join(t.TempDir(), "server.json")
	updateGolden(t, app(page(), "Refresh."), path)
	wantGolden(t, app(page(), "Refresh."), path)
	wantGolden(t, app(server.Page("p", "<p>2"), "Refresh."), path, "ui://app/p", "the content has changed")
	wantGolden(t, app(page().CSP(server.CSP{Connect: []string{"https://api.example"}}), "Refresh."), path, "now asks for", "https://api.example")
	wantGolden(t, app(page().Permissions(server.Permissions{Camera: true}), "Refresh."), path, "now asks for", "camera")
	wantGolden(t, app(page(), "Reload."), path, `"refresh": reworded`)
}

func TestGoldenSeesTheFirstToolForPages(t *testing.T) {
	run := func(context.Context, struct{}) (string, error) { return "", nil }
	s := server.New("app")
	s.Add(server.Tool("show", run).Describe("Show.").Page(server.Page("p", "<p>")))
	plain := server.New("app")
	plain.Add(server.Resource("note://a", run))
	for _, s := range []*server.Server{s, plain} {
		path := filepath.Join(t.TempDir(), "server.json")
		updateGolden(t, s, path)
		s.Add(server.Tool("refresh", run).Describe("Refresh.").ForPagesOnly())
		wantGolden(t, s, path, `"refresh": added`)
	}
}
