package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// The contenders.
const (
	toolbusName = "Toolbus"
	goSDKName   = "go-sdk"
	mcpGoName   = "mcp-go"
	nodeName    = "TypeScript"
)

var columns = []string{toolbusName, goSDKName, mcpGoName, nodeName}

const footnote = `
Each figure is the time of one operation; with calls in parallel, the time between two replies.
The larger image passes the default limit on a message, so the image cases raise that limit for every SDK.
The logs are larger than the default size of an audit log.
`

func printHeader() {
	fmt.Printf("| Case | Size | %s | Over the best peer |\n", strings.Join(columns, " | "))
	fmt.Printf("|---|---|%s--:|\n", strings.Repeat("--:|", len(columns)))
}

func printRow(c benchCase, size int, times map[string]time.Duration) {
	cells := []string{c.name, withCommas(size) + " " + c.unit}
	var best time.Duration
	for _, name := range columns {
		t := times[name]
		cells = append(cells, formatTime(t))
		if name != toolbusName && t > 0 && (best == 0 || t < best) {
			best = t
		}
	}
	ratio := ""
	if ours := times[toolbusName]; ours > 0 && best > 0 {
		ratio = fmt.Sprintf("%.2fx", float64(best)/float64(ours))
		if best == patience {
			ratio = "over " + ratio
		}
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
