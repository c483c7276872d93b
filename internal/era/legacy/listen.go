package legacy

import (
	"context"
	"errors"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/async"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// courtesyTime bounds a request whose answer nothing depends on.
const courtesyTime = 2 * time.Second

type listener struct {
	wants   mcp.Subscription
	notices *async.Mailbox
}

// listen serves subscriptions/listen from the session's notifications and resources/subscribe.
func (u *Upstream) listen(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	var asked mcp.Subscription
	if err := rawjson.Unmarshal(req.Params.Get("notifications"), &asked); err != nil || req.Notify == nil {
		return nil, mcp.Errorf(mcp.CodeInvalidParams, `%s needs the object "notifications", and a client that can be notified`, req.Method)
	}
	granted := mcp.Subscription{
		Tools:     asked.Tools && u.has("tools", "listChanged"),
		Prompts:   asked.Prompts && u.has("prompts", "listChanged"),
		Resources: asked.Resources && u.has("resources", "listChanged"),
	}
	if !u.has("resources", "subscribe") {
		asked.ResourceURIs = nil
	}
	l := &listener{wants: granted, notices: async.NewMailboxFor(ctx)}
	l.wants.ResourceURIs = asked.ResourceURIs
	u.mu.Lock()
	u.listeners[l] = struct{}{}
	u.mu.Unlock()
	defer func() {
		u.mu.Lock()
		delete(u.listeners, l)
		u.mu.Unlock()
		u.release(granted.ResourceURIs)
	}()

	u.link.Listen(ctx)
	u.catchUp(ctx) // A server announces nothing before it has read the end of the handshake.
	for _, uri := range asked.ResourceURIs {
		if err := u.count(ctx, uri, +1); err == nil {
			granted.ResourceURIs = append(granted.ResourceURIs, uri)
		} else if refusal, refused := errors.AsType[*mcp.Error](err); !refused || IsCannotStream(refusal) {
			return nil, err
		}
	}
	req.Notify(mcp.Notification{Method: mcp.NotifySubscribed, Params: mcp.Object{{Name: "notifications", Value: rawjson.MustMarshal(granted)}}})
	for {
		select {
		case <-l.notices.Ready:
			l.notices.Drain(req.Notify)
		case <-u.link.Done():
			return nil, mcp.ErrInterrupted
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// catchUp waits, for a short time at most, until the server has read all that it was sent. Any answer to a ping shows that it has.
func (u *Upstream) catchUp(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, courtesyTime)
	defer cancel()
	u.request(ctx, ping, nil)
}

// count adds a listener to a resource, or takes one away. The server hears of the first and the last.
func (u *Upstream) count(ctx context.Context, uri string, change int) (err error) {
	var counts map[string]int
	select {
	case counts = <-u.uris:
		defer func() { u.uris <- counts }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	params := mcp.Object{{Name: "uri", Value: rawjson.Quote(uri)}}
	if counts[uri] == 0 {
		if _, err := u.request(ctx, subscribe, params); err != nil {
			return err
		}
	}
	if counts[uri] += change; counts[uri] == 0 {
		delete(counts, uri)
		_, err = u.request(ctx, unsubscribe, params)
	}
	return err
}

func (u *Upstream) release(uris []string) {
	ctx, cancel := context.WithTimeout(u.ctx, courtesyTime)
	defer cancel()
	for _, uri := range uris {
		u.count(ctx, uri, -1)
	}
}

// announce passes a change notice to those who listen for it, and reports whether n was one.
func (u *Upstream) announce(n mcp.Notification) bool {
	switch n.Method {
	case mcp.NotifyToolsChanged:
		u.taskOnly.forget()
	case mcp.NotifyPromptsChanged, mcp.NotifyResourcesChanged, mcp.NotifyResourceUpdated:
	case notifyTaskStatus, notifyVisited: // Both describe what this edge hides.
		return true
	default:
		return false
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	for l := range u.listeners {
		if l.wants.Wants(n) {
			l.notices.Put(n)
		}
	}
	return true
}
