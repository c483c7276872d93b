package modelhttp

import (
	"bytes"
	"iter"
	"slices"

	"github.com/toolbus-mcp/toolbus/host"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// An Encoding is a way to write messages. It is the key of a transcript in a request's Memo.
type Encoding struct {
	Format   string // of the messages that keep their Native
	TextOnly bool   // notes stand in for images
}

// A transcript is the start of a conversation, up to a message of the model, as earlier requests had it.
// It only grows, since a transport may still be reading it for a request that has ended.
type transcript struct {
	messages []host.Message
	json     []byte // elements of an array, with commas only between them
}

// take gives the caller alone the request's transcript, or an empty one if that is not how its messages start.
func take(req *host.Request, encoding Encoding) transcript {
	if req.Memo == nil {
		return transcript{}
	}
	kept, _ := req.Memo.LoadAndDelete(encoding)
	t, _ := kept.(transcript)
	if n := len(t.messages); n > len(req.Messages) || !slices.EqualFunc(t.messages, req.Messages[:n], sameMessage) {
		return transcript{}
	}
	return t
}

// sameMessage need not read the content, because a message never changes.
func sameMessage(a, b host.Message) bool {
	return a.Role == b.Role && a.Format == b.Format &&
		same(a.Content, b.Content) && same(a.Results, b.Results) && same(a.Calls, b.Calls) && same(a.Native, b.Native)
}

func same[T any](a, b []T) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }

// History adds the messages that an earlier request has written, and yields the rest for the caller to write.
// The caller may hold nothing back past a message of the model.
func (b *Body) History(req *host.Request, encoding Encoding) iter.Seq[host.Message] {
	return func(yield func(host.Message) bool) {
		t := take(req, encoding)
		known := len(t.messages)
		if len(t.json) > 0 {
			b.written = [][]byte{b.Next("").buf, t.json}
		} else {
			b.written = [][]byte{b.buf}
		}
		b.buf = make([]byte, 0, messagesSize(req.Messages[known:]))

		settled, settledBytes := known, 0
		for place, m := range portable(req.Messages, encoding.Format) {
			if place < known {
				continue
			}
			if !yield(m) {
				return
			}
			if m.Role == mcp.Assistant {
				settled, settledBytes = place+1, len(b.buf)
			}
		}
		if req.Memo != nil {
			t.messages = append(t.messages, req.Messages[known:settled]...)
			t.json = bytes.TrimPrefix(append(t.json, b.buf[:settledBytes]...), []byte(","))
			req.Memo.Store(encoding, t)
		}
	}
}
