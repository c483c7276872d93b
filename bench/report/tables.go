package main

import (
	"fmt"
	"strings"

	"github.com/toolbus-mcp/toolbus/bench/results"
)

type column struct {
	head string
	cell func(results.Case) string
}

func tables(run results.Run) string {
	var b strings.Builder
	table := func(caption string, columns []column) {
		fmt.Fprintf(&b, "%s:\n\n| Case |", caption)
		for _, col := range columns {
			fmt.Fprintf(&b, " %s |", col.head)
		}
		fmt.Fprintf(&b, "\n|---|%s\n", strings.Repeat("--:|", len(columns)))
		for _, c := range run.Cases {
			fmt.Fprintf(&b, "| %s |", c.Name)
			for _, col := range columns {
				fmt.Fprintf(&b, " %s |", col.cell(c))
			}
			b.WriteString("\n")
		}
		b.WriteString("\n")
	}
	servers := run.Cases[0].Entries
	table("Calls a second", append(perServer(servers, rate), column{"Over the best peer", verdict}, column{"Target", target}))
	table("Over each peer", perPeer(servers))
	table("CPU microseconds a call / peak MiB", perServer(servers, cost))

	fmt.Fprintf(&b, "Measured on %s with %s, in %d rounds of %g s. Each figure is from the median round.\n"+
		"A ratio is taken within each round, and given as the median, with the lowest and the highest.\n",
		run.Machine, run.Software, run.Rounds, run.Seconds)
	return b.String()
}

func perServer(servers []results.Entry, cell func(results.Entry) string) []column {
	columns := make([]column, len(servers))
	for i, server := range servers {
		columns[i] = column{title(server), func(c results.Case) string {
			// The floor mirrors the request, which is no limit for a long list.
			if server.Role == results.Floor && strings.HasPrefix(c.Name, "list-") {
				return ""
			}
			return cell(c.Entries[i])
		}}
	}
	return columns
}

func cost(e results.Entry) string {
	return grouped(e.CPUMicros) + " / " + grouped(e.PeakMiB)
}

func perPeer(servers []results.Entry) (columns []column) {
	for i, server := range servers {
		if server.Role == results.Peer {
			columns = append(columns, column{title(server), func(c results.Case) string {
				return times(results.OverBest(c.Entries[0].Rates, c.Entries[i].Rates).Median)
			}})
		}
	}
	return columns
}
