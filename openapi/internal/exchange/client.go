// Package exchange authorizes a request to an API, sends it, and makes a tool's result of the response.
package exchange

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/httpclient"
	"github.com/toolbus-mcp/toolbus/internal/mask"
	"github.com/toolbus-mcp/toolbus/internal/reach"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

const (
	// DefaultMaxBytes leaves room for base64 in a message of the usual limit.
	DefaultMaxBytes = 16 << 20

	callTime   = 5 * time.Minute  // for a call whose context has no deadline
	streamTime = 10 * time.Second // for a body that is meant to go on
)

var errTimeUp = errors.New("the API took too long")

// A Client calls one API. It is safe for concurrent use, and its fields must not change after the first call.
type Client struct {
	// HTTP sends requests to Origin and nowhere else, so its transport may add credentials.
	// Its CheckRedirect is not used. Nil means a client of our own.
	HTTP        *http.Client
	Origin      *url.URL
	Credentials Credentials

	// Elsewhere sends requests to other origins. Nil means public addresses only, over https.
	Elsewhere http.RoundTripper

	MaxBytes   int  // of a response's body; 0 means DefaultMaxBytes
	Structured bool // JSON is also structured content, where the operation has an output schema.

	once       sync.Once
	home, away http.Client
	secrets    *mask.Index
}

func (c *Client) prepare(doc *spec.Document) {
	if c.HTTP != nil {
		c.home = *c.HTTP
	} else {
		c.home.Transport = httpclient.NewTransport()
	}
	if c.away.Transport = c.Elsewhere; c.Elsewhere == nil {
		c.away.Transport = reach.Policy{}.Public(httpclient.NewTransport())
	}
	c.home.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	c.away.CheckRedirect = c.home.CheckRedirect
	c.secrets = c.Credentials.index(doc, c.Origin)
}

// A call is one use of [Client.Do], with its redirects and retries.
type call struct {
	*Client
	doc *spec.Document
	op  *spec.Operation

	target *url.URL // of the latest request
	query  string   // as the arguments made it, with no key
	isAway bool     // The call has left the origin. It gets no credentials after that, even if it is sent back.
	hasRun bool     // A change was made, and what follows only fetches its outcome.
	login  string   // a token that the transport added

	wire  wire
	timer *time.Timer // ends the call with errTimeUp
}

// Do sends req, which it may change, and returns the result. Any response is a result, with IsError if it is
// no success. An error means that there was none, and wraps [mcp.ErrInterrupted] if the call may have run.
func (c *Client) Do(doc *spec.Document, op *spec.Operation, req *http.Request) (*mcp.ToolResult, error) {
	c.once.Do(func() { c.prepare(doc) })
	x := &call{Client: c, doc: doc, op: op, query: req.URL.RawQuery}

	ctx, cancel := context.WithCancelCause(req.Context())
	defer cancel(nil)
	x.timer = time.AfterFunc(callTime, func() { cancel(errTimeUp) })
	defer x.timer.Stop()
	if _, hasDeadline := ctx.Deadline(); hasDeadline {
		x.timer.Stop()
	}
	ctx = x.wire.watch(ctx, req.Method, cancel)

	resp, err := x.send(req.WithContext(ctx))
	if err != nil {
		return nil, x.explain(ctx, err)
	}
	defer resp.Body.Close()
	result, err := x.result(ctx, resp)
	if err != nil {
		x.wire.wasSent.Store(true)
		return nil, x.explain(ctx, err)
	}
	return result, nil
}

// A failure is an error whose text holds no secret.
type failure struct {
	text  string
	cause error
}

func (f *failure) Error() string { return f.text }

// Unwrap gives transports the error to send, and leaves the cause to be found in process.
func (f *failure) Unwrap() []error {
	return []error{mcp.Errorf(mcp.CodeInternal, "%s", f.text), f.cause}
}

// explain turns an error of the transport into one for the caller.
func (x *call) explain(ctx context.Context, err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err // The wrapper quotes the whole URL.
	}
	if cause := context.Cause(ctx); cause == errTimeUp || cause == errReset {
		err = cause
	} else if cause != nil {
		return cause
	}
	if _, isAuth := errors.AsType[*mcphttp.AuthError](err); isAuth && !x.hasRun {
		return err
	}
	reason := safetext.Line(safetext.Clip(x.hide(httpclient.Explain(err).Error()), maxLineBytes))
	if x.wire.wasSent.Load() {
		return &failure{fmt.Sprintf("%v: %s: %s", mcp.ErrInterrupted, x.hide(originOf(x.target)), reason), mcp.ErrInterrupted}
	}
	return &failure{fmt.Sprintf("cannot reach %s: %s", x.hide(originOf(x.target)), reason), err}
}

func originOf(u *url.URL) string { return u.Scheme + "://" + u.Host }
