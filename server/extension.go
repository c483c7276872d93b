package server

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// An Extension is an addition to the protocol that a server declares and serves.
type Extension struct {
	// Name is a vendor's prefix, a slash and a name, such as "com.example/audit".
	Name string

	// Settings is what the server's capabilities say of it: nil, or a value that encodes as a JSON object.
	Settings any

	// Methods answer its requests, by method name. Whether the client declared the
	// extension is for them to check, with [mcp.Request.Capabilities].
	Methods map[string]mcp.HandlerFunc
}

// extensions are those of a Config, checked and indexed.
type extensions struct {
	settings mcp.Object
	methods  map[string]mcp.HandlerFunc
}

func (x *extensions) add(e Extension) (mistakes []error) {
	mistake := func(format string, args ...any) {
		mistakes = append(mistakes, fmt.Errorf("extension %q: %w", e.Name, fmt.Errorf(format, args...)))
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
