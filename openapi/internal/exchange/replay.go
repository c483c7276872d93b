package exchange

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
)

var errReset = errors.New("the server dropped the request")

// A wire watches what the transport does with a call.
type wire struct {
	trace   httptrace.ClientTrace
	wasSent atomic.Bool

	// of the latest attempt
	awaitsHTTP2 atomic.Bool // It has an HTTP/2 connection, and no response has begun.
	wasWritten  atomic.Bool
}

// watch returns the context for a call. Over HTTP/2, net/http sends any request again after some
// resets of its stream, and has no setting against it. A call that is not safe is cancelled then.
func (w *wire) watch(ctx context.Context, method string, cancel context.CancelCauseFunc) context.Context {
	w.trace.WroteHeaders = func() {
		w.wasSent.Store(true)
		w.wasWritten.Store(true)
	}
	if !isSafe(method) {
		w.trace.GotFirstResponseByte = func() { w.awaitsHTTP2.Store(false) }
		w.trace.GotConn = func(info httptrace.GotConnInfo) {
			if w.awaitsHTTP2.Load() && w.wasWritten.Load() {
				cancel(errReset)
			}
			secure, ok := info.Conn.(*tls.Conn)
			w.awaitsHTTP2.Store(ok && secure.ConnectionState().NegotiatedProtocol == "h2")
			w.wasWritten.Store(false)
		}
	}
	return httptrace.WithClientTrace(ctx, &w.trace)
}

// preventReplay respells the headers that make net/http send any request again when an HTTP/1 connection breaks.
// It looks only for their canonical names, while to a server the case is all the same.
func preventReplay(header http.Header) {
	for _, name := range [...]string{"Idempotency-Key", "X-Idempotency-Key"} {
		if values, ok := header[name]; ok {
			delete(header, name)
			header[strings.ToLower(name)] = values
		}
	}
}
