package audit_test

import (
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gofrs/flock"

	"github.com/toolbus-mcp/toolbus/guard/audit"
)

func TestCallsWaitForASlowDiskPastOneMiB(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path, r := newPath(t), sample
		r.Tool = strings.Repeat("x", 1000)
		log := open(t, path, audit.Options{})
		defer log.Close()
		lock := flock.New(path + ".lock") // While it is held, a write to the file is slow.
		must(t, lock.Lock())
		defer lock.Close()

		written := 0
		for start := time.Now(); time.Since(start) == 0; written++ {
			if written > 2000 {
				t.Fatal("no call waited")
			}
			log.Write(r)
		}
		info, err := os.Stat(path)
		must(t, err)
		if got, _ := read(t, path); len(got) != written || info.Size() < 1<<20 || info.Size() > 1<<20+2<<10 {
			t.Errorf("after call %d waited, the file has %d records in %d bytes", written, len(got), info.Size())
		}
	})
}
