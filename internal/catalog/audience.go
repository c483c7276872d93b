package catalog

import (
	"context"
	"encoding/json"

	"github.com/toolbus-mcp/toolbus/mcp"
)

// An Audience is a kind of client. Servers list other tools for one that draws the pages of
// Apps, and expect of its calls that a page will be drawn. So each kind has a [View] of its own.
type Audience int

// The audiences.
const (
	Plain   Audience = iota // clients that draw no pages
	Drawing                 // clients that do
	Either                  // an observer, who takes the View that is at hand
)

type audienceKey struct{}

// WithAudience returns a context that chooses a's views.
func WithAudience(ctx context.Context, a Audience) context.Context {
	if AudienceFrom(ctx) == a {
		return ctx
	}
	return context.WithValue(ctx, audienceKey{}, a)
}

// AudienceFrom returns the audience of ctx, which is [Plain] unless another was set.
func AudienceFrom(ctx context.Context) Audience {
	a, _ := ctx.Value(audienceKey{}).(Audience)
	return a
}

// AudienceOf returns the audience of the client that a request's _meta describes.
func AudienceOf(meta mcp.Object) Audience {
	req := mcp.Request{Meta: meta}
	if req.DrawsPages() {
		return Drawing
	}
	return Plain
}

// capabilities are those that a's catalogs are made with.
func (a Audience) capabilities() json.RawMessage {
	if a == Drawing {
		return PageCapabilities
	}
	return Capabilities
}
