package console

import (
	"slices"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/guard/audit"
)

// maxCalls is how many of the latest calls are kept. The page keeps as many.
const maxCalls = 5000

type loggedCall struct {
	Number    int       `json:"number"` // counts from 1
	Time      time.Time `json:"time"`
	Caller    string    `json:"caller"`
	Server    string    `json:"server"`
	Tool      string    `json:"tool"`
	Script    string    `json:"script,omitzero"`
	Decision  string    `json:"decision"`
	Outcome   string    `json:"outcome"`
	Millis    float64   `json:"ms"`
	Arguments string    `json:"arguments,omitzero"`
	Reason    string    `json:"reason,omitzero"` // if it failed in this process
}

// A callLog is the end of the audit log, which every toolbus of the user writes. It is read only while a page asks.
type callLog struct {
	mu      sync.Mutex
	reader  *audit.Reader // nil if there is no log
	reasons *reasons
	latest  []loggedCall
	count   int
}

func (l *callLog) open(path string, why *reasons) {
	l.reasons = why
	if path != "" {
		l.reader = audit.NewReader(path, audit.Filter{})
	}
}

func (l *callLog) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.reader != nil {
		l.reader.Close()
		l.reader = nil
	}
}

// after returns the calls that are kept and have a higher number.
func (l *callLog) after(number int) ([]loggedCall, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.reader == nil {
		return nil, nil
	}
	for r := range l.reader.Records() {
		l.count++
		call := loggedCall{l.count, r.Time, r.Caller, r.Server, r.Tool, r.Script, r.Decision, r.Outcome, float64(r.Duration.Microseconds()) / 1000, string(r.Arguments), l.reasons.of(r)}
		if l.latest = append(l.latest, call); len(l.latest) > maxCalls {
			l.latest = l.latest[1:]
		}
	}
	fresh := min(max(l.count-number, 0), len(l.latest))
	return slices.Clone(l.latest[len(l.latest)-fresh:]), l.reader.Err()
}
