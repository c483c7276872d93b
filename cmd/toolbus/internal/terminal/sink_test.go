package terminal

import (
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolbus-mcp/toolbus/hub"
)

func TestAServersScreenOutlastsABlockedFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, w := io.Pipe()
		screen := &Screen{Secrets: hub.NewSecrets(), out: &sink{file: w}}
		fork := screen.Fork()
		screen.DropWhenBlocked()
		start := time.Now()
		screen.Show("first")
		fork.Show("lost")
		screen.Show("lost")
		screen.Flush()
		if waited := time.Since(start); waited != writePatience {
			t.Errorf("waited %v", waited)
		}

		read := make(chan []byte)
		go func() {
			all, _ := io.ReadAll(r)
			read <- all
		}()
		synctest.Wait()
		screen.Show("last")
		w.Close()
		const want = "first\ntoolbus: dropped 10 bytes of this log, because nothing was reading it\nlast\n"
		if got := string(<-read); got != want {
			t.Errorf("got %q", got)
		}
	})
}
