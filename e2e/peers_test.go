package e2e_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/e2e/peers/program"
)

// The newest revision of each era.
const (
	modern = "2026-07-28"
	legacy = "2025-11-25"
)

// A peer is another SDK, with a client that plays scripts and the sample server.
type peer struct {
	name           string
	client, server command
	revisions      []string // the newest of each era that it speaks, the one it prefers first
}

var (
	gosdk = goProgram(".", "./peers/gosdk")
	mcpgo = goProgram(".", "./peers/mcpgo")

	peers = []peer{
		{"ts1", node("ts1-client.js"), node("ts1-server.js"), []string{legacy}},
		{"ts2", node("ts2-client.js"), node("ts2-server.js"), []string{modern, legacy}},
		{"python", python("mcp_client.py"), python("mcp_server.py"), []string{modern, legacy}},
		{"fastmcp", python("fastmcp_client.py"), python("fastmcp_server.py"), []string{modern, legacy}},
		{"gosdk", gosdk.with("-client"), gosdk, []string{modern, legacy}},
		{"mcpgo", mcpgo.with("-client"), mcpgo, []string{modern, legacy}},
	}

	everything = node("everything.js")
	filesystem = node("node_modules/@modelcontextprotocol/server-filesystem/dist/index.js")

	cli     = goProgram("..", "./cmd/toolbus")
	shop    = goProgram("..", "./examples/shop")
	logbook = goProgram("..", "./examples/logbook")
	teller  = goProgram(".", "./peers/teller")
)

// eachPeer runs test for every peer, in parallel.
func eachPeer(t *testing.T, test func(*testing.T, peer)) {
	for _, p := range peers {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			test(t, p)
		})
	}
}

// A step is a request for a peer's client to make, and what must come of it.
type step struct {
	method  string
	params  string   // JSON
	answers []string // JSON: one for each question that must be asked

	want    []string // parts of the result, as compact JSON with sorted names
	asks    string   // a part of the first question
	isError bool     // the tool ran and failed
	refused string   // a part of the error, where there must be no result
}

// everyClientPlays has each peer play steps in each of its eras, over both transports, on a fresh server each time.
func everyClientPlays(t *testing.T, server command, steps []step) {
	eachPeer(t, func(t *testing.T, p peer) {
		for _, revision := range p.revisions {
			t.Run(revision, func(t *testing.T) {
				eachTransport(t, server, func(t *testing.T, at endpoint) { play(t, p.client, revision, at, steps) })
			})
		}
	})
}

// play has a client make the steps' requests, checks that it agreed on revision, and checks each outcome.
func play(t *testing.T, client command, revision string, at endpoint, steps []step) []program.Outcome {
	t.Helper()
	script := program.Script{URL: at.url, Command: at.argv, Legacy: revision != modern}
	for _, s := range steps {
		script.Steps = append(script.Steps, s.request())
	}
	stdin, err := json.Marshal(script)
	if err != nil {
		t.Fatal(err)
	}
	stdout, status := run(t, client, stdin)
	var report program.Report
	if err := json.Unmarshal(stdout, &report); err != nil || status != 0 || len(report.Outcomes) != len(steps) {
		t.Fatalf("the client exited with status %d and printed %q", status, stdout)
	}
	if report.Protocol != revision {
		t.Errorf("agreed on revision %q, want %s", report.Protocol, revision)
	}
	for i, s := range steps {
		s.check(t, report.Outcomes[i])
	}
	return report.Outcomes
}

func (s step) request() program.Step {
	request := program.Step{Method: s.method}
	if s.params != "" {
		request.Params = json.RawMessage(s.params)
	}
	for _, answer := range s.answers {
		request.Answers = append(request.Answers, json.RawMessage(answer))
	}
	return request
}

func (s step) check(t *testing.T, got program.Outcome) {
	t.Helper()
	name := s.method + " " + s.params
	if len(got.Questions) != len(s.answers) || s.asks != "" && !strings.Contains(got.Questions[0], s.asks) {
		t.Errorf("%s: asked %q, want %d questions, the first with %q", name, got.Questions, len(s.answers), s.asks)
	}
	if got.Error != "" || s.refused != "" {
		if s.refused == "" || !strings.Contains(got.Error, s.refused) {
			t.Errorf("%s: error %q and result %s, want error %q", name, got.Error, got.Result, s.refused)
		}
		return
	}
	var result struct{ IsError bool }
	if err := json.Unmarshal(got.Result, &result); err != nil || result.IsError != s.isError {
		t.Errorf("%s: got %s, want isError to be %t", name, got.Result, s.isError)
	}
	contains(t, name, canonical(t, got.Result), s.want...)
}

// canonical returns v as compact JSON with sorted names, so that every SDK's spelling compares alike.
func canonical(t *testing.T, v any) string {
	t.Helper()
	data, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var tree any
	if err := decoder.Decode(&tree); err != nil {
		t.Fatal(err)
	}
	if data, err = json.Marshal(tree); err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func contains(t *testing.T, name, got string, parts ...string) {
	t.Helper()
	missing := slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return strings.Contains(got, part) })
	if len(missing) > 0 {
		t.Errorf("%s: %#q is missing from\n%s", name, missing, got)
	}
}
