package pin

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"

	"github.com/toolbus-mcp/toolbus/internal/async"
	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A definition is one thing as its server offers it.
type definition struct {
	name           string
	raw, canonical []byte
	inUse          bool // it appeared or changed after the caller's first list, so a new connection may not show it
}

// A source is a server, as one client sees it.
type source struct {
	server             *catalog.Source
	logger             *slog.Logger
	info, capabilities json.RawMessage

	lock *Lock
	name string // of the server in lock
}

// newSource takes the client from a request's _meta, which may be nil.
func (l *Lock) newSource(name string, server *catalog.Source, logger *slog.Logger, meta mcp.Object) source {
	s := source{server, logger, meta.Get(mcp.MetaClientInfo), mcp.Split(meta.Get(mcp.MetaClientCapabilities)).JSON(), l, name}
	if s.info == nil {
		s.info = json.RawMessage(`{"name":"toolbus","version":"0.0.0"}`)
	}
	return s
}

// standard returns the source that pins are made from. Only roots carry
// over: a gateway declares them for a server that has some, whoever its client is.
func (s source) standard() source { return s.declaring(catalog.Capabilities) }

func (s source) declaring(fixed []byte) source {
	capabilities := mcp.Split(fixed)
	if rawjson.Get(s.capabilities, "roots") != nil {
		capabilities = capabilities.With("roots", json.RawMessage("{}"))
	}
	s.capabilities = capabilities.JSON()
	return s
}

// drawingPages returns the standard source of a client that draws pages.
func (s source) drawingPages() source {
	return s.declaring(catalog.PageCapabilities)
}

// standardFor returns the source that the pins of a kind are made from.
func (s source) standardFor(k kind) source {
	if k == appToolKind {
		return s.drawingPages()
	}
	return s.standard()
}

// define returns a definition that came in no list.
func (s source) define(k kind, raw []byte) definition {
	d := definition{name: nameOf(k, raw), raw: raw, canonical: rawjson.Canonical(raw)}
	return s.withoutSecrets(k, []definition{d})[0]
}

func nameOf(k kind, raw []byte) string { return rawjson.String(rawjson.Get(raw, kinds[k].key)) }

// canonicalIfUnambiguous returns nil for a definition that repeats a key.
func canonicalIfUnambiguous(raw []byte) []byte {
	if rawjson.Check(raw) != nil {
		return nil
	}
	return rawjson.Canonical(raw)
}

func (s source) meta() mcp.Object { return catalog.Client(s.info, s.capabilities) }

// list returns all pages of a list, less any entry that is ambiguous.
func (s source) list(ctx context.Context, k kind) (snapshot, error) {
	listing, err := s.server.List(ctx, kinds[k].list, s.meta(), s.logger)
	if err != nil {
		return snapshot{}, err
	}
	var all []definition
	for i, canonical := range async.Map(listing.Entries, canonicalIfUnambiguous) {
		raw := listing.Entries[i]
		name := nameOf(k, raw)
		if canonical != nil {
			all = append(all, definition{name: name, raw: raw, canonical: canonical})
		} else {
			s.logger.Warn("left out a definition that repeats a key, since readers would differ on its meaning", kinds[k].noun, s.lock.redactions.hideText(name))
		}
	}
	return snapshot{s.withoutSecrets(k, all), listing.Moment}, nil
}

// listToCompare returns a list for another client than the one who asks. A legacy server must run a second time
// for that, which many cannot. So a failure is only logged: each difference from the pins then counts as a change.
func (s source) listToCompare(ctx context.Context, k kind) (definitions []definition, ok bool) {
	listed, err := s.list(ctx, k)
	if err != nil && ctx.Err() == nil {
		s.logger.Warn("could not list the server for other clients, so each difference from the pins counts as a change", "error", err)
	}
	return listed.definitions, err == nil
}

// An offer is all that a server shows a model, through either kind of client.
type offer struct {
	definitions [len(kinds)][]definition
	refused     [len(kinds)]error // what the server answered to that list, if it was an error
}

