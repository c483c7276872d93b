//go:build linux

package main

import (
	"os"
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
	*duration, *rounds = 100*time.Millisecond, 1
	program := filepath.Join(t.TempDir(), "server")
	if out, err := exec.Command("go", "-C", module, "build", "-o", program, pkg).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return program
}

func TestToolbusServesEveryCase(t *testing.T) {
	toolbus := contender{name: "toolbus", command: build(t, "../..", "./internal/fixture/yardstick")}
	for _, c := range cases {
		if s, err := measure(c, toolbus); err != nil || s.Rate <= 0 || s.PeakMiB <= 0 {
			t.Errorf("%s: %+v, %.300v", c.name, s, err)
		}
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
	entries, err := compare(cases[0], []contender{floor, {name: "mirror", command: mirror, role: results.Extra}})
	if err != nil {
		t.Fatal(err)
	}
	if e := entries[1]; e.Rate != 0 || !strings.Contains(e.Failure, "not a result") {
		t.Errorf("an extra peer's wrong reply gave %+v, want the reason and no rate", e)
	}
}

func TestTheBetterVariantCounts(t *testing.T) {
	toolbus, mirror := build(t, "../..", "./internal/fixture/yardstick"), build(t, "..", "./peers/floor")
	script := filepath.Join(t.TempDir(), "peer.sh")
	text := `[ "$1" = tuned ] && shift && exec ` + toolbus + ` "$@"; exec ` + mirror + ` "$@"`
	if err := os.WriteFile(script, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	*variant = "peer=tuned"
	entries, err := compareWithVariant(benchCase{http: true, version: modern, inFlight: 1, work: search},
		[]contender{{name: "toolbus", command: toolbus}, {name: "peer", command: "sh " + script, role: results.Extra}})
	if err != nil || len(entries) != 2 || entries[1].Rate == 0 || entries[1].Failure != "" {
		t.Errorf("got %+v, %v; want one entry for the peer, with its variant's rate", entries, err)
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
	gateway := contender{name: "toolbus", command: "env TOOLBUS_HOME={home} TOOLBUS_KEYRING=off " + build(t, "../..", "./cmd/toolbus") + " serve"}
	for _, c := range openAPICases {
		if c.document != "logbook.json" {
			continue
		}
		c.prefix = "up__"
		if s, err := measure(c, gateway); err != nil || s.Rate <= 0 || s.PeakMiB <= 0 {
			t.Errorf("%s: %+v, %.300v", c.name, s, err)
		}
	}
}
