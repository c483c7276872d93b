package mcphttp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/toolbus-mcp/toolbus/internal/budget"
	"github.com/toolbus-mcp/toolbus/internal/era/hop"
	"github.com/toolbus-mcp/toolbus/internal/httpclient"
	"github.com/toolbus-mcp/toolbus/internal/wire/jsonrpc"
	"github.com/toolbus-mcp/toolbus/internal/wire/sse"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A StatusError is an HTTP response that carried no MCP message, such as a 401.
type StatusError struct {
	URL        string // without its user and query
	StatusCode int
	Body       string // the start of it

	reason *mcp.Error // the JSON-RPC error in the body, if there was one
	id     []byte     // of the request that reason names, if it does
}

func (e *StatusError) Error() string {
	text := fmt.Sprintf("%s answered %d %s", e.URL, e.StatusCode, http.StatusText(e.StatusCode))
	if e.Body != "" {
		text += ": " + e.explanation()
	}
	return text
}

// explanation returns the description in an OAuth error (RFC 6749), or else the body as it is.
func (e *StatusError) explanation() string {
	var oauth struct {
		Description string `json:"error_description"`
	}
	if json.Unmarshal([]byte(e.Body), &oauth) != nil || oauth.Description == "" {
		return e.Body
	}
	// Decoding must not turn an escape into a control character for a terminal.
	if strings.ContainsFunc(oauth.Description, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return e.Body
	}
	return oauth.Description
}

// Is marks the statuses that may only mean that the server is of another era. The others are about the caller.
func (e *StatusError) Is(target error) bool {
	switch e.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusProxyAuthRequired, http.StatusTooManyRequests:
		return false
	}
	return target == hop.ErrRefused
}

// An AuthError is how a [Dialer]'s transport says that it could not get the
// credentials for a request, which therefore has not run. Any other error from
// a transport that has sent a request counts as [mcp.ErrInterrupted].
type AuthError struct{ Err error }

func (e *AuthError) Error() string { return e.Err.Error() }

// Unwrap returns the cause.
func (e *AuthError) Unwrap() error { return e.Err }

// An endpoint makes HTTP requests to one URL, and reads the messages in their responses.
type endpoint struct {
	client  *http.Client
	url     *url.URL
	header  http.Header // with canonical names
	options mcp.DialOptions
}

var (
	acceptEither = []string{contentJSON + ", " + sse.ContentType}
	acceptStream = []string{sse.ContentType}
)

// newRequest returns a request with msg as its body, if that is not nil. It keeps header, which may be nil, and adds to it.
func (e endpoint) newRequest(ctx context.Context, method string, header http.Header, msg *jsonrpc.Message) (*http.Request, error) {
	var body io.Reader
	if msg != nil {
		const framing = 96
		data := msg.Append(make([]byte, 0, msg.Size()+framing))
		e.trace(true, data)
		body = bytes.NewReader(data)
	}
	req, err := http.NewRequestWithContext(ctx, method, "", body) // The URL is not parsed anew for each.
	if err != nil {
		return nil, err
	}
	*req.URL = *e.url
	req.URL.Host = strings.TrimSuffix(e.url.Host, ":")
	req.Host = req.URL.Host
	if header != nil {
		req.Header = header
	}
	for name, values := range e.header {
		if req.Header[name] == nil {
			req.Header[name] = values
		}
	}
	req.Header["Accept"] = acceptEither
	if msg != nil {
		req.Header["Content-Type"] = jsonType
	} else if method == http.MethodGet {
		req.Header["Accept"] = acceptStream
	}
	return req, nil
}

// do sends what [endpoint.newRequest] makes. A status other than 2xx is a [*StatusError].
func (e endpoint) do(ctx context.Context, method string, header http.Header, msg *jsonrpc.Message) (*http.Response, error) {
	var sent atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { sent.Store(true) }})
	req, err := e.newRequest(ctx, method, header, msg)
	if err != nil {
		return nil, err
	}
	resp, err := e.client.Do(req)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // The wrapper quotes the whole URL.
	}
	_, isAuth := errors.AsType[*AuthError](err)
	switch {
	case err == nil && resp.StatusCode/100 == 2:
		return resp, nil
	case err == nil:
		return nil, interruptedIfUnsure(msg, e.statusError(resp))
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case isAuth:
		return nil, err
	case sent.Load() && !errors.Is(err, errRedirect):
		return nil, hop.Interrupted{Cause: fmt.Errorf("%s: %w", display(e.url), err)}
	}
	return nil, fmt.Errorf("cannot reach %s: %w", display(e.url), httpclient.Explain(err))
}

