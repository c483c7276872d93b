package console_test

import (
	"flag"
	"fmt"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

var shots = flag.String("shots", "", "save a screenshot of each view in this `folder`")

func (b tab) useScheme(scheme string) {
	must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	}))
}

// shoot saves the page as it is, narrow and dark and then wide and light, if -shots asks for that.
func (b tab) shoot(name string) {
	if *shots == "" {
		return
	}
	save := func(scheme string, width int64) {
		b.useScheme(scheme)
		b.do(chromedp.EmulateViewport(width, 760))
		write(b.t, *shots, fmt.Sprint(name, "-", scheme, "-", width, ".png"), string(must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100)))))
	}
	save("dark", 360)
	save("light", 1360)
}

func TestEachViewFitsInLightAndDark(t *testing.T) {
	folder := t.TempDir()
	configure(t, object{"shop": program("shop"), "logbook": program("logbook"), "desk": program("hostile", "desk", folder)})
	model := host(t)
	for i := range 40 {
		must(model.CallTool(t.Context(), "logbook__search_logbook", object{"query": []string{"transfer timeout", "disk", "who restarted the queue"}[i%3]}))
		must(model.CallTool(t.Context(), "shop__search_docs", object{"query": "gift card"}))
		if i%2 == 0 {
			must(model.CallTool(t.Context(), "shop__get_campaign", object{"campaign_id": []string{"spring-sale", "back-to-school", "winter"}[i%7/3]}))
		}
		if i%3 == 0 {
			must(model.ReadResource(t.Context(), "ticket://OPS-1"))
		}
		if i == 37 {
			must(model.CallTool(t.Context(), "logbook__close_ticket", object{"ticket_id": "OPS-1", "note": "Raised the transfer timeout."}))
		}
	}
	b, undecided := openBeside(t)
	undecided.Elicit = agreesAfter(nil)
	go undecided.CallTool(t.Context(), "logbook__close_ticket", object{"ticket_id": "OPS-2"})
	b.see("a[span/text()]", "Tools") // They are listed.
	write(t, folder, "description", "It now has a priority.\u200b")
	b.visit("Approvals")
	b.see("p", "Checked.")
	b.visit("Tools")
	b.click("button", "search_logbook")
	b.fill("query", "transfer timeout"+kb.Enter)
	b.see("h3", "Result")
	b.visit("Overview")
	b.see("td", "console")
	b.see("td", "asking")

	backgrounds := map[string]bool{}
	for _, scheme := range []string{"light", "dark"} {
		b.useScheme(scheme)
		backgrounds[eval[string](b, "getComputedStyle(document.body).backgroundColor")] = true
		for _, width := range []int64{1360, 360} {
			b.do(chromedp.EmulateViewport(width, 640))
			for _, view := range []string{"Overview", "Tools", "Resources", "Approvals"} {
				b.visit(view)
				b.see("a[@aria-current]", view)
				name := fmt.Sprint(view, "-", scheme, "-", width)
				if eval[bool](b, "[document.documentElement, ...document.querySelectorAll('.panel')].some(e => e.scrollWidth > e.clientWidth)") {
					t.Errorf("%s is too wide", name)
				}
				if *shots != "" {
					write(t, *shots, name+".png", string(must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100)))))
				}
			}
		}
	}
	if len(backgrounds) != 2 {
		t.Errorf("light and dark have the backgrounds %v", backgrounds)
	}
}
