package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// An Extension is an addition to the protocol that a server declares and serves.
// It is an [Option], or one of a [Config]'s Extensions.
type Extension struct {
	// Name is a vendor's prefix, a slash and a name, such as "com.example/audit".
	Name string

	// Settings is what the server's capabilities say of it: nil, or a value that encodes as a JSON object.
	Settings any

	// Methods answer its requests, by method name. Whether the client declared the
	// extension is for them to check, with [mcp.Request.Capabilities].
	Methods map[string]mcp.HandlerFunc

	// Features are added to the server with it.
	Features []Feature

	// Err is what went wrong in making the extension. It stops the server, as any mistake does: see [Server.Err].
	Err error
}

func (e Extension) apply(s *Server) { s.extensions.options = append(s.extensions.options, e) }

// ListMethod returns a method for an [Extension] that lists items as the protocol's own lists do, in pages
// of the [Config]'s PageSize and in the order of their keys. The member of the result holds them.
func ListMethod(member string, items map[string]json.RawMessage, cache Cache) mcp.HandlerFunc {
	var sorted []rawItem
	for _, key := range slices.Sorted(maps.Keys(items)) {
		sorted = append(sorted, rawItem{key, items[key]})
	}
	l := newList(member, sorted, cache)
	return func(ctx context.Context, _ *mcp.Request) (*mcp.Result, error) {
		c := callFrom(ctx)
		if c == nil {
			return nil, errors.New("a ListMethod works only as a method of a server's Extension")
		}
		return l.page(c)
	}
}

// Hint returns the cache as a result states it, for the methods of an [Extension].
func (c Cache) Hint() mcp.CacheHint { return c.hint() }

type rawItem struct {
	name string
	json json.RawMessage
}

func (i rawItem) key() string             { return i.name }
func (i rawItem) encode() ([]byte, error) { return i.json, nil }

// extensions are those of a server, checked and indexed.
type extensions struct {
	options  []Extension // given to New, beside the Config's
	settings mcp.Object
	methods  map[string]mcp.HandlerFunc
}

// extend takes in the extensions, once the rest of the server is configured.
func (s *Server) extend() {
	for _, e := range slices.Concat(s.config.Extensions, s.extensions.options) {
		s.mistakes = append(s.mistakes, s.extensions.add(e)...)
		s.add(e.Features, false)
	}
}

func (x *extensions) add(e Extension) (mistakes []error) {
	mistake := func(format string, args ...any) {
		mistakes = append(mistakes, fmt.Errorf("extension %q: %w", e.Name, fmt.Errorf(format, args...)))
	}
	if e.Err != nil {
		mistakes = append(mistakes, e.Err)
	}
	switch prefix, name, _ := strings.Cut(e.Name, "/"); {
	case prefix == "" || name == "":
		mistake(`its name needs a vendor's prefix, as in "com.example/audit"`)
	case e.Name == mcp.ExtensionTasks:
		mistake("it is built in: call Task on a tool")
	case x.settings.Get(e.Name) != nil:
		mistake("duplicate: an earlier extension has that name")
	}
	settings, err := mcp.ObjectOf(e.Settings)
	if err != nil {
		mistake("its Settings: %w", err)
	}
	x.settings = x.settings.With(e.Name, settings.JSON())
	if x.methods == nil {
		x.methods = map[string]mcp.HandlerFunc{}
	}
	for _, method := range slices.Sorted(maps.Keys(e.Methods)) {
		switch {
		case isCoreMethod(method) || x.methods[method] != nil:
			mistake("the method %q belongs to the protocol or to an earlier extension", method)
		case e.Methods[method] == nil:
			mistake("the handler of %q is nil", method)
		}
		x.methods[method] = e.Methods[method]
	}
	return mistakes
}

// isCoreMethod reports whether the server or a transport would take a request before any extension.
func isCoreMethod(method string) bool {
	switch method {
	case mcp.MethodDiscover, mcp.MethodListTools, mcp.MethodCallTool, mcp.MethodListResources, mcp.MethodListTemplates,
		mcp.MethodReadResource, mcp.MethodListPrompts, mcp.MethodGetPrompt, mcp.MethodComplete, mcp.MethodListen,
		mcp.MethodGetTask, mcp.MethodUpdateTask, mcp.MethodCancelTask,
		"initialize", "ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe":
		return true
	}
	return false
}

// declared returns the extensions of the server's capabilities.
func (x *extensions) declared(tools []*tool) mcp.Object {
	settings := x.settings
	if slices.ContainsFunc(tools, (*tool).makesTasks) {
		settings = settings.With(mcp.ExtensionTasks, rawjson.MustMarshal(struct{}{}))
	}
	if settings.Get(mcp.ExtensionUI) == nil && slices.ContainsFunc(tools, (*tool).isPartOfApp) {
		settings = settings.With(mcp.ExtensionUI, rawjson.MustMarshal(struct{}{}))
	}
	return settings
}

func (x *extensions) serve(c *call) (*mcp.Result, error) {
	handler := x.methods[c.req.Method]
	if handler == nil {
		return nil, mcp.Errorf(mcp.CodeMethodNotFound, "this server has no method %.200q", c.req.Method)
	}
	c.feature = c.req.Method
	res, err := handler(c, c.req)
	if err == nil && res == nil {
		err = errors.New("the handler returned neither a result nor an error")
	}
	if err != nil {
		return nil, c.handlerError(err)
	}
	return new(*res), nil // The handler's own may be shared.
}
