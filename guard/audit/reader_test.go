package audit_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/guard/audit"
)

func TestAReaderFollows(t *testing.T) {
	path := newPath(t)
	reader := audit.NewReader(path, audit.Filter{})
	defer reader.Close()
	// Each letter is a record, and a file holds two.
	writes := func(tools string) {
		for _, tool := range tools {
			write(t, path, audit.Options{MaxBytes: 600}, audit.Record{Tool: string(tool)})
		}
	}
	reads := func(when, want string) {
		t.Helper()
		got := ""
		for r := range reader.Records() {
			got += r.Tool
		}
		if got != want || reader.Err() != nil || reader.Damaged > 0 {
			t.Fatalf("%s: got %q, want %q (error %v, %d damaged)", when, got, want, reader.Err(), reader.Damaged)
		}
	}
	reads("before there is a log", "")
	writes("a")
	reads("at first", "a")
	writes("bc")
	reads("after a rotation", "bc")
	reads("with nothing new", "")
	writes("defg")
	reads("after two rotations", "defg")
	must(t, os.Remove(path))
	writes("hi")
	reads("after a removal", "hi")
	reads("with nothing new after a removal", "")
	must(t, os.Truncate(path, 0))
	writes("j")
	reads("after emptying", "j")

	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)
	defer file.Close()
	line, _ := audit.Record{Tool: "k"}.MarshalJSON()
	file.Write(line[:20])
	reads("in mid-line", "")
	file.Write(append(line[20:], '\n'))
	reads("once the line ends", "k")
}

func TestALogThatWasEdited(t *testing.T) {
	path := newPath(t)
	write(t, path, audit.Options{})
	line, _ := sample.MarshalJSON()
	text := "LINE\r\n\r\n" + strings.Repeat("x", 1<<20) + "\n LINE\n"
	must(t, os.WriteFile(path, []byte(strings.ReplaceAll(text, "LINE", string(line))), 0o600))
	if got, damaged := read(t, path); len(got) != 2 || damaged != 1 {
		t.Errorf("got %d records and %d damaged lines, want 2 and 1", len(got), damaged)
	}
}

func TestSummary(t *testing.T) {
	records := []audit.Record{{Tool: "a", Outcome: audit.Failed, Duration: 7}, {Tool: "b", Outcome: audit.None, Duration: time.Hour}}
	for d := range time.Duration(200) {
		records = append(records, audit.Record{Tool: "b", Outcome: audit.OK, Duration: 200 - d})
	}
	want := []audit.Summary{{Tool: "b", Calls: 201, Stopped: 1, P50: 100, P99: 198}, {Tool: "a", Calls: 1, Errors: 1, P50: 7, P99: 7}}
	if got := audit.Summarize(slices.Values(records)); !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func FuzzLine(f *testing.F) {
	line, _ := sample.MarshalJSON()
	f.Add(line)
	f.Add(line[:50])
	f.Add([]byte(`{"ms":1e3,"v":1,"time":"2026-05-01T08:00:00+02:00","tool":"\ud83d","arguments":{"a":1,"a":[]},"cut":true,"x":0}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		var first, second audit.Record
		if first.UnmarshalJSON(line) != nil || uint(first.Time.UTC().Year()) > 9999 {
			return
		}
		written, _ := first.MarshalJSON()
		must(t, second.UnmarshalJSON(written))
		if again, _ := second.MarshalJSON(); !bytes.Equal(written, again) {
			t.Errorf("%s became %s", written, again)
		}
	})
}

func TestALogThatAnEditorSaved(t *testing.T) {
	path := filepath.Join(t.TempDir(), "audit.jsonl")
	write(t, path, audit.Options{}, audit.Record{Tool: "a"})
	text, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(path, []byte("\ufeff"+strings.ReplaceAll(string(text), "\n", "\r\n")), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	reader := audit.NewReader(path, audit.Filter{})
	defer reader.Close()
	if records := slices.Collect(reader.Records()); len(records) != 1 || reader.Damaged > 0 {
		t.Errorf("got %d records and %d damaged lines, want one record", len(records), reader.Damaged)
	}
}
