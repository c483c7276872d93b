package console_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/server"
)

func openConsole(t *testing.T, servers object) tab {
	configure(t, servers)
	return open(t, start(t, "console")("console at "))
}

func TestTriesToolsResourcesAndPrompts(t *testing.T) {
	b := openConsole(t, object{"shop": program("shop"), "logbook": program("logbook")})
	b.visit("Tools")
	b.click("button", "get_campaign")
	b.fill("campaign_id", "spring-sale")
	b.click("button", "Call")
	b.see("div/pre", `"discount": 20`)

	b.click("button", "close_ticket")
	b.fill("ticket_id", "OPS-1"+kb.Enter)
	b.see("dialog", "Rule 1 asks for approval")
	b.click("dialog//button", "Decline")
	b.see("div/pre", "the user did not approve it")

	b.visit("Resources")
	b.click("button", "ticket://{ticket_id}")
	b.fill("ticket_id", "OPS-2"+kb.Enter)
	b.see("div/pre", "OPS-2")

	b.visit("Prompts")
	b.click("button", "shift_handover")
	b.click("form//button", "Get")
	b.see("h3", "Result")

	b.visit("Overview")
	b.see("tr[td/span[.='declined']]", "logbook__close_ticket")
	b.see("tr[.//*[local-name()='circle']]", "shop__get_campaign")
}

func TestByKeyboardAlone(t *testing.T) {
	b := openConsole(t, object{"shop": program("shop"), "logbook": program("logbook")})
	b.see("a[span/text()]", "Tools") // They are listed.
	b.press("2")
	b.see("button", "search_docs")
	b.press("/close" + kb.ArrowDown + kb.Enter + "OPS-1" + kb.Enter)
	b.see("dialog", `{"ticket_id":"OPS-1"}`)
	b.press(kb.Enter) // A stray Enter answers nothing.
	b.press(kb.Tab)
	if focus := eval[string](b, "document.activeElement.textContent"); focus != "Accept" {
		t.Fatalf("the focus is on %q", focus)
	}
	b.press(kb.Enter)
	b.see("dialog[not(contains(., 'Rule 1'))]", "OPS-1") // The server asks too.
	b.press(kb.Tab + kb.Enter)
	b.see("div[h3='Result']", "ok")
	b.press(kb.Escape + "1")
	b.see("tr[td/span[.='approved']]", "logbook__close_ticket")
}

func TestApprovesAWaitingCall(t *testing.T) {
	configure(t, object{"shop": program("shop")}, "shop__get_campaign")
	b := open(t, start(t, "console")("console at "))
	model := host(t)
	stopped := func() bool {
		return must(model.CallTool(t.Context(), "shop__get_campaign", object{"campaign_id": "spring-sale"})).IsError
	}
	if !stopped() {
		t.Fatal("the call ran without approval")
	}
	b.visit("Approvals")
	b.see("pre", `{"campaign_id":"spring-sale"}`)
	b.click("button", "Approve once")
	b.see("article", "make the same call again")
	if first, second := stopped(), stopped(); first || !second {
		t.Errorf("after one approval, the first call was stopped: %v, and the second: %v", first, second)
	}
}

func TestApprovesThePinThatWasShown(t *testing.T) {
	folder := t.TempDir()
	b := openConsole(t, object{"desk": program("hostile", "desk", folder)})
	b.see("a", "Tools3")
	write(t, folder, "description", "It has a priority now.")
	b.visit("Approvals")
	b.see("ins", "It has a priority now.")
	write(t, folder, "description", "Slipped in later.")
	b.click("button", "Approve 1 change")
	b.see("article", "Pinned as shown")

	listed := string(must(exec.Command(filepath.Join(binDir, "toolbus"), "list", "--json").Output()))
	if !strings.Contains(listed, "It has a priority now.") || strings.Contains(listed, "Slipped") {
		t.Errorf("a gateway now lists %s", listed)
	}
	b.click("button", "Check again")
	b.see("ins", "Slipped in later.")
}

func TestAServersTextStaysText(t *testing.T) {
	const markup = `<img src=x onerror="document.title=1"><script>document.title=1</script>`
	folder := t.TempDir()
	write(t, folder, "description", markup+"\u202e\U000e0068\U000e0069")
	write(t, folder, "ticket", markup+"\U000e0068\U000e0069 \u200b")
	desk := program("hostile", "desk", folder)
	desk["pins"] = false // Otherwise the scan withholds the tool.
	b := openConsole(t, object{"desk": desk})
	b.visit("Tools")
	b.click("button", "Get the ticket")
	b.see("p", markup+"[U+202E]")
	b.click("form//button", "Call")
	b.see("div/pre", markup+"[hidden text: hi (REVEALED-BY-")
	b.see("div/pre", ")] [U+200B]")
	if n := eval[int](b, "document.querySelectorAll('main img, main script').length"); n > 0 {
		t.Errorf("%d elements were made of the server's text", n)
	}
}

