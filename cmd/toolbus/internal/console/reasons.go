package console

import (
	"context"
	"strings"
	"sync"

	"github.com/toolbus-mcp/toolbus/guard/audit"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// reasons says why the latest calls of this process failed. That is kept only
// here, in memory: it is a server's text, and the audit log records no results.
type reasons struct {
	mu    sync.Mutex
	texts map[lineKey]string
	order []lineKey // the oldest first
}

// A lineKey tells a call from others by what its line in the audit log keeps.
type lineKey struct {
	caller, server string
	unixMillis     int64
	micros         int64 // that it took
}

func keyOf(r audit.Record) lineKey {
	return lineKey{r.Caller, r.Server, r.Time.UnixMilli(), r.Duration.Microseconds()}
}

func (s *reasons) add(line lineKey, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.texts == nil {
		s.texts = map[lineKey]string{}
	}
	s.texts[line] = text
	if s.order = append(s.order, line); len(s.order) > maxCalls {
		delete(s.texts, s.order[0])
		s.order = s.order[1:]
	}
}

func (s *reasons) of(r audit.Record) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.texts[keyOf(r)]
}

// roundKey is the context's key for the *runningCall of a round.
type roundKey struct{}

// Logged must hear each record of the guard, with its context, for a failed call to be shown with its reason.
func (r *Running) Logged(ctx context.Context, record audit.Record) {
	if call, ok := ctx.Value(roundKey{}).(*runningCall); ok && record.Outcome != audit.OK {
		call.line = new(keyOf(record))
	}
}

// failureOf returns what a caller was told of a failure, and "" if there was none.
func failureOf(res *mcp.Result, err error) string {
	if err != nil {
		return err.Error()
	}
	if res == nil || rawjson.Kind(res.Fields.Get("isError")) != 't' {
		return ""
	}
	for part := range rawjson.Elements(res.Fields.Get("content")) {
		if text := strings.TrimSpace(rawjson.String(rawjson.Get(part, "text"))); text != "" {
			return text
		}
	}
	return ""
}
