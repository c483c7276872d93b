package main

import (
	"encoding/xml"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/bench/results"
)

func entry(server string, role results.Role, rate float64) results.Entry {
	return results.Entry{Server: server, Role: role, Sample: results.Sample{Rate: rate}}
}

var mixed = results.Run{Cases: []results.Case{
	{Name: "behind", Target: 2, Entries: []results.Entry{
		entry("toolbus", results.Subject, 3000), entry("ts", results.Peer, 1000),
		entry("rmcp", results.Extra, 6000), entry("floor", results.Floor, 1234567),
	}},
	{Name: "a<b", Target: 2, Entries: []results.Entry{
		entry("toolbus", results.Subject, 3), entry("ts", results.Peer, 2),
		{Server: "rmcp", Role: results.Extra, Failure: "413"}, entry("floor", results.Floor, 100),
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

func TestTablesShowLossesMissesAndFailures(t *testing.T) {
	wantAll(t, tables(mixed),
		"| behind | 3,000 | 1,000 | 6,000 | 1,234,567 | 0.50x, lost |",
		"| a<b | 3.0 | 2.0 | cannot serve | 100 | 1.50x |",
		"| behind | 3.00x | 2.00x |",
		"| a<b | 1.50x | 2.00x, missed |",
		"Rust cannot serve a<b:\n\n    \"413\"")
}

func TestChartIsToScaleAndShowsLossesAndFailures(t *testing.T) {
	svg := chart(mixed)
	if err := xml.Unmarshal([]byte(svg), new(struct{})); err != nil {
		t.Fatal(err)
	}
	wantAll(t, svg, "lost: 0.50x", "cannot serve", `width="122.0"`, `width="244.0"`)
}
