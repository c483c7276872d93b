// Package app_test draws the pages of the examples in Chromium, under the official AppBridge of @modelcontextprotocol/ext-apps.
package app_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/evanw/esbuild/pkg/api"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/stdio"
)

const (
	patience     = 60 * time.Second
	bridgeSource = "../.peers/node/node_modules/@modelcontextprotocol/ext-apps/dist/src/app-bridge.js"

	// inlineOnly is stricter than what hosts allow a page that declares no policy.
	inlineOnly = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'"
)

func TestLogbookPage(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)> & <b>bold</b>`
	logbook := build(t, "logbook")
	db := filepath.Join(t.TempDir(), "ops.db")
	extra := filepath.Join(t.TempDir(), "extra.csv")
	rows := "date,author,text\n2026-02-26 08:00,<i>Guest</i>," + markup + "\n"
	for i := range 50 {
		rows += fmt.Sprintf("2026-02-26 09:%02d,Day shift,Check %d\n", i, i)
	}
	check(t, os.WriteFile(extra, []byte(rows), 0o600))
	run(t, logbook, "-db", db, "-import", "../../examples/logbook/book/samples/entries.csv")
	run(t, logbook, "-db", db, "-import", extra)
	b := draw(t, "chart_logbook", logbook, "-db", db)

	b.until(`page.querySelectorAll("#bars button").length === 10 && page.body.innerText.includes("68 entries")`)
	b.click(`[data-date="2026-02-26"]`)
	b.click("summary")
	b.until(fmt.Sprintf(`page.querySelector(".text").textContent === %q && !page.querySelector("img, b, i")`, markup))
	b.click("#more:not([hidden])")
	b.until(`page.querySelectorAll("summary").length === 51 && page.querySelector("#more").hidden`)

	b.click(`[data-date="2026-03-04"]`)
	b.click("li:nth-child(2) summary")
	b.until(`page.querySelector("[open] .text").textContent.includes("the firewall drops connections")`)
	b.until(`frames[0].innerHeight === Math.ceil(page.body.getBoundingClientRect().height)`)

	const background = `getComputedStyle(page.body).backgroundColor`
	b.until(background + ` === "rgb(255, 255, 255)"`)
	b.eval(`bridge.sendHostContextChange({theme: "dark"})`)
	b.until(background + ` === "rgb(26, 28, 32)"`)
	b.eval(`bridge.sendHostContextChange({styles: {variables: {"--color-background-primary": "rgb(1, 2, 3)"}}})`)
	b.until(background + ` === "rgb(1, 2, 3)"`)
	b.tearDown()
}

func TestDicePage(t *testing.T) {
	b := draw(t, "roll", build(t, "dice"))
	b.until(`/^[⚀-⚅]$/.test(page.querySelector("output").textContent)`)
	b.until(`frames[0].frameElement.style.height === Math.ceil(page.documentElement.getBoundingClientRect().height) + "px"`)
	b.eval(`bridge.request({method: "ping"}).then(() => { window.answered = true })`)
	b.until("window.answered")
	b.eval(`bridge.request({method: "tools/list"}).catch(error => { window.refusal = error.code })`)
	b.until("window.refusal === -32601")
	b.tearDown()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, program string, args ...string) {
	t.Helper()
	if out, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

// build returns the program of an example, or skips the test if its page could not be drawn.
func build(t *testing.T, example string) string {
	_, noBrowser := exec.LookPath("chromium")
	_, noBridge := os.Stat(bridgeSource)
	if (noBrowser != nil || noBridge != nil) && os.Getenv("CI") != "true" {
		t.Skip("Chromium or the AppBridge is missing; run e2e/install")
	}
	dir := t.TempDir()
	run(t, "go", "-C", "../..", "build", "-o", dir, "./examples/"+example)
	return filepath.Join(dir, example)
}

// serveHost serves host.html with the page of a tool, and passes its calls to c.
func serveHost(t *testing.T, c *client.Client, tool string) (url string) {
	var uri string
	for listed, err := range c.Tools(t.Context()) {
		check(t, err)
		if listed.Name == tool {
			uri = mcp.UIOf(listed.Meta).Page
		}
	}
	page, err := c.ReadResource(t.Context(), uri)
	check(t, err)
	bundle := api.Build(api.BuildOptions{EntryPoints: []string{bridgeSource}, Bundle: true, Format: api.FormatESModule})
	if len(bundle.Errors) > 0 {
		t.Fatal(bundle.Errors)
	}

	mux := http.NewServeMux()
	mux.Handle("/", http.FileServer(http.Dir(".")))
	mux.HandleFunc("/bridge.js", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/javascript")
		w.Write(bundle.OutputFiles[0].Contents)
	})
	mux.HandleFunc("/page", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Security-Policy", inlineOnly)
		io.WriteString(w, page.Contents[0].Text)
	})
	mux.HandleFunc("/call", func(w http.ResponseWriter, r *http.Request) {
		var call struct {
			Name      string
			Arguments map[string]any
		}
		if err := json.NewDecoder(r.Body).Decode(&call); err != nil {
			t.Error(err)
		}
		result, err := c.CallTool(r.Context(), call.Name, call.Arguments)
		if err != nil {
			t.Error(err)
		}
		json.NewEncoder(w).Encode(result)
	})
	site := httptest.NewServer(mux)
	t.Cleanup(site.Close)
	return site.URL + "/host.html?tool=" + tool
}

// A tab shows a tool's page. An exception, a message that the bridge refuses or a breach of the policy fails its test.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func draw(t *testing.T, tool, program string, args ...string) tab {
	c := client.New(stdio.Dial(program, args...))
	c.Extensions = mcp.Object{{Name: mcp.ExtensionUI, Value: []byte(`{"mimeTypes":["` + mcp.PageMIMEType + `"]}`)}}
	t.Cleanup(func() { c.Close() })
	url := serveHost(t, c, tool)

	ctx, cancel := context.WithTimeout(context.Background(), patience)
	ctx, closeBrowser := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath("chromium"), chromedp.DisableGPU, chromedp.StartTimeout(patience),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))...)
	ctx, closeTab := chromedp.NewContext(ctx)
	messages := chromedp.Console(ctx)
	heard := make(chan struct{})
	go func() {
		defer close(heard)
		for m, err := range messages {
			if err == nil && m.Source != "network" && (m.IsException() || m.Type == "error") {
				t.Errorf("the page logged %v", m)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		closeBrowser()
		cancel()
		<-heard
	})
	check(t, chromedp.Do(ctx, chromedp.EmulateViewport(720, 520), chromedp.Navigate(url)))
	return tab{t, ctx}
}

// eval runs an expression of JavaScript in the host, where page is the document of the tool's page.
func (b tab) eval(expression string) bool {
	b.t.Helper()
	truth, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`((page) => Boolean(`+expression+`))(frames[0].document)`))
	if err != nil {
		b.t.Fatalf("%s: %v", expression, err)
	}
	return truth
}

// until polls an expression until it is true. One that throws is not true yet.
func (b tab) until(expression string) {
	b.t.Helper()
	poll := time.NewTicker(10 * time.Millisecond)
	defer poll.Stop()
	for !b.eval(`(() => { try { return ` + expression + ` } catch { return false } })()`) {
		<-poll.C
	}
}

func (b tab) click(selector string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`(page.querySelector(%q).click(), true)`, selector))
}

func (b tab) tearDown() {
	b.t.Helper()
	b.eval(`bridge.teardownResource({}).then(() => { window.tornDown = true })`)
	b.until("window.tornDown")
}
