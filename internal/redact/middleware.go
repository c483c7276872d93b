package redact

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// Middleware hides the secrets in all that next sends: results, errors, questions and notifications.
// It also reveals tag characters, except in definitions, which the scan must see as they came.
// A request's state and a list's cursor are the server's own to read, and pass unchanged.
func (s *Secrets) Middleware(next mcp.Handler) mcp.Handler {
	return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		res, err := next.ServeMCP(ctx, s.cleanNotifications(req, true))
		switch { // The secrets are read only now, since the call may have renewed a token.
		case err != nil:
			return nil, s.pass(true).error(err)
		case res == nil:
			return nil, nil
		}
		switch req.Method {
		case mcp.MethodDiscover, mcp.MethodListTools, mcp.MethodListPrompts, mcp.MethodListTemplates, mcp.MethodListResources:
			return s.pass(false).result(res, "nextCursor"), nil
		}
		return s.pass(true).result(res, ""), nil
	})
}

// Plain is [Secrets.Middleware] for a proxy, which changes nothing but the secrets. Errors are left to its caller.
func (s *Secrets) Plain(next mcp.Handler) mcp.Handler {
	return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		res, err := next.ServeMCP(ctx, s.cleanNotifications(req, false))
		if err != nil {
			return nil, err
		}
		return s.pass(false).result(res, "nextCursor"), nil
	})
}

func (s *Secrets) cleanNotifications(req *mcp.Request, reveal bool) *mcp.Request {
	notify := req.Notify
	if notify == nil {
		return req
	}
	watched := *req
	watched.Notify = func(n mcp.Notification) {
		n.Params, _ = s.pass(reveal).object(n.Params, "")
		notify(n)
	}
	return &watched
}

// result returns res itself if it is clean.
func (p pass) result(res *mcp.Result, opaque string) *mcp.Result {
	fields, fieldsChanged := p.object(res.Fields, opaque)
	meta, metaChanged := p.object(res.Meta, "")
	if !fieldsChanged && !metaChanged && len(res.Questions) == 0 {
		return res
	}
	clean := *res
	clean.Fields, clean.Meta, clean.Questions = fields, meta, maps.Clone(res.Questions)
	for key, q := range res.Questions {
		q.Params, _ = p.object(q.Params, "")
		clean.Questions[key] = q
	}
	return &clean
}

// object cleans each member but the one named opaque, if that is not empty.
func (p pass) object(o mcp.Object, opaque string) (_ mcp.Object, changed bool) {
	for i, m := range o {
		if m.Name == opaque && opaque != "" && rawjson.Kind(m.Value) == '"' {
			continue
		}
		value, differs := p.json(m.Value)
		name := p.text(m.Name)
		if !differs && name == m.Name {
			continue
		}
		if !changed {
			o, changed = slices.Clone(o), true
		}
		for name != m.Name && o.Get(name) != nil {
			name += "'"
		}
		o[i] = mcp.Member{Name: name, Value: value}
	}
	return o, changed
}

func (p pass) error(err error) error {
	causes := []error{err}
	if failure, ok := errors.AsType[*mcp.Error](err); ok {
		clean := *failure
		var changed bool
		clean.Message = p.text(failure.Message)
		if clean.Data, changed = p.json(failure.Data); changed || clean.Message != failure.Message {
			if err == error(failure) {
				return &clean
			}
			causes = []error{&clean, err}
		}
	}
	if text := p.text(err.Error()); text != err.Error() || len(causes) > 1 {
		return &cleanError{text, causes}
	}
	return err
}

// A cleanError rewords an error. Its first cause is the one that [errors.As] finds.
type cleanError struct {
	text   string
	causes []error
}

func (e *cleanError) Error() string   { return e.text }
func (e *cleanError) Unwrap() []error { return e.causes }
