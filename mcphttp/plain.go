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

// largeBytes is the size from which copying a value costs more than another write.
const largeBytes = 256 << 10

var (
	bodies   scratch.Pool
	jsonType = []string{contentJSON}

	// gap marks the place of a large value in a message. JSON cannot have this byte.
	gap = json.RawMessage{0}
)

// writePlain writes a whole response whose body is msg.
func writePlain(ctx context.Context, w http.ResponseWriter, status int, msg *jsonrpc.Message) {
	msg, large := withoutLarge(msg)
	buffer := bodies.Get()
	defer buffer.Release()
	buffer.Set(msg.Append(buffer.Bytes()))
	body := buffer.Bytes()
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
// Those are written from where they are.
func withoutLarge(msg *jsonrpc.Message) (*jsonrpc.Message, []json.RawMessage) {
	if msg.Error != nil || msg.Size() <= largeBytes {
		return msg, nil
	}
	rest := *msg
	rest.Body = slices.Clone(msg.Body)
	var large []json.RawMessage
	for i, member := range rest.Body {
		if len(member.Value) > largeBytes {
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
