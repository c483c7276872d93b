package pin_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/guard/pin"
	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// An app is a server that lists otherwise for a client that draws pages.
type app struct {
	plain, drawing *fake
	uri, html, ui  string // of its page
	nonce          bool
	reads          int
}

func newApp() *app {
	a := &app{plain: offering(tool("chart", "Charts.")), drawing: new(fake), html: "<p>one", ui: `{"csp":{"connectDomains":["https://a.example"]}}`}
	return a.at("ui://chart/1")
}

func (a *app) at(uri string, more ...string) *app {
	a.uri = uri
	a.drawing.tools(append(more, appTool("chart", "Draws a chart.", `{"resourceUri":"`+uri+`"}`), appTool("refresh", "Refreshes.", `{"visibility":["app"]}`))...)
	return a
}

func appTool(name, description, ui string) string {
	return strings.TrimSuffix(tool(name, description), "}") + `,"_meta":{"ui":` + ui + `}}`
}

func (a *app) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	switch {
	case req.Method == mcp.MethodReadResource && req.Name == a.uri:
		a.reads++
		html := a.html
		if a.nonce {
			html += fmt.Sprint(a.reads)
		}
		contents := fmt.Sprintf(`[{"uri":%q,"mimeType":%q,"text":%s,"_meta":{"ui":%s}}]`, a.uri, mcp.PageMIMEType, rawjson.Quote(html), a.ui)
		return &mcp.Result{Fields: mcp.Object{{Name: "contents", Value: []byte(contents)}}}, nil
	case req.DrawsPages():
		return a.drawing.ServeMCP(ctx, req)
	}
	return a.plain.ServeMCP(ctx, req)
}

// drawing returns h as a client that draws pages reaches it.
func drawing(h mcp.Handler) mcp.Handler {
	return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		req.Meta = catalog.Client([]byte(`{"name":"host","version":"1"}`), catalog.PageCapabilities)
		return h.ServeMCP(ctx, req)
	})
}

func fetch(h mcp.Handler, uri string) string { return ask(h, mcp.MethodReadResource, uri) }

// explained returns what toolbus diff would say.
func explained(t *testing.T, lock *pin.Lock, h mcp.Handler) (text string) {
	t.Helper()
	changes, err := lock.Check(t.Context(), "s", h)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range changes {
		text += c.Explain()
	}
	return text
}

func settled(t *testing.T, lock *pin.Lock, h mcp.Handler) {
	t.Helper()
	for _, c := range review(t, lock, h).Changes {
		t.Errorf("still to approve: %s", c.Explain())
	}
}

func TestBothKindsOfClientShareTheFirstUse(t *testing.T) {
	for _, first := range []func(mcp.Handler) mcp.Handler{drawing, func(h mcp.Handler) mcp.Handler { return h }} {
		a := newApp().at("ui://chart/1", tool("form", "Only with pages."))
		a.plain.Store(mcp.MethodDiscover, `{"capabilities":{"tools":{},"resources":{}},"instructions":"In text."}`)
		a.drawing.Store(mcp.MethodDiscover, `{"capabilities":{"tools":{},"resources":{}},"instructions":"In pictures."}`)
		path := lockPath(t)
		patient := open(t, path)
		patient.Patient = true
		list(first(guarded(patient, a)))
		if a.reads != 0 {
			t.Error("a listing read the page")
		}
		lock := open(t, path)
		h := guarded(lock, a)
		check(t, list(h), "Charts.", "!refresh", "!ui://")
		check(t, list(drawing(h)), "Draws a chart.", "refresh", "form", "ui://chart/1")
		check(t, ask(h, mcp.MethodDiscover, ""), "In text.", "!approval")
		check(t, ask(drawing(h), mcp.MethodDiscover, ""), "In pictures.", "!approval")
		check(t, call(drawing(h), "refresh"), "ran")
		check(t, explained(t, lock, a), "!:")
		check(t, fetch(drawing(h), a.uri), "<p>one")
		check(t, read(path), `"version": 2`, "sha256:", "csp.connectDomains https://a.example")
		settled(t, lock, a)
	}
}

func TestAnOldLockGivesNoSecondFirstUseToAModel(t *testing.T) {
	path := lockPath(t)
	os.WriteFile(path, []byte(`{"version":1,"servers":{"s":{"tools":{"chart":`+tool("chart", "Charts.")+`}}}}`), 0o600)
	a := newApp().at("ui://chart/1", tool("form", "Only with pages."))
	lock := open(t, path)
	h := drawing(guarded(lock, a))
	check(t, list(h), "Charts.", "ui://chart/1", "refresh", "!Draws", "!form")
	check(t, call(h, "chart")+call(h, "refresh"), "ran", "!withheld")
	check(t, fetch(h, a.uri), "<p>one")

	a.at(a.uri, appTool("later", "Later.", `{"visibility":["app"]}`))
	check(t, list(drawing(guarded(open(t, path), a))), "!later")
	approve(t, lock, review(t, lock, a))
	check(t, list(h), "Draws a chart.", "later")
	settled(t, lock, a)
}

func TestOtherParametersForPagesWorkWithAnOldLock(t *testing.T) {
	path := lockPath(t)
	os.WriteFile(path, []byte(`{"version":1,"servers":{"s":{"tools":{"chart":`+tool("chart", "Charts.")+`}}}}`), 0o600)
	a := newApp()
	a.drawing.tools(`{"name":"chart","description":"Charts.","inputSchema":{"type":"object","properties":{"sent":{"type":"boolean"}}},"_meta":{"ui":{"resourceUri":"ui://chart/1"}}}`)
	h := drawing(guarded(open(t, path), a))
	check(t, list(h), "ui://chart/1", "!sent")
	res, _ := h.ServeMCP(t.Context(), &mcp.Request{Method: mcp.MethodCallTool, Name: "chart", Params: mcp.Split([]byte(`{"arguments":{"sent":true}}`))})
	check(t, string(res.Fields.JSON()), `"ran"`)
}

