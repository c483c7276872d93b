package audit_test

import (
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/guard/audit"
)

func recordLine(r audit.Record) string {
	line, _ := r.MarshalJSON()
	return string(line) + "\n"
}

func appendText(t *testing.T, path, text string) {
	t.Helper()
	old, _ := os.ReadFile(path) // It may not exist yet.
	if err := os.WriteFile(path, append(old, text...), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestLastAgreesWithReadingForward(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	someLine := func() string {
		line := recordLine(audit.Record{
			Time:     time.Unix(random.Int64N(100), 0),
			Tool:     pick("a", "b") + strconv.Itoa(random.Int()),
			Caller:   pick("ann", "bob"),
			Decision: pick(audit.Allow, audit.Deny),
			Server:   strings.Repeat("s", random.IntN(1<<random.IntN(19))), // Some span blocks, and some are too long.
		})
		return pick(line, line, line, line, line[:len(line)-1]+"\r\n", line[:20], "\n", "junk\n", `{"v":2}`+"\n")
	}
	filters := []audit.Filter{{}, {Tool: "a*"}, {Caller: "ann"}, {Decision: audit.Deny}, {Since: time.Unix(50, 0)}}
	for round := range 150 {
		path := t.TempDir() + "/audit.jsonl"
		for _, name := range []string{path + ".1", path} {
			var text strings.Builder
			for range random.IntN(20) {
				text.WriteString(someLine())
			}
			if random.IntN(6) > 0 {
				appendText(t, name, text.String())
			}
		}
		filter, n := filters[round%len(filters)], random.IntN(16)
		forward, backward := audit.NewReader(path, filter), audit.NewReader(path, filter)
		all := slices.Collect(forward.Records())
		got, want := backward.Last(n), all[max(len(all)-n, 0):]
		if !slices.EqualFunc(got, want, func(a, b audit.Record) bool { return reflect.DeepEqual(a, b) }) || backward.Err() != nil {
			t.Fatalf("round %d: the last %d differ: got %d records, want %d (error %v)", round, n, len(got), len(want), backward.Err())
		}
		if n > len(all) && (backward.Damaged != forward.Damaged || backward.Newer != forward.Newer) {
			t.Fatalf("round %d: %d damaged and %d newer, want %d and %d", round, backward.Damaged, backward.Newer, forward.Damaged, forward.Newer)
		}
		appendText(t, path, someLine()+someLine())
		if !reflect.DeepEqual(slices.Collect(backward.Records()), slices.Collect(forward.Records())) {
			t.Fatalf("round %d: the readers differ on what came next", round)
		}
		forward.Close()
		backward.Close()
	}
}

func TestLastReadsNoFurtherBackThanItMust(t *testing.T) {
	path := t.TempDir() + "/audit.jsonl"
	appendText(t, path+".1", "junk")
	appendText(t, path, "junk\n"+recordLine(audit.Record{Tool: "a"})+"junk\n"+recordLine(audit.Record{Tool: "b"}))
	reader := audit.NewReader(path, audit.Filter{})
	defer reader.Close()
	if got := reader.Last(2); len(got) != 2 || reader.Damaged != 1 {
		t.Errorf("got %v and %d damaged lines, want two records and the one line between them", got, reader.Damaged)
	}
}

func FuzzLast(f *testing.F) {
	line := recordLine(sample)
	f.Add(line+"\r\n"+line[:20], "junk\n"+line+line[:len(line)-1], uint8(2))
	folder := f.TempDir()
	f.Fuzz(func(t *testing.T, older, newer string, n uint8) {
		path := folder + "/audit.jsonl"
		must(t, os.WriteFile(path+".1", []byte(older), 0o600))
		must(t, os.WriteFile(path, []byte(newer), 0o600))
		forward := audit.NewReader(path, audit.Filter{})
		defer forward.Close()
		backward := audit.NewReader(path, audit.Filter{})
		defer backward.Close()
		all := slices.Collect(forward.Records())
		want := all[max(len(all)-int(n), 0):]
		if got := backward.Last(int(n)); !slices.EqualFunc(got, want, func(a, b audit.Record) bool { return reflect.DeepEqual(a, b) }) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}
