package legacy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/toolbus-mcp/toolbus/internal/access"
	"github.com/toolbus-mcp/toolbus/internal/era/hop"
	"github.com/toolbus-mcp/toolbus/internal/share"
	"github.com/toolbus-mcp/toolbus/internal/wire/jsonrpc"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// An Upstream is one session with a legacy server, as a Handler. It belongs to
// one caller and one set of capabilities, so that a question that the server
// asks may go to any of its calls, as long as those are of one conversation.
type Upstream struct {
	ctx     context.Context // ends with the connection
	link    hop.Link
	offered mcp.Object // the capabilities declared to the server
	options mcp.DialOptions
	relay   *relay // nil unless ctx has a session from [access.WithRelay]

	// Set by Initialize.
	discovery    *mcp.Result
	capabilities json.RawMessage

	// Each channel holds one value, and is the lock on it while the server is told of a change.
	level chan mcp.LogLevel   // the level that the server logs at
	uris  chan map[string]int // how many listeners want each subscribed resource

	taskOnly taskTools
	logs     strayLogs
	limitLog *share.Log
	replying atomic.Int32

	mu        sync.Mutex
	calls     []*call // oldest first
	started   int64   // counts calls
	parked    map[string]*call
	listeners map[*listener]struct{}
}

// Offer returns the capabilities to declare to a legacy server on behalf of a
// request's client. A server that several callers share is offered no
// questions, since it does not say whose call one belongs to.
func Offer(req *mcp.Request, shared bool) mcp.Object {
	var offer mcp.Object
	declared := mcp.Split(req.Meta.Get(mcp.MetaClientCapabilities))
	if !shared {
		for _, name := range []string{"elicitation", "sampling", "roots"} {
			if settings := mcp.Split(declared.Get(name)); settings != nil {
				offer = offer.With(name, settings.Without("listChanged").JSON())
			}
		}
	}
	for _, name := range []string{"extensions", "experimental"} {
		if settings := mcp.Split(declared.Get(name)).Without(mcp.ExtensionTasks); len(settings) > 0 {
			offer = offer.With(name, settings.JSON())
		}
	}
	return offer
}

// NewUpstream returns an Upstream that is ready to receive. Its options have their defaults filled in.
func NewUpstream(ctx context.Context, link hop.Link, offered mcp.Object, options mcp.DialOptions) *Upstream {
	u := &Upstream{
		ctx: ctx, link: link, offered: offered, options: options,
		level: make(chan mcp.LogLevel, 1), uris: make(chan map[string]int, 1),
		parked: map[string]*call{}, listeners: map[*listener]struct{}{},
	}
	u.limitLog = share.NewLog(options.Logger)
	u.level <- ""
	u.uris <- map[string]int{}
	if client := access.RelayFrom(ctx); client != nil {
		u.relay = newRelay(u, client)
	}
	if u.relay.carriesRoots() { // Only then can the server be told of changes.
		u.offered = offered.With("roots", u.relay.client.Roots.JSON())
	}
	return u
}

// Initialize makes the handshake, in the name of the client that meta describes.
func (u *Upstream) Initialize(ctx context.Context, revision Revision, meta mcp.Object) error {
	info := implementation(meta.Get(mcp.MetaClientInfo))
	if info == nil {
		info = implementation([]byte(`{"name":"toolbus"}`))
	}
	reply, err := u.request(ctx, hop.Initialize, mcp.Object{
		{Name: "protocolVersion", Value: rawjson.Quote(string(revision))},
		{Name: "capabilities", Value: revision.capabilities(u.offered).JSON()},
		{Name: "clientInfo", Value: info},
	})
	if err != nil {
		return err
	}
	switch chosen := Revision(reply.Body.Text("protocolVersion")); {
	case !chosen.IsKnown():
		return fmt.Errorf("the server speaks protocol version %.40q, and Toolbus speaks %q", chosen, mcp.Versions())
	case u.options.Protocol != "" && chosen != revision:
		return fmt.Errorf("the server speaks protocol version %s, not %s; leave the version open to use it", chosen, revision)
	default:
		u.capabilities = mcp.Split(reply.Body.Get("capabilities")).JSON()
		u.discovery = &mcp.Result{Meta: reply.Meta, Fields: hop.Tidy(reply.Body).
			Without("protocolVersion", "serverInfo", "resultType").
			With("supportedVersions", rawjson.MustMarshal([]Revision{chosen})).
			With("capabilities", mcp.Split(u.capabilities).Without("tasks").JSON())}
	}
	if info := implementation(reply.Body.Get("serverInfo")); info != nil {
		u.discovery.Meta = u.discovery.Meta.With(mcp.MetaServerInfo, info)
	}
	if u.relay != nil {
		u.relay.start()
		defer close(u.relay.introduced)
	}
	if err := u.link.Send(ctx, &jsonrpc.Message{Method: initialized}); err != nil {
		return err
	}
	if u.takesQuestions() || u.relay != nil && u.has("logging") { // Some servers ask or log on the stream that belongs to no request.
		u.link.Listen(ctx)
	}
	return nil
}

