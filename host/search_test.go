package host_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/host"
)

func TestAModelSearchesWhatItCannotTake(t *testing.T) {
	m := play(calls(`find_tools {"query":"pear"}`, `call_tool {"name":"s__pear","arguments":"{\"n\":1}"}`, `s__plum {"n":2}`, `call_read_tool {"name":"s__pear"}`))
	m.info.MaxTools = 4
	var asked, called []string
	config := host.Config{
		Model: m,
		Approve: func(_ context.Context, a guard.Approval) (host.Verdict, error) {
			asked = append(asked, a.Name+string(a.Arguments))
			return host.Once, nil
		},
		OnEvent: func(e host.Event) {
			if e.Kind == host.EventCall {
				called = append(called, e.Tool+string(e.Arguments))
			}
		},
	}
	s, other := serving("s", echo("pear"), echo("plum"), echo("fig"), echo("lime")), serving("other", echo("pear"))
	c := start(t, config, s, other)
	results := send(t, c)
	wantResults(t, results, "other__pear", "source=\"s__pear\">\n{\"n\":1}", `{"n":2}`, "!nobody has marked")
	if got := toolNames(m.last()); got != "read_result find_tools call_read_tool call_tool" || c.LeftOut() != nil {
		t.Errorf("offered %s, left out %v", got, c.LeftOut())
	}
	if slices.Sort(asked); len(asked) != 2 || !strings.HasSuffix(asked[0], `pear{"n":1}`) || called[1] != `s__pear{"n":1}` {
		t.Errorf("asked about %q, called %q", asked, called)
	}

	c = resume(t, c, config, s, other)
	for on, want := range map[bool]string{false: "!switched off", true: "{}"} {
		if err := c.SetServer(t.Context(), "other", on); err != nil {
			t.Fatal(err)
		}
		m.then(calls(`find_tools {"query":"pear"}`, `call_tool {"name":"other__pear"}`))
		results = send(t, c)
		wantResults(t, results, "s__pear", want)
		if strings.Contains(results[0].Content[0].Text, "other__pear") != on || len(c.Servers()[0].Tools) != 1 {
			t.Errorf("with other on=%t, found %s among %v", on, results[0].Content[0].Text, c.Servers())
		}
	}
}
