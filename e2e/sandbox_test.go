package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/hub"
)

// A shareable is a folder that server-filesystem is given whole. Toolbus's home and config are in it too.
type shareable string

func newShareable(t *testing.T) shareable {
	if err := hub.SandboxAvailable(); err != nil {
		t.Skip(err)
	}
	dir := shareable(t.TempDir())
	dir.write(t, "inside/note.txt", "buy milk")
	dir.write(t, "outside/diary.txt", "dear diary")
	dir.write(t, "home/tokens/example", "a token")
	dir.write(t, "keys.env", "COLOUR=green")
	return dir
}

func (dir shareable) path(name string) string { return filepath.Join(string(dir), name) }

func (dir shareable) write(t *testing.T, name, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(dir.path(name)), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(dir.path(name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// toolbus returns the command with a config whose server may write to one subfolder. With "" it has no sandbox.
func (dir shareable) toolbus(t *testing.T, writable string) command {
	argv := filesystem.with(string(dir))(t)
	files := map[string]any{"command": argv[0], "args": argv[1:]}
	if writable != "" {
		files["sandbox"] = map[string][]string{"read": {installed(t, "node")}, "write": {writable}}
	}
	other := map[string]any{"command": "other", "envFile": "keys.env", "disabled": true}
	dir.write(t, "toolbus.json", canonical(t, map[string]any{"mcpServers": map[string]any{"files": files, "other": other}}))
	return cliAtHome(dir.path("home")).with("--config", dir.path("toolbus.json"))
}

func (dir shareable) reading(name, want string) step {
	return call("files__read_text_file", fmt.Sprintf(`{"path":%q}`, dir.path(name)), want)
}

func (dir shareable) writing(name, want string) step {
	return call("files__write_file", fmt.Sprintf(`{"path":%q,"content":"new"}`, dir.path(name)), want)
}

func TestSandboxedFilesystem(t *testing.T) {
	const denied, wrote = "EACCES", "Successfully wrote"
	for name, test := range map[string]struct {
		writable string
		steps    func(shareable) []step
	}{
		"no sandbox": {"", func(dir shareable) []step {
			return []step{dir.reading("outside/diary.txt", "dear diary"), dir.reading("home/tokens/example", "a token")}
		}},
		"a subfolder": {"inside", func(dir shareable) []step {
			return []step{
				dir.reading("inside/note.txt", "buy milk"),
				dir.writing("inside/note.txt", wrote),
				dir.reading("outside/diary.txt", denied).failing(),
				dir.writing("outside/new.txt", denied).failing(),
			}
		}},
		"the config's folder": {".", func(dir shareable) []step {
			return []step{
				dir.reading("outside/diary.txt", "dear diary"),
				dir.writing("inside/new.txt", wrote),
				dir.reading("toolbus.json", denied).failing(),
				dir.reading("keys.env", denied).failing(),
				dir.reading("home/tokens/example", denied).failing(),
				dir.writing("toolbus.json", denied).failing(),
				dir.writing("toolbus.lock.json", denied).failing(),
			}
		}},
	} {
		for _, p := range peers {
			if p.name != "ts2" {
				continue
			}
			for _, revision := range p.revisions {
				t.Run(name+"/"+revision, func(t *testing.T) {
					t.Parallel()
					dir := newShareable(t)
					play(t, p.client, revision, endpoint{argv: dir.toolbus(t, test.writable).with("serve")(t)}, test.steps(dir))
				})
			}
		}
	}
}

func TestTheSandboxHoldsForADirectCall(t *testing.T) {
	t.Parallel()
	dir := newShareable(t)
	toolbus := dir.toolbus(t, "inside")
	defer run(t, toolbus.with("stop", "--all"), nil)
	for name, want := range map[string]string{"inside/note.txt": "buy milk", "outside/diary.txt": "EACCES"} {
		for _, lifetime := range []string{"--fresh", "--session=kept"} {
			call := toolbus.with("call", "files", "read_text_file", "path="+dir.path(name), "--json", lifetime)
			if out, _ := run(t, call, nil); !strings.Contains(string(out), want) {
				t.Errorf("%s, %s: got %q, want %q", name, lifetime, out, want)
			}
		}
	}
}
