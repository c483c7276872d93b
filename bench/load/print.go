//go:build linux

package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/toolbus-mcp/toolbus/bench/results"
)

func printCase(c results.Case) {
	table := tabwriter.NewWriter(os.Stdout, 12, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintf(table, "%s\tcalls/s\tcpu µs/call\tp50 µs\tp99 µs\tpeak MiB\t\n", c.Name)
	for _, e := range c.Entries {
		if e.Failure != "" {
			fmt.Fprintf(table, "%s\t-\t-\t-\t-\t-\t  cannot serve: %q\n", e.Server, e.Failure)
			continue
		}
		fmt.Fprintf(table, "%s\t%.1f\t%.1f\t%d\t%d\t%.0f\t\n", e.Server, e.Rate, e.CPUMicros, e.P50Micros, e.P99Micros, e.PeakMiB)
	}
	table.Flush()
	fmt.Println()
}

func printSummary(measured []results.Case) {
	entries := measured[0].Entries
	line := func(peers string, ratio func(results.Case) float64) {
		var parts []string
		for _, c := range measured {
			parts = append(parts, fmt.Sprintf("%s %.2fx", c.Name, ratio(c)))
		}
		fmt.Printf("%s / best of %s: %s\n", entries[0].Server, peers, strings.Join(parts, ", "))
	}
	var peers []string
	for _, e := range entries {
		if e.Role == results.Peer {
			peers = append(peers, e.Server)
		}
	}
	if len(peers) > 0 {
		line(strings.Join(peers, ", "), results.Case.OverTargetPeers)
	}
	if slices.ContainsFunc(entries, func(e results.Entry) bool { return e.Role == results.Extra }) {
		line("all peers", results.Case.OverAllPeers)
	}
	for _, c := range measured {
		for _, e := range c.Entries {
			if e.Failure != "" {
				fmt.Printf("%s cannot serve %s\n", e.Server, c.Name)
			}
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
				fmt.Printf("%s: %s is %.1f times as fast as %s, in %.2f of its memory", c.Name, e.Server, e.Rate/peer.Rate, peer.Server, e.PeakMiB/peer.PeakMiB)
				if e.Role == results.Subject && c.Target > 0 {
					fmt.Printf(" (target: %g times)", c.Target)
				}
				fmt.Println()
			}
		}
	}
}
