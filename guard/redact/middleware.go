package redact

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/toolbus-mcp/toolbus/mcp"
)

// Options are the settings of [Secrets.Middleware].
type Options struct {
	// RevealTags also spells out tag characters, except in definitions, which the scan judges as they came.
	RevealTags bool

	// Intact, if set, picks the results that are of no use once altered, such as a page or a file with a digest.
	// Their tag characters stay, and one that holds a secret becomes an error.
	Intact func(context.Context, *mcp.Request, *mcp.Result) bool

	// Logger is warned of a secret that cannot be hidden. Nil means [slog.Default].
	Logger *slog.Logger
}

// Middleware puts the [Mark] in place of the secrets in all that a server sends:
// results, errors, questions and notifications. It adds a note to what it alters.
//
// What a client must send back passes unchanged, even if it holds a secret: names, enums, URIs, cursors and state.
// Use it with [RefuseMarks] or [CheckRequest], or a client could write a mark over the real text.
func (s *Secrets) Middleware(opts Options) mcp.Middleware {
	return func(next mcp.Handler) mcp.Handler {
		return &cleaner{secrets: s, reveal: opts.RevealTags, intact: opts.Intact, logger: cmp.Or(opts.Logger, slog.Default()), next: next}
	}
}

type cleaner struct {
	secrets *Secrets
	reveal  bool
	intact  func(context.Context, *mcp.Request, *mcp.Result) bool
	logger  *slog.Logger
	next    mcp.Handler
	warned  sync.Map // by method
}

func (c *cleaner) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	res, err := c.next.ServeMCP(ctx, c.cleanNotifications(req))
	switch { // The secrets are read only now, since the call may have renewed a token.
	case err != nil:
		return nil, c.secrets.marking(c.reveal).error(err)
	case res == nil:
		return nil, nil
	}
	method := req.Method
	if res.Type == mcp.TaskCreated {
		method = mcp.MethodGetTask
	}
	fields, fieldsChanged := c.clean(method, res.Fields)
	if fieldsChanged && c.intact != nil && c.intact(ctx, req, res) {
		if _, hasSecret := c.secrets.marking(false).object(res.Fields, message); hasSecret {
			return nil, mcp.Errorf(mcp.CodeInternal, "Toolbus withholds this resource: it holds a secret from the config, and hiding that would "+
				`break it. If the value may be shown, list its setting under "notSecrets"`)
		}
		fields = res.Fields
	}
	meta, metaChanged := c.secrets.marking(c.reveal).object(res.Meta, data)
	if !fieldsChanged && !metaChanged && len(res.Questions) == 0 {
		return res, nil
	}
	clean := *res
	clean.Fields = fields
	clean.Meta = meta
	clean.Questions = maps.Clone(res.Questions)
	for key, q := range res.Questions {
		q.Params, _ = c.clean(q.Method, q.Params)
		clean.Questions[key] = q
	}
	return &clean, nil
}

func (c *cleaner) cleanNotifications(req *mcp.Request) *mcp.Request {
	notify := req.Notify
	if notify == nil {
		return req
	}
	watched := *req
	watched.Notify = func(n mcp.Notification) {
		n.Params, _ = c.clean(n.Method, n.Params)
		notify(n)
	}
	return &watched
}

// clean takes the result or the parameters of a method.
func (c *cleaner) clean(method string, o mcp.Object) (_ mcp.Object, changed bool) {
	p := c.secrets.marking(c.reveal && !listsDefinitions(method))
	o, changed = p.object(o, message)
	if p.exposed != nil {
		if _, warned := c.warned.LoadOrStore(method, true); !warned {
			c.logger.Warn("a secret is not hidden, since it is part of a name, an enum or a URI that calls must send back; toolbus doctor names its setting",
				"method", method, "in", c.secrets.Text(slices.Min(slices.Collect(maps.Keys(p.exposed)))))
		}
	}
	if changed {
		o = p.withNote(method, o)
	}
	return o, changed
}

func listsDefinitions(method string) bool {
	switch method {
	case mcp.MethodDiscover, mcp.MethodListTools, mcp.MethodListPrompts, mcp.MethodListTemplates, mcp.MethodListResources,
		mcp.MethodListSkills, mcp.MethodGetSkill:
		return true
	}
	return false
}

func (s *Secrets) marking(reveal bool) *pass {
	return &pass{secrets: s.values.Index(), mask: Mark, reveal: reveal}
}

// Exposed returns the texts in a result's fields that [Secrets.Middleware] would leave
// although they hold a secret. They are sorted, and have the Mask in its place.
func (s *Secrets) Exposed(fields mcp.Object) (texts []string) {
	p := s.marking(false)
	p.object(fields, message)
	for text := range p.exposed {
		texts = append(texts, s.Text(text))
	}
	slices.Sort(texts)
	return texts
}

// Error returns an error as [Secrets.Middleware] would pass it on.
func (s *Secrets) Error(err error, opts Options) error { return s.marking(opts.RevealTags).error(err) }

func (p *pass) error(err error) error {
	text := p.text(err.Error())
	causes := []error{err}
	if failure, ok := errors.AsType[*mcp.Error](err); ok {
		clean := *failure
		clean.Message = p.text(failure.Message)
		clean.Data, _ = p.json(failure.Data, data)
		if p.hid || p.revealed {
			clean.Message += " " + p.note()
			if err == error(failure) {
				return &clean
			}
			causes = []error{&clean, err}
		}
	}
	if !p.hid && !p.revealed {
		return err
	}
	return &cleanError{text + " " + p.note(), causes}
}

// A cleanError rewords an error. Its first cause is the one that [errors.As] finds.
type cleanError struct {
	text   string
	causes []error
}

func (e *cleanError) Error() string   { return e.text }
func (e *cleanError) Unwrap() []error { return e.causes }
