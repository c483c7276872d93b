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
	table("Calls a second", append(perServer(servers, rate), column{"Over the best peer", verdict}))
	table("The targets", targetColumns(servers))
	table("CPU microseconds a call / peak MiB", perServer(servers, cost))

	for _, c := range run.Cases {
		for _, e := range c.Entries {
			if e.Failure != "" {
				fmt.Fprintf(&b, "%s %s %s:\n\n    %q\n\n", title(e), cannotServe, c.Name, e.Failure)
			}
		}
	}
	fmt.Fprintf(&b, "Measured on %s with %s. Each figure is from the median round of %d, of %g s each.\n",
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
	if e.Failure != "" {
		return cannotServe
	}
	return grouped(e.CPUMicros) + " / " + grouped(e.PeakMiB)
}

func targetColumns(servers []results.Entry) []column {
	var peers []string
	for _, e := range servers {
		if e.Role == results.Peer {
			peers = append(peers, title(e))
		}
	}
	return []column{
		{"Over the best of " + strings.Join(peers, ", "), func(c results.Case) string { return times(c.OverTargetPeers()) }},
		{"Target", func(c results.Case) string {
			if c.Short() {
				return times(c.Target) + ", missed"
			}
			return times(c.Target)
		}},
	}
}
