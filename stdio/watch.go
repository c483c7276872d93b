package stdio

import (
	"context"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/child"
	"github.com/toolbus-mcp/toolbus/internal/era"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	watchInterval = time.Second
	settleTime    = 500 * time.Millisecond // for which a changed program must stay the same
	maxSettleWait = 5 * time.Second        // after which a request goes to the old program
)

// A watchedConn restarts its server when the program changes on disk.
type watchedConn struct {
	*era.Conn
	stamp   func() string
	running chan string // holds the stamp of the program in use, and is the lock on it
	stop    context.CancelFunc
}

func watch(conn *era.Conn, stamp func() string) *watchedConn {
	ctx, stop := context.WithCancel(context.Background())
	w := &watchedConn{Conn: conn, stamp: stamp, running: make(chan string, 1), stop: stop}
	w.running <- stamp()
	go func() {
		for pause(ctx, watchInterval) {
			w.check(ctx)
		}
	}()
	return w
}

// ServeMCP looks at the program first, so that a request right after a build gets the new one.
func (w *watchedConn) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	if ctx.Err() == nil {
		limited, cancel := context.WithTimeout(ctx, maxSettleWait)
		w.check(limited)
		cancel()
	}
	return w.Conn.ServeMCP(ctx, req)
}

// check restarts the server if its program has changed. It waits for one that is still being written.
func (w *watchedConn) check(ctx context.Context) {
	var running string
	select {
	case running = <-w.running:
		defer func() { w.running <- running }()
	case <-ctx.Done():
		return
	}
	for seen := w.stamp(); child.ProgramChanged(running, seen) && pause(ctx, settleTime); {
		now := w.stamp()
		if now == seen {
			running = now
			w.Restart()
		}
		seen = now
	}
}

func (w *watchedConn) Close() error {
	w.stop()
	return w.Conn.Close()
}

// pause waits for d, and reports whether ctx lasted that long.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
