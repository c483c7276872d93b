package guard

import (
	"slices"
	"strings"
	"sync"

	"github.com/toolbus-mcp/toolbus/guard/internal/pattern"
	"github.com/toolbus-mcp/toolbus/internal/lazy"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	blankPage   = "about:blank"
	maxBrowsers = 10_000 // The pages of further callers are unknown.
)

// tabLine is how Playwright lists a tab: "- 0: (current) [TITLE](URL)".
var tabLine = lazy.Regexp(`^- \d+:( \(current\))? \[`)

// A browser follows which sites may be open in a server's browser, for each caller. Typing goes to all of them.
//
// A page can forge the lines by which the server reports it, but cannot remove them. So results only ever
// add sites, and only a navigation that succeeds starts the list anew.
type browser struct {
	followsPages bool // Otherwise no page is known, and only scripts are noted.

	mu       sync.Mutex
	sessions map[string]*browsing // by the caller's ID
}

type browsing struct {
	pages   reach
	scripts reach // the tools that may have left code behind, which can outlast a navigation
	calls   int   // under way
}

// newBrowser returns nil for a server that neither opens pages nor types in them.
func (g *Guard) newBrowser(labels []Labeling) *browser {
	opens := slices.ContainsFunc(labels, func(l Labeling) bool { return l.Route != nil && l.Route.Opens })
	types := slices.ContainsFunc(labels, func(l Labeling) bool { return l.Route != nil && l.Route.Page })
	if !opens && !types {
		return nil
	}
	isAlone := g.config.Shared == nil // One replica does not see where the others lead a browser.
	return &browser{followsPages: types && isAlone, sessions: map[string]*browsing{}}
}

// begin notes a call that is under way, and returns the function that notes its end.
func (b *browser) begin(caller mcp.Caller) (end func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.sessions[caller.ID()] == nil && len(b.sessions) < maxBrowsers {
		b.sessions[caller.ID()] = &browsing{pages: reach{unknown: true}}
	}
	s := b.sessions[caller.ID()]
	if s == nil {
		return func() {}
	}
	s.calls++
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		s.calls--
	}
}

// openPages returns where text that a call types can go.
func (b *browser) openPages(caller mcp.Caller) reach {
	if !b.followsPages {
		return reach{unknown: true}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.sessions[caller.ID()]
	if s == nil || s.calls > 1 { // The other call may be leaving the page.
		return reach{unknown: true}
	}
	pages := s.pages
	pages.merge(s.scripts)
	return pages
}

// listeners returns the scripts that can read a URL which the browser is sent to, even a local one. A page's
// script outlasts a change of the fragment. Playwright also runs scripts outside the page, which see every request.
func (b *browser) listeners(caller mcp.Caller, url string) reach {
	if b == nil || url == blankPage || !b.followsPages && !strings.Contains(url, "#") {
		return reach{}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.sessions[caller.ID()]
	if s == nil {
		return reach{unknown: true}
	}
	return s.scripts
}

// noteScript notes a call that may leave code in the browser: an outbound one with no route, or with
// text that its route does not explain. Call it before the call is sent, since a script need not return.
func (b *browser) noteScript(c *call) {
	route := c.route(c.subject)
	if c.labels&Outbound == 0 || route != nil && (route.Page || !c.reachBy(route).unknown) {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if s := b.sessions[c.caller.ID()]; s != nil {
		s.scripts.add(anywhereVia(c.subject), true)
	}
}

// observe takes note of what a call did to the browser. Res is nil if the call failed.
func (b *browser) observe(c *call, res *mcp.Result) {
	if !b.followsPages {
		return
	}
	arguments := c.req.Arguments()
	// A "_meta" argument makes Playwright answer in other formats.
	reported := reach{unknown: res == nil || res.Type == mcp.TaskCreated || rawjson.Get(arguments, "_meta") != nil}
	if res != nil {
		for part := range rawjson.Elements(res.Fields.Get("content")) {
			reported.addReported(rawjson.String(rawjson.Get(part, "text")))
		}
	}
	route := c.route(c.subject)
	opens := route != nil && route.Opens
	if opens {
		reported.add(pattern.Site(rawjson.String(rawjson.Get(arguments, route.URL))))
	}
	succeeded := res != nil && res.Type != mcp.InputRequired && rawjson.Kind(res.Fields.Get("isError")) != 't'

	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.sessions[c.caller.ID()]
	if s == nil {
		return
	}
	if opens && succeeded && s.calls == 1 {
		s.pages = reach{}
	}
	s.pages.merge(reported)
}

// addReported adds the sites of the page and the tabs in the text of a result.
func (r *reach) addReported(text string) {
	for line := range strings.SplitSeq(text, "\n") {
		if url, ok := strings.CutPrefix(line, "- Page URL: "); ok {
			r.add(pattern.Site(url))
		}
		tab := tabLine().FindStringSubmatch(line)
		if tab == nil {
			continue
		}
		isCurrent := tab[1] != ""
		for _, link := range strings.Split(line, "](")[1:] { // Both the title and the URL may contain this.
			if url, _, _ := strings.Cut(link, ")"); url != blankPage || isCurrent {
				r.add(pattern.Site(url))
			}
		}
	}
}
