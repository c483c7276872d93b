//go:build unix

package console_test

import (
	"fmt"
	"net/url"
	"syscall"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
)

func TestSaysWhenItIsOutOfTouch(t *testing.T) {
	configure(t, object{"shop": program("shop")})
	process, next := launch(t, "console")
	link := next("console at ")
	b := open(t, link)
	b.see("*[@id='link']", "live")

	process.Signal(syscall.SIGSTOP)
	b.see("p", "out of touch with Toolbus. The process does not answer")
	b.shoot("suspended")
	process.Signal(syscall.SIGCONT)
	b.see("body[not(contains(., 'out of touch'))]", "live")

	process.Signal(syscall.SIGTERM)
	b.see("p", "The process has stopped")
	link = start(t, "console", "--listen", must(url.Parse(link)).Host)("console at ")
	b.see("h1", "locked")
	eval[string](b.another(), fmt.Sprintf("location.href = %q", link))
	must(chromedp.Call(b.ctx, page.BringToFront, cdp.Empty{}))
	b.see("*[@id='link']", "live")
}
