package console_test

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/server"
)

//go:embed testdata/probe.html
var probeHTML string

// A drawing is a page in its sandbox, which has a process of its own. Its expressions call the page's window page.
type drawing struct {
	console tab
	ctx     context.Context
}

// callAndDraw calls a tool with its form as it is.
func (b tab) callAndDraw(tool string) drawing {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(1360, 1100)) // A click then needs no scrolling.
	b.visit("Tools")
	b.click("button/span[@class='name']", tool)
	b.click("form//button", "Call")
	return b.drawing()
}

func (b tab) drawing() drawing {
	b.t.Helper()
	b.see("app-view//span[@role='status']", "ready")
	address := eval[string](b, "document.querySelector('app-view iframe').src")
	for _, target := range must(chromedp.Targets(b.ctx)) {
		if target.URL == address {
			ctx, _ := chromedp.NewContext(b.ctx, chromedp.WithTargetID(target.TargetID)) // It ends with the tab.
			must(chromedp.Run(ctx, chromedp.Evaluate[bool]("(window.page = frames[0], true)")))
			return drawing{b, ctx}
		}
	}
	b.t.Fatalf("%s has no process of its own", address)
	return drawing{}
}

func (d drawing) run(expression string) string {
	d.console.t.Helper()
	ctx, cancel := context.WithTimeout(d.ctx, patience)
	defer cancel()
	text, err := chromedp.Run(ctx, chromedp.Evaluate[string]("(async () => String(await ("+expression+")))()", chromedp.EvalAwaitPromise))
	if err != nil {
		d.console.t.Fatalf("%s: %v; the console shows:\n%s", expression, err, eval[string](d.console, "document.body.innerText"))
	}
	return text
}

// await returns the value of an expression once it is true.
func (d drawing) await(expression string) string {
	d.console.t.Helper()
	return d.run("new Promise(resolve => { const look = () => { const v = " + expression + "; v ? resolve(v) : setTimeout(look, 20); }; look(); })")
}

func (d drawing) expect(expression string, parts ...string) {
	d.console.t.Helper()
	got := d.run(expression)
	for _, part := range parts {
		if !strings.Contains(got, part) {
			d.console.t.Errorf("%s\ngives %.600s\nwant %s", expression, got, part)
		}
	}
}

// click uses the mouse, so that the page gets a user's activation.
func (d drawing) click(selector string) {
	d.console.t.Helper()
	element := fmt.Sprintf("page.document.querySelector(%q)", selector)
	d.await(element + "?.getBoundingClientRect().bottom <= page.innerHeight") // The frame may still have to grow.
	d.run("new Promise(resolve => requestAnimationFrame(() => requestAnimationFrame(resolve)))")
	var inner struct{ X, Y, Width, Height float64 }
	if err := json.Unmarshal([]byte(d.run("JSON.stringify("+element+".getBoundingClientRect())")), &inner); err != nil {
		d.console.t.Fatal(err)
	}
	outer := eval[struct{ X, Y float64 }](d.console, "document.querySelector('app-view iframe').getBoundingClientRect().toJSON()")
	d.console.do(chromedp.MouseClickXY(outer.X+inner.X+inner.Width/2, outer.Y+inner.Y+inner.Height/2))
}

// heard waits for a message to the probe that holds some text.
func (d drawing) heard(text string) string {
	d.console.t.Helper()
	return d.await(fmt.Sprintf("page.heard.map(m => JSON.stringify(m)).find(m => m.includes(%q))", text))
}

func (b tab) saveAppShot(name string) {
	if *shots != "" {
		write(b.t, *shots, name+".png", string(must(chromedp.Run(b.ctx, chromedp.CaptureScreenshot()))))
	}
}

func (b tab) preferDark() {
	must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}},
	}))
}

// A countedSite is another web site, which counts its visits.
type countedSite struct {
	url    string
	visits chan struct{}
}

func startSite(t *testing.T) *countedSite {
	site := &countedSite{visits: make(chan struct{}, 100)}
	web := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { site.visits <- struct{}{} }))
	t.Cleanup(web.Close)
	site.url = web.URL
	return site
}