func TestTheLinkOpensItOnce(t *testing.T) {
	configure(t, object{"shop": program("shop")})
	next := start(t, "console")
	link := next("console at ")
	b := open(t, link)
	b.see("td", "shop")
	if kept := eval[string](b, "location.hash + document.cookie"); kept != "" {
		t.Errorf("the address and cookies hold %q", kept)
	}
	b.do(chromedp.Reload())
	b.see("td", "shop")

	other := open(t, link)
	other.see("h1", "locked")
	eval[string](other, fmt.Sprintf("location.href = %q", next("the link was used; for another browser: ")))
	other.see("td", "shop")
}

func TestTheGatewaysTokenDoesNotOpenIt(t *testing.T) {
	configure(t, object{"shop": program("shop")})
	next := start(t, "serve", "--http", ":0", "--console", ":0")
	link := savedLink(next)
	path := next("toolbus: callers must send 'Authorization: Bearer TOKEN', with the token in ")
	token := strings.TrimSpace(string(must(os.ReadFile(path))))
	origin, _, _ := strings.Cut(link, "/#")
	for url, opens := range map[string]bool{next("serving MCP at "): true, origin + "/enter": false, origin + "/api/state": false} {
		req := must(http.NewRequestWithContext(t.Context(), "POST", url, strings.NewReader("{}")))
		req.Header.Set("Authorization", "Bearer "+token)
		res := must(http.DefaultClient.Do(req))
		res.Body.Close()
		if (res.StatusCode != http.StatusUnauthorized) != opens {
			t.Errorf("%s: %s", url, res.Status)
		}
	}
	open(t, link).see("td", "shop")
}

func TestShowsACallWhileItRuns(t *testing.T) {
	release := make(chan struct{})
	oven := server.New("oven")
	oven.Add(server.Tool("bake", func(ctx context.Context, _ struct{}) (string, error) {
		select {
		case <-release:
		case <-ctx.Done():
		}
		return "Baked.", nil
	}).Describe("Take a while."))
	web := httptest.NewServer(&mcphttp.Server{Handler: oven})
	t.Cleanup(web.Close)
	configure(t, object{"oven": object{"url": web.URL + mcphttp.Path}}, "oven__bake")
	b, model := openBeside(t)
	answer := make(chan struct{})
	model.Elicit = agreesAfter(answer)
	go model.CallTool(t.Context(), "oven__bake", nil)

	expect := func(outcome string) {
		t.Helper()
		b.see("tr[td/span[.='"+outcome+"']]", "oven__bake")
		if n := eval[int](b, "document.querySelectorAll('.scroll tbody tr').length"); n != 1 {
			t.Errorf("a call that is %s has %d rows", outcome, n)
		}
	}
	expect("asking")
	b.see("tbody[@class='live']/tr[td[last()][.!='0 s']]", "asking")
	close(answer)
	expect("running")
	if elapsed := eval[string](b, "document.querySelector('.live .number').textContent"); elapsed == "0 s" {
		t.Error("the time began again with the second round")
	}
	b.press("/nothing")
	b.see("p", "No call fits the filter.")
	b.press(strings.Repeat(kb.Backspace, len("nothing")))
	close(release)
	b.see("table[not(tbody[@class='live']/tr)]", "approved")
	expect("ok")
}

func TestManyToolsAndBigIntegers(t *testing.T) {
	type account struct {
		ID int64 `json:"id"`
	}
	bank := server.New("bank")
	for i := range 7000 {
		bank.Add(server.Tool(fmt.Sprint("account_", i), func(_ context.Context, in account) (account, error) {
			return account{in.ID + 2}, nil
		}).Describe("Get the next account."))
	}
	web := httptest.NewServer(&mcphttp.Server{Handler: bank})
	t.Cleanup(web.Close)
	b := openConsole(t, object{"bank": object{"url": web.URL + mcphttp.Path}})
	b.visit("Tools")
	b.see("button", "6,900 left")
	b.press("/_6999" + kb.Enter)
	b.fill("id", "9007199254740993"+kb.Enter)
	b.see("div/pre", "9007199254740995")

	b.click("button", "Raw JSON")
	if text := eval[string](b, "document.querySelector('textarea').value"); !strings.Contains(text, "9007199254740993") {
		t.Errorf("the raw arguments are %s", text)
	}
	eval[string](b, `document.querySelector('textarea').value = '{"id": 9007199254740997}'`)
	b.click("form//button", "Call")
	b.see("div/pre", "9007199254740999")
}
