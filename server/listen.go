package server

import (
	"context"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/async"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server/internal/uri"
	"github.com/toolbus-mcp/toolbus/store"
)

// maxWatched bounds the URIs and task ids of one subscription.
const maxWatched = 10_000

// ResourceUpdated tells the clients that subscribe to a URI to read it again, unless its function refuses them.
// Like the other notices, it waits for no client.
func (s *Server) ResourceUpdated(uri string) { s.announce(resourceSubject(uri)) }

// ResourcesChanged tells clients to list resources again, as is due when
// a [ResourceDef.List] has other instances, or a [ResourceDef.VisibleIf] has another answer.
func (s *Server) ResourcesChanged() { s.announce(mcp.NotifyResourcesChanged) }

// ToolsChanged tells clients to list tools again, as is due when a [ToolDef.VisibleIf] has another answer.
func (s *Server) ToolsChanged() { s.announce(mcp.NotifyToolsChanged) }

// PromptsChanged tells clients to list prompts again, as is due when a [PromptDef.VisibleIf] has another answer.
func (s *Server) PromptsChanged() { s.announce(mcp.NotifyPromptsChanged) }

// resourceSubject is the same for all the spellings of a URI that a read accepts.
func resourceSubject(spelling string) string {
	return mcp.NotifyResourceUpdated + " " + strings.TrimSuffix(uri.Normalize(strings.TrimSpace(spelling)), "/")
}

// announce publishes that each subject has changed. A subject is a list's
// notification method or a resourceSubject. It has a topic of its own, so a
// notice costs only those who want it, and the message can be empty.
func (s *Server) announce(subjects ...string) {
	for _, subject := range subjects {
		if err := s.config.Bus.Publish(context.Background(), s.topicPrefix+subject, nil); err != nil {
			method, _, _ := strings.Cut(subject, " ") // A URI may hold a secret.
			s.logger().Error("a change notice was not sent", "method", method, "error", err)
		}
	}
}

// listen passes changes on until the call is cancelled. Only this goroutine waits for the client.
func (c *call) listen() (*mcp.Result, error) {
	wanted, err := readSubscription(c.req)
	if err != nil {
		return nil, err
	}
	box := async.NewMailboxFor(c)
	if len(wanted.TaskIDs) > 0 {
		var stop func()
		if wanted.TaskIDs, stop, err = c.watchTasks(wanted.TaskIDs, box.Put); err != nil {
			return nil, err
		}
		defer stop()
	}
	defer c.server.watch(wanted, box)()
	access := newAccessCheck(c)
	wanted.ResourceURIs = access.accept(wanted.ResourceURIs)
	notify := func(n mcp.Notification) {
		if access.allows(n) {
			c.req.Notify(n)
		}
	}

	// Whatever changes after the client has read this is in the box.
	c.req.Notify(mcp.Notification{Method: mcp.NotifySubscribed, Params: mcp.Object{{Name: "notifications", Value: rawjson.MustMarshal(wanted)}}})
	for {
		select {
		case <-box.Ready:
			box.Drain(notify)
		case <-c.Done():
			return nil, context.Cause(c)
		}
	}
}

func readSubscription(req *mcp.Request) (wanted mcp.Subscription, err error) {
	filter := req.Params.Get("notifications")
	switch {
	case req.Notify == nil:
		err = mcp.Errorf(mcp.CodeInvalidRequest, "%s needs a client that can be notified; over HTTP, accept text/event-stream", mcp.MethodListen)
	case rawjson.Kind(filter) != '{' || rawjson.Unmarshal(filter, &wanted) != nil:
		err = mcp.Errorf(mcp.CodeInvalidParams, `%s needs "notifications": an object with a boolean for each list, and arrays of URIs or task ids`, mcp.MethodListen)
	case len(wanted.ResourceURIs)+len(wanted.TaskIDs) > maxWatched:
		err = mcp.Errorf(mcp.CodeInvalidParams, "one subscription takes at most %d URIs and task ids; open another for the rest", maxWatched)
	case slices.ContainsFunc(wanted.ResourceURIs, func(uri string) bool { return len(uri) > maxURIBytes }):
		err = mcp.Errorf(mcp.CodeInvalidParams, "a URI has more than the limit of %d bytes", maxURIBytes)
	}
	return wanted, err
}

// watch puts the wanted changes of lists and resources in box, until stop is called.
func (s *Server) watch(wanted mcp.Subscription, box *async.Mailbox) (stop func()) {
	var stops []func()
	var all []mcp.Notification
	on := func(subject string, n mcp.Notification) {
		all = append(all, n)
		stops = append(stops, s.config.Bus.Subscribe(s.topicPrefix+subject, func([]byte) { box.Put(n) }))
	}
	for _, method := range []string{mcp.NotifyToolsChanged, mcp.NotifyPromptsChanged, mcp.NotifyResourcesChanged} {
		if n := (mcp.Notification{Method: method}); wanted.Wants(n) {
			on(method, n)
		}
	}
	for _, uri := range slices.Compact(slices.Sorted(slices.Values(wanted.ResourceURIs))) {
		// The notice has the client's own spelling, which is what it will look for.
		on(resourceSubject(uri), mcp.Notification{Method: mcp.NotifyResourceUpdated, Params: mcp.Object{{Name: "uri", Value: rawjson.Quote(uri)}}})
	}
	stops = append(stops, s.config.Bus.Subscribe(store.Resumed, func([]byte) { // Anything may have changed unheard.
		for _, n := range all {
			box.Put(n)
		}
	}))
	return func() {
		for _, stop := range stops {
			stop()
		}
	}
}
