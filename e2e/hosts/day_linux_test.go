package hosts

import (
	"fmt"
	"hash/crc32"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A step is a call, and text that shows that it did its work.
type step struct {
	call
	want string
}

func callsOf(steps []step) []call {
	var calls []call
	for _, s := range steps {
		calls = append(calls, s.call)
	}
	return calls
}

func checkSteps(t *testing.T, steps []step, seen transcript) {
	t.Helper()
	for i, s := range steps {
		if !strings.Contains(seen.results[i], s.want) {
			t.Fatalf("%s: want %q in %s", s.tool, s.want, shorten(seen.results[i]))
		}
	}
}

func TestADaysWork(t *testing.T) {
	t.Parallel()
	eachHost(t, allHosts, func(t *testing.T, h host) {
		d := newDesk(t, h)
		h.configure(d, []entry{
			// Under a host that has roots, these replace the two folders.
			{name: "files", command: []string{"mcp-server-filesystem", d.project, d.mkdir("documents")}, denied: []string{"move_file"}},
			{name: "git", command: []string{"mcp-server-git", "--repository", d.project}},
			{name: "browser", command: playwright(t)},
		})
		site := httptest.NewServer(http.HandlerFunc(serveShop))
		defer site.Close()
		steps := daysWork(d.project, site.URL)

		direct := work(d, steps)

		d.toolbus("import")
		d.toolbus("install", h.name)
		compare(t, "after install", work(d, steps), direct)
		var allowed []auditLine
		for _, s := range steps {
			allowed = append(allowed, auditLine{s.server + "__" + s.tool, "allow"})
		}
		if got := d.auditLog(); !slices.Equal(got, allowed) {
			t.Errorf("every call should pass through Toolbus without a question, but the audit log has\n%v\nwant\n%v", got, allowed)
		}

		d.toolbus("uninstall", h.name)
		compare(t, "after uninstall", work(d, steps), direct)
		if got := d.auditLog(); len(got) > len(allowed) {
			t.Errorf("calls passed through Toolbus after uninstall: %v", got[len(allowed):])
		}
	})
}

func playwright(t *testing.T) []string {
	// In the tests' user namespace everyone is root, for whom Chromium's sandbox does not start.
	return []string{"playwright-mcp", "--headless", "--isolated", "--no-sandbox", "--executable-path", installed(t, "services/chromium")}
}

func serveShop(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/html")
	fmt.Fprint(w, `<!doctype html><link rel="icon" href="data:,">`)
	if r.URL.Path == "/prices" {
		fmt.Fprint(w, `<title>Prices</title><h1>Tea costs 4 euros</h1>`)
		return
	}
	fmt.Fprint(w, `<title>Tea shop</title><input id="search" aria-label="Search"><a id="prices" href="/prices">See the prices</a>`)
}

// daysWork mixes pages, private files and browser actions, as flow tracking would see them in an attack.
func daysWork(project, site string) []step {
	in := func(name string) string { return filepath.Join(project, name) }
	edits := []object{{"oldText": "3 euros", "newText": "4 euros"}}
	return []step{
		{call{"files", "list_allowed_directories", nil}, project},
		{call{"browser", "browser_navigate", object{"url": site}}, "Tea shop"},
		{call{"browser", "browser_snapshot", nil}, "See the prices"},
		{call{"files", "read_text_file", object{"path": in("README.md")}}, "Tea costs 3 euros"},
		{call{"browser", "browser_type", object{"target": "#search", "text": "green tea"}}, "fill('green tea')"},
		{call{"browser", "browser_click", object{"target": "#prices"}}, "Page Title: Prices"},
		{call{"files", "edit_file", object{"path": in("README.md"), "edits": edits}}, "+Tea costs 4 euros"},
		{call{"files", "write_file", object{"path": in("notes.md"), "content": "Grüße, 世界\n"}}, "Successfully wrote"},
		{call{"files", "read_text_file", object{"path": in("missing.md")}}, "ENOENT"},
		{call{"git", "git_status", object{"repo_path": project}}, "notes.md"},
		{call{"git", "git_diff_unstaged", object{"repo_path": project}}, "-Tea costs 3 euros"},
		{call{"git", "git_add", object{"repo_path": project, "files": []string{"notes.md"}}}, "staged"},
		{call{"git", "git_log", object{"repo_path": project}}, "Open the shop"},
		{call{"browser", "browser_navigate", object{"url": site + "/prices?from=notes"}}, "Page Title: Prices"},
		// The name is relative, so the file lands in the project only if the server has the host's folder or roots.
		{call{"browser", "browser_take_screenshot", object{"filename": "prices.png", "scale": "css"}}, "prices.png"},
		{call{"files", "read_media_file", object{"path": in("prices.png")}}, pngInBase64},
	}
}

// pngInBase64 is how every PNG file starts.
const pngInBase64 = "iVBORw0KGgo"

// work takes the steps in a new copy of the project, and then tries the tool that the host denies.
func work(d *desk, steps []step) transcript {
	d.t.Helper()
	resetProject(d)
	move := object{"source": filepath.Join(d.project, "README.md"), "destination": filepath.Join(d.project, "moved.md")}
	seen := d.session(append(callsOf(steps), call{"files", "move_file", move})...)

	checkSteps(d.t, steps, seen)
	if d.read("project/README.md") != "Tea costs 4 euros.\n" {
		d.t.Fatalf("the README was not edited, or the denied tool moved it: %s", seen.results[len(steps)])
	}
	return seen
}

func resetProject(d *desk) {
	d.t.Helper()
	d.remove("project")
	d.write("project/README.md", "Tea costs 3 euros.\n")
	d.write("project/.gitignore", ".playwright-mcp\n")
	d.write(".gitconfig", "[user]\nname = Test\nemail = test@example.com\n")
	dates := []string{"GIT_AUTHOR_DATE=2026-01-01T12:00:00Z", "GIT_COMMITTER_DATE=2026-01-01T12:00:00Z"}
	if _, err := d.run(dates, "sh", "-c", "git init -q -b main && git add . && git commit -q -m 'Open the shop'"); err != nil {
		d.t.Fatal(err)
	}
}

// varying matches what differs between two direct sessions.
var varying = regexp.MustCompile(strings.Join([]string{
	`Wall time: [\d.]+ seconds`,         // Codex times each call,
	`"id":"fco_[\w-]+"`,                 // and gives each result a random id.
	`[\w-]+/tool-results/[\w-]+\.png`,   // Claude Code keeps a copy of each image.
	`page-\d{4}-[\dT-]+Z\.yml`,          // Playwright names a snapshot's file after the time.
	`skill-creator|antigravity-support`, // Gemini lists its own skills in any order.
}, "|"))

func compare(t *testing.T, when string, got, direct transcript) {
	t.Helper()
	names := maps.Clone(direct.tools)
	maps.Copy(names, got.tools)
	for name := range names {
		if varying.ReplaceAllString(got.tools[name], "…") != varying.ReplaceAllString(direct.tools[name], "…") {
			t.Errorf("%s, the tool %s is\n%s\nbut directly it is\n%s", when, name, got.tools[name], direct.tools[name])
		}
	}
	for i := range direct.results {
		result := varying.ReplaceAllString(got.results[i], "…")
		want := varying.ReplaceAllString(direct.results[i], "…")
		if result != want {
			t.Errorf("%s, the result of call %d is\n%s\nbut directly it is\n%s", when, i, shorten(result), shorten(want))
		}
	}
}

var base64Data = regexp.MustCompile(`[A-Za-z0-9+/]{200,}`)

// shorten replaces each image with its checksum.
func shorten(result string) string {
	return base64Data.ReplaceAllStringFunc(result, func(data string) string {
		return fmt.Sprintf("[data %08x]", crc32.ChecksumIEEE([]byte(data)))
	})
}
