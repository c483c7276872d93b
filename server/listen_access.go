package server

import (
	"errors"

	"github.com/toolbus-mcp/toolbus/internal/serving"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// An accessCheck keeps a subscriber from hearing of resources that they may not read.
// Only a resource's function knows who may, so the check reads the resource as the subscriber.
type accessCheck struct {
	call     *call
	readable map[string]bool // by URI, at its last read
	warned   bool

	// isSoleUser is for the one user of a server on stdio or in process, for whom only VisibleIf is checked.
	isSoleUser bool
}

func newAccessCheck(c *call) *accessCheck {
	endpoint := serving.From(c)
	isHTTP := endpoint != nil && endpoint.IsHTTP
	isSoleUser := !isHTTP && mcp.CallerFrom(c).ID() == ""
	return &accessCheck{call: c, readable: map[string]bool{}, isSoleUser: isSoleUser}
}

// accept returns the URIs less those for which the caller lacks a scope.
// Any other refusal may pass, as when the resource does not exist yet.
func (a *accessCheck) accept(uris []string) []string {
	var accepted []string
	for _, uri := range uris {
		err := a.read(uri)
		a.readable[uri] = err == nil
		if refusal, ok := errors.AsType[*mcp.Error](err); !ok || refusal.RequiredScopes() == nil {
			accepted = append(accepted, uri)
		}
	}
	return accepted
}

// allows reports whether the subscriber may hear a notice. They hear of a resource that they
// can read now, or could until this change, so that they also learn that it is gone.
func (a *accessCheck) allows(n mcp.Notification) bool {
	if n.Method != mcp.NotifyResourceUpdated {
		return true
	}
	uri := n.Params.Text("uri")
	wasReadable := a.readable[uri]
	a.readable[uri] = a.read(uri) == nil
	return wasReadable || a.readable[uri]
}

// read returns why the caller cannot read a URI, or nil if nothing refuses them.
func (a *accessCheck) read(uri string) error {
	server := a.call.server
	if err := a.call.Err(); err != nil {
		return err
	}
	switch r, _, _ := server.catalog().find(uri); {
	case r != nil && r.hiddenFrom(a.call):
		return ErrNotFound
	case r == nil || r.cache.Public || a.isSoleUser:
		return nil
	}
	// With no capabilities, a function that would ask a question stops there. That is no refusal.
	meta := a.call.req.Meta.Without(mcp.MetaClientCapabilities)
	_, err := server.ServeMCP(a.call.Context, &mcp.Request{Method: mcp.MethodReadResource, Name: uri, Meta: meta})
	refusal, isRefusal := errors.AsType[*mcp.Error](err)
	if isRefusal && refusal.Code == mcp.CodeMissingCapability {
		return nil
	}
	if err != nil && !isRefusal && !a.warned && a.call.Err() == nil {
		a.warned = true
		server.logger().WarnContext(a.call, "a subscriber could not read a resource, and hears of no changes until they can", "error", err)
	}
	return err
}
