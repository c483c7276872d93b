package e2e_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/mcp"
)

// cliAtHome is toolbus with its state in dir. The settings are on the command
// line because the peers' clients do not pass their environment to a stdio server.
func cliAtHome(dir string) command {
	return func(t *testing.T) []string {
		return slices.Concat([]string{"env", "TOOLBUS_HOME=" + dir, "TOOLBUS_KEYRING=off", "CI="}, cli(t))
	}
}

// A configured is a stdio server in a gateway's config.
type configured struct {
	Command  string   `json:"command"`
	Args     []string `json:"args,omitempty"`
	Protocol string   `json:"protocol,omitempty"`
	Roots    []string `json:"roots,omitempty"`
}

func configure(t *testing.T, server command) configured {
	argv := server(t)
	return configured{Command: argv[0], Args: argv[1:]}
}

// behindShell is a shell script that has a file as $0, and a server's command line as $@.
func behindShell(script, file string, server command) command {
	return func(t *testing.T) []string { return slices.Concat([]string{"sh", "-c", script, file}, server(t)) }
}

// gatewayOf is toolbus serve in front of some servers, with nothing cached.
func gatewayOf(t *testing.T, servers map[string]configured) command {
	t.Helper()
	return gatewayWith(t, map[string]any{"mcpServers": servers})
}

// gatewayWith is toolbus serve with a whole config.
func gatewayWith(t *testing.T, settings map[string]any) command {
	t.Helper()
	home := t.TempDir()
	config := filepath.Join(home, "servers.json")
	if err := os.WriteFile(config, []byte(canonical(t, settings)), 0o600); err != nil {
		t.Fatal(err)
	}
	return cliAtHome(home).with("serve", "--config", config)
}

// onHTTP runs a gateway on a free loopback port until the test ends.
func onHTTP(t *testing.T, gateway command) endpoint {
	t.Helper()
	return listenAs(t, gateway.with("--http", "127.0.0.1:0", "--no-auth"))
}

// eachScriptingClient runs test for the clients of the official TypeScript and Python SDKs, in each of their eras.
func eachScriptingClient(t *testing.T, test func(t *testing.T, client command, revision string)) {
	for _, p := range peers {
		if !slices.Contains([]string{"ts1", "ts2", "python"}, p.name) {
			continue
		}
		for _, revision := range p.revisions {
			t.Run(p.name+"/"+revision, func(t *testing.T) {
				t.Parallel()
				test(t, p.client, revision)
			})
		}
	}
}

func TestPeersUseTheGateway(t *testing.T) {
	eachScriptingClient(t, func(t *testing.T, client command, revision string) {
		for _, transport := range []string{"stdio", "http"} {
			t.Run(transport, func(t *testing.T) {
				folder := t.TempDir()
				gateway := gatewayOf(t, map[string]configured{
					"all":   configure(t, everything),
					"files": configure(t, filesystem.with(folder)),
					"py":    configure(t, python("mcp_server.py")),
					"ops":   configure(t, logbook),
				})
				at := endpoint{argv: gateway(t)}
				if transport == "http" {
					at = onHTTP(t, gateway)
				}
				play(t, client, revision, at, gatewaySteps(filepath.Join(folder, "note.txt")))
			})
		}
	})
}