func awaitEvent(t *testing.T, events <-chan struct{}, failure string) {
	t.Helper()
	select {
	case <-events:
	case <-time.After(patience):
		t.Fatal(failure)
	}
}

func entryOf(t *testing.T, handler mcp.Handler) object {
	web := httptest.NewServer(&mcphttp.Server{Handler: handler})
	t.Cleanup(web.Close)
	return object{"url": web.URL + mcphttp.Path}
}

func says(name, text string) *server.ToolDef {
	return server.Tool(name, func(context.Context, struct{}) (string, error) { return text, nil }).Describe("Say something.")
}

// tunnel forwards a port of its own to that of a link, as ssh -L does, and returns the link through it.
func tunnel(t *testing.T, link string) string {
	address := must(url.Parse(link))
	far := address.Host
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { l.Close() })
	pipe := func(to, from net.Conn) {
		io.Copy(to, from)
		to.Close()
	}
	go func() {
		for {
			near, err := l.Accept()
			if err != nil {
				return
			}
			if conn, err := net.Dial("tcp", far); err != nil {
				near.Close()
			} else {
				go pipe(conn, near)
				go pipe(near, conn)
			}
		}
	}()
	address.Host = l.Addr().String()
	return address.String()
}

func TestDrawsAnOfficialApp(t *testing.T) {
	peers := must(filepath.Abs("../.peers"))
	example := filepath.Join(peers, "node/node_modules/@modelcontextprotocol/server-basic-vanillajs/dist/index.js")
	if _, err := os.Stat(example); err != nil && os.Getenv("CI") != "true" {
		t.Skip("the official example is not installed; run e2e/install")
	}
	b := openConsole(t, object{"clock": object{"command": filepath.Join(peers, "nodejs/bin/node"), "args": []string{example, "--stdio"}}})
	d := b.callAndDraw("get-time")
	const shown = "page.document.querySelector('#server-time').textContent"
	first := d.await(shown + ".endsWith('Z') && " + shown)
	b.see("div/pre", first) // The plain result is beside it.

	d.click("#get-time-btn")
	d.await(fmt.Sprintf("%s.endsWith('Z') && %s !== %q", shown, shown, first))
	d.click("#send-message-btn")
	b.see("div[@role='log']/p[span='message']", "This is message text.")
	d.click("#send-log-btn")
	b.see("div[@role='log']/p[span='log']", "This is log text.")

	site := startSite(t)
	d.run(fmt.Sprintf("page.document.querySelector('#link-url').value = %q", site.url))
	d.click("#open-link-btn")
	b.see("app-view//span", "wants to open")
	b.saveAppShot("App-official")
	if len(site.visits) != 0 {
		t.Error("the link was opened without a click")
	}
	b.click("button", "Open in a new tab")
	awaitEvent(t, site.visits, "the link was not opened")
}

func TestDrawsTheLogbookThroughATunnel(t *testing.T) {
	configure(t, object{"logbook": program("logbook")})
	b := open(t, tunnel(t, start(t, "console")("console at ")))
	d := b.callAndDraw("chart")
	b.see("button[contains(., 'open_entry')]//span", "for pages only")
	b.see("button[span[@class='cost']='']", "open_entry") // No model pays for it.
	d.click("#bars button:enabled")
	d.click("#entries summary")
	d.await("page.document.querySelector('#entries .text').textContent")
	b.see("div[@role='log']/p", "open_entry")
	b.saveAppShot("App-logbook-light")

	b.preferDark()
	d.await("page.document.documentElement.style.colorScheme === 'dark'")
	b.saveAppShot("App-logbook-dark")

	b.do(chromedp.EmulateViewport(360, 760), chromedp.Reload())
	b.drawing().await("page.document.querySelector('#bars button')")
	if eval[bool](b, "document.documentElement.scrollWidth > innerWidth") {
		t.Error("the view is too wide for a phone")
	}
	b.do(chromedp.ScrollIntoView(chromedp.CSS("app-view .app-stage")))
	b.see("iframe[@height]", "") // A browser lays out such a frame only once it is in view.
	b.saveAppShot("App-logbook-360")
}

