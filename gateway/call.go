package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/share"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A serverFailure is a server that gave no answer. Unlike other errors its text
// is meant for the client, whose user can often mend the cause.
type serverFailure struct {
	server string
	cause  error
}

func (e *serverFailure) Error() string {
	return fmt.Sprintf("the server %q is unavailable: %v", e.server, e.cause)
}

// Unwrap gives transports the error to send, and leaves [mcp.ErrInterrupted] to be found in process.
func (e *serverFailure) Unwrap() []error {
	return []error{mcp.Errorf(mcp.CodeInternal, "%s", e.Error()), e.cause}
}

// send passes a client's request to the server. Resolve, if not nil, finishes
// the request once the server has been listed.
func (v view) send(ctx context.Context, req *mcp.Request, resolve func() error) (*mcp.Result, error) {
	if req.Method != mcp.MethodListen { // Subscriptions have a limit of their own.
		routes := share.RoutesFrom(ctx)
		permit, err := routes.Acquire(ctx, v.Name)
		if err != nil {
			return nil, &serverFailure{v.Name, err}
		}
		defer routes.Release(permit)
	}
	if !v.catalogs.Hold() {
		return nil, &serverFailure{v.Name, catalog.ErrRetired}
	}
	defer v.catalogs.Release()
	if err := v.Prepare(ctx, req); err != nil {
		return nil, v.failure(ctx, err)
	}
	if resolve != nil {
		if err := resolve(); err != nil {
			return nil, err
		}
	}
	to := v.upstream
	if req.State != "" {
		if asker := v.gateway.asked.take(v.questionKey(req, req.State)); asker != nil {
			defer asker.catalogs.Release()
			to = asker
		}
	}
	res, err := to.rooted.ServeMCP(ctx, req)
	if v.gateway.node != nil && !v.Shared {
		v.gateway.followed.Note(req, res)
	}
	if err == nil && res.Type == mcp.InputRequired && res.State != "" {
		if !v.gateway.asked.add(share.CallerFrom(ctx), v.questionKey(req, res.State), to) {
			v.gateway.limitLog.Hit(ctx, "open questions", "value", maxQuestions)
		}
	}
	if _, refused := errors.AsType[*mcp.Error](err); err != nil && !refused {
		return nil, v.failure(ctx, err)
	}
	return res, err
}

// missedServer reports whether a request was not sent because its server had just gone, so that it must be routed anew.
func missedServer(err error) bool {
	failure, ok := err.(*serverFailure)
	return ok && failure.cause == catalog.ErrRetired
}

func (v view) failure(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return &serverFailure{v.Name, err}
}

// A renamer puts a server's own names for a tool or prompt and its arguments into the copy of a request that is sent, or refuses it.
type renamer func(*mcp.Request, *upstream, catalog.Entry) error

// serverOf returns the server that a name has the prefix of, if the profile reaches it, or nil.
func (p profile) serverOf(name string) *upstream {
	prefix, _, _ := strings.Cut(name, separator)
	if u := p.mounted.Load().byPrefix[prefix]; p.reaches(u) {
		return u
	}
	return nil
}

// sendNamed sends a request about a tool or a prompt.
func (p profile) sendNamed(ctx context.Context, req mcp.Request, k catalog.Kind, name string, rename renamer) (*mcp.Result, view, error) {
	u := p.serverOf(name)
	if u == nil {
		return nil, view{}, errNoPrefix(k, name)
	}
	v := u.view(ctx)
	res, err := v.send(ctx, &req, func() error {
		e, ok := v.Find(ctx, k, name)
		if p := p.latest(ctx); !ok || !p.shows(u, e) {
			return p.unknown(v, k, name)
		}
		return rename(&req, u, e)
	})
	if missedServer(err) {
		return p.latest(ctx).sendNamed(ctx, req, k, name, rename)
	}
	return res, v, err
}

func errNoPrefix(k catalog.Kind, name string) error {
	return mcp.Errorf(mcp.CodeInvalidParams, "unknown %s %.200q; names here have the form SERVER__NAME", k.Noun(), name)
}

func setName(req *mcp.Request, _ *upstream, e catalog.Entry) error {
	req.Name = e.Own
	if e.Aliases != nil {
		req.Params = req.Params.With("arguments", e.Aliases.Restore(req.Arguments()))
	}
	return nil
}

// unknown is the same error for what is hidden as for what does not exist.
func (p profile) unknown(v view, k catalog.Kind, name string) error {
	var known []string
	withheld := v.Withheld(k)
	for _, e := range v.Known().Lists[k].Entries {
		if p.shows(v.upstream, e) && (k != catalog.Tools || e.UI.ForModel) && !slices.Contains(withheld, e.Own) {
			known = append(known, e.Shown)
		}
	}
	err := mcp.Errorf(mcp.CodeInvalidParams, "unknown %s %.200q", k.Noun(), name)
	if closest, ok := names.Closest(cut(name, 200), known); ok {
		err.Message += fmt.Sprintf("; did you mean %q?", closest)
	}
	return err
}

func (p profile) callTool(ctx context.Context, req *mcp.Request, rename renamer) (*mcp.Result, error) {
	res, v, err := p.sendNamed(ctx, *req, catalog.Tools, req.Name, rename)
	if failure, ok := err.(*serverFailure); ok { // As a tool's failure, it reaches the model.
		return toolFailure(failure.Error())
	}
	if err != nil {
		return nil, err
	}
	if res.Type == mcp.TaskCreated {
		return v.adoptTask(ctx, res), nil
	}
	v.Links.Learn(res.Fields.Get("content"))
	return res, nil
}

func toolFailure(texts ...string) (*mcp.Result, error) {
	result := mcp.ToolResult{IsError: true}
	for _, text := range texts {
		result.Content = append(result.Content, mcp.Text(text))
	}
	return mcp.NewResult(result)
}

func (p profile) getPrompt(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	res, v, err := p.sendNamed(ctx, *req, catalog.Prompts, req.Name, setName)
	if err == nil {
		for message := range rawjson.Elements(res.Fields.Get("messages")) {
			v.Links.LearnBlock(rawjson.Get(message, "content"))
		}
	}
	return res, err
}

func (p profile) complete(ctx context.Context, req *mcp.Request) (res *mcp.Result, err error) {
	ref := mcp.Split(req.Params.Get("ref"))
	if ref.Text("type") == "ref/prompt" {
		res, _, err = p.sendNamed(ctx, *req, catalog.Prompts, ref.Text("name"), func(req *mcp.Request, _ *upstream, e catalog.Entry) error {
			req.Params = req.Params.With("ref", ref.With("name", rawjson.Quote(e.Own)).JSON())
			return nil
		})
	} else {
		res, _, err = p.sendToOwner(ctx, *req, ref.Text("uri"), func(req *mcp.Request, own string) {
			req.Params = req.Params.With("ref", ref.With("uri", rawjson.Quote(own)).JSON())
		})
	}
	// The gateway declared completion, whether or not this server did.
	if refusal, ok := errors.AsType[*mcp.Error](err); ok && refusal.Code == mcp.CodeMethodNotFound {
		return mcp.NewResult(map[string]mcp.Completion{"completion": {}})
	}
	return res, err
}