// ServeMCP implements [mcp.Handler].
func (u *Upstream) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	switch req.Method {
	case mcp.MethodDiscover:
		return u.discovery, nil
	case mcp.MethodListen:
		return u.listen(ctx, req)
	case mcp.MethodGetTask, mcp.MethodUpdateTask, mcp.MethodCancelTask:
		return nil, mcp.Errorf(mcp.CodeMethodNotFound, "this server makes no tasks")
	case mcp.MethodCallTool, mcp.MethodGetPrompt, mcp.MethodReadResource:
		if req.State == stateVisitURL {
			// A retry that comes cancelled has given up, and nothing is parked for it.
			if err := cmp.Or(context.Cause(ctx), checkVisited(req.Answers)); err != nil {
				return nil, err
			}
		} else if req.State != "" {
			return u.resume(ctx, req)
		}
		if u.relay != nil {
			if err := u.relay.awaitRoots(ctx); err != nil {
				return nil, err
			}
		}
		if u.takesQuestions() {
			return u.attend(ctx, u.start(ctx, req), req)
		}
	}
	return u.exchange(ctx, req, u.message(req), req.Notify)
}

// Receive is the link's [hop.Receiver].
func (u *Upstream) Receive(msg *jsonrpc.Message, during json.RawMessage) {
	switch {
	case msg.Method == mcp.NotifyLog && u.relay != nil:
		u.relay.logs.Put(hop.Received(msg))
	case msg.Method == mcp.NotifyLog:
		if n := hop.Received(msg); !u.logs.put(n) {
			hop.Log(u.options.Logger, n)
		}
	case msg.IsRequest():
		u.receiveRequest(msg, during)
	case msg.Method == hop.Cancelled:
		u.withdraw(msg.Body.Get("requestId"))
	default:
		u.announce(hop.Received(msg))
	}
}

func (u *Upstream) takesQuestions() bool {
	return len(u.offered.Without("extensions", "experimental")) > 0
}

// has reports whether the server declared a capability.
func (u *Upstream) has(path ...string) bool {
	kind := rawjson.Kind(rawjson.Get(u.capabilities, path...))
	return kind == '{' || kind == 't'
}

func (u *Upstream) message(req *mcp.Request) *jsonrpc.Message {
	msg := hop.Message(req)
	msg.Meta = msg.Meta.Without(mcp.MetaClientCapabilities, mcp.MetaClientInfo, mcp.MetaLogLevel)
	return msg
}

// request makes a call on the session's own account.
func (u *Upstream) request(ctx context.Context, method string, params mcp.Object) (*jsonrpc.Message, error) {
	u.logs.inFlight.Add(1)
	defer u.logs.inFlight.Add(-1)
	return hop.Exchange(ctx, u.link, &jsonrpc.Message{ID: jsonrpc.NewID(), Method: method, Body: params}, nil)
}