func TestHostsAPageFromStartToTeardown(t *testing.T) {
	saved := make(chan struct{}, 8)
	type input struct {
		Wait bool `json:"wait" default:"false"`
		Size int  `json:"size" default:"7"`
	}
	lab := server.New("lab")
	page := server.Page("probe", probeHTML).Permissions(server.Permissions{Camera: true})
	lab.Add(says("risky", "it ran"),
		server.Tool("show", func(ctx context.Context, _ input) (string, error) {
			return fmt.Sprint("draws: ", server.DrawsPages(ctx)), nil
		}).
			Describe("Say whether the client draws pages.").Page(page),
		server.Tool("hang", func(ctx context.Context, _ struct{}) (string, error) { <-ctx.Done(); return "", ctx.Err() }).
			Describe("Never answer.").Page(page),
		server.Tool("save", func(context.Context, struct{}) (string, error) { saved <- struct{}{}; return "", nil }).Describe("Save."))
	configure(t, object{"lab": entryOf(t, lab)}, "lab__risky")
	b := open(t, start(t, "console")("console at "))
	eval[bool](b, "delete Element.prototype.moveBefore") // Not every browser can move a frame without unloading it.
	b.visit("Tools")
	b.click("button/span[@class='name']", "show")
	b.fill("size", "9")
	b.click("form//button", "Call")
	d := b.drawing()
	d.heard("draws: true")
	d.expect("page.heard.map(m => m.method).filter(m => m?.includes('tool-'))", "ui/notifications/tool-input,ui/notifications/tool-result")
	d.expect("JSON.stringify(page.heard)", `"arguments":{"size":9}`, `"theme":"light"`, `"name":"show"`, "--color-text-primary")
	b.see("iframe[@height='120']", "")
	d.expect("page.ask('ping')", `"result":{}`)
	d.expect("page.ask('ui/request-display-mode', {mode: 'pip'})", `"mode":"inline"`)
	d.expect("page.ask('constructor')", "-32601")
	d.run("page.ask('ui/update-model-context', {content: [{type: 'text', text: '<b>chosen</b>'}]})")
	b.see("app-view//pre", "<b>chosen</b>")

	d.run("void (window.answer = page.ask('tools/call', {name: 'risky'}))")
	b.see("dialog", "lab__risky")
	b.click("dialog//button", "Accept")
	d.expect("answer", "it ran")

	const hasCamera = "page.document.featurePolicy.allowsFeature('camera') + ' ' + page.document.featurePolicy.allowsFeature('microphone')"
	d.expect(hasCamera, "false false")
	b.click("button", "Allow, and draw again")
	b.drawing().expect(hasCamera, "true false")

	awaitEvent(t, saved, "the page got no teardown after it was drawn again")
	b.visit("Overview")
	awaitEvent(t, saved, "the page got no teardown after a change of view")
	b.visit("Tools")
	b.drawing().heard("draws: true")
	d = b.callAndDraw("hang")
	awaitEvent(t, saved, "the page got no teardown after a change of tool")
	b.click("button", "Cancel")
	d.heard("tool-cancelled")
	b.click("form//button", "Clear")
	awaitEvent(t, saved, "the page got no teardown after its call was cleared")
	b.seeNo("app-view", "")
}

