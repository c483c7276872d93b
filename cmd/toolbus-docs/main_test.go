package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func TestGenerate(t *testing.T) {
	library, _ := filepath.Abs("../..")
	dir := t.TempDir()
	workspace := "go 1.26.0\nuse .\nuse " + strconv.Quote(library) + "\n"
	err := errors.Join(
		os.CopyFS(dir, os.DirFS("testdata")),
		os.WriteFile(dir+"/api/go.mod", []byte("module example.com/api\n"), 0o600),
		os.WriteFile(dir+"/app/go.mod", []byte("module example.com/app\ngo 1.26.0\nrequire example.com/api v0.0.0\nreplace example.com/api => ../api\n"), 0o600),
		os.WriteFile(dir+"/app/go.work", []byte(workspace), 0o600),
	)
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir + "/app")
	t.Setenv("GOWORK", "")
	t.Setenv("GOFLAGS", strings.ReplaceAll(os.Getenv("GOFLAGS"), "-mod=mod", ""))
	generated := func(patterns ...string) string {
		if err := generate("toolbus_docs.go", "docs", patterns); err != nil {
			t.Fatal(err)
		}
		text, _ := os.ReadFile("toolbus_docs.go")
		return string(text)
	}

	first := generated()
	if strings.Contains(first, "No tool needs this.") || strings.Contains(first, "/internal/") || generated() != first {
		t.Errorf("it has too much, or differs in a second run:\n%s", first)
	}
	out, err := exec.Command("go", "run", ".").CombinedOutput()
	for _, want := range []string{"says hello.", "Whom to greet.", "Finds orders.", "Which orders to list.", `"enum":["open","closed"]`} {
		if err != nil || !strings.Contains(string(out), want) {
			t.Errorf("got %s, %v, want %q", out, err, want)
		}
	}
	if deps, err := exec.Command("go", "list", "-deps").Output(); err != nil || strings.Contains(string(deps), "go/parser") {
		t.Errorf("the program links go/parser, or: %v", err)
	}
	if !strings.Contains(generated("example.com/api"), "No tool needs this.") {
		t.Error("a named package was not taken whole")
	}
	if err := generate("main.go", "docs", nil); err == nil {
		t.Error("it replaced a file that it did not write")
	}
}
