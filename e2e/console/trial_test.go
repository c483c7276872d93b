package console_test

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/server"
)

type dish struct {
	Name string `json:"name"`
}

// A kitchen is a server whose tools bake_0 to bake_7 run until ready is closed. Its tool burn fails, and taste answers at once.
type kitchen struct {
	*server.Server
	entry            object
	ready            chan struct{}
	begun, cancelled chan string
}

func newKitchen(t *testing.T) kitchen {
	k := kitchen{Server: server.New("kitchen"), ready: make(chan struct{}), begun: make(chan string, 16), cancelled: make(chan string, 16)}
	for i := range 8 {
		k.Add(server.Tool(fmt.Sprint("bake_", i), func(ctx context.Context, in dish) (string, error) {
			k.begun <- in.Name
			select {
			case <-k.ready:
			case <-ctx.Done():
				k.cancelled <- in.Name
			}
			return "Baked " + in.Name, nil
		}).Describe("Take a while."))
	}
	k.Add(server.Tool("taste", func(_ context.Context, in dish) (string, error) { return "Tasted " + in.Name, nil }).Describe("Answer at once."))
	k.Add(server.Tool("burn", func(_ context.Context, in dish) (string, error) {
		return "", errors.New("too hot for " + in.Name)
	}).Describe("Fail."))
	web := httptest.NewServer(&mcphttp.Server{Handler: k.Server})
	t.Cleanup(web.Close)
	k.entry = object{"url": web.URL + mcphttp.Path}
	return k
}

// choose picks a feature from the list.
func (b tab) choose(name string) {
	b.t.Helper()
	b.click("button[@class='row']", name)
	b.see("main//h2", name)
}

// try calls a tool of the kitchen.
func (b tab) try(tool, dish string) {
	b.t.Helper()
	b.choose(tool)
	b.fill("name", dish+kb.Enter)
}

func (b tab) hasTyped(want string) {
	b.t.Helper()
	b.do(chromedp.WaitVisible(chromedp.CSS(field("name"))))
	if got := eval[string](b, fmt.Sprintf("document.querySelector(%q).value", field("name"))); got != want {
		b.t.Errorf("the field holds %q, want %q", got, want)
	}
}

// another opens the console in one more tab of the same browser.
func (b tab) another() tab {
	ctx, closeTab := chromedp.NewContext(b.ctx)
	b.t.Cleanup(closeTab)
	other := tab{b.t, ctx}
	eval[bool](other, "true") // The tab lasts as long as the context of its first action.
	other.do(chromedp.Navigate(eval[string](b, "location.href")))
	return other
}

func auditLog() string {
	return string(must(os.ReadFile(filepath.Join(os.Getenv("TOOLBUS_HOME"), "audit.jsonl"))))
}

func TestATrialOutlastsAReloadAndALookElsewhere(t *testing.T) {
	k := newKitchen(t)
	b := openConsole(t, object{"kitchen": k.entry})
	b.visit("Tools")
	b.try("bake_0", "bread")
	<-k.begun
	b.do(chromedp.Reload())
	b.see("span", "Running")
	b.hasTyped("bread")

	b.choose("taste")
	b.fill("name", "not sent yet")
	b.try("bake_1", "cake")
	<-k.begun
	b.click("button", "Cancel")
	b.see("p", "Cancelled.")
	if got := <-k.cancelled; got != "cake" {
		t.Errorf("the call for %s was cancelled", got)
	}
	close(k.ready)
	b.choose("taste")
	b.hasTyped("not sent yet")
	b.choose("bake_0")
	b.see("div/pre", "Baked bread")
	b.do(chromedp.Reload())
	b.see("div/pre", "Baked bread")
	b.hasTyped("bread")
	if stored := eval[string](b, "JSON.stringify([localStorage, sessionStorage, location.href])"); strings.Contains(stored, "bread") {
		t.Errorf("the browser has stored the arguments: %s", stored)
	}

	b.clear()
	b.do(chromedp.Reload())
	b.hasTyped("")
}

func TestAQuestionStaysOpen(t *testing.T) {
	configure(t, object{"kitchen": newKitchen(t).entry}, "kitchen__taste")
	b := open(t, start(t, "console")("console at "))
	b.visit("Tools")
	b.try("taste", "soup")
	b.see("dialog", "soup")
	b.do(chromedp.Reload())
	b.see("dialog[not(.//select)]", "soup")
	b.shoot("question")
	b.click("dialog//button", "Later")
	b.choose("burn")
	b.choose("taste")
	b.click("div[@class='actions']/button", "Answer")
	b.click("dialog//button", "Accept")
	b.see("div/pre", "Tasted soup")

	b.click("form//button", "Call")
	b.see("dialog", "soup")
	b.press(kb.Escape)
	b.see("div/pre", "did not approve")
	b.visit("Overview")
	b.see("tr", "declined")
	if log := auditLog(); strings.Count(log, `"approved"`) != 1 || strings.Count(log, `"declined"`) != 1 {
		t.Errorf("want one approved call and one declined, got:\n%s", log)
	}
}

func TestSlowCallsAndManyTabsLeaveItLive(t *testing.T) {
	k := newKitchen(t)
	b := openConsole(t, object{"kitchen": k.entry})
	b.visit("Tools")
	for i := range 8 {
		b.try(fmt.Sprint("bake_", i), fmt.Sprint("loaf ", i))
		<-k.begun
	}
	for range 6 {
		b = b.another()
	}
	b.try("taste", "soup")
	b.see("div/pre", "Tasted soup")
	b.choose("bake_7")
	b.see("span", "Running")
	close(k.ready)
	b.see("div/pre", "Baked loaf 7")
	b.see("*[@id='link']", "live")
}

func TestListsFollowTheServer(t *testing.T) {
	k := newKitchen(t)
	k.entry["pins"] = false // Otherwise what is new waits for approval.
	b := openConsole(t, object{"kitchen": k.entry})
	b.visit("Tools")
	b.try("taste", "soup")
	b.see("div/pre", "Tasted soup")
	b.see("a", "Tools10")

	k.Add(server.Tool("stir", func(context.Context, dish) (string, error) { return "", nil }).Describe("Stir."))
	b.see("button", "stir")
	b.hasTyped("soup")
	k.RemoveTools("taste")
	b.see("p", "no longer offered")
	b.see("div[@class='list'][not(contains(., 'taste'))]", "stir")

	b.visit("Prompts")
	b.see("p", "No server offers prompts.")
	k.Add(server.Prompt("menu", func(context.Context, struct{}) (string, error) { return "", nil }))
	b.see("button", "menu")
	b.visit("Resources")
	b.see("p", "No server offers resources.")
	k.Add(server.Resource("kitchen://pantry", func(context.Context, struct{}) (string, error) { return "", nil }))
	b.see("button", "kitchen://pantry")
}