// offer fails if the server does not answer, or cannot list the tools that it declares.
// Like a gateway, it goes on without any other list that the server refuses.
//
// A legacy server runs once for each kind of client, and many cannot run twice at once. A gateway's
// subscription keeps a process alive, so the kind of client that it subscribes for is listed last.
func (s source) offer(ctx context.Context) (*offer, error) {
	found, err := s.discover(ctx)
	if err != nil {
		return nil, err
	}
	if found == nil || !mayHavePages(found) {
		return s.commonOffer(ctx, found)
	}
	o := &offer{}
	o.definitions[instructionsKind] = s.instructionsOf(found)
	if catalog.AudienceFrom(ctx) == catalog.Drawing {
		if err := s.addLists(ctx, o, found); err != nil {
			return nil, err
		}
		return o, s.drawingPages().addApps(ctx, o)
	}
	if err := s.drawingPages().addApps(ctx, o); err != nil {
		return nil, err
	}
	return o, s.addLists(ctx, o, found)
}

// firstOffer is the offer that a first use pins. To list a legacy server for the other kind of client
// would restart it while a host waits, so that is done only if it shows a sign of being an App.
func (s source) firstOffer(ctx context.Context) (*offer, error) {
	if s.lock.Patient {
		return s.standard().offer(ctx)
	}
	present := s.standard()
	if catalog.AudienceOf(s.meta()) == catalog.Drawing {
		present = s.drawingPages()
	}
	found, err := present.discover(ctx)
	if err != nil {
		return nil, err
	}
	if found != nil && mayHavePages(found) && (catalog.IsStateless(found) || present.showsApp(ctx, found)) {
		return s.standard().offer(ctx)
	}
	return present.commonOffer(ctx, found)
}

// commonOffer takes what s is offered for what every client is. The discovery may be nil.
func (s source) commonOffer(ctx context.Context, found *mcp.Result) (*offer, error) {
	o := &offer{}
	if found != nil {
		o.definitions[instructionsKind] = s.instructionsOf(found)
	}
	err := s.addLists(ctx, o, found)
	o.definitions[appToolKind] = o.definitions[toolKind]
	return o, err
}

// discover returns nil for a server that has no discovery.
func (s source) discover(ctx context.Context) (*mcp.Result, error) {
	found, err := s.server.Discover(ctx, &mcp.Request{Method: mcp.MethodDiscover, Meta: s.meta()})
	if catalog.LacksMethod(err) {
		return nil, nil
	}
	return found, err
}

// addLists adds what s is offered by a server with a discovery, which may be nil.
func (s source) addLists(ctx context.Context, o *offer, found *mcp.Result) error {
	if found != nil {
		s.beforeListing(ctx, found)
	}
	for k := range appToolKind {
		declared := found == nil && k != skillKind || declares(found, k)
		if !declared && k != toolKind { // Some servers have tools without declaring them.
			continue
		}
		listed, err := s.list(ctx, k)
		o.definitions[k] = listed.definitions
		_, refused := errors.AsType[*mcp.Error](err)
		switch {
		case err == nil || catalog.LacksMethod(err):
		case refused && (k != toolKind || !declared):
			o.refused[k] = err
			s.logger.Warn("a list failed, so what it holds is not pinned", "method", kinds[k].list.Method(), "error", err)
		default:
			return err
		}
	}
	return nil
}

// beforeListing is [catalog.BeforeListing], if s is the kind of client that the gateway lists the server for.
func (s source) beforeListing(ctx context.Context, discovery *mcp.Result) {
	isDrawing := catalog.AudienceOf(s.meta()) == catalog.Drawing
	if isDrawing == (catalog.AudienceFrom(ctx) == catalog.Drawing) {
		catalog.BeforeListing(ctx, discovery)
	}
}

// declares reports whether a discovery, which may be nil, declares the list of a kind.
func declares(discovery *mcp.Result, k kind) bool {
	return discovery != nil && kinds[k].list.DeclaredIn(discovery.Fields.Get("capabilities"))
}

// wholeOffer is the standard offer with the pages that its tools name, and those that pins, which may be nil, hold.
func (s source) wholeOffer(ctx context.Context, pins *record) (*offer, error) {
	o, err := s.standard().offer(ctx)
	if err != nil {
		return nil, err
	}
	return o, s.drawingPages().addPages(ctx, o, pins)
}

func (s source) instructionsOf(discovery *mcp.Result) []definition {
	if discovery.Fields.Text("instructions") == "" {
		return nil
	}
	raw := discovery.Fields.Get("instructions")
	return s.withoutSecrets(instructionsKind, []definition{{raw: raw, canonical: rawjson.Canonical(raw)}})
}
