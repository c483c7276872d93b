package release_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/config"
)

// TestTheReleasesProgramsStillWork copies the example programs of release 0.1.0, their tests and the examples that its docs quote
// into a user's module, and runs them on the working tree.
func TestTheReleasesProgramsStillWork(t *testing.T) {
	u := newUser(t)
	source := os.DirFS(u.unpackRelease())
	// The examples of package host use a model from its other tests.
	documented := regexp.MustCompile(`^examples/|example(_\w+)?_test\.go$|^host/script_test\.go$`)
	forOutsiders := strings.NewReplacer(
		module+"/examples", "example.com/user/examples",
		`_ "`+module+`/internal/testkit/spectest"`, "")
	err := fs.WalkDir(source, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && documented.MatchString(path) {
			u.write("user/"+path, forOutsiders.Replace(u.read(u.path("source/"+path))))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	u.run("go", "-C", "user", "mod", "init", "example.com/user")
	u.run("go", "-C", "user", "work", "init", ".", u.checkout)

	// These print an approval's question, whose new wording is in the changelog.
	const reworded = "^(ExampleWithConversation|Example)$"
	asking := []string{"./guard", "./host"}
	others := []string{"-C", "user", "test", "-vet=off"}
	for pkg := range strings.FieldsSeq(u.run("go", "-C", "user", "list", "./...")) {
		if !slices.Contains(asking, "."+strings.TrimPrefix(pkg, "example.com/user")) {
			others = append(others, pkg)
		}
	}
	u.run("go", others...)
	u.run("go", append([]string{"-C", "user", "test", "-vet=off", "-skip", reworded}, asking...)...)
}

// TestTheChangelogNamesEachBreakOfTheAPI compares the public packages with those of release 0.1.0.
func TestTheChangelogNamesEachBreakOfTheAPI(t *testing.T) {
	const apidiff = "golang.org/x/exp/cmd/apidiff@v0.0.0-20261211212107-2c960c75c82f"
	u := newUser(t)
	u.run("env", "GOBIN="+u.path("bin"), "go", "install", apidiff)
	for out, source := range map[string]string{"old.api": u.unpackRelease(), "new.api": u.checkout} {
		u.run("env", "-C", source, u.path("bin/apidiff"), "-m", "-w", u.path(out), module)
	}
	changelog := u.read(filepath.Join(u.checkout, "CHANGELOG.md"))
	_, steps, _ := strings.Cut(changelog, "### Upgrading from 0.1.0")
	steps, _, _ = strings.Cut(steps, "\n### ")

	// A line reads "- ./guard/pin.(*Pinned).Tool: removed".
	for line := range strings.Lines(u.run(u.path("bin/apidiff"), "-m", "-incompatible", "old.api", "new.api")) {
		if strings.HasPrefix(line, "- ./examples/") {
			continue
		}
		symbol, _, _ := strings.Cut(line, ": ")
		name := symbol[strings.LastIndexAny(symbol, "./")+1:]
		if !regexp.MustCompile("[`.]" + regexp.QuoteMeta(name) + "`").MatchString(steps) {
			t.Errorf("the changelog has no upgrade step for this:\n%s", line)
		}
	}
}

// TestTheReleasesConfigsStillLoad gives the working tree each config that the docs of release 0.1.0 show.
func TestTheReleasesConfigsStillLoad(t *testing.T) {
	u := newUser(t)
	pages, _ := filepath.Glob(filepath.Join(u.unpackRelease(), "docs/*.md"))
	block := regexp.MustCompile("(?s)```jsonc?\n(.*?)```")
	isConfig := regexp.MustCompile(`"(mcpServers|rules|search)":`)
	t.Setenv("TOOLBUS_HOME", u.path("home"))
	t.Setenv("REDIS_URL", "redis://127.0.0.1:1")
	for _, name := range []string{"JIRA_TOKEN", "CI_TOKEN", "TOOLBUS_CLIENT_SECRET"} {
		t.Setenv(name, "a-practice-value-for-"+name)
	}
	loaded := 0
	for _, page := range pages {
		for _, match := range block.FindAllStringSubmatch(u.read(page), -1) {
			if !isConfig.MatchString(match[1]) {
				continue
			}
			loaded++
			u.write("toolbus.json", match[1])
			if _, err := config.Load(u.path("toolbus.json")); err != nil {
				t.Errorf("%s: %v", filepath.Base(page), err)
			}
		}
	}
	if loaded == 0 {
		t.Error("found no config")
	}
}
