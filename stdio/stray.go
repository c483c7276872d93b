package stdio

import (
	"bytes"
	"errors"
	"log/slog"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/child"
	"github.com/toolbus-mcp/toolbus/internal/era/hop"
	"github.com/toolbus-mcp/toolbus/internal/wire/jsonrpc"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// strayLineBytes is how much of each line is logged.
const strayLineBytes = 200

// spaces is the white space of JSON within a line.
const spaces = " \t\r"

// A strayLog reports the lines of one server's output that are no MCP messages.
type strayLog struct {
	logger *slog.Logger
	count  hop.LogCount
}

func (s *strayLog) add(line []byte, why *mcp.Error) {
	counts, log := s.count.Add()
	if !log {
		return
	}
	attrs := []any{child.StrayLineKey, string(line[:min(len(line), strayLineBytes)]), "error", why.Message}
	s.logger.Warn("skipped a line of the server's output that is no MCP message", append(attrs, counts...)...)
}

// looksLikeRPC tells a faulty message from a line of the server's own log, which may be JSON too, and may have an "id".
func looksLikeRPC(line []byte) bool {
	return rawjson.Get(line, "jsonrpc") != nil || rawjson.Get(line, "result") != nil
}

// replyAfterText returns the reply that ends a line after text that was printed with
// no newline, or nil. The line as a whole was read as the invalid message whole.
//
// It takes no request or notification, since servers print the ones that they receive.
func replyAfterText(line []byte, whole *jsonrpc.Message, limits mcp.Limits) *jsonrpc.Message {
	start := lastObject(line)
	if start <= 0 {
		return nil
	}
	object := line[start:]
	var reply *jsonrpc.Message
	if errors.As(whole.Invalid.Cause, new(*mcp.TooLargeError)) { // The line is only a head. The call can still be failed.
		if !looksLikeRPC(object) {
			return nil
		}
		reply = jsonrpc.TooLarge(object, nil, limits)
		if reply.ID == nil {
			reply.ID = whole.ID // It came last.
		}
	} else if reply = jsonrpc.Parse(object, limits); reply.Invalid != nil {
		return nil
	}
	if reply.Method != "" || reply.ID == nil {
		return nil
	}
	return reply
}

// lastObject returns where the last JSON object in text starts, or -1, in linear time.
//
// It never picks what could be a value inside another object, even one that is not closed. An object
// that was cut off ends where a new one starts that JSON does not allow at that place.
func lastObject(text []byte) int {
	start, depth, quoted := -1, 0, false
	var previous byte // the last byte outside strings that is not a space
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '{' && startsAnew(text[i+1:], depth > 0, quoted, previous) {
			start = i
			depth = 0
			quoted = false
		}
		switch {
		case depth == 0 && i != start:
		case quoted && c == '\\' && !bytes.HasPrefix(text[i+1:], []byte("{")):
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{':
			depth++
		case c == '}':
			depth--
		}
		if !quoted && strings.IndexByte(spaces, c) < 0 {
			previous = c
		}
	}
	return start
}

// startsAnew reports whether the brace before rest opens an object that is no part of an earlier one.
func startsAnew(rest []byte, inObject, quoted bool, previous byte) bool {
	name, hasMember := bytes.CutPrefix(bytes.TrimLeft(rest, spaces), []byte(`"`))
	switch {
	case !hasMember:
		return false
	case quoted: // No letter can follow the quote that ends a string.
		return len(name) > 0 && 'a' <= name[0] && name[0] <= 'z'
	}
	return !inObject || strings.IndexByte(":,[", previous) < 0
}
