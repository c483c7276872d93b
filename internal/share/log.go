package share

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/setting"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// quietTime is how long a limit must go without being hit before it is logged again.
const quietTime = 10 * time.Minute

// A Log tells the operator that a limit was hit, once for each run of hits. It is safe for concurrent use.
type Log struct {
	logger *slog.Logger

	mu      sync.Mutex
	lastHit map[string]time.Time // by name
}

// NewLog returns a Log that writes to logger, or to [slog.Default] if that is nil.
func NewLog(logger *slog.Logger) *Log {
	return &Log{logger: logger, lastHit: map[string]time.Time{}}
}

// Hit notes that the caller of ctx has met a limit. The name is that of its setting, if it has one,
// and must not come from a peer. Attrs are as for [slog.Logger.Warn]. Hit may block on the logger.
func (l *Log) Hit(ctx context.Context, name string, attrs ...any) {
	now := time.Now()
	l.mu.Lock()
	last := l.lastHit[name]
	l.lastHit[name] = now
	l.mu.Unlock()
	if now.Sub(last) < quietTime {
		return
	}
	logger := cmp.Or(l.logger, slog.Default()).With("limit", setting.Label(name)).With(attrs...)
	logger.WarnContext(ctx, "a limit was reached", "caller", mcp.CallerFrom(ctx).Subject)
}
