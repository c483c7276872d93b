//go:build linux

package main

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/bench/results"
)

// build compiles a server, and shortens the rounds.
func build(t *testing.T, module, pkg string) string {
	t.Helper()
	*duration = 50 * time.Millisecond
	*warmUp = 0
	*rounds = 2
	program := filepath.Join(t.TempDir(), "server")
	if out, err := exec.Command("go", "-C", module, "build", "-o", program, pkg).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return program
}

func wantFigures(t *testing.T, c benchCase, who contender) {
	t.Helper()
	entries, err := compare(c, []contender{who})
	if err != nil || entries[0].Rate <= 0 || entries[0].PeakMiB <= 0 || len(entries[0].Rates) != *rounds {
		t.Errorf("%s: %+v, %v", c.name, entries, err)
	}
}

func TestToolbusServesEveryCase(t *testing.T) {
	toolbus := contender{name: "toolbus", command: build(t, "../..", "./internal/fixture/yardstick")}
	for _, c := range cases {
		wantFigures(t, c, toolbus)
	}
}

// Under any other name the floor is a server that answers quickly and wrongly.
func TestWrongRepliesGetNoFigure(t *testing.T) {
	mirror := build(t, "..", "./peers/floor")
	floor := contender{name: floorName, command: mirror, role: results.Floor}

	_, err := compare(cases[0], []contender{floor, {name: "mirror", command: mirror, role: results.Peer}})
	if err == nil || !strings.Contains(err.Error(), "not a result") {
		t.Errorf("a peer's wrong reply gave %v, want the run to end", err)
	}
}

func TestTheBetterVariantCounts(t *testing.T) {
	for _, rates := range [][2]float64{{1, 2}, {2, 1}} {
		entries := []results.Entry{{}, {Sample: results.Sample{Rate: rates[0]}}, {}, {Sample: results.Sample{Rate: rates[1]}}}
		if got := foldVariant(entries, 1); len(got) != 3 || got[1].Rate != 2 {
			t.Errorf("got %+v, want one entry for the peer, with the higher of %v", got, rates)
		}
	}
}

func TestCheckRefusesResultsThatSkipTheWork(t *testing.T) {
	for _, c := range cases {
		if c.check([]byte(`{"id":1,"result":{"content":[{"text":"1"}],"tools":[{}]}}`)) == nil {
			t.Errorf("%s takes any result", c.name)
		}
	}
}

func TestMistypedTargetsAreRefused(t *testing.T) {
	for _, list := range []string{"http-seriel=2", "http-serial", "http-serial=fast"} {
		if _, err := parseTargets(list); err == nil {
			t.Errorf("%q is taken", list)
		}
	}
}

func TestToolbusServesTheSmallDocument(t *testing.T) {
	*documents = "../workload"
	gateway := contender{name: "toolbus", prefix: "up__", command: "env TOOLBUS_HOME={home} TOOLBUS_KEYRING=off " + build(t, "../..", "./cmd/toolbus") + " serve"}
	for _, c := range openAPICases {
		if c.document != "logbook.json" {
			continue
		}
		wantFigures(t, c, gateway)
	}
}

func TestAGatewayRunsOnlyTheCallsOverHTTP(t *testing.T) {
	gateway := contender{command: "gateway --http {addr}"}
	for _, c := range cases {
		if got, want := gateway.canRun(c), strings.HasPrefix(c.name, "http-"); got != want {
			t.Errorf("%s: got %t, want %t", c.name, got, want)
		}
	}
}