// exchange sends msg, which stands for req, and converts what comes back.
func (u *Upstream) exchange(ctx context.Context, req *mcp.Request, msg *jsonrpc.Message, notify func(mcp.Notification)) (*mcp.Result, error) {
	level := req.LogLevel()
	u.lowerLevel(ctx, level)
	filter := func(n mcp.Notification) {
		switch {
		case n.Method == mcp.NotifyLog && !level.Admits(mcp.LogLevel(n.Params.Text("level"))):
			u.logUnwanted(req, n)
		case n.Method != mcp.NotifyLog && n.Method != mcp.NotifyProgress && u.announce(n):
		case notify != nil:
			notify(n)
		}
	}
	exchange := hop.Exchange
	if req.Method == mcp.MethodCallTool && u.needsTask(ctx, req.Name) {
		exchange = exchangeAsTask
	}
	u.logs.inFlight.Add(1)
	defer u.logs.inFlight.Add(-1)
	if level != "" && u.relay == nil {
		defer u.logs.read(filter)()
	}
	reply, err := exchange(ctx, u.link, msg, filter)
	if err != nil {
		return upgradeError(req, err)
	}
	res := &mcp.Result{Fields: hop.Tidy(reply.Body).Without("resultType"), Meta: reply.Meta}
	if rawjson.IsNull(res.Fields.Get("structuredContent")) { // In this era null is not a value.
		res.Fields = res.Fields.Without("structuredContent")
	}
	if req.Method == mcp.MethodListTools && u.runsTasks() {
		res.Fields = editField(res.Fields, "tools", each(u.taskOnly.learn))
	}
	return res, nil
}

// logUnwanted takes a log message that came during a request which did not ask for it.
func (u *Upstream) logUnwanted(req *mcp.Request, n mcp.Notification) {
	switch {
	case u.relay == nil:
		hop.Log(u.options.Logger, n)
	case req.Name != "": // It goes out before the call's result.
		u.relay.client.Log(n)
	default: // The client's handshake may be waiting for this request.
		u.relay.logs.Put(n)
	}
}

// lowerLevel makes the server log at least as much as a request wants. Each call filters for itself.
func (u *Upstream) lowerLevel(ctx context.Context, level mcp.LogLevel) {
	if level == "" || !u.has("logging") {
		return
	}
	u.link.Listen(ctx)
	select {
	case current := <-u.level:
		if !current.Admits(level) {
			if _, err := u.request(ctx, setLevel, mcp.Object{{Name: "level", Value: rawjson.Quote(string(level))}}); err == nil {
				current = level
			}
		}
		u.level <- current
	case <-ctx.Done():
	}
}

// stateVisitURL is the State of a call that the server refused until the user has visited some URLs.
const stateVisitURL = "visit"

// upgradeError converts the error codes that only this era has.
func upgradeError(req *mcp.Request, err error) (*mcp.Result, error) {
	failure, ok := errors.AsType[*mcp.Error](err)
	switch {
	case !ok:
	case failure.Code == codeResourceNotFound && req.Method == mcp.MethodReadResource:
		notFound := mcp.ResourceNotFound(req.Name)
		notFound.Message, notFound.FromPeer = failure.Message, true
		return nil, notFound
	case failure.Code == codeVisitURLFirst && hop.NameParam(req.Method) != "":
		res := &mcp.Result{Type: mcp.InputRequired, Questions: mcp.Questions{}, State: stateVisitURL}
		for params := range rawjson.Elements(rawjson.Get(failure.Data, "elicitations")) {
			q := mcp.Question{Method: mcp.MethodElicit, Params: mcp.Split(params).Without("elicitationId")}
			if err := req.Capabilities().Check(q); err != nil {
				return nil, err
			}
			res.Questions[fmt.Sprint("url", len(res.Questions)+1)] = q
		}
		if len(res.Questions) > 0 {
			return res, nil
		}
	}
	return nil, err
}

func checkVisited(answers mcp.Object) error {
	for _, answer := range answers {
		if mcp.ElicitAction(rawjson.String(rawjson.Get(answer.Value, "action"))) != mcp.Accept {
			return mcp.Errorf(mcp.CodeInvalidRequest, "the server needs the user to visit a URL first, and the user declined")
		}
	}
	return nil
}
