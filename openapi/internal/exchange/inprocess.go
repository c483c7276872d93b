package exchange

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"runtime/debug"
	"strconv"
)

// maxBuffered is how much of a response is held before it becomes a stream, so that the reader's limits apply.
const maxBuffered = 64 << 10

var errAborted = errors.New("the API's handler panicked")

// InProcess returns a transport that calls h, with no socket. The handler gets the values of the request's context,
// and so the caller. A panic is logged, and is an error of that one request.
func InProcess(h http.Handler, logger *slog.Logger) http.RoundTripper { return inProcess{h, logger} }

type inProcess struct {
	handler http.Handler
	logger  *slog.Logger // nil means [slog.Default]
}

func (t inProcess) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := context.Cause(req.Context()); err != nil {
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, err
	}
	if trace := httptrace.ContextClientTrace(req.Context()); trace != nil && trace.WroteHeaders != nil {
		trace.WroteHeaders()
	}
	w := &responseWriter{header: http.Header{}, ready: make(chan error, 1)}
	w.response = http.Response{Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Request: req}
	w.ctx, w.cancel = context.WithCancel(req.Context())
	go w.serve(t.handler, asReceived(serverContext{w.ctx}, req), cmp.Or(t.logger, slog.Default()))
	select {
	case err := <-w.ready:
		if err != nil {
			return nil, err
		}
		return &w.response, nil
	case <-req.Context().Done():
		return nil, context.Cause(req.Context())
	}
}

// A serverContext hides the values that belong to another request. Our trace would take the handler's own requests
// for ours. And if the MCP endpoint is behind the chi router too, chi would route by that request's method and path.
type serverContext struct{ context.Context }

func (c serverContext) Value(key any) any {
	if name, ok := key.(fmt.Stringer); ok && name.String() == "chi context value RouteContext" {
		return nil
	}
	value := c.Context.Value(key)
	if _, isTrace := value.(*httptrace.ClientTrace); isTrace {
		return nil
	}
	return value
}

// asReceived returns a client's request as a server would hand it over.
func asReceived(ctx context.Context, sent *http.Request) *http.Request {
	req := sent.WithContext(ctx)
	req.URL = &url.URL{Path: cmp.Or(sent.URL.Path, "/"), RawPath: sent.URL.RawPath, RawQuery: sent.URL.RawQuery}
	req.RequestURI = req.URL.RequestURI()
	req.Host = cmp.Or(sent.Host, sent.URL.Host)
	req.Proto, req.ProtoMajor, req.ProtoMinor = "HTTP/1.1", 1, 1
	req.RemoteAddr = "192.0.2.1:0" // for documentation, so that it parses and earns none of loopback's trust
	req.Header = make(http.Header, len(sent.Header))
	for name, values := range sent.Header {
		req.Header[http.CanonicalHeaderKey(name)] = append([]string(nil), values...)
	}
	if req.GetBody = nil; req.Body == nil {
		req.Body = http.NoBody
	}
	return req
}

// A responseWriter hands over a short response whole, and any other through a pipe.
type responseWriter struct {
	ctx    context.Context // ends when the handler returns, or nobody reads
	cancel context.CancelFunc

	header   http.Header
	buffer   []byte
	pipe     *io.PipeWriter // not nil once the response has been handed over
	response http.Response
	ready    chan error
}

func (w *responseWriter) serve(h http.Handler, req *http.Request, logger *slog.Logger) {
	err, body := errAborted, req.Body
	defer func() {
		if cause := recover(); cause != nil && cause != http.ErrAbortHandler {
			logger.Error("an API's handler panicked", "method", req.Method, "panic", cause, "stack", string(debug.Stack()))
		}
		body.Close()
		w.finish(err)
		w.cancel()
	}()
	h.ServeHTTP(w, req)
	err = nil
}

func (w *responseWriter) finish(err error) {
	err = cmp.Or(err, context.Cause(w.ctx)) // A handler that was told to stop has not written it all.
	switch {
	case w.pipe != nil:
		w.pipe.CloseWithError(err)
	case err != nil:
		w.ready <- err
	default:
		w.handOver(io.NopCloser(bytes.NewReader(w.buffer)), int64(len(w.buffer)))
	}
}

func (w *responseWriter) handOver(body io.ReadCloser, size int64) {
	w.WriteHeader(http.StatusOK)
	if _, ok := w.response.Header["Content-Type"]; !ok && len(w.buffer) > 0 {
		w.response.Header.Set("Content-Type", http.DetectContentType(w.buffer))
	}
	w.response.Body, w.response.ContentLength = body, size
	w.ready <- nil
}

func (w *responseWriter) Header() http.Header { return w.header }

func (w *responseWriter) WriteHeader(status int) {
	if w.response.StatusCode == 0 && status >= http.StatusOK {
		w.response.StatusCode, w.response.Header = status, w.header.Clone()
		w.response.Status = strconv.Itoa(status) + " " + http.StatusText(status)
	}
}

func (w *responseWriter) Write(data []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	switch status := w.response.StatusCode; {
	case status == http.StatusNoContent || status == http.StatusNotModified:
		return 0, http.ErrBodyNotAllowed
	case w.response.Request.Method == http.MethodHead:
		return len(data), nil
	case w.pipe != nil:
		return w.pipe.Write(data)
	}
	fits := min(len(data), maxBuffered-len(w.buffer))
	if w.buffer = append(w.buffer, data[:fits]...); fits == len(data) {
		return fits, nil
	}
	w.Flush()
	n, err := w.pipe.Write(data[fits:])
	return fits + n, err
}

// Flush implements [http.Flusher].
func (w *responseWriter) Flush() {
	if w.pipe != nil {
		return
	}
	reader, writer := io.Pipe()
	w.pipe = writer
	context.AfterFunc(w.ctx, func() { writer.CloseWithError(context.Cause(w.ctx)) })
	w.handOver(streamedBody{io.MultiReader(bytes.NewReader(w.buffer), reader), w.cancel}, -1)
}

type streamedBody struct {
	io.Reader
	stop context.CancelFunc
}

func (b streamedBody) Close() error {
	b.stop()
	return nil
}
