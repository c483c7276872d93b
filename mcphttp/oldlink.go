package mcphttp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/era/hop"
	"github.com/toolbus-mcp/toolbus/internal/httpclient"
	"github.com/toolbus-mcp/toolbus/internal/wire/jsonrpc"
	"github.com/toolbus-mcp/toolbus/internal/wire/sse"
)

// endpointTime is how long an HTTP+SSE server has to say where messages go.
const endpointTime = 10 * time.Second

// openOld tries the HTTP+SSE transport of the first revision, where one GET
// carries all that the server sends, beginning with the URL to POST to. It returns nil if the server has no such thing,
// and an error only if the login for it failed.
func (l *link) openOld(ctx context.Context) (*hop.Mux, *AuthError) {
	post := l.endpoint
	mux := hop.NewMux(func(ctx context.Context, msg *jsonrpc.Message) error {
		resp, err := post.do(ctx, http.MethodPost, nil, msg)
		if status, ok := errors.AsType[*StatusError](err); ok && status.StatusCode == http.StatusNotFound {
			return l.notSent(err)
		} else if err != nil {
			return err
		}
		discard(resp.Body)
		return nil
	}, l.receive, l.options.Logger)

	found := make(chan *url.URL, 1)
	var denied *AuthError // set before found is closed
	go func() {
		defer close(found)
		resp, err := l.do(l.life, http.MethodGet, nil, nil)
		if err != nil {
			denied, _ = errors.AsType[*AuthError](err)
			return
		}
		cause, opened := errors.New("the event stream ended"), false
		for event, msg := range l.events(l.life, resp) {
			if target := postTarget(resp, event); target != nil && !opened {
				opened = true
				found <- target
			} else if msg != nil && msg.Invalid != nil && msg.ID == nil {
				cause = fmt.Errorf("the server's answer was refused: %s", msg.Invalid.Message)
			} else if msg != nil {
				mux.Deliver(msg)
			}
		}
		mux.End(cause)
		l.expire()
	}()
	select {
	case post.url = <-found:
		if post.url != nil {
			return mux, nil
		}
		return nil, denied
	case <-time.After(endpointTime):
	case <-ctx.Done():
	}
	return nil, nil
}

// postTarget returns the URL in an endpoint event. Credentials go there, so it must be of the same origin.
func postTarget(resp *http.Response, event sse.Event) *url.URL {
	if event.Type != "endpoint" {
		return nil
	}
	stream := resp.Request.URL
	if target, err := stream.Parse(strings.TrimSpace(string(event.Data))); err == nil && httpclient.SameOrigin(target, stream) {
		return target
	}
	return nil
}
