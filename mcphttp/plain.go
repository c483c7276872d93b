package mcphttp

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/wire/jsonrpc"
	"github.com/toolbus-mcp/toolbus/internal/wire/scratch"
)

var (
	jsonType = []string{contentJSON}

	// gap marks the place of a large value in a message. JSON cannot have this byte.
	gap = json.RawMessage{0}
)

// writePlain writes a whole response whose body is msg.
func writePlain(ctx context.Context, w http.ResponseWriter, status int, msg *jsonrpc.Message) {
	msg, large := withoutLarge(msg)
	buffer := scratch.Get()
	defer buffer.Release()
	buffer.Bytes = msg.Append(buffer.Bytes)
	body := buffer.Bytes
	size := len(body)
	for _, value := range large {
		size += len(value) - len(gap)
	}

	h := w.Header()
	h["Content-Type"] = jsonType
	h["Content-Length"] = []string{strconv.Itoa(size)}
	h["Date"] = date()
	if size > slowBytes { // Less fits in the socket's buffer.
		http.NewResponseController(w).SetWriteDeadline(deadline(size))
	}
	if size > bufferedBytes && size <= slowBytes {
		defer joinWrites(ctx, w)()
	}
	w.WriteHeader(status)
	for _, value := range large {
		before, after, _ := bytes.Cut(body, gap)
		w.Write(before)
		w.Write(value)
		body = after
	}
	w.Write(body)
}

// withoutLarge returns msg with a gap in place of each large member of its result, and those values in order.
// They are written from where they are, since their copy would need a buffer that is too large to keep.
func withoutLarge(msg *jsonrpc.Message) (*jsonrpc.Message, []json.RawMessage) {
	if msg.Error != nil || msg.Size() <= scratch.MaxBytes {
		return msg, nil
	}
	rest := *msg
	rest.Body = slices.Clone(msg.Body)
	var large []json.RawMessage
	for i, member := range rest.Body {
		if len(member.Value) > scratch.MaxBytes {
			large = append(large, member.Value)
			rest.Body[i].Value = gap
		}
	}
	return &rest, large
}

type dateHeader struct {
	second int64
	value  []string
}

var lastDate atomic.Pointer[dateHeader]

// date returns the Date header, which net/http would format anew for each response.
func date() []string {
	now, last := time.Now(), lastDate.Load()
	if last == nil || last.second != now.Unix() {
		last = &dateHeader{now.Unix(), []string{now.UTC().Format(http.TimeFormat)}}
		lastDate.Store(last)
	}
	return last.value
}