func TestTheSandboxHolds(t *testing.T) {
	declared := startSite(t)
	undeclared := startSite(t)
	lab := server.New("lab")
	lab.Add(says("show", "shown").Page(server.Page("probe", probeHTML).CSP(server.CSP{Connect: []string{declared.url}})), says("mine", "my own"))
	b := openConsole(t, object{"lab": entryOf(t, lab), "logbook": program("logbook")})
	d := b.callAndDraw("show")
	origin := eval[string](b, "location.origin")

	d.expect("page.storedKey()", "done: null")
	d.expect("page.consoleKey()", "refused: SecurityError")
	d.expect(fmt.Sprintf("page.get(%q)", declared.url), "done")
	for _, address := range []string{undeclared.url, origin + "/api/state", "/api/state"} {
		d.expect(fmt.Sprintf("page.get(%q)", address), "refused")
	}
	b.see("div[@role='log']/p[span='blocked'][contains(., 'connectDomains')]", undeclared.url)
	for tag, directive := range map[string]string{"img": "img-src", "script": "script-src", "iframe": "frame-src"} {
		d.expect(fmt.Sprintf("page.embed(%q, %q)", tag, undeclared.url), directive)
	}

	d.run(fmt.Sprintf("page.elsewhere = %q", undeclared.url))
	d.click("#leave")
	d.await("page.left")
	d.expect("page.left", "done: null, refused: SecurityError")
	d.expect("page.ask('ui/open-link', {url: 'javascript:1'})", `"isError":true`)
	b.see("div[@role='log']/p", "only http and https")

	d.run("page.bypassProxy()")
	d.expect("page.ask('tools/call', {name: 'mine'})", "my own")
	for _, name := range []string{"search_logbook", "logbook__search_logbook", "lab__mine"} {
		d.expect(fmt.Sprintf("page.ask('tools/call', {name: %q, server: 'logbook', sandbox: ''})", name), "lab has no tool")
	}
	d.expect("page.ask('resources/read', {uri: 'ticket://OPS-1'})", `"error"`)
	d.expect("page.ask('resources/read', {uri: 'ui://lab/probe'})", "Probe")
	d.expect("page.ask('ui/message', {content: {text: 'x'.repeat(5 << 20)}})", "longer than 4 MiB")
	b.saveAppShot("App-probe")
	if strings.Contains(eval[string](b, "document.body.innerText"), "bypassed") {
		t.Error("the console took a message that did not come from the proxy")
	}

	d.run("page.location = page.elsewhere")
	d.await("(() => { try { return !page.document; } catch { return true; } })()") // It shows the browser's error.
	if at := eval[string](b, "location.href"); at != origin+"/#tools" {
		t.Errorf("the console is at %s", at)
	}
	if n := len(undeclared.visits); n != 0 || len(declared.visits) != 1 {
		t.Errorf("the undeclared site had %d visits, and the declared one %d", n, len(declared.visits))
	}

	d.run("setTimeout(() => { for (let i = 0; i < 20000; i++) parent.postMessage({jsonrpc: '2.0', method: 'noise'}, '*'); })")
	b.see("app-view//p", "more than 500 messages")
}

func TestSaysWhyAPageDoesNotWork(t *testing.T) {
	var current atomic.Pointer[server.Server]
	release := func(html string) {
		s := server.New("lab")
		s.Add(says("mute", "plain words").Page(server.Page("mute", html)), says("lost", "other words").Page(server.Page("lost", "<p>")))
		current.Store(s)
	}
	release("<script>missing()</script>")
	lab := mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		if req.Name == "ui://lab/lost" {
			return nil, mcp.ResourceNotFound(req.Name)
		}
		return current.Load().ServeMCP(ctx, req)
	})
	b := openConsole(t, object{"lab": entryOf(t, lab)})
	b.visit("Tools")
	b.click("button", "lost")
	b.click("form//button", "Call")
	b.see("app-view//p", "ui://lab/lost could not be read")
	b.see("div/pre", "other words")

	b.click("button", "mute")
	b.click("form//button", "Call")
	b.see("div[@role='log']/p[span='error']", "missing is not defined")
	b.see("app-view//p", "has not sent ui/initialize")
	b.see("div/pre", "plain words")
	b.saveAppShot("App-mute")

	release("<p>Another page.")
	b.click("button", "Draw again")
	b.see("app-view//article", "other content or a wider policy")
	b.saveAppShot("App-withheld")
	b.click("app-view//button", "Approve 1 change")
	b.see("iframe", "")
	b.seeNo("app-view//article", "")
}
