package keeper

import (
	"bytes"
	"io"
	"net"
	"sync"
)

// logBacklog is how many writes wait for a client that reads slowly. Later ones are dropped, so that the server never blocks.
const logBacklog = 256

// A Log passes what is written to it on to the clients that have asked for it. It stores nothing. The zero value is ready.
type Log struct {
	mu      sync.Mutex
	readers map[chan []byte]struct{}
}

func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for reader := range l.readers {
		select {
		case reader <- bytes.Clone(p):
		default:
		}
	}
	return len(p), nil
}

// copyTo greets a client, and sends it the log until it closes its half of the connection.
func (l *Log) copyTo(conn net.Conn, status Status) {
	queue := make(chan []byte, logBacklog)
	l.mu.Lock()
	if l.readers == nil {
		l.readers = map[chan []byte]struct{}{}
	}
	l.readers[queue] = struct{}{}
	l.mu.Unlock()

	go func() {
		io.Copy(io.Discard, conn)
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.readers, queue)
		close(queue)
	}()
	writeLine(conn, status)
	for text := range queue {
		conn.Write(text)
	}
}
