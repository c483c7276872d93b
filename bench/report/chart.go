package main

import (
	"fmt"
	"html"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/bench/results"
)

// The chart is a grid of panels, one for each case. Sizes are in pixels.
const (
	margin      = 20
	headHeight  = 44
	panelsInRow = 2
	panelWidth  = 380
	panelGap    = 36
	rowHeight   = 18
	labelWidth  = 76
	longestBar  = 244
)

// The chart has its own background, so that it stays readable where a page's theme differs from the system's.
const style = `
svg { --page: #fff; --ink: #1f2328; --faint: #59636e; --peer: #afb8c1; --subject: #0969da; --lost: #bc4c00; font: 12px system-ui, sans-serif }
@media (prefers-color-scheme: dark) {
  svg { --page: #0d1117; --ink: #f0f6fc; --faint: #9198a1; --peer: #59636e; --subject: #4493f8; --lost: #f0883e }
}
text { fill: var(--faint) }
rect { fill: var(--peer) }
.page { fill: var(--page) }
.head, .subject text { fill: var(--ink); font-weight: 600 }
.head { font-size: 14px }
.subject rect { fill: var(--subject) }
.lost { fill: var(--lost); font-weight: 600 }
`

func chart(run results.Run) string {
	const caption = "Calls a second. Longer is faster; each case has its own scale."
	panelHeight := (len(bars(run.Cases[0])) + 2) * rowHeight
	width := 2*margin + panelsInRow*(panelWidth+panelGap) - panelGap
	height := margin + headHeight + (len(run.Cases)+panelsInRow-1)/panelsInRow*panelHeight

	var b strings.Builder
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" role="img" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d">`+"\n", width, height)
	fmt.Fprintf(&b, "<title>%s</title>\n<style>%s</style>\n", caption, style)
	b.WriteString(`<rect class="page" width="100%" height="100%" rx="6"/>` + "\n")
	fmt.Fprintf(&b, `<text class="head" x="%d" y="%d">%s</text>`+"\n", margin, margin+12, caption)
	for i, c := range run.Cases {
		x, y := margin+i%panelsInRow*(panelWidth+panelGap), margin+headHeight+i/panelsInRow*panelHeight
		fmt.Fprintf(&b, `<g transform="translate(%d %d)">`+"\n%s</g>\n", x, y, panel(c))
	}
	return b.String() + "</svg>\n"
}

// bars leaves out the floor, which would dwarf the servers.
func bars(c results.Case) []results.Entry {
	return slices.DeleteFunc(slices.Clone(c.Entries), func(e results.Entry) bool { return e.Role == results.Floor })
}

func panel(c results.Case) string {
	var b strings.Builder
	fmt.Fprintf(&b, `<text class="head">%s</text>`+"\n", html.EscapeString(c.Name))
	if ratio := times(c.OverBestPeer().Median); ratio != "" {
		class, text := "won", ratio+" the best peer"
		if c.Lost() {
			class, text = "lost", "lost: "+text
		}
		fmt.Fprintf(&b, `<text class="%s" x="%d" text-anchor="end">%s</text>`+"\n", class, panelWidth, text)
	}
	entries, fastest := bars(c), 0.0
	for _, e := range entries {
		fastest = max(fastest, e.Rate)
	}
	for i, e := range entries {
		length := longestBar * e.Rate / fastest
		fmt.Fprintf(&b, `<g class="%s" transform="translate(0 %d)"><text>%s</text>`, html.EscapeString(string(e.Role)), (i+1)*rowHeight, html.EscapeString(title(e)))
		fmt.Fprintf(&b, `<rect x="%d" y="-10" width="%.1f" height="12"/><text x="%.1f">%s</text></g>`+"\n", labelWidth, length, labelWidth+length+6, rate(e))
	}
	return b.String()
}