// gatewaySteps call each server before they list, since a call waits for a server that is slow to start and a list does not.
func gatewaySteps(note string) []step {
	const (
		ticket  = `{"ticket_id":"OPS-1"}`
		decline = `{"action":"decline"}`
		named   = `{"action":"accept","content":{"name":"operator"}}`
	)
	return []step{
		call("all__echo", `{"message":"Grüße"}`, "Echo: Grüße"),
		call("files__write_file", fmt.Sprintf(`{"path":%q,"content":"世界"}`, note), "Successfully wrote"),
		call("py__fail", `{}`, "out of paper").failing(),
		call("ops__search_logbook", `{"limit":500}`, "limit", "50").failing(),

		{method: "tools/list", want: []string{`"name":"all__echo"`, `"name":"files__read_text_file"`, `"name":"py__add"`, `"name":"ops__close_ticket"`}},
		call("all__get-structured-content", `{"location":"Chicago"}`, `"structuredContent":{"conditions":`),
		call("files__read_text_file", fmt.Sprintf(`{"path":%q}`, note), `"structuredContent":{"content":"世界"}`),
		call("py__add", `{"a":40,"b":2}`, `"structuredContent":{"sum":42}`),
		call("ops__search_logbook", `{"query":"transfer timeout"}`, `"excerpt":"`),
		call("py__ad", `{}`).refusedWith("py__add"),

		{method: "resources/list", want: []string{`"uri":"demo://resource/static/`, `"uri":"note://motd"`, `"uri":"ticket://OPS-1"`}},
		{method: "resources/templates/list", want: []string{`"uriTemplate":"demo://resource/dynamic/`, `"uriTemplate":"ticket://{ticket_id}"`}},
		{method: "resources/read", params: `{"uri":"demo://resource/dynamic/text/7"}`, want: []string{"Resource 7"}},
		{method: "resources/read", params: `{"uri":"note://motd"}`, want: []string{"Grüße, 世界"}},
		{method: "resources/read", params: `{"uri":"ticket://OPS-1"}`, want: []string{"north archive"}},

		{method: "prompts/list", want: []string{`"name":"all__simple-prompt"`, `"name":"py__review"`, `"name":"ops__shift_handover"`}},
		{method: "prompts/get", params: `{"name":"py__review","arguments":{"topic":"the queue"}}`, want: []string{"Review the queue."}},

		// The first of these servers is legacy, and the others are modern.
		call("all__trigger-elicitation-request", `{}`, "declined").answering("provide inputs", decline),
		call("all__trigger-elicitation-request", `{}`, "Name: operator").answering("provide inputs", named),
		call("py__greet", `{}`, "Nobody.").answering("Who is there?", decline),
		call("py__greet", `{}`, "Hello, operator.").answering("Who is there?", named),
		call("ops__close_ticket", ticket, "declined").answering("Close OPS-1", decline).failing(),
		call("ops__close_ticket", ticket, "Closed OPS-1").answering("Close OPS-1", `{"action":"accept","content":{"confirm":true}}`),
	}
}

func TestGatewayKeepsRootsFromFilesystem(t *testing.T) {
	t.Parallel()
	for _, revision := range []string{modern, legacy} {
		t.Run(revision, func(t *testing.T) {
			given, granted, clients := t.TempDir(), t.TempDir(), t.TempDir()
			input := filepath.Join(t.TempDir(), "input")
			plain := configure(t, behindShell(`tee -a "$0" | "$@"`, input, filesystem.with(given)))
			rooted := configure(t, filesystem.with(given))
			rooted.Roots = []string{granted}
			c, _ := endpoint{argv: gatewayOf(t, map[string]configured{"plain": plain, "rooted": rooted})(t)}.dial(t, revision)
			c.Roots = func(ctx context.Context) ([]mcp.Root, error) {
				t.Error("the client was asked for its roots")
				return roots(clients)(ctx)
			}

			awaitAllowed(t, c, "rooted__list_allowed_directories", granted)
			succeeds(t, c, "plain__list_directory", fmt.Sprintf(`{"path":%q}`, given))
			for _, server := range []string{"plain", "rooted"} {
				fails(t, c, server+"__list_directory", fmt.Sprintf(`{"path":%q}`, clients), "outside allowed directories")
			}
			if told, err := os.ReadFile(input); err != nil || strings.Contains(string(told), `"roots"`) {
				t.Errorf("a server with no roots in its config was told of some: %s (error %v)", told, err)
			}
		})
	}
}

// Many servers hold a port, a lock or a browser profile, and fail beside a second copy.
func TestGatewayRunsOneCopyAtATime(t *testing.T) {
	const noteOverlaps = `: >>"$0"
for pid in $(cat "$0"); do kill -0 $pid 2>/dev/null && echo "$$ started beside $pid" >>"$0.overlaps"; done
echo $$ >>"$0"; exec "$@"`
	eachScriptingClient(t, func(t *testing.T, client command, revision string) {
		pids := filepath.Join(t.TempDir(), "pids")
		server := configure(t, behindShell(noteOverlaps, pids, everything))
		play(t, client, revision, onHTTP(t, gatewayOf(t, map[string]configured{"all": server})), []step{
			{method: "tools/list"},
			call("all__echo", `{"message":"once"}`, "Echo: once"),
			call("all__trigger-elicitation-request", `{}`, "declined").answering("provide inputs", `{"action":"decline"}`),
			{method: "resources/list", want: []string{"demo://"}},
			{method: "tools/list", want: []string{"all__echo"}},
		})
		if overlaps, err := os.ReadFile(pids + ".overlaps"); err == nil {
			t.Errorf("two copies ran at once:\n%s", overlaps)
		}
		if started := numbers(t, pids); len(started) == 0 || len(started) > 2 {
			t.Errorf("started the processes %v, want one to list and at most one more for calls", started)
		}
	})
}

// numbers returns the numbers in a file.
func numbers(t *testing.T, file string) []int {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	var all []int
	for word := range strings.FieldsSeq(string(text)) {
		n, err := strconv.Atoi(word)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, n)
	}
	return all
}
