package stdio

import (
	"bytes"
	"io"

	"github.com/toolbus-mcp/toolbus/internal/budget"
	"github.com/toolbus-mcp/toolbus/internal/wire/jsonrpc"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	chunkBytes = 32 << 10
	edgeBytes  = 2 << 10 // kept from each end of a line that is too long
)

// A lineReader reads messages, one a line. It never writes to a buffer twice,
// so messages can point into it for as long as they live, and are not copied.
type lineReader struct {
	r      io.Reader
	limits mcp.Limits
	meter  budget.Meter // covers a long line until the next is asked for, unless it is detached

	unread   []byte // its spare capacity is where the next read goes
	searched int    // how much of unread is known to hold no newline
	lastLong int    // the length of the last line that outgrew a chunk
	err      error
}

// hasLine reports whether next can return without waiting.
func (r *lineReader) hasLine() bool {
	i := bytes.IndexByte(r.unread[r.searched:], '\n')
	if i < 0 {
		r.searched = len(r.unread)
		return false
	}
	r.searched += i
	return true
}

// next returns the next line and its message, which is nil for a blank line.
func (r *lineReader) next() ([]byte, *jsonrpc.Message, error) {
	r.meter.Release()
	var head []byte // of a line that is skipped
	hasRoom := true
	for !r.hasLine() && r.err == nil {
		if len(r.unread) > r.limits.MessageBytes+len("\r") || (head != nil || !hasRoom) && len(r.unread) > chunkBytes/2 {
			if head == nil {
				head = bytes.Clone(r.unread[:min(edgeBytes, len(r.unread))])
			}
			r.unread = append(r.unread[:0], tail(r.unread)...)
			r.searched = len(r.unread)
		}
		if !r.fill() {
			hasRoom = false
		}
	}
	if len(r.unread) == 0 {
		return nil, nil, r.err
	}
	line := bytes.TrimSpace(r.unread[:r.searched])
	r.unread, r.searched = r.unread[min(r.searched+1, len(r.unread)):], 0
	if head != nil || len(line) > backlogBytes { // Or an idle reader would keep the large buffer alive.
		r.unread = append([]byte(nil), r.unread...)
	}
	if head == nil && len(line) > r.limits.MessageBytes {
		head = line[:min(edgeBytes, len(line))]
	}
	switch {
	case !hasRoom:
		return head, jsonrpc.Skipped(head, tail(line), budget.ErrFull), nil
	case head != nil:
		return head, jsonrpc.TooLarge(head, tail(line), r.limits), nil
	case len(line) == 0:
		return nil, nil, nil
	case len(line) > chunkBytes:
		r.lastLong = len(line)
	}
	return line, jsonrpc.Parse(line, r.limits), nil
}

// fill reads more, unless the budget of bytes has no room for that. It reports which.
func (r *lineReader) fill() bool {
	if len(r.unread) == cap(r.unread) {
		size := chunkBytes
		if len(r.unread) > chunkBytes/8 { // Or most of such lines would be cut by a chunk's end, and copied.
			size = 2 * chunkBytes
		}
		if len(r.unread) > chunkBytes/2 { // Long lines tend to come in runs of like size.
			widen(r.r)
			size = max(4*len(r.unread), min(r.lastLong, 4<<20)+chunkBytes)
			size = max(min(size, r.limits.MessageBytes+chunkBytes), len(r.unread)+chunkBytes)
			if r.meter.Cover(size) != nil {
				return false
			}
		}
		r.unread = append(make([]byte, 0, size), r.unread...)
	}
	var n int
	n, r.err = r.r.Read(r.unread[len(r.unread):cap(r.unread)])
	r.unread = r.unread[:len(r.unread)+n]
	return true
}

func tail(line []byte) []byte {
	return line[max(0, len(line)-edgeBytes):]
}
