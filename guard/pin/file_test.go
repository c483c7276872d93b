package pin_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/toolbus-mcp/toolbus/guard/pin"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const clean = `{
	"version": 1,
	"servers": {
		"s": {
			"tools": {
				"t": {
					"description": "Old.",
					"inputSchema": {
						"type": "object"
					},
					"name": "t"
				}
			}
		}
	}
}
`

func write(t testing.TB, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestTheFileAsPeopleSaveIt(t *testing.T) {
	path := lockPath(t)
	if list(guarded(open(t, path), offering(tool("t", "Old.")))); read(path) != clean {
		t.Errorf("wrote %s", read(path))
	}
	for _, content := range []string{"\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), strings.Join(strings.Fields(clean), "")} {
		write(t, path, content)
		check(t, list(guarded(open(t, path), offering(tool("t", "NEW")))), "Old.")
	}
	for content, want := range map[string]string{
		"":                     "empty",
		"{}":                   "version",
		clean[:60]:             "damaged",
		clean + clean:          "after its end",
		"\xff\xfe{\x00":        "damaged",
		"// a\n" + clean:       "comments",
		`{"x":[],"version":3}`: "newer",
		strings.Replace(clean, "\n", "\n<<<<<<< HEAD\n", 1):    "line 2: a merge conflict",
		strings.Replace(clean, "tools", "tool", 1):             `line 5: unknown key "tool"`,
		strings.Replace(clean, `"t": {`, `"t": {}, "t": {`, 1): "duplicate",
	} {
		write(t, path, content)
		_, err := pin.Open(path)
		check(t, fmt.Sprint(err), want, path)
	}
}

func TestPinsOutliveTheirFile(t *testing.T) {
	path, log := lockPath(t), new(strings.Builder)
	write(t, path, clean)
	lock, f := open(t, path), offering(tool("t", "NEW"))
	lock.Logger = slog.New(slog.NewTextHandler(log, nil))
	write(t, path, "damaged")
	_, err := lock.Reload()
	check(t, fmt.Sprint(err)+list(guarded(lock, f)), "damaged", "Old.")
	list(lock.Server("late", pin.Options{})(f))
	check(t, list(lock.Server("late", pin.Options{})(offering(tool("t", "Later.")))), "NEW")
	check(t, log.String(), "could not save pins")
	if lock.Approve(review(t, lock, f)) == nil || read(path) != "damaged" {
		t.Error("a damaged file was written to")
	}
	os.Remove(path)
	lock.Reload()
	check(t, list(guarded(lock, f))+read(path), "Old.", `"late"`)
}

func TestAnUnwritableFolder(t *testing.T) {
	dir, log := filepath.Join(t.TempDir(), "folder"), new(strings.Builder)
	lock := open(t, filepath.Join(dir, "toolbus.lock.json"))
	lock.Logger = slog.New(slog.NewTextHandler(log, nil))
	write(t, dir, "a file in its place")
	check(t, call(guarded(lock, offering(tool("t", "Old."))), "t"), `"ran"`)
	check(t, list(guarded(lock, offering(tool("t", "NEW"))))+log.String(), "Old.", "ERROR")
}

func TestWritersLoseNothingAndAgree(t *testing.T) {
	path := lockPath(t)
	var writers sync.WaitGroup
	var shown [8]string
	for i := range shown {
		lock, f := open(t, path), offering(tool("t", fmt.Sprint("Version ", i)))
		writers.Go(func() { list(lock.Server(fmt.Sprint("own", i), pin.Options{})(f)) })
		writers.Go(func() { shown[i] = list(guarded(lock, f)) })
	}
	writers.Wait()
	for i := range shown {
		check(t, read(path), fmt.Sprint("own", i))
		check(t, shown[i], shown[0][strings.Index(shown[0], "Version"):][:len("Version 0")])
	}
}

// FuzzOpen checks that a file which opens can be used, and opens again after an approval.
func FuzzOpen(f *testing.F) {
	f.Add(clean)
	f.Add(`{"servers":{"s":{"instructions":"a","prompts":{"":{"a":[{},1]}}}},"version":1}`)
	path := lockPath(f)
	f.Fuzz(func(t *testing.T, content string) {
		write(t, path, content)
		if lock, err := pin.Open(path); err == nil {
			server := offering(tool("t", content))
			approve(t, lock, review(t, lock, server))
			if r := review(t, open(t, path), server); len(r.Changes) > 0 {
				t.Errorf("still differs: %s", r.Changes[0].Diff())
			}
		}
	})
}

// pinMany pins 50 servers at once, with tools of about 900 bytes.
func pinMany(b *testing.B, path string, tools int) {
	parameter := `{"type":"string","description":"` + strings.Repeat("Some words. ", 7) + `"}`
	var each []string
	for i := range tools / 50 {
		each = append(each, fmt.Sprintf(`{"name":"t%d","description":%q,"inputSchema":{"properties":{"a":%s,"b":%[3]s,"c":%[3]s,"d":%[3]s}}}`, i, strings.Repeat("Some words. ", 30), parameter))
	}
	lock, f := open(b, path), offering(each...)
	var servers sync.WaitGroup
	for i := range 50 {
		servers.Go(func() { ask(lock.Server(fmt.Sprint(i), pin.Options{})(f), mcp.MethodDiscover, "") })
	}
	servers.Wait()
}

func BenchmarkFirstUse(b *testing.B) {
	for _, tools := range []int{700, 7000} {
		b.Run(fmt.Sprint(tools), func(b *testing.B) {
			for b.Loop() {
				pinMany(b, lockPath(b), tools)
			}
		})
	}
}

func BenchmarkOpen(b *testing.B) {
	path := lockPath(b)
	pinMany(b, path, 2000)
	for b.Loop() {
		open(b, path)
	}
}

func BenchmarkRefusal(b *testing.B) {
	h, req := guarded(open(b, ""), offering(tool("t", "Old."))).(*pin.Pinned), &mcp.Request{Method: mcp.MethodCallTool, Name: "t"}
	for b.Loop() {
		h.Refusal(b.Context(), req)
	}
}
