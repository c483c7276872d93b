package legacy

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/toolbus-mcp/toolbus/internal/access"
	"github.com/toolbus-mcp/toolbus/internal/era/hop"
	"github.com/toolbus-mcp/toolbus/internal/wire/jsonrpc"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// maxHelloBytes bounds what a session keeps of a client's capabilities and name.
const maxHelloBytes = 256 << 10

// A Session is a server's side of its dealings with one legacy client. It puts
// what the client said in the handshake into each request's Meta, and asks the
// client the Handler's questions.
type Session struct {
	ctx     context.Context // ends with the session
	handler mcp.Handler     // from hop.Shield
	push    hop.Sender      // for what belongs to no request; nil if there is no way
	sharing *Sharing        // nil unless replicas share the session
	logger  *slog.Logger
	client  atomic.Pointer[client]

	greeted  chan struct{} // closed once the client has ended its handshake; nil without push
	greeting sync.Once

	hasAnswered atomic.Bool // so what is sent during a call reaches the client

	settling atomic.Pointer[watch] // the watch of the lists, until a request has seen it accepted

	mu         sync.Mutex
	questions  map[string]chan *jsonrpc.Message
	watches    map[string]*watch // by resource URI, and "" for the lists
	changes    mcp.Subscription  // the list changes that the server announces
	wantsLists bool
	followers  map[access.Follower]struct{}
}

// client is what a session knows of its client. It is replaced, never changed.
type client struct {
	revision Revision
	meta     mcp.Object
}

var noCapabilities = mcp.Object{{Name: mcp.MetaClientCapabilities, Value: json.RawMessage("{}")}}

// NewSession returns a session that lasts until ctx ends. Until the client
// says otherwise in a handshake, it has no capabilities and speaks revision.
func NewSession(ctx context.Context, h mcp.Handler, revision Revision, push hop.Sender, logger *slog.Logger) *Session {
	s := &Session{ctx: ctx, handler: h, push: push, logger: logger}
	s.client.Store(&client{revision, noCapabilities})
	if push != nil {
		s.greeted = make(chan struct{})
	}
	return s
}

// Revision returns the revision that the client speaks.
func (s *Session) Revision() Revision { return s.client.Load().revision }

// Note takes in what a request changes about the session. It never blocks, and
// is called in the order that requests arrive, before [Session.Serve].
func (s *Session) Note(msg *jsonrpc.Message) *mcp.Error {
	switch msg.Method {
	case hop.Initialize:
		c := &client{revision: Revision(msg.Body.Text("protocolVersion"))}
		if !c.revision.IsKnown() {
			c.revision = Latest
		}
		capabilities := c.revision.capabilities(mcp.Split(msg.Body.Get("capabilities"))).JSON()
		c.meta = mcp.Object{{Name: mcp.MetaClientCapabilities, Value: capabilities}}
		info := implementation(msg.Body.Get("clientInfo"))
		if info != nil {
			c.meta = c.meta.With(mcp.MetaClientInfo, info)
		}
		if len(capabilities)+len(info) > maxHelloBytes {
			return mcp.Errorf(mcp.CodeInvalidParams, "capabilities and clientInfo take more than %d bytes", maxHelloBytes)
		}
		s.client.Store(c)
	case setLevel:
		level, c := mcp.LogLevel(msg.Body.Text("level")), s.client.Load()
		if !level.Admits(level) {
			return mcp.Errorf(mcp.CodeInvalidParams, "%.40q is not a log level", level)
		}
		if s.sharing == nil {
			s.client.Store(&client{c.revision, c.meta.With(mcp.MetaLogLevel, rawjson.Quote(string(level)))})
			for _, f := range s.currentFollowers() {
				f.LogLevelSet(mcp.LogLevel(strings.Clone(string(level))))
			}
		}
	case ping:
	default: // Some clients never send the notice.
		s.endHandshake()
	}
	return nil
}

// Serve answers a request. If send is nil, the client can be neither notified nor asked.
func (s *Session) Serve(ctx context.Context, msg *jsonrpc.Message, send hop.Sender) *jsonrpc.Message {
	s.awaitLists(ctx)
	reply := &jsonrpc.Message{ID: msg.ID}
	var err error
	switch msg.Method {
	case ping:
	case setLevel:
		if s.sharing != nil {
			err = s.shareLevel(ctx, msg.Body.Text("level"))
		}
	case hop.Initialize:
		reply.Body, err = s.initialize(ctx)
	case subscribe:
		err = s.subscribeIfDelivered(ctx, msg.Body.Text("uri"), traceOf(msg.Meta), send)
	case unsubscribe:
		err = s.unsubscribe(ctx, msg.Body.Text("uri"))
	case mcp.MethodListen, mcp.MethodGetTask, mcp.MethodUpdateTask, mcp.MethodCancelTask:
		err = mcp.Errorf(mcp.CodeMethodNotFound, "revision %s has no method %q here", s.Revision(), msg.Method)
	default:
		err = s.call(ctx, msg, reply, send)
	}
	if err == nil {
		return reply
	}
	public := *hop.Public(ctx, err)
	if public.Code == mcp.CodeInvalidParams && msg.Method == mcp.MethodReadResource && rawjson.Get(public.Data, "uri") != nil {
		public.Code = codeResourceNotFound
	}
	return msg.Fail(&public)
}

// IsInitialized reports whether msg is the notice that ends the handshake.
func IsInitialized(msg *jsonrpc.Message) bool { return msg.Method == initialized }

