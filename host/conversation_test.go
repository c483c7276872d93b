package host_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/host"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server"
)

func desk(name string) host.Server {
	type ticket struct {
		ID string `json:"id" enum:"OPS-1,OPS-2"`
	}
	s := server.New("desk", server.Config{Instructions: "Mind the desk."})
	s.Add(giving("t", "ran"),
		server.Resource("ticket://{id}", func(_ context.Context, t ticket) (string, error) { return "about " + t.ID, nil }),
		server.Prompt("triage", func(_ context.Context, t ticket) ([]mcp.Message, error) {
			return []mcp.Message{{Role: mcp.User, Content: mcp.Text("Triage " + t.ID)}, {Role: mcp.Assistant, Content: mcp.Text("Gladly.")}}, nil
		}).Describe("Triage."),
	)
	return host.Server{Name: name, Handler: s}
}

func completions(t *testing.T, c *host.Conversation) int {
	t.Helper()
	found, err := c.Complete(t.Context(), mcp.CompletionRequest{Ref: mcp.CompletionRef{Type: "ref/resource", URI: "ticket://{id}"}, Argument: mcp.CompletionArgument{Name: "id"}})
	if err != nil {
		t.Fatal(err)
	}
	return len(found.Values)
}

func TestResourcesAndPromptsAreTheUsers(t *testing.T) {
	m := play()
	c := start(t, host.Config{Model: m, Rules: []guard.Rule{{Tool: "desk__ticket://OPS-2", Action: guard.Deny}}}, desk("desk"))
	send(t, c, "ticket://OPS-1")
	if got := m.last().Messages[0].Content; !strings.Contains(got[0].Text, "source=\"ticket://OPS-1\">\nabout OPS-1\n") || got[1].Text != "go" || toolNames(m.last()) != "read_result desk__t" {
		t.Errorf("got %+v and the tools %s", got, toolNames(m.last()))
	}
	_, err := c.Send(t.Context(), "go", "ticket://OPS-2")
	wantError(t, err, "rule 1 denies it")
	if _, err := c.RunPrompt(t.Context(), "desk__triage", map[string]string{"id": "OPS-1"}); err != nil {
		t.Fatal(err)
	}
	if got := m.last().Messages; len(got) != 3 || inside(got[2].Content[0].Text) != "[user]\nTriage OPS-1\n[assistant]\nGladly." {
		t.Errorf("got %+v", got)
	}
	if n := completions(t, c); n != 1 {
		t.Errorf("got %d completions", n)
	}
}

func TestSwitchingServers(t *testing.T) {
	for _, name := range []string{"desk", "the help desk"} {
		m := play()
		h := newHost(t, host.Config{Model: m, Rules: allowAll()}, desk(name))
		_, err := h.Start(t.Context(), host.Options{Off: []string{"dsk"}})
		wantError(t, err, name)
		set := func(c *host.Conversation, on bool) {
			t.Helper()
			if err := c.SetServer(t.Context(), name, on); err != nil {
				t.Fatal(err)
			}
			prompts, _ := c.Prompts(t.Context())
			templates, _ := c.Templates(t.Context())
			if len(prompts) > 0 != on || len(templates) > 0 != on || completions(t, c) > 0 != on || c.Servers()[0].On != on {
				t.Errorf("on is %v, with %v and %v", on, prompts, templates)
			}
		}

		c, _ := h.Start(t.Context(), host.Options{Off: []string{name}})
		send(t, c)
		set(c, true)
		if send(t, c, "ticket://OPS-1"); toolNames(m.last()) != "read_result" || strings.Contains(m.last().System, "Mind the desk.") {
			t.Errorf("a server that was off gave %+v", m.last())
		}

		c, _ = h.Start(t.Context(), host.Options{Off: []string{name}})
		set(c, true)
		tool := c.Servers()[0].Tools[0]
		send(t, c)
		set(c, false)
		m.then(calls(tool))
		wantResults(t, send(t, c), "!switched off")
		if toolNames(m.last()) != "read_result "+tool || !strings.Contains(m.last().System, "Mind the desk.") {
			t.Errorf("switching off changed the request to %+v", m.last())
		}
		_, err = c.Send(t.Context(), "go", "ticket://OPS-1")
		wantError(t, err, "switched off")
		set(c, true)
		m.then(calls(tool))
		wantResults(t, send(t, c), "ran")
	}
}

func TestAGatewayOfTheCallersOwn(t *testing.T) {
	g := gateway.New(gateway.Config{})
	defer g.Close()
	g.Mount(gateway.Server{Name: "desk", Handler: guard.New(guard.Config{}).Server(guard.Server{Name: "desk"})(desk("desk").Handler)})
	c := start(t, host.Config{Model: play(calls("desk__t")), Guarded: &host.Guarded{Handler: g.Profile("desk__*"), Servers: []string{"desk"}}})
	wantResults(t, send(t, c), "!nobody to ask")
}

func TestResumingGivesTheSameRequest(t *testing.T) {
	thought := calling("desk__t {}")
	thought.Native, thought.Format = []byte(`[{"thinking":"<é>","signature":"c2ln"}]`), "test"
	m := play(replies(host.StopCalls, thought))
	c := start(t, host.Config{Model: m, System: "Old.", Rules: allowAll()}, desk("desk"))
	send(t, c)
	path := filepath.Join(t.TempDir(), "chat.json")
	if err := c.Save(path); err != nil {
		t.Fatal(err)
	}
	if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the mode is %v", info.Mode())
	}
	saved, _ := os.ReadFile(path)
	send(t, c)
	want, _ := json.Marshal(m.last())

	for _, model := range []string{"test/script", "test/other"} {
		m.info.Name = model
		again, err := newHost(t, host.Config{Model: m, System: "New."}, serving("other", giving("new", ""))).Resume([]byte("\ufeff" + string(saved) + "\r\n"))
		if err != nil {
			t.Fatal(err)
		}
		send(t, again)
		if got, _ := json.Marshal(m.last()); !reflect.DeepEqual(got, want) || again.ID() != c.ID() || again.Usage() != c.Usage() {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		m.then(calls("desk__t"))
		wantResults(t, send(t, again), "!unknown tool")
	}

	h := newHost(t, host.Config{Model: m})
	for damaged, want := range map[string]string{
		"":                           "no saved conversation",
		"{}":                         "lacks a version",
		string(saved[:len(saved)/2]): "damaged",
		`{"version":2,"id":7}`:       "upgrade",
		strings.Replace(string(saved), "call0", "other", 1): "do not answer",
	} {
		_, err := h.Resume([]byte(damaged))
		wantError(t, err, want)
	}
}
