// Package jsonrpc reads and writes JSON-RPC 2.0 messages as MCP restricts them:
// ids are strings or integers, and params and results are objects.
package jsonrpc

import (
	"bytes"
	"encoding/json"
	"strconv"
	"sync/atomic"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A Message is a request, a notification, a response or a batch of them.
type Message struct {
	ID     json.RawMessage // as the peer wrote it; nil on a notification
	Method string          // empty on a response
	Body   mcp.Object      // the params or the result, less _meta
	Meta   mcp.Object
	Error  *mcp.Error
	Batch  []*Message

	// Invalid says why the bytes were no valid message. Then only ID and Method
	// are set, and only where they could be read.
	Invalid *mcp.Error

	// Truncated is set with Invalid when the JSON stops before its end.
	Truncated bool
}

// IsRequest reports whether m is a request, which expects a response.
func (m *Message) IsRequest() bool {
	return m.Method != "" && m.ID != nil
}

// Fail returns the response that gives err to m.
func (m *Message) Fail(err *mcp.Error) *Message {
	return &Message{ID: m.ID, Error: err}
}

// Size returns about how many bytes m has, less the few around its members.
func (m *Message) Size() int {
	size := len(m.ID) + len(m.Method)
	for _, members := range [...]mcp.Object{m.Body, m.Meta} {
		for _, member := range members {
			size += len(member.Name) + len(member.Value) + len(`"":,`)
		}
	}
	if m.Error != nil {
		size += len(m.Error.Message) + len(m.Error.Data)
	}
	for _, part := range m.Batch {
		size += part.Size()
	}
	return size
}

// Append appends m as JSON that holds no line break, so that it can be framed by lines.
func (m *Message) Append(dst []byte) []byte {
	start := len(dst)
	dst = m.append(dst)
	// In valid JSON a line break can only be white space between tokens.
	for _, lineBreak := range []byte("\n\r") {
		for rest := dst[start:]; ; {
			i := bytes.IndexByte(rest, lineBreak)
			if i < 0 {
				break
			}
			rest[i], rest = ' ', rest[i:]
		}
	}
	return dst
}

func (m *Message) append(dst []byte) []byte {
	if m.Batch != nil {
		separator := byte('[')
		for _, part := range m.Batch {
			dst, separator = part.append(append(dst, separator)), ','
		}
		return append(dst, ']')
	}
	dst = append(dst, `{"jsonrpc":"2.0"`...)
	if m.ID != nil { // An id that is unknown is left out: the revisions that allow that refuse null.
		dst = append(append(dst, `,"id":`...), m.ID...)
	}
	switch {
	case m.Error != nil:
		dst = append(append(dst, `,"error":`...), encodeError(m.Error)...)
	case m.Method == "":
		dst = m.appendBody(append(dst, `,"result":`...))
	default:
		dst = rawjson.AppendQuote(append(dst, `,"method":`...), m.Method)
		if m.Body != nil || len(m.Meta) > 0 {
			dst = m.appendBody(append(dst, `,"params":`...))
		}
	}
	return append(dst, '}')
}

func (m *Message) appendBody(dst []byte) []byte {
	dst = m.Body.AppendJSON(dst)
	if len(m.Meta) == 0 {
		return dst
	}
	if dst = dst[:len(dst)-1]; len(m.Body) > 0 {
		dst = append(dst, ',')
	}
	return append(m.Meta.AppendJSON(append(dst, `"_meta":`...)), '}')
}

func encodeError(err *mcp.Error) []byte {
	data, invalid := rawjson.Marshal(err)
	if invalid != nil { // Data is a Handler's, and may not be JSON.
		return rawjson.MustMarshal(mcp.Error{Code: err.Code, Message: err.Message})
	}
	return data
}

var lastID atomic.Int64

// NewID returns an id that this process has not used.
func NewID() json.RawMessage {
	return strconv.AppendInt(nil, lastID.Add(1), 10)
}

// Key returns a map key for an id from [NewID] that a peer has sent back. Some turn 7 into "7".
func Key(id json.RawMessage) string {
	return string(bytes.Trim(id, `"`))
}
