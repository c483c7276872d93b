// Package mcphttp carries MCP over Streamable HTTP. A [Server] is an endpoint
// for clients of every revision, and [Dial] connects to a server of any.
package mcphttp

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"sync"

	"github.com/toolbus-mcp/toolbus/internal/budget"
	"github.com/toolbus-mcp/toolbus/internal/era"
	"github.com/toolbus-mcp/toolbus/internal/era/hop"
	"github.com/toolbus-mcp/toolbus/internal/era/legacy"
	"github.com/toolbus-mcp/toolbus/internal/era/modern"
	"github.com/toolbus-mcp/toolbus/internal/setting"
	"github.com/toolbus-mcp/toolbus/internal/wire/jsonrpc"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/store"
)

// A Server is an [http.Handler] that serves an [mcp.Handler] at whatever path it
// is mounted. Its fields must not change once it is in use.
type Server struct {
	Handler mcp.Handler
	Limits  mcp.Limits

	// Logger takes the errors that are kept from clients. Nil means [slog.Default].
	Logger *slog.Logger

	// AllowedHosts are the names, with or without a port, that requests may have
	// as Host beside loopback ones: usually the name of a reverse proxy. If it is
	// empty, only requests that arrive on a loopback address are checked.
	AllowedHosts []string

	// AllowedOrigins are the web origins, such as "https://app.example", whose pages may call the server.
	AllowedOrigins []string

	// Authorize wraps everything that passes the Host and Origin checks. It
	// refuses a request, or names its caller with [mcp.WithCaller]. A request that
	// nothing has named has no scopes. Package auth sets it, and the next two.
	Authorize func(http.Handler) http.Handler

	// Challenge returns the WWW-Authenticate header of the 403 that answers a
	// failed [mcp.CheckScopes]. If it is nil, that is an error like any other.
	Challenge func(scopes []string) string

	// WellKnown, if set, serves the paths under /.well-known/, to any origin and without Authorize.
	WellKnown http.Handler

	// AllowAnyone lets [Server.Listen] open an address that other machines can reach, although Authorize is nil.
	AllowAnyone bool

	// Named, if set, has [Server.Serve] put further endpoints at [Path]/NAME, with
	// these settings and sessions of their own. It is asked at each request, and
	// returns nil for a name that is not served. A name's first Handler is kept.
	Named func(name string) mcp.Handler

	// Store and Bus, if both are set, are what replicas of this endpoint share. The session of
	// a legacy client then works on any of them, at the same path. Modern calls use neither.
	Store store.Store
	Bus   store.Bus

	setUp    sync.Once
	replica  *replica // nil without Store and Bus
	endpoint http.Handler
	edge     *era.Server
	sessions sessionTable
	headers  headerCache
	closed   context.Context
	close    context.CancelFunc

	warnNoFlush, warnWriteTimeout sync.Once
}

func (s *Server) init() {
	s.setUp.Do(func() {
		s.edge = era.NewServer(s.Handler, s.Limits, s.Logger)
		s.edge.Endpoint.IsHTTP = true
		s.closed, s.close = context.WithCancel(context.Background())
		s.sessions.limits = s.edge.Limits
		if s.Store != nil && s.Bus != nil {
			s.replica = &replica{Server: s}
		} else if s.Store != nil || s.Bus != nil {
			s.edge.Logger.Error("sessions stay in this process", "error", errHalfShared)
		}
		s.endpoint = s.guard(http.HandlerFunc(s.route))
	})
}

// ServeHTTP implements [http.Handler].
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.init()
	s.endpoint.ServeHTTP(w, withoutConn(r))
}

func (s *Server) route(w http.ResponseWriter, r *http.Request) {
	out := s.newResponse(w, r)
	defer out.close()
	if r.Method != http.MethodPost {
		s.routeOther(out, r)
	} else if body, msg := s.read(out, r); msg != nil {
		s.post(out, r, body, msg)
	}
}

// routeOther serves the methods that only a legacy session has.
func (s *Server) routeOther(out *response, r *http.Request) {
	hasSession, version := header(r.Header, headerSession) != "", header(r.Header, headerVersion)
	switch {
	case hasSession && version != "" && !slices.Contains(mcp.Versions(), version):
		out.finish(http.StatusBadRequest, &jsonrpc.Message{Error: modern.Unsupported(version)})
	case hasSession && r.Method == http.MethodGet:
		s.get(out, r)
	case hasSession && r.Method == http.MethodDelete:
		s.delete(out, r)
	default:
		out.w.Header().Set("Allow", http.MethodPost)
		out.refuse(http.StatusMethodNotAllowed, "this is an MCP endpoint: POST a JSON-RPC message to it")
	}
}

