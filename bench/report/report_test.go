package main

import (
	"encoding/xml"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/bench/results"
)

// entry takes the median round first.
func entry(server string, role results.Role, rates ...float64) results.Entry {
	return results.Entry{Server: server, Role: role, Sample: results.Sample{Rate: rates[0]}, Rates: rates}
}

var mixed = results.Run{Cases: []results.Case{
	{Name: "behind", Target: 2, Entries: []results.Entry{
		entry("toolbus", results.Subject, 3000), entry("ts", results.Peer, 1000),
		entry("rmcp", results.Peer, 6000), entry("floor", results.Floor, 1234567),
	}},
	{Name: "a<b", Entries: []results.Entry{
		entry("toolbus", results.Subject, 3, 2, 4), entry("ts", results.Peer, 2, 2, 2),
		entry("rmcp", results.Peer, 1, 1, 1), entry("floor", results.Floor, 100, 100, 100),
	}},
}}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func TestTablesShowLossesMissesAndRanges(t *testing.T) {
	wantAll(t, tables(mixed),
		"| behind | 3,000 | 1,000 | 6,000 | 1,234,567 | 0.50x, lost | 2.00x, missed |",
		"| a<b | 3.0 | 2.0 | 1.0 | 100 | 1.50x (1.00 to 2.00) | none |",
		"| behind | 3.00x | 0.50x |")
}

func TestChartIsToScaleAndShowsLosses(t *testing.T) {
	svg := chart(mixed)
	if err := xml.Unmarshal([]byte(svg), new(struct{})); err != nil {
		t.Fatal(err)
	}
	wantAll(t, svg, "lost: 0.50x", `width="122.0"`, `width="244.0"`)
}
