package keeper

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"sync"

	"github.com/toolbus-mcp/toolbus/mcp"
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

// Logger returns a logger that writes to l, for the clients' own loggers to repeat. Those choose the levels, and hide secrets.
func (l *Log) Logger() *slog.Logger {
	return slog.New(slog.NewJSONHandler(l, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

// replay gives logger the records that a [Log.Logger] wrote, until r ends.
func replay(r io.Reader, logger *slog.Logger) {
	records := json.NewDecoder(r)
	for {
		var raw json.RawMessage
		if records.Decode(&raw) != nil {
			return
		}
		record := mcp.Split(raw)
		var level slog.Level
		level.UnmarshalJSON(record.Get(slog.LevelKey))
		var attrs []slog.Attr
		for _, member := range record.Without(slog.TimeKey).Without(slog.LevelKey).Without(slog.MessageKey) {
			var value any
			json.Unmarshal(member.Value, &value)
			attrs = append(attrs, slog.Any(member.Name, value))
		}
		logger.LogAttrs(context.Background(), level, record.Text(slog.MessageKey), attrs...)
	}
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