// read returns a request's body and its message, or answers the request and returns nil.
func (s *Server) read(out *response, r *http.Request) ([]byte, *jsonrpc.Message) {
	limits := s.edge.Limits
	// In HTTP/2, a body that waits unread stalls the other requests on its connection.
	meter := budget.Meter{Context: r.Context(), Kind: budget.Request, NoWait: r.ProtoMajor > 1}
	body, hold, err := readBody(r.Body, r.ContentLength, limits.MessageBytes, meter)
	out.held = hold
	switch {
	case err == nil:
		return body, jsonrpc.Parse(body, limits)
	case errors.Is(err, errTooLarge):
		msg := jsonrpc.TooLarge(body, nil, limits)
		out.finish(http.StatusRequestEntityTooLarge, msg.Fail(msg.Invalid))
	case errors.Is(err, budget.ErrFull):
		io.CopyN(io.Discard, r.Body, int64(limits.MessageBytes)) // Many clients read no answer until they have sent everything.
		out.refuseForMemory(jsonrpc.Skipped(body, nil, budget.ErrFull))
	default:
		out.refuse(http.StatusBadRequest, "the body could not be read in full")
	}
	return nil, nil
}

func (s *Server) post(out *response, r *http.Request, body []byte, msg *jsonrpc.Message) {
	version := legacy.Revision(header(r.Header, headerVersion))
	isAnswer := msg.Method == "" && msg.ID != nil && header(r.Header, headerSession) != ""
	switch {
	case msg.Invalid != nil && !isAnswer:
		out.finish(http.StatusBadRequest, msg.Fail(msg.Invalid))
	case s.edge.Refuses(msg):
		out.w.Header().Set("Retry-After", "1")
		out.finish(http.StatusServiceUnavailable, msg.Fail(era.ErrStopping))
	case version == modern.Version || era.IsModern(msg):
		s.postModern(out, r, msg)
	case version == "" || version.IsKnown() || msg.Method == hop.Initialize:
		s.postLegacy(out, r, body, msg, cmp.Or(version, legacy.Default))
	default:
		out.finish(http.StatusBadRequest, msg.Fail(modern.Unsupported(string(version))))
	}
}

func (s *Server) postModern(out *response, r *http.Request, msg *jsonrpc.Message) {
	if msg.Method == "" {
		out.refuse(http.StatusBadRequest, "in revision %s a POST carries one request or notification", modern.Version)
		return
	}
	if msg.ID == nil {
		out.finish(http.StatusAccepted, nil)
		return
	}
	ctx := out.context()
	if err := s.checkModern(ctx, r, msg); err != nil {
		status := http.StatusBadRequest
		if err.Code == mcp.CodeInternal { // The tools could not be listed.
			status = http.StatusOK
		}
		out.finish(status, msg.Fail(err))
		return
	}
	if msg.Method == mcp.MethodListen {
		if !canFlush(out.w) {
			out.finish(http.StatusOK, msg.Fail(s.refuseStream(out.w)))
			return
		}
		var cancel context.CancelFunc
		ctx, cancel = whileAuthorized(ctx)
		defer cancel()
	}
	var send hop.Sender
	if out.canStream {
		send = out.send
		out.keepAlive(msg.Method == mcp.MethodListen)
	}
	reply, status := modern.Serve(ctx, s.edge.Handler, msg, send), http.StatusOK
	if reply.Error != nil {
		switch reply.Error.Code {
		case mcp.CodeMethodNotFound:
			status = http.StatusNotFound
		case mcp.CodeUnsupportedVersion, mcp.CodeHeaderMismatch, mcp.CodeMissingCapability, mcp.CodeInvalidRequest:
			status = http.StatusBadRequest
		}
	}
	out.finish(status, reply)
}

// checkModern returns an error unless a request has its _meta, and its headers say what its body does.
func (s *Server) checkModern(ctx context.Context, r *http.Request, msg *jsonrpc.Message) *mcp.Error {
	if err := modern.CheckMeta(msg); err != nil {
		return err
	}
	if err := checkHeaders(r.Header, standardHeaders(msg)); err != nil {
		return err
	}
	if msg.Method == mcp.MethodListTools {
		s.headers.forget(ctx, msg.Meta) // What a client is about to learn, the check must know too.
	}
	if msg.Method != mcp.MethodCallTool || header(r.Header, headerVersion) != modern.Version {
		return nil
	}
	params, err := s.headers.lookup(ctx, s.edge.Handler, msg.Meta, msg.Body.Text("name"))
	if err != nil {
		return hop.Public(ctx, err)
	}
	mismatch := checkHeaders(r.Header, paramHeaders(params, msg.Body.Get("arguments")))
	if mismatch != nil {
		s.headers.forget(ctx, msg.Meta) // The client may have the newer list.
	}
	return mismatch
}

func (s *Server) postLegacy(out *response, r *http.Request, body []byte, msg *jsonrpc.Message, revision legacy.Revision) {
	switch {
	case msg.Method == hop.Initialize && msg.ID != nil:
		s.initialize(context.WithoutCancel(out.context()), out, r, msg)
	case header(r.Header, headerSession) == "":
		s.postSessionless(out, msg, revision)
	default:
		session := s.enter(out, r, msg)
		if session == nil {
			return
		}
		defer s.sessions.leave(session)
		if session.shared != nil && session.peer.RefersElsewhere(msg) {
			if err := session.shared.forward(body); err != nil {
				s.replica.refuse(out, noMessage, err)
				return
			}
		}
		// In a session a disconnect does not cancel. The request's values stay valid, since ServeHTTP waits for the call.
		session.post(s.withDelivery(context.WithoutCancel(out.context()), out.w), out, msg)
	}
}

