package host_test

import (
	"testing"

	"github.com/toolbus-mcp/toolbus/host"
)

func TestSavedModel(t *testing.T) {
	for saved, want := range map[string]string{
		`{"version":1,"model":"a/b"}`:        "a/b",
		"\ufeff\r\n{\"model\": \"a/b\"}\r\n": "a/b",
		`{"model":7}`:                        "",
		"":                                   "",
	} {
		if got := host.SavedModel([]byte(saved)); got != want {
			t.Errorf("SavedModel(%q) = %q, want %q", saved, got, want)
		}
	}
}

func TestAnEarlierReleasesConversationKeepsItsToolsAndHandles(t *testing.T) {
	const saved = `{"version":1,"id":"a","model":"test/script","system":"","flow":{},"usage":{},"messages":[],
		"tools":[{"source":{"name":"read_result","inputSchema":{"type":"object"}},"offered":{"name":"read_result","description":"As it was.","schema":{"type":"object"}}}],
		"large":[{"source":"s__t","text":"a needle in hay"}]}`
	m := play(calls(`read_result {"handle":"r1","search":"needle"}`))
	c, err := newHost(t, host.Config{Model: m, Tools: scriptTools(t)}).Resume([]byte(saved))
	if err != nil {
		t.Fatal(err)
	}
	wantResults(t, send(t, c), "a needle in hay")
	if tools := m.last().Tools; len(tools) != 1 || tools[0].Description != "As it was." {
		t.Errorf("the tools are %+v", tools)
	}
}
