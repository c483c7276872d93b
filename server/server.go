// Package server makes typed Go functions into MCP tools, resources and prompts.
//
// A [Server] is an [mcp.Handler]: a transport serves it, or a client calls it
// in process. The type of a function's argument gives its schema, its defaults
// and its checks.
package server

import (
	"cmp"
	"context"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/toolbus-mcp/toolbus/internal/schema"
	"github.com/toolbus-mcp/toolbus/internal/seal"
	"github.com/toolbus-mcp/toolbus/internal/serving"
	"github.com/toolbus-mcp/toolbus/internal/share"
	"github.com/toolbus-mcp/toolbus/internal/wire/scratch"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/store"
)

// A Server answers requests with the features that were added to it. Its methods are safe for concurrent use.
type Server struct {
	name      string
	config    Config
	docs      Docs
	types     schema.Set
	meta      mcp.Object // of every result
	sealer    func(context.Context) (*seal.Sealer, error)
	taskStore store.Store
	limitLog  *share.Log

	sharesStore bool // other replicas may run tasks

	extensions  extensions
	tasks       taskTable
	topicPrefix string // keeps servers that share a Bus apart

	// current is all that a request reads. A change of features clears it, and the next request makes another.
	current atomic.Pointer[catalog]

	mu       sync.Mutex
	declared declared
	taken    map[identity]string // to the key of the feature that answers to it, which differs for an alias
	pages    map[string]page     // those that some tool has, by URI
	schemas  map[schemaKey]lazySchema
	mistakes []error // those made before the first request
	serving  bool
}

// New returns a server with no features. Hosts may show its name.
func New(name string, options ...Option) *Server {
	s := &Server{name: name, pages: map[string]page{}, taken: map[identity]string{}, schemas: map[schemaKey]lazySchema{}}
	s.types.WarnOfMessage = s.warnOfMessage
	for _, option := range options {
		option.apply(s)
	}
	s.configure(name)
	return s
}

// ServeMCP implements [mcp.Handler]. A feature's function runs on the calling
// goroutine, so it is up to that function to return once its context is done.
func (s *Server) ServeMCP(ctx context.Context, req *mcp.Request) (res *mcp.Result, err error) {
	c := &call{Context: ctx, server: s, req: req, loan: scratch.Claim(ctx, s)}
	defer func() {
		c.end()
		if value := recover(); value != nil {
			s.logger().ErrorContext(ctx, "handler panicked",
				"method", req.Method, "feature", c.feature, "panic", value, "stack", string(debug.Stack()))
			res, err = nil, mcp.Errorf(mcp.CodeInternal, "internal error; the server's log has the cause")
		}
	}()
	if res, err = s.dispatch(c); err != nil {
		return nil, err
	}
	res.Meta = s.sign(res.Meta)
	return res, nil
}

// sign returns a result's _meta with the server's name in it.
func (s *Server) sign(meta mcp.Object) mcp.Object {
	if len(meta) == 0 {
		return s.meta
	}
	return meta.With(mcp.MetaServerInfo, s.meta.Get(mcp.MetaServerInfo))
}

func (s *Server) logger() *slog.Logger { return cmp.Or(s.config.Logger, slog.Default()) }

// dispatch returns a Result that is the caller's to change, though its Fields may be shared.
func (s *Server) dispatch(c *call) (*mcp.Result, error) {
	catalog := s.catalog()
	if catalog.err != nil {
		return nil, &mcp.Error{Code: mcp.CodeInternal, Message: catalog.err.Error(), Cause: serving.DeclarationError{Err: catalog.err}}
	}
	switch c.req.Method {
	case mcp.MethodCallTool:
		return c.converse(catalog.callTool, toolFailure)
	case mcp.MethodReadResource:
		return c.converse(catalog.readResource, resourceFailure)
	case mcp.MethodGetPrompt:
		return c.converse(catalog.getPrompt, promptFailure)
	case mcp.MethodListTools:
		return catalog.toolsOf(c).page(c)
	case mcp.MethodListResources:
		return catalog.listResources(c)
	case mcp.MethodListTemplates:
		return catalog.listTemplates(c)
	case mcp.MethodListPrompts:
		return catalog.listPrompts(c)
	case mcp.MethodComplete:
		return catalog.complete(c)
	case mcp.MethodListen:
		return c.listen()
	case mcp.MethodGetTask, mcp.MethodUpdateTask, mcp.MethodCancelTask:
		return c.serveTask()
	case mcp.MethodDiscover:
		return s.discover(catalog)
	}
	return s.extensions.serve(c)
}

func (s *Server) discover(catalog *catalog) (*mcp.Result, error) {
	return mcp.NewResult(mcp.Discovery{
		SupportedVersions: mcp.Versions(),
		Capabilities:      s.capabilities(catalog),
		Instructions:      s.config.Instructions,
		CacheHint:         s.config.ListCache.hint(),
	})
}

// capabilities offers every kind of feature, even one of which there is none yet:
// a legacy client asks only once, and Add may bring the first at any time.
func (s *Server) capabilities(catalog *catalog) mcp.ServerCapabilities {
	return mcp.ServerCapabilities{
		Tools:       &mcp.ListCapability{ListChanged: true},
		Prompts:     &mcp.ListCapability{ListChanged: true},
		Resources:   &mcp.ListCapability{ListChanged: true, Subscribe: true},
		Completions: mcp.Object{},
		Logging:     mcp.Object{},
		Extensions:  s.extensions.declared(catalog.tools),
	}
}
