// Package audit keeps a log of calls, one JSON line each, and reads it back.
//
// Several processes may write and read one log at once. It is two files, PATH and
// the older PATH.1, which together stay within a set size.
package audit

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// A Record is one call, with all its rounds of questions.
type Record struct {
	Time      time.Time // when the call began; kept to the millisecond
	Caller    string
	Server    string
	Method    string
	Tool      string // SERVER__NAME, or SERVER__URI for a resource
	Decision  string
	Outcome   string
	Duration  time.Duration   // kept to the microsecond
	Arguments json.RawMessage // written only if [Options.Arguments] is set
	Cut       bool            // a value was too long, and only its start was kept

	// OriginalTool is Tool with the server's own name, if an override has renamed the tool.
	OriginalTool string

	// Script is the ID of the script's run that made the call, if one did.
	Script string
}

// The decisions: what the guards made of a call.
const (
	Allow    = "allow"
	Deny     = "deny"
	Approved = "approved"
	Declined = "declined"
	Refused  = "refused" // it needed approval, and its client could not be asked
	Withheld = "withheld"
	Limited  = "limited"
)

// Decisions returns every decision.
func Decisions() []string {
	return []string{Allow, Deny, Approved, Declined, Refused, Withheld, Limited}
}

// The outcomes: how a call ended.
const (
	OK        = "ok"
	Error     = "error"  // a result with isError
	Failed    = "failed" // a protocol error, or no answer
	Cancelled = "cancelled"
	Task      = "task" // it goes on as a task
	None      = "none" // it did not reach the server
)

const (
	version    = "1"
	timeLayout = "2006-01-02T15:04:05.000Z"
)

var (
	errDamaged = errors.New("audit: not a record")
	errNewer   = errors.New("audit: a record of a newer version")
)

// MarshalJSON returns the record's line, without the newline.
func (r Record) MarshalJSON() ([]byte, error) {
	return r.appendJSON(nil), nil
}

func (r *Record) appendJSON(b []byte) []byte {
	b = append(b, `{"v":`+version+`,"time":"`...)
	b = r.Time.UTC().AppendFormat(b, timeLayout)
	b = rawjson.AppendQuote(append(b, `","caller":`...), r.Caller)
	b = rawjson.AppendQuote(append(b, `,"server":`...), r.Server)
	b = rawjson.AppendQuote(append(b, `,"method":`...), r.Method)
	b = rawjson.AppendQuote(append(b, `,"tool":`...), r.Tool)
	if r.OriginalTool != "" {
		b = rawjson.AppendQuote(append(b, `,"originalTool":`...), r.OriginalTool)
	}
	if r.Script != "" {
		b = rawjson.AppendQuote(append(b, `,"script":`...), r.Script)
	}
	b = rawjson.AppendQuote(append(b, `,"decision":`...), r.Decision)
	b = rawjson.AppendQuote(append(b, `,"outcome":`...), r.Outcome)
	b = strconv.AppendFloat(append(b, `,"ms":`...), milliseconds(r.Duration), 'f', -1, 64)
	if len(r.Arguments) > 0 {
		b = append(append(b, `,"arguments":`...), r.Arguments...)
	}
	if r.Cut {
		b = append(b, `,"cut":true`...)
	}
	return append(b, '}')
}

func milliseconds(d time.Duration) float64 {
	return float64(max(d, 0).Microseconds()) / 1000
}

// UnmarshalJSON reads one line of a log. It ignores members that it does not know.
func (r *Record) UnmarshalJSON(line []byte) error {
	*r = Record{}
	var v []byte
	var dated, timed bool
	s := rawjson.Scan(line, rawjson.MaxDepth)
	for name := range s.Members() {
		switch value := s.Value(); name {
		case "v":
			v = value
		case "time":
			dated = r.Time.UnmarshalJSON(value) == nil
		case "caller":
			r.Caller = rawjson.String(value)
		case "server":
			r.Server = rawjson.String(value)
		case "method":
			r.Method = rawjson.String(value)
		case "tool":
			r.Tool = rawjson.String(value)
		case "originalTool":
			r.OriginalTool = rawjson.String(value)
		case "script":
			r.Script = rawjson.String(value)
		case "decision":
			r.Decision = rawjson.String(value)
		case "outcome":
			r.Outcome = rawjson.String(value)
		case "ms":
			r.Duration, timed = parseMilliseconds(value)
		case "arguments":
			r.Arguments = bytes.Clone(value)
		case "cut":
			r.Cut = string(value) == "true"
		}
	}
	switch {
	case s.End() > rawjson.RepeatedName:
		return errDamaged
	case string(v) != version && rawjson.Kind(v) == '0':
		return errNewer
	case string(v) != version || !dated || !timed:
		return errDamaged
	}
	return nil
}

func parseMilliseconds(value []byte) (time.Duration, bool) {
	const longest = 1e12 // Thirty years; a Duration overflows at 290.
	ms, err := strconv.ParseFloat(string(value), 64)
	return time.Duration(ms*1000+0.5) * time.Microsecond, err == nil && 0 <= ms && ms <= longest
}
