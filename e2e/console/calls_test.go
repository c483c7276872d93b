package console_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func TestARowTellsWhyAndIsFoundByItsWords(t *testing.T) {
	const secret = "kitchen-key-5f3a9c1d7e"
	k := newKitchen(t)
	k.entry["headers"] = object{"Authorization": "Bearer " + secret}
	configure(t, object{"kitchen": k.entry}, "kitchen__bake_0")
	b, model := openBeside(t)
	must(model.CallTool(t.Context(), "kitchen__taste", dish{"soup"}))
	must(model.CallTool(t.Context(), "kitchen__burn", dish{"toast " + secret}))
	must(model.CallTool(t.Context(), "kitchen__bake_0", dish{"bread"}))
	must(host(t).CallTool(t.Context(), "kitchen__burn", dish{"rice"}))
	b.see("tr", "too hot for toast")
	b.see("tr", "The tool reported an error.") // It ran in another process.
	b.see("tr", "stopped")
	if page := eval[string](b, "document.body.innerText"); strings.Contains(page, secret) {
		t.Errorf("the page shows a secret:\n%s", page)
	}
	if log := auditLog(); strings.Contains(log, "too hot") {
		t.Errorf("the audit log holds a result:\n%s", log)
	}
	b.shoot("reasons")

	b.press("/")
	for query, tool := range map[string]string{"stopped": "bake_0", "hot toast": "burn", "allow ok ms": "taste"} {
		b.press(query)
		b.see("table[@class='calls'][count(tbody/tr)=1]", tool)
		b.press(strings.Repeat(kb.Backspace, len(query)))
	}

	b.do(chromedp.EmulateViewport(360, 640))
	b.see("table[@class='calls']//time", ":")
	b.see("td", "refused")
}

func TestEmojiAndPersianShowAsTheyAre(t *testing.T) {
	const (
		ordinary = "❤\ufe0f 1\ufe0f\u20e3 👩🏽\u200d💻 🏳\ufe0f\u200d🌈 🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f می\u200cخواهم क्\u200dष שלום!\u200f"
		hiding   = "a\u200db a\ufe0f ❤\ufe0f\ufe0f می\u200c\u200cخ \u202e1\u200f"
		spelled  = "a[U+200D]b a[U+FE0F] ❤\ufe0f[U+FE0F] می\u200c[U+200C]خ [U+202E]1[U+200F]"
	)
	configure(t, object{"kitchen": newKitchen(t).entry}, "kitchen__taste")
	b := open(t, start(t, "console")("console at "))
	b.visit("Tools")
	b.choose("taste")
	eval[string](b, fmt.Sprintf("document.querySelector(%q).value = '%s'", field("name"), ordinary+" "+hiding))
	b.click("form//button", "Call")
	b.see("dialog", ordinary+` a\u200db`)
	b.click("dialog//button", "Accept")
	b.see("div/pre", ordinary+" "+spelled)
	b.shoot("text")
}
