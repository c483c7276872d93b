package hop

import "sync/atomic"

// firstLogged is how many events are logged before only every tenfold count is.
const firstLogged = 10

// A LogCount bounds the logging of something that a server can do without end.
// The first ten are logged, then the 100th, the 1,000th and so on. It is safe for concurrent use.
type LogCount struct{ count atomic.Int64 }

// Add counts an event, and reports whether to log it. The attributes say how many there have been, once some go unlogged.
func (c *LogCount) Add() (attrs []any, log bool) {
	count := c.count.Add(1)
	if count < firstLogged {
		return nil, true
	}
	rest := count
	for rest%10 == 0 {
		rest /= 10
	}
	if rest != 1 {
		return nil, false
	}
	return []any{"skipped", count, "next_report_at", 10 * count}, true
}
