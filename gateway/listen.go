package gateway

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/async"
	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	maxSubjects  = 10_000 // URIs and tasks in one subscription
	relistenTime = 2 * time.Second
)

// A listener is one client's subscriptions/listen.
type listener struct {
	caller  string
	wants   mcp.Subscription
	notices *async.Mailbox
}

// listen announces changes of lists itself, and passes on each server's news of resources and tasks.
func (p profile) listen(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	l := &listener{caller: callerKey(mcp.CallerFrom(ctx)), notices: async.NewMailboxFor(ctx)}
	if rawjson.Unmarshal(req.Params.Get("notifications"), &l.wants) != nil || req.Notify == nil {
		return nil, mcp.Errorf(mcp.CodeInvalidParams, `%s needs the object "notifications", and a client that can be notified`, req.Method)
	}
	shares, granted, err := p.divide(ctx, req, l.wants)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	p.listeners[l] = struct{}{}
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.listeners, l)
	}()

	var relays sync.WaitGroup
	defer relays.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	patience, stop := context.WithTimeout(ctx, p.config.ListWait)
	defer stop()
	answers := make(chan []string, len(shares)) // the URIs that each share's server has refused
	for at, share := range shares {
		var once sync.Once
		settled := func(refused []string) { once.Do(func() { answers <- refused }) }
		if at.holder == p.name {
			relays.Go(func() { p.relay(ctx, at.server, share, req.Meta, l.notices, settled) })
		} else {
			relays.Go(func() { p.watchElsewhere(ctx, at, share, req.Meta, l.notices, func() { settled(nil) }) })
		}
	}
	var refused []string
	for range shares {
		select {
		case uris := <-answers:
			refused = append(refused, uris...)
		case <-patience.Done():
		}
	}
	slices.Sort(refused)
	granted.ResourceURIs = without(granted.ResourceURIs, refused)
	notify := func(n mcp.Notification) { // A relay tries again, and a server may change its mind.
		if _, isRefused := slices.BinarySearch(refused, n.Params.Text("uri")); !isRefused {
			req.Notify(n)
		}
	}
	req.Notify(mcp.Notification{Method: mcp.NotifySubscribed, Params: catalog.SubscriptionParams(granted)})
	for {
		select {
		case <-l.notices.Ready:
			l.notices.Drain(notify)
		case <-p.life.Done():
			return &mcp.Result{}, nil
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// divide returns each server's share of a subscription, by its place, and all that some server may report.
func (p profile) divide(ctx context.Context, req *mcp.Request, wants mcp.Subscription) (shares map[place]mcp.Subscription, granted mcp.Subscription, err error) {
	if len(wants.ResourceURIs)+len(wants.TaskIDs) > maxSubjects {
		return nil, granted, mcp.Errorf(mcp.CodeInvalidParams, "a subscription takes at most %d resources and tasks", maxSubjects)
	}
	if err := checkTasks(req); err != nil && len(wants.TaskIDs) > 0 {
		return nil, granted, err
	}
	var offerings []offering
	if len(wants.ResourceURIs) > 0 {
		if offerings, err = p.offerings(ctx, catalog.Templates); err != nil {
			return nil, granted, err
		}
	}
	shares, granted = map[place]mcp.Subscription{}, mcp.Subscription{Tools: wants.Tools, Prompts: wants.Prompts, Resources: wants.Resources}
	for _, uri := range wants.ResourceURIs {
		if v, ok := p.owner(offerings, uri); ok && v.Known().Declares("resources", "subscribe") {
			granted.ResourceURIs = append(granted.ResourceURIs, uri)
			for _, holder := range p.holdersOf(v.upstream) {
				share := shares[place{holder, v.Name}]
				share.ResourceURIs = append(share.ResourceURIs, uri)
				shares[place{holder, v.Name}] = share
			}
		}
	}
	for _, id := range wants.TaskIDs {
		if t, err := p.findTask(ctx, id); err == nil {
			at := place{t.holder, t.server.Name}
			share := shares[at]
			share.TaskIDs, granted.TaskIDs = append(share.TaskIDs, t.own), append(granted.TaskIDs, id)
			shares[at] = share
		}
	}
	return shares, granted, nil
}

// relay listens to the server of a name, and to each that replaces it, until ctx ends.
// It calls settled when a try has been answered or has failed, with the URIs that the server has refused.
func (g *Gateway) relay(ctx context.Context, server string, share mcp.Subscription, meta mcp.Object, out *async.Mailbox, settled func(refused []string)) {
	ctx = forClient(ctx, meta)
	own := share
	own.ResourceURIs = nil
	spellings := map[string][]string{} // the client's, by the server's own URI
	for _, uri := range share.ResourceURIs {
		_, ownURI, _ := unqualify(uri)
		if spellings[ownURI] == nil {
			own.ResourceURIs = append(own.ResourceURIs, ownURI)
		}
		spellings[ownURI] = append(spellings[ownURI], uri)
	}
	for again := false; ctx.Err() == nil; again = true {
		if u := g.mounted.Load().named(server); u != nil {
			mounted, cancel := context.WithCancel(ctx)
			stop := u.catalogs.AfterRetiring(cancel)
			_, err := u.view(ctx).send(mounted, catalog.ListenRequest(own, meta, func(n mcp.Notification) {
				switch n.Method {
				case mcp.NotifyResourceUpdated:
					updated := n.Params.Text("uri")
					uris := spellings[updated]
					if uris == nil {
						uris = u.spellPart(updated, share.ResourceURIs)
					}
					putUpdate(out, n, uris)
				case mcp.NotifyTask:
					out.Put(mcp.Notification{Method: n.Method, Params: u.gateway.summarizeTask(ctx, u.renameTask(ctx, n.Params))})
				case mcp.NotifySubscribed:
					var refused []string
					for _, uri := range leftOut(own.ResourceURIs, n) {
						refused = append(refused, spellings[uri]...)
					}
					settled(refused)
					if again { // They may have changed unseen.
						markUpdated(out, share.ResourceURIs)
					}
				}
			}), nil)
			stop()
			cancel()
			if isRefusal(err) {
				settled(share.ResourceURIs)
			}
		}
		settled(nil)
		select {
		case <-time.After(relistenTime):
		case <-ctx.Done():
		}
	}
}

// spellPart returns the URIs for a resource that is only part of one that a client subscribed to. It is qualified if the whole was.
func (u *upstream) spellPart(own string, subscribed []string) []string {
	isOutside := func(uri string) bool {
		return !slices.ContainsFunc(subscribed, func(whole string) bool {
			return strings.HasPrefix(uri, whole) && isQualified(uri) == isQualified(whole)
		})
	}
	if uris := slices.DeleteFunc([]string{own, u.qualify(own)}, isOutside); len(uris) > 0 {
		return uris
	}
	return []string{own} // Only its server knows what it is part of.
}

// putUpdate passes on the news of a resource under each URI that the client subscribed to it by.
func putUpdate(out *async.Mailbox, n mcp.Notification, uris []string) {
	for _, uri := range uris {
		n.Params = n.Params.With("uri", rawjson.Quote(uri))
		out.Put(n)
	}
}

// isRefusal tells a server that says no from one that is down or busy, and may accept the next try.
func isRefusal(err error) bool {
	if _, unreached := errors.AsType[*serverFailure](err); unreached {
		return false
	}
	refusal, ok := errors.AsType[*mcp.Error](err)
	return ok && refusal.Code != mcp.CodeInternal
}

// leftOut returns the wanted URIs that an acknowledgement lacks, if it lists what was accepted.
func leftOut(wanted []string, ack mcp.Notification) []string {
	var accepted mcp.Subscription
	if rawjson.Unmarshal(ack.Params.Get("notifications"), &accepted) != nil {
		return nil
	}
	slices.Sort(accepted.ResourceURIs)
	return without(wanted, accepted.ResourceURIs)
}

// without returns the URIs that are not in sorted, or nil if there are none.
func without(uris, sorted []string) (rest []string) {
	for _, uri := range uris {
		if _, found := slices.BinarySearch(sorted, uri); !found {
			rest = append(rest, uri)
		}
	}
	return rest
}

func markUpdated(out *async.Mailbox, uris []string) {
	for _, uri := range uris {
		out.Put(mcp.Notification{Method: mcp.NotifyResourceUpdated, Params: mcp.Object{{Name: "uri", Value: rawjson.Quote(uri)}}})
	}
}
