package audit_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/toolbus-mcp/toolbus/guard/audit"
)

func BenchmarkWrite(b *testing.B) {
	log := open(b, newPath(b), audit.Options{})
	for b.Loop() {
		log.Write(sample)
	}
	must(b, log.Close())
}

// BenchmarkWriteUnbatched is the least that a write for each call would cost: it has no lock and no rotation.
func BenchmarkWriteUnbatched(b *testing.B) {
	file, err := os.OpenFile(b.TempDir()+"/log", os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	must(b, err)
	defer file.Close()
	for b.Loop() {
		line, _ := sample.MarshalJSON()
		_, err = file.Write(append(line, '\n'))
	}
	must(b, err)
}

func BenchmarkSummarizeMillion(b *testing.B) {
	path := newPath(b)
	log, r := open(b, path, audit.Options{MaxBytes: 1 << 30}), sample
	for i := range 1_000_000 {
		r.Tool, r.Duration = fmt.Sprint("ops__tool_", i%200), time.Duration(i*7919%100_003)*time.Microsecond
		log.Write(r)
	}
	must(b, log.Close())
	for b.Loop() {
		reader := audit.NewReader(path, audit.Filter{})
		if sums := audit.Summarize(reader.Records()); len(sums) != 200 || sums[0].Calls != 5000 {
			b.Fatalf("got %+v", sums)
		}
		reader.Close()
	}
}