func (e endpoint) statusError(resp *http.Response) *StatusError {
	defer resp.Body.Close()
	failure := &StatusError{URL: display(e.url), StatusCode: resp.StatusCode}
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10))
	e.trace(false, body)
	if msg := jsonrpc.Parse(body, e.options.Limits); msg.Error != nil {
		failure.reason, failure.id, failure.Body = msg.Error, msg.ID, msg.Error.Message
	} else if mediaType(resp.Header) != "text/html" {
		failure.Body = strings.Join(strings.Fields(string(body)), " ")
	}
	failure.Body = fmt.Sprintf("%.300s", failure.Body)
	return failure
}

// interruptedIfUnsure adds [mcp.ErrInterrupted] to a status that leaves open whether a tool ran:
// a success with no reply in it, or a bare 5xx, which is how a proxy reports a server that died.
func interruptedIfUnsure(req *jsonrpc.Message, err error) error {
	status, ok := errors.AsType[*StatusError](err)
	if !ok || req == nil || req.Method != mcp.MethodCallTool || status.reason != nil {
		return err
	}
	if class := status.StatusCode / 100; class == 2 || class == 5 {
		return fmt.Errorf("%w: %w", mcp.ErrInterrupted, err)
	}
	return err
}

// message reads a body that is one JSON message.
func (e endpoint) message(ctx context.Context, resp *http.Response) (*jsonrpc.Message, error) {
	defer resp.Body.Close()
	meter := budget.Meter{Context: ctx, Kind: budget.Upstream}
	body, hold, err := readBody(resp.Body, resp.ContentLength, e.options.Limits.MessageBytes, meter)
	defer hold.Release()
	switch {
	case errors.Is(err, budget.ErrFull):
		return jsonrpc.Skipped(nil, nil, budget.ErrFull), nil
	case errors.Is(err, errTooLarge):
		return jsonrpc.TooLarge(body, nil, e.options.Limits), nil
	case err != nil:
		return nil, hop.Interrupted{Cause: err}
	}
	e.trace(false, body)
	msg := jsonrpc.Parse(body, e.options.Limits)
	if msg.Invalid != nil && mediaType(resp.Header) != contentJSON || len(body) == 0 {
		return nil, &StatusError{URL: display(e.url), StatusCode: resp.StatusCode, Body: "no MCP message; is this the address of the MCP endpoint?"}
	}
	return msg, nil
}

// events yields the events of a body, each with its message or nil, and closes the body.
// An event that is too large, or that the budget of bytes has no room for, ends it, and is yielded as an invalid message.
func (e endpoint) events(ctx context.Context, resp *http.Response) iter.Seq2[sse.Event, *jsonrpc.Message] {
	limits := e.options.Limits
	isWhole := func(data []byte) bool { return jsonrpc.Parse(data, limits).Invalid == nil }
	return func(yield func(sse.Event, *jsonrpc.Message) bool) {
		defer discard(resp.Body)
		body := &eventReader{Reader: budget.Reader{Source: resp.Body, Meter: budget.Meter{Context: ctx, Kind: budget.Upstream}}}
		defer body.Release()
		for event, err := range sse.Events(body, limits.MessageBytes, isWhole) {
			var msg *jsonrpc.Message
			if errors.Is(err, sse.ErrTooLarge) {
				msg = jsonrpc.TooLarge(nil, nil, limits)
			} else if errors.Is(err, budget.ErrFull) {
				msg = jsonrpc.Skipped(nil, nil, budget.ErrFull)
			} else if (event.Type == "" || event.Type == "message") && len(bytes.TrimSpace(event.Data)) > 0 {
				e.trace(false, event.Data)
				if msg = jsonrpc.Parse(event.Data, limits); msg.Invalid != nil && msg.ID == nil {
					e.options.Logger.Warn("skipped an event that is no MCP message", "error", msg.Invalid.Message)
					msg = nil
				}
			}
			body.Release()
			if !yield(event, msg) {
				return
			}
		}
	}
}

// discard closes a body, first giving its end a moment to arrive: only then is the connection used again.
func discard(body io.ReadCloser) {
	const patience, maxBytes = 5 * time.Millisecond, 4 << 10
	defer body.Close()
	defer time.AfterFunc(patience, func() { body.Close() }).Stop()
	io.CopyN(io.Discard, body, maxBytes)
}

func (e endpoint) trace(sent bool, data []byte) {
	if e.options.Trace != nil && len(data) > 0 {
		e.options.Trace(sent, data)
	}
}
