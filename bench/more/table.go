package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/toolbus-mcp/toolbus/bench/results"
)

// The contenders.
const (
	toolbusName = "Toolbus"
	goSDKName   = "go-sdk"
	mcpGoName   = "mcp-go"
	nodeName    = "TypeScript"
	rustName    = "Rust"
)

var columns = []string{toolbusName, goSDKName, mcpGoName, nodeName, rustName}

const footnote = `
Measured with %s, in %d rounds of %v. Each figure is the time of one operation in the median round; with calls in parallel, the time between two replies.
A ratio over a peer is taken within each round, and given as the median, with the lowest and the highest.
`

// A table prints each case as it ends. A case with peers has other columns than one without.
type table struct{ header string }

func (t *table) add(c benchCase, usual, tenfold timing) {
	if len(c.contenders) > 1 {
		t.start(fmt.Sprintf("| Case | Size | %s | Over the best peer |\n|---|---|%s--:|", strings.Join(columns, " | "), strings.Repeat("--:|", len(columns))))
		printComparison(c, c.size, usual)
		printComparison(c, 10*c.size, tenfold)
		return
	}
	small := usual.median(toolbusName)
	large := tenfold.median(toolbusName)
	if small == 0 { // -only left it out.
		return
	}
	t.start("| Case | Usual size | Time | At ten times the size | Growth |\n|---|---|--:|--:|--:|")
	fmt.Printf("| %s | %s %s | %s | %s | %.1fx |\n", c.name, withCommas(c.size), c.unit, formatTime(small), formatTime(large), float64(large)/float64(small))
}

func (t *table) start(header string) {
	if header != t.header {
		fmt.Printf("\n%s\n", header)
	}
	t.header = header
}

func printComparison(c benchCase, size int, times timing) {
	cells := []string{c.name, withCommas(size) + " " + c.unit}
	var peers [][]float64
	bound := "over " // unless a peer finished
	for _, name := range columns {
		cells = append(cells, formatTime(times.median(name)))
		if name == toolbusName || times[name] == nil {
			continue
		}
		peers = append(peers, results.Rates(times[name]))
		if times.median(name) < patience {
			bound = ""
		}
	}
	ratio := results.OverBest(results.Rates(times[toolbusName]), peers...).String()
	if ratio != "" {
		ratio = bound + ratio
	}
	fmt.Printf("| %s | %s |\n", strings.Join(cells, " | "), ratio)
}

func formatTime(t time.Duration) string {
	switch {
	case t == 0:
		return ""
	case t == patience:
		return fmt.Sprintf("over %.0f s", t.Seconds())
	case t >= time.Second:
		return fmt.Sprintf("%.2f s", t.Seconds())
	case t >= time.Millisecond:
		return fmt.Sprintf("%.1f ms", t.Seconds()*1e3)
	}
	return fmt.Sprintf("%.0f µs", t.Seconds()*1e6)
}

func withCommas(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", withCommas(n/1000), n%1000)
}
