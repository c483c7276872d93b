package cli

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/internal/child"
)

// A warningLog turns what is logged about one server into its warnings. It keeps the first few that differ.
type warningLog struct {
	mu    sync.Mutex
	lines []string
}

func (l *warningLog) logger() *slog.Logger {
	withoutTime := func(_ []string, attr slog.Attr) slog.Attr {
		if attr.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return attr
	}
	return slog.New(strayOutputHandler{slog.NewTextHandler(l, &slog.HandlerOptions{ReplaceAttr: withoutTime}), l})
}

// Write takes one record of a [slog.TextHandler].
func (l *warningLog) Write(record []byte) (int, error) {
	l.add(strings.TrimPrefix(strings.TrimSpace(string(record)), "level=WARN msg="))
	return len(record), nil
}

func (l *warningLog) add(line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.lines) < terminal.MaxExamples && !slices.Contains(l.lines, line) {
		l.lines = append(l.lines, line)
	}
}

func (l *warningLog) warnings() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.lines)
}

// A strayOutputHandler gives advice in place of each record about a line of stray output.
type strayOutputHandler struct {
	slog.Handler
	log *warningLog
}

func (h strayOutputHandler) Handle(ctx context.Context, r slog.Record) error {
	for attr := range r.Attrs {
		if attr.Key == child.StrayLineKey {
			h.log.add(fmt.Sprintf("stray output, which some hosts do not survive; have the server log to standard error: %q", attr.Value))
			return nil
		}
	}
	return h.Handler.Handle(ctx, r)
}

func (h strayOutputHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return strayOutputHandler{h.Handler.WithAttrs(attrs), h.log}
}
