package toolbus_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

const module = "github.com/toolbus-mcp/toolbus"

// list runs go list over a package and all that it links.
func list(t *testing.T, format, pkg string) []string {
	t.Helper()
	out, err := exec.Command("go", "list", "-deps", "-f", format, pkg).Output()
	if err != nil {
		t.Fatalf("go list %s: %v", pkg, err)
	}
	lines := strings.Split(strings.TrimSpace(string(out)), "\n")
	slices.Sort(lines)
	return slices.Compact(lines)
}

// eachFile visits the project's files that have an extension, by slash-separated path. It skips what is built or installed.
func eachFile(t *testing.T, ext string, visit func(path, text string)) {
	t.Helper()
	err := filepath.WalkDir(".", func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && path != "." && (d.Name()[0] == '.' || d.Name() == "node_modules" || path == "build") {
			return fs.SkipDir
		}
		if err != nil || filepath.Ext(path) != ext {
			return err
		}
		text, err := os.ReadFile(path)
		visit(filepath.ToSlash(path), string(text))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestOnlyTheProjectsFilesAreChecked(t *testing.T) {
	t.Chdir(t.TempDir())
	tree := fstest.MapFS{"docs/a.md": {}, "docs/build/b.md": {}, "build/c.md": {}, "e2e/.peers/d.md": {}, "bench/node_modules/e.md": {}}
	if err := os.CopyFS(".", tree); err != nil {
		t.Fatal(err)
	}
	var seen []string
	eachFile(t, ".md", func(path, _ string) { seen = append(seen, path) })
	if want := []string{"docs/a.md", "docs/build/b.md"}; !slices.Equal(seen, want) {
		t.Errorf("got %q, want %q", seen, want)
	}
}

func TestTheCoreImportsNoTransport(t *testing.T) {
	for _, pkg := range []string{"./mcp", "./server", "./client", "./gateway", "./guard", "./host"} {
		for _, dep := range list(t, "{{.ImportPath}}", pkg) {
			if dep == "net/http" || dep == module+"/stdio" || dep == module+"/mcphttp" {
				t.Errorf("%s links %s", pkg, dep)
			}
		}
	}
}

func TestOnlyScriptsLinkTheirEngine(t *testing.T) {
	engine := regexp.MustCompile(`quickjs|esbuild`)
	for _, pkg := range []string{".", "./server", "./client", "./config", "./gateway", "./guard", "./host"} {
		if slices.ContainsFunc(list(t, "{{.ImportPath}}", pkg), engine.MatchString) {
			t.Errorf("%s links the engine of scripts", pkg)
		}
	}
}

func TestErasStayAtTheEdges(t *testing.T) {
	revision := regexp.MustCompile(`2024-11-05|2025-03-26|2025-06-18|2025-11-25|2026-07-28`)
	under := func(path string, dirs ...string) bool {
		return slices.ContainsFunc(dirs, func(dir string) bool { return strings.HasPrefix(path, dir) })
	}
	eachFile(t, ".go", func(path, text string) {
		if strings.HasSuffix(path, "_test.go") || under(path, "internal/era/", "e2e/", "bench/") {
			return
		}
		if strings.Contains(text, `"`+module+"/internal/era") && !under(path, "stdio/", "mcphttp/") {
			t.Errorf("%s imports internal/era, but is no transport", path)
		}
		if date := revision.FindString(text); date != "" && path != "mcp/version.go" {
			t.Errorf("%s names revision %s", path, date)
		}
	})
}

func TestInternalLiesUnderThePublicPackages(t *testing.T) {
	notPublic := regexp.MustCompile(`/(internal|cmd|examples)/`)
	forTests := regexp.MustCompile(`/internal/(fixture|testkit)/`)
	imports := map[string][]string{}
	linkedByPublic := map[string]bool{}
	for _, line := range list(t, `{{.ImportPath}}|{{join .Imports " "}}|{{join .Deps " "}}`, "./...") {
		parts := strings.Split(line, "|")
		pkg, direct, linked := parts[0], strings.Fields(parts[1]), strings.Fields(parts[2])
		if strings.HasPrefix(pkg, module+"/internal/") && !forTests.MatchString(pkg) {
			imports[pkg] = direct
		}
		if strings.HasPrefix(pkg, module) && !notPublic.MatchString(pkg) {
			for _, dep := range linked {
				linkedByPublic[dep] = true
			}
		}
	}
	for pkg, direct := range imports {
		if !linkedByPublic[pkg] {
			t.Errorf("no public package uses %s; move it to its user", pkg)
		}
		for _, dep := range direct {
			isPublic := strings.HasPrefix(dep, module) && !notPublic.MatchString(dep)
			if isPublic && dep != module+"/mcp" && dep != module+"/client" {
				t.Errorf("%s imports %s, which lies above it", pkg, dep)
			}
		}
	}
}

func TestTheCommandGetsItsHandlersFromTheHub(t *testing.T) {
	assembly := regexp.MustCompile(`\b(stdio|mcphttp)\.Dial\w*|\b(gateway|guard)\.New\(`)
	eachFile(t, ".go", func(path, text string) {
		if !strings.HasPrefix(path, "cmd/") || strings.HasSuffix(path, "_test.go") {
			return
		}
		if use := assembly.FindString(text); use != "" {
			t.Errorf("%s uses %s, which is the hub's job", path, use)
		}
	})
}

func TestAToolServerLinksLittle(t *testing.T) {
	modules := list(t, "{{with .Module}}{{if not .Main}}{{.Path}}{{end}}{{end}}", "./examples/shop")
	modules = slices.DeleteFunc(modules, func(path string) bool { return path == "" })
	if len(modules) > 5 {
		t.Errorf("examples/shop links %d other modules: %q", len(modules), modules)
	}
	heavy := regexp.MustCompile(`cobra|internal/cli$|yaml|sqlite|redis|opentelemetry|jsonschema|landlock|keyring|dbus|quickjs|esbuild|/script$`)
	for _, dep := range list(t, "{{.ImportPath}}", "./examples/shop") {
		if heavy.MatchString(dep) {
			t.Errorf("examples/shop links %s", dep)
		}
	}
}