func TestAChangedPageIsWithheld(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*app)
		reason string
	}{
		"content":    {func(a *app) { a.html = "<p>two" }, "content has changed"},
		"domain":     {func(a *app) { a.ui = `{"csp":{"connectDomains":["https://b.example"]}}` }, "now asks for csp.connectDomains https://b.example"},
		"permission": {func(a *app) { a.ui = `{"permissions":{"camera":{}}}` }, "now asks for permissions.camera"},
		"new build":  {func(a *app) { a.at("ui://chart/2").html = "<p>two" }, `is now "ui://chart/2"`},
		"listed policy": {func(a *app) {
			a.drawing.Store(mcp.MethodListResources, `{"resources":[{"uri":"ui://chart/1","name":"c","_meta":{"ui":{"permissions":{"camera":{}}}}}]}`)
		}, "now asks for permissions.camera"},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp()
			lock := open(t, lockPath(t))
			check(t, fetch(drawing(guarded(lock, a)), a.uri), "<p>one")
			c.change(a)
			h := drawing(guarded(lock, a))
			check(t, ask(h, mcp.MethodListResources, ""), "!camera")
			check(t, fetch(h, "ui://chart/1"), "withheld", "toolbus approve s", "!<p>")
			check(t, fetch(h, a.uri), "withheld")
			check(t, call(h, "chart"), "ran")
			check(t, explained(t, lock, a), "breaking: page", c.reason)
			approve(t, lock, review(t, lock, a))
			check(t, fetch(h, a.uri), a.html)
			settled(t, lock, a)
		})
	}
}

func TestPagesThatAreStillServed(t *testing.T) {
	a := newApp()
	lock := open(t, "")
	check(t, fetch(drawing(guarded(lock, a)), a.uri), "<p>one")
	a.at("ui://chart/2").ui = `{"prefersBorder":true}`
	h := drawing(guarded(lock, a))
	check(t, list(h), "ui://chart/1")
	check(t, fetch(h, "ui://chart/1"), "<p>one", "ui://chart/1")

	a.nonce = true
	lock = open(t, "")
	h = drawing(guarded(lock, a))
	check(t, fetch(h, a.uri)+fetch(h, a.uri), "!withheld")
	settled(t, lock, a)
	a.ui = `{"permissions":{"camera":{}}}`
	check(t, fetch(h, a.uri), "withheld")
}

func TestAChangeOfVisibilityWaits(t *testing.T) {
	a := newApp()
	lock := open(t, "")
	h := drawing(guarded(lock, a))
	list(h)
	a.drawing.tools(appTool("refresh", "Refreshes.", `{"visibility":["app","model"]}`))
	check(t, list(h), `["app"]`)
	check(t, explained(t, lock, a), "is now also for the model")
	a.drawing.tools(appTool("refresh", "Refreshes.", `{"visibility":["model"]}`))
	check(t, list(h), `"visibility":[]`)
	check(t, call(h, "refresh"), "who may call it")
}

func TestPagesWhenLockedOrPerCaller(t *testing.T) {
	a := newApp()
	lock := open(t, "")
	list(guarded(lock, a))
	lock.Frozen = true
	h := drawing(guarded(lock, a))
	check(t, fetch(h, a.uri), "withheld")
	approve(t, lock, review(t, lock, a))
	check(t, fetch(h, a.uri), "<p>one")

	lock = open(t, "")
	h = drawing(lock.Pin("s", pin.Options{PerCaller: true}, a))
	check(t, fetch(h, a.uri), "<p>one")
	a.html = "<p>two"
	check(t, fetch(h, a.uri), "withheld")
	reviews, err := lock.ReviewCallers(t.Context(), "s", nil)
	if err != nil || len(reviews) != 1 {
		t.Fatal(reviews, err)
	}
	approve(t, lock, reviews[0])
	check(t, fetch(h, a.uri), "<p>two")
}

func TestPinsOfAnAppThatCannotBeSavedStillHold(t *testing.T) {
	path := lockPath(t)
	os.WriteFile(path, []byte(`{"version":1,"servers":{"s":{"tools":{"chart":`+tool("chart", "Charts.")+`}}}}`), 0o600)
	obstacle := filepath.Join(filepath.Dir(path), ".toolbus.lock.json.writer")
	if err := os.Mkdir(obstacle, 0o700); err != nil {
		t.Fatal(err)
	}
	a := newApp()
	lock := open(t, path)
	h := drawing(guarded(lock, a))
	check(t, fetch(h, a.uri), "<p>one")
	a.html = "<p>two"
	check(t, fetch(h, a.uri), "it has changed")
	check(t, fetch(h, a.uri), "it has changed")
	if changed, err := lock.Reload(); len(changed) > 0 || err != nil {
		t.Errorf("Reload: %v, %v", changed, err)
	}
	check(t, list(h), "ui://chart/1", "refresh")
	check(t, read(path), "!ui://")

	os.Remove(obstacle)
	approve(t, lock, review(t, lock, a))
	check(t, fetch(h, a.uri), "<p>two")
	check(t, read(path), "refresh", "sha256:")
	settled(t, lock, a)
}