func (s *Session) initialize(ctx context.Context) (mcp.Object, error) {
	c := s.client.Load()
	if s.push != nil {
		ctx = access.WithSession(ctx, s.outsideCalls())
	}
	res, err := s.handler.ServeMCP(ctx, &mcp.Request{Method: mcp.MethodDiscover, Meta: c.meta})
	if err != nil {
		return nil, err
	}
	capabilities := editField(mcp.Split(res.Fields.Get("capabilities")), "extensions", without(mcp.ExtensionTasks))
	announces := func(list string) bool { return string(rawjson.Get(capabilities.Get(list), "listChanged")) == "true" }
	s.mu.Lock()
	s.changes = mcp.Subscription{Tools: announces("tools"), Prompts: announces("prompts"), Resources: announces("resources")}
	early := s.wantsLists
	s.mu.Unlock()
	if early { // The client ended the handshake without waiting for this answer.
		s.WatchLists(ctx)
	}

	info := implementation(res.Meta.Get(mcp.MetaServerInfo))
	if info == nil {
		info = implementation([]byte("{}"))
	}
	return append(mcp.Object{
		{Name: "protocolVersion", Value: rawjson.Quote(string(c.revision))},
		{Name: "capabilities", Value: capabilities.JSON()},
		{Name: "serverInfo", Value: info},
	}, c.revision.result(hop.Initialize, res.Fields).Without("supportedVersions", "protocolVersion", "capabilities", "serverInfo")...), nil
}

// implementation returns a copy of a client's or a server's info that has both its required members, or nil for none.
func implementation(data []byte) json.RawMessage {
	info := mcp.Split(data)
	if info == nil {
		return nil
	}
	for _, name := range []string{"name", "version"} {
		if rawjson.Kind(info.Get(name)) != '"' {
			info = info.With(name, rawjson.Quote("unknown"))
		}
	}
	return info.JSON()
}

func (s *Session) call(ctx context.Context, msg, reply *jsonrpc.Message, send hop.Sender) error {
	req, invalid := hop.Request(msg, send)
	if invalid != nil {
		return invalid
	}
	c := s.client.Load()
	c.fillIn(req, send != nil && s.push != nil)

	var progress *roundsProgress
	if req.WantsProgress {
		progress = &roundsProgress{next: req.Notify}
		req.Notify = progress.notify
	}
	res, err := mcp.Resolve(ctx, s.handler, req, func(ctx context.Context, q mcp.Question) (json.RawMessage, error) {
		progress.endRound()
		if err := req.Capabilities().Check(q); err != nil {
			return nil, err
		}
		params, err := c.revision.question(q)
		if err != nil {
			return nil, err
		}
		if err := s.checkDelivery(ctx, send); err != nil {
			return nil, err
		}
		return s.ask(ctx, mcp.Question{Method: q.Method, Params: params}, send)
	})
	if err != nil {
		return err
	}
	if res.Type != mcp.Complete {
		return mcp.Errorf(mcp.CodeInternal, "revision %s has no result of type %q", c.revision, res.Type)
	}
	reply.Body, reply.Meta = c.revision.result(msg.Method, res.Fields), res.Meta.Without(mcp.MetaServerInfo)
	return nil
}

// fillIn gives a request what the client said in its handshake, and takes away what its era lacks.
func (c *client) fillIn(req *mcp.Request, canAsk bool) {
	meta := c.meta
	if !canAsk { // No question could go out, or no answer come back.
		meta = meta.With(mcp.MetaClientCapabilities, json.RawMessage("{}"))
	}
	if own := req.Meta.Without(mcp.MetaClientCapabilities, mcp.MetaClientInfo, mcp.MetaLogLevel); len(own) > 0 {
		meta = slices.Concat(meta, own)
	}
	req.Meta, req.Params, req.Answers, req.State = meta, req.Params.Without("task"), nil, ""
}

func (s *Session) ask(ctx context.Context, q mcp.Question, send hop.Sender) (json.RawMessage, error) {
	msg := hop.Notification(mcp.Notification(q))
	msg.ID = s.newQuestionID()
	answered := make(chan *jsonrpc.Message, 1)
	s.mu.Lock()
	if s.questions == nil {
		s.questions = map[string]chan *jsonrpc.Message{}
	}
	s.questions[jsonrpc.Key(msg.ID)] = answered
	s.mu.Unlock()
	defer s.takeQuestion(msg.ID)

	if err := send(msg); err != nil {
		return nil, mcp.Errorf(mcp.CodeInternal, "the client could not be sent %s", q.Method)
	}
	select {
	case answer := <-answered:
		if err := cmp.Or(answer.Invalid, answer.Error); err != nil {
			return nil, mcp.Errorf(mcp.CodeInternal, "the client did not answer %s: %v", q.Method, err)
		}
		return hop.Joined(answer).JSON(), nil
	case <-s.ctx.Done():
		return nil, mcp.Errorf(mcp.CodeInternal, "the session ended before the client answered %s", q.Method)
	case <-ctx.Done():
		send(hop.Cancellation(msg))
		return nil, context.Cause(ctx)
	}
}

// Answer takes the client's response to a question, and reports whether one waited for it.
func (s *Session) Answer(msg *jsonrpc.Message) bool {
	answered := s.takeQuestion(msg.ID)
	if answered != nil {
		s.hasAnswered.Store(true)
		answered <- msg
	}
	return answered != nil
}

func (s *Session) takeQuestion(id json.RawMessage) chan *jsonrpc.Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	answered := s.questions[jsonrpc.Key(id)]
	delete(s.questions, jsonrpc.Key(id))
	return answered
}