// postSessionless serves a message until its client disconnects. The legacy revisions advise against
// that, since a client may resume the stream or send a cancellation, but here both take a session.
func (s *Server) postSessionless(out *response, msg *jsonrpc.Message, revision legacy.Revision) {
	ctx := out.context()
	var send hop.Sender
	if out.canStream {
		send = out.send
	}
	peer := s.edge.NewPeer(ctx, revision, nil)
	peer.LimitsCallTime = true
	work := peer.Accept(ctx, msg, send)
	defer context.AfterFunc(s.closed, peer.CancelAll)()
	out.run(work, msg)
}

// noMessage stands for the request of an error that belongs to none.
var noMessage = &jsonrpc.Message{}

var errNoSession = mcp.Errorf(mcp.CodeInvalidRequest, "the session is unknown or has ended; send initialize for a new one")

func (s *Server) errNoRoom() *mcp.Error {
	return mcp.Errorf(mcp.CodeInternal, "all %d sessions are in use%s; try again later", s.edge.Limits.Sessions, setting.Hint("Limits.Sessions"))
}

// newSession returns a session for the caller of r, which is not yet in the table.
func (s *Server) newSession(r *http.Request, id string) *session {
	session := &session{id: id, edge: s.edge, owner: mcp.CallerFrom(r.Context()).ID(), retained: &s.sessions.retained}
	session.life, session.end = context.WithCancel(mcp.CopyCaller(context.Background(), r.Context()))
	session.peer = s.edge.NewPeer(session.life, legacy.Default, session.push)
	session.peer.LimitsCallTime = true
	if s.replica != nil {
		s.replica.share(session, sessionKey(r, id))
	}
	return session
}

// addSession is [sessionTable.add], and logs a full table.
func (s *Server) addSession(fresh *session) *session {
	entered, wasFull := s.sessions.add(fresh)
	if wasFull {
		s.edge.LimitLog.Hit(fresh.life, "Limits.Sessions", "value", s.edge.Limits.Sessions)
	}
	return entered
}

func (s *Server) initialize(ctx context.Context, out *response, r *http.Request, msg *jsonrpc.Message) {
	hello, err := budget.Take(ctx, budget.Stored, len(msg.Body.Get("capabilities"))+len(msg.Body.Get("clientInfo")))
	if err != nil {
		out.refuseForMemory(msg)
		return
	}
	session := s.addSession(s.newSession(r, rand.Text()))
	if session == nil {
		hello.Release()
		out.finish(http.StatusServiceUnavailable, msg.Fail(s.errNoRoom()))
		return
	}
	if hello != nil {
		context.AfterFunc(session.life, hello.Release)
	}
	reply := session.peer.Accept(ctx, msg, nil)()
	if reply.Error != nil {
		s.sessions.close(session)
		out.finish(http.StatusOK, reply)
		return
	}
	if session.shared != nil {
		if err := session.shared.create(ctx); err != nil {
			s.sessions.close(session)
			s.replica.refuse(out, msg, err)
			return
		}
	}
	out.w.Header().Set(headerSession, session.id)
	s.sessions.leave(session)
	out.finish(http.StatusOK, reply)
}

// enter returns the session that a request names, or answers the request and returns nil.
func (s *Server) enter(out *response, r *http.Request, msg *jsonrpc.Message) *session {
	id := header(r.Header, headerSession)
	session := s.sessions.enter(id, mcp.CallerFrom(r.Context()))
	if s.replica == nil {
		if session == nil {
			out.finish(http.StatusNotFound, msg.Fail(errNoSession))
		}
		return session
	}
	var err error
	if session == nil {
		session, err = s.replica.takeUp(r, id)
	}
	if err == nil {
		err = session.shared.sync(r.Context())
	}
	if err != nil {
		s.replica.refuse(out, msg, err)
		return nil
	}
	return session
}

func (s *Server) delete(out *response, r *http.Request) {
	session := s.enter(out, r, noMessage)
	if session == nil {
		return
	}
	defer s.sessions.leave(session)
	if session.shared != nil {
		if err := session.shared.delete(r.Context()); err != nil {
			s.replica.refuse(out, noMessage, err)
			return
		}
	}
	s.sessions.close(session)
	out.w.WriteHeader(http.StatusNoContent)
}

func (s *Server) get(out *response, r *http.Request) {
	if !out.canStream {
		out.refuse(http.StatusNotAcceptable, "a GET opens a stream, so Accept must name text/event-stream")
		return
	}
	if session := s.enter(out, r, noMessage); session != nil {
		defer s.sessions.leave(session)
		if !canFlush(out.w) {
			out.w.Header().Set("Allow", "POST, DELETE") // Clients take 405 as "there is no such stream".
			out.finish(http.StatusMethodNotAllowed, &jsonrpc.Message{Error: s.refuseStream(out.w)})
			return
		}
		ctx, cancel := whileAuthorized(out.context())
		defer cancel()
		session.get(ctx, out, r.Header.Get(headerLastEvent), s.edge.Draining.Done())
	}
}
