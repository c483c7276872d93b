package audit_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/toolbus-mcp/toolbus/guard/audit"
)

func Example() {
	dir, _ := os.MkdirTemp("", "audit")
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "audit.jsonl")

	calls, err := audit.Open(path, audit.Options{})
	if err != nil {
		log.Fatal(err)
	}
	calls.Write(audit.Record{Time: time.Now(), Tool: "ops__search", Decision: audit.Allow, Outcome: audit.OK, Duration: 3 * time.Millisecond})
	if err := calls.Close(); err != nil {
		log.Fatal(err)
	}

	reader := audit.NewReader(path, audit.Filter{Tool: "ops__*"})
	defer reader.Close()
	for _, s := range audit.Summarize(reader.Records()) {
		fmt.Println(s.Tool, s.Calls, s.P99)
	}
	if err := reader.Err(); err != nil {
		log.Fatal(err)
	}
	// Output: ops__search 1 3ms
}
