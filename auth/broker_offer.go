package auth

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/toolbus-mcp/toolbus/mcp"
)

// LoginTool is the tool through which a caller logs in to a server: see [Broker.OfferLogin].
// It hides a tool of the same name, so the name is one that no server is likely to have.
const LoginTool = "toolbus_login"

const (
	loginQuestion = "toolbus-login"
	loginState    = loginQuestion + ":" // and then the edition of the login that would not do
	loginWait     = 2 * time.Minute
	logoutDelay   = 5 * time.Second // how long a login is used with no look at the store
)

// OfferLogin returns next, which reaches u through [Broker.Transport], with a way for callers to log in.
//
// Until a caller has, the server offers them [LoginTool] alone. That tool, and any call that
// needs a new login, asks the client to open a link, and goes on when the login is done.
// A client that cannot be asked gets the link in an error.
func (b *Broker) OfferLogin(u Upstream, next mcp.Handler) mcp.Handler {
	d := b.delegate(u)
	b.upstreams.Store(u.Name, d)
	return &loginOffer{d, next}
}

// LoggedIn wakes the requests that wait for a login. Call it when another replica tells of one.
func (b *Broker) LoggedIn() {
	b.init()
	b.mu.Lock()
	defer b.mu.Unlock()
	close(b.news)
	b.news = make(chan struct{})
}

type loginOffer struct {
	*delegate
	next mcp.Handler
}

// edition tells a credential from the next. It is empty for none, and no secret.
func (c *credential) edition() string {
	if c == nil || c.AccessToken == "" {
		return ""
	}
	return fmt.Sprint(c.Obtained.UnixNano())
}

func (o *loginOffer) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	a, err := o.account(mcp.CallerFrom(ctx))
	if err != nil {
		return nil, err
	}
	refused, wasAsked := strings.CutPrefix(req.State, loginState)
	if wasAsked {
		if mcp.Split(req.Answers.Get(loginQuestion)).Text("action") != string(mcp.Accept) {
			return refuseCall(req, fmt.Sprintf("The user did not log in to %s.", o.Name))
		}
		patience, cancel := context.WithTimeout(ctx, loginWait)
		defer cancel()
		if err := o.await(patience, a, refused, time.Second); err != nil {
			return o.ask(ctx, req, a, false)
		}
		first := *req
		first.State, first.Answers = "", nil
		req = &first
	}
	held, err := a.standing(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the caller's login: %w", err)
	}
	isLoginTool := req.Method == mcp.MethodCallTool && req.Name == LoginTool
	switch {
	case isLoginTool && wasAsked:
		return mcp.NewResult(mcp.ToolResult{Content: []mcp.Content{mcp.Text("Logged in to " + o.Name + ". Its tools can be used now.")}})
	case held.edition() != "" && !isLoginTool:
		if res, err := o.next.ServeMCP(ctx, req); !errors.Is(err, ErrLoginRequired) {
			return res, err
		}
	}
	return o.serveLoggedOut(ctx, req, a, !wasAsked)
}

// standing returns the caller's login, which another process may have made or ended. While the store is down, the last one stays in use.
func (a *account) standing(ctx context.Context) (*credential, error) {
	held, now := a.held.Load(), time.Now()
	if checked := a.checked.Load(); held.edition() != "" && checked != nil && now.Sub(*checked) < logoutDelay {
		return held, nil
	}
	stored, err := a.reload(ctx)
	if ctx.Err() == nil {
		a.checked.Store(&now)
	}
	if err != nil && held.edition() != "" {
		return held, nil
	}
	return stored, err
}

func (o *loginOffer) serveLoggedOut(ctx context.Context, req *mcp.Request, a *account, mayAsk bool) (*mcp.Result, error) {
	switch req.Method {
	case mcp.MethodDiscover: // All lists are declared, so that they are watched once there is a login.
		changing := &mcp.ListCapability{ListChanged: true}
		return mcp.NewResult(mcp.Discovery{SupportedVersions: mcp.Versions(), Capabilities: mcp.ServerCapabilities{Tools: changing, Prompts: changing, Resources: changing}})
	case mcp.MethodListTools:
		return mcp.NewResult(map[string][]mcp.Tool{"tools": {{
			Name: LoginTool, Description: "Log the user in to " + o.Name + ". Its other tools appear after that.", InputSchema: []byte(`{"type":"object"}`),
		}}})
	case mcp.MethodListPrompts:
		return mcp.NewResult(map[string][]mcp.Prompt{"prompts": {}})
	case mcp.MethodListResources:
		return mcp.NewResult(map[string][]mcp.Resource{"resources": {}})
	case mcp.MethodListTemplates:
		return mcp.NewResult(map[string][]mcp.Resource{"resourceTemplates": {}})
	case mcp.MethodListen:
		if req.Notify == nil {
			break
		}
		req.Notify(mcp.Notification{Method: mcp.NotifySubscribed, Params: req.Params})
		if err := o.await(ctx, a, a.held.Load().edition(), time.Minute); err != nil {
			return nil, err
		}
		return o.ServeMCP(ctx, req)
	case mcp.MethodCallTool, mcp.MethodGetPrompt, mcp.MethodReadResource:
		return o.ask(ctx, req, a, mayAsk && req.State == "") // A later round cannot start over, or the earlier ones would run twice.
	}
	return o.ask(ctx, req, a, false)
}

// await returns when the caller has a login other than an old one. It also polls, since news from another replica can be lost.
func (o *loginOffer) await(ctx context.Context, a *account, old string, poll time.Duration) error {
	for {
		o.broker.mu.Lock()
		news := o.broker.news
		o.broker.mu.Unlock()
		if held, _ := a.reload(ctx); held.edition() != "" && held.edition() != old {
			return nil
		}
		select {
		case <-news:
		case <-time.After(poll):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// ask gives the caller a link: as a question if it may and can, and else in an error.
func (o *loginOffer) ask(ctx context.Context, req *mcp.Request, a *account, mayAsk bool) (*mcp.Result, error) {
	desk := o.broker.desk.Load()
	if desk == nil {
		return nil, errors.New("it needs a login, and the gateway has no resource URL at which a browser could reach it")
	}
	link, err := desk.link(ctx, o.Name, mcp.CallerFrom(ctx))
	if err != nil {
		return nil, err
	}
	params, err := mcp.ObjectOf(mcp.Elicitation{Mode: "url", URL: link, Message: "Log in to " + o.Name + ", so that the gateway can use it for you."})
	if err != nil {
		return nil, err
	}
	if q := (mcp.Question{Method: mcp.MethodElicit, Params: params}); mayAsk && req.Capabilities().Check(q) == nil {
		return &mcp.Result{Type: mcp.InputRequired, Questions: mcp.Questions{loginQuestion: q}, State: loginState + a.held.Load().edition()}, nil
	}
	return refuseCall(req, fmt.Sprintf("%s needs the user's own login. Have them open this link within ten minutes, and then try again: %s", o.Name, link))
}

// refuseCall words a tool's refusal as its failure, which reaches the model.
func refuseCall(req *mcp.Request, text string) (*mcp.Result, error) {
	if req.Method == mcp.MethodCallTool {
		return mcp.NewResult(mcp.ToolResult{Content: []mcp.Content{mcp.Text(text)}, IsError: true})
	}
	return nil, mcp.Errorf(mcp.CodeInvalidRequest, "%s", text)
}
