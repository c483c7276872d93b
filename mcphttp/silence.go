package mcphttp

import (
	"context"
	"fmt"
	"io"
	"net/http/httptrace"
	"time"
)

// firstByteTime is how long a subscription may go without its first byte.
const firstByteTime = 20 * time.Second

var errSilent = fmt.Errorf("the server sent nothing of the subscription within %v; HTTP middleware or a proxy probably buffers its responses", firstByteTime)

// A silenceWatch ends a subscription whose stream never begins. A server acknowledges
// at once, but cannot tell that something on the way is holding its response back.
type silenceWatch struct {
	timer  *time.Timer
	cancel context.CancelCauseFunc
}

// watchSilence returns the context for the request. Only time spent
// waiting for a server counts, since the transport may stop for a login.
func watchSilence(ctx context.Context) (context.Context, *silenceWatch) {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(firstByteTime, func() { cancel(errSilent) })
	timer.Stop()
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		WroteHeaders:         func() { timer.Reset(firstByteTime) },
		GotFirstResponseByte: func() { timer.Stop() },
	})
	return ctx, &silenceWatch{timer, cancel}
}

// untilFirstByte goes on watching after the headers, which a compressor may send by themselves.
func (w *silenceWatch) untilFirstByte(body io.ReadCloser) io.ReadCloser {
	w.timer.Reset(firstByteTime)
	return &watchedBody{body, w.timer}
}

func (w *silenceWatch) end() {
	w.timer.Stop()
	w.cancel(nil)
}

type watchedBody struct {
	io.ReadCloser
	timer *time.Timer
}

func (b *watchedBody) Read(p []byte) (int, error) {
	defer b.timer.Stop()
	return b.ReadCloser.Read(p)
}
