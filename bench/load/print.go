//go:build linux

package main

import (
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/toolbus-mcp/toolbus/bench/results"
)

func printCase(c results.Case) {
	table := tabwriter.NewWriter(os.Stdout, 12, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintf(table, "%s\tcalls/s\tcpu µs/call\tp50 µs\tp99 µs\tpeak MiB\t\n", c.Name)
	for _, e := range c.Entries {
		fmt.Fprintf(table, "%s\t%.1f\t%.1f\t%d\t%d\t%.0f\t\n", e.Server, e.Rate, e.CPUMicros, e.P50Micros, e.P99Micros, e.PeakMiB)
	}
	table.Flush()
	fmt.Println()
}

func printSummary(measured []results.Case) {
	for _, c := range measured {
		if ratio := c.OverBestPeer(); ratio.Median > 0 {
			fmt.Printf("%s: %s over the best peer\n", c.Name, ratio)
		}
	}
}

// printRatios compares the speed and memory of each server that is no peer with those of each peer.
func printRatios(measured []results.Case) {
	for _, c := range measured {
		for _, peer := range c.Entries {
			for _, e := range c.Entries {
				if peer.Role != results.Peer || e.Role == results.Peer {
					continue
				}
				fmt.Printf("%s: %s is %s as fast as %s, in %.2f of its memory", c.Name, e.Server, results.OverBest(e.Rates, peer.Rates), peer.Server, e.PeakMiB/peer.PeakMiB)
				if e.Role == results.Subject && c.Target > 0 {
					fmt.Printf(" (target: %g times)", c.Target)
				}
				fmt.Println()
			}
		}
	}
}
