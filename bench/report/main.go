// Command report prints the results of a run as Markdown tables, and can draw them.
//
//	report [-svg CHART.svg] RESULTS.json
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"strconv"

	"github.com/toolbus-mcp/toolbus/bench/results"
)

func main() {
	log.SetFlags(0)
	svg := flag.String("svg", "", "also draw a chart into `FILE`")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: report [-svg CHART.svg] RESULTS.json")
	}
	run, err := results.Read(flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	if *svg != "" {
		if err := os.WriteFile(*svg, []byte(chart(run)), 0o644); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Print(tables(run))
}

var titles = map[string]string{
	"toolbus": "Toolbus", "gosdk": "go-sdk", "mcpgo": "mcp-go", "ts": "TypeScript",
	"rmcp": "Rust", "python": "Python", "floor": "Floor", "relay": "Relay", "fastmcp": "FastMCP",
}

func title(e results.Entry) string { return cmp.Or(titles[e.Server], e.Server) }

func rate(e results.Entry) string {
	if e.Rate < 10 {
		return fmt.Sprintf("%.1f", e.Rate)
	}
	return grouped(e.Rate)
}

// grouped rounds x and puts commas between its thousands.
func grouped(x float64) string {
	digits := strconv.FormatFloat(x, 'f', 0, 64)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func times(ratio float64) string {
	if ratio == 0 {
		return ""
	}
	return fmt.Sprintf("%.2fx", ratio)
}

// verdict is the ratio over the best peer, and says so where the case is lost.
func verdict(c results.Case) string {
	if c.Lost() {
		return c.OverBestPeer().String() + ", lost"
	}
	return c.OverBestPeer().String()
}

func target(c results.Case) string {
	switch {
	case c.Target == 0:
		return "none"
	case c.Short():
		return times(c.Target) + ", missed"
	}
	return times(c.Target)
}
