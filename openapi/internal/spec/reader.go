package spec

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/internal/yamljson"
)

const (
	// maxHops is how many references in a row may lead to a parameter, a body or a path.
	maxHops = 32

	// Operations may read workFactor times the document's size, and workAllowance bytes more.
	workFactor    = 16
	workAllowance = 256 << 20
)

// A reader holds what is needed only while a document is parsed.
type reader struct {
	ctx       context.Context
	source    Source
	root      *file
	files     *fileSet
	bytesLeft int
	work      int // the bytes read for operations so far

	isSwagger   bool
	isOpenAPI30 bool

	schemes map[string]SecurityScheme // the document's, to which a requirement may add one
	targets map[string]outcome        // what references to anything but schemas have led to
}

type outcome struct {
	members object
	err     error
}

func newReader(ctx context.Context, root *file, source Source) *reader {
	return &reader{
		ctx:       ctx,
		source:    source,
		root:      root,
		files:     &fileSet{root: root, others: map[string]*file{}},
		bytesLeft: MaxBytes - len(root.json),
		targets:   map[string]outcome{},
	}
}

// load reads a file that the document refers to.
func (r *reader) load(name string) *file {
	switch {
	case r.source.Open == nil:
		return &file{err: errors.New("cannot be read, as the document came from no file or URL")}
	case len(r.files.others) >= maxFiles:
		return &file{err: fmt.Errorf("is over the limit of %d files; bundle the document", maxFiles)}
	case r.bytesLeft <= 0:
		return &file{err: errTooLarge}
	case r.ctx.Err() != nil:
		return &file{err: r.ctx.Err()}
	}
	saved, err := r.source.Open(r.ctx, name)
	if err != nil {
		return &file{err: fmt.Errorf("cannot be read: %w", err)}
	}
	f, err := readFile(name, saved, r.bytesLeft)
	if err != nil {
		f = &file{err: err}
	}
	r.bytesLeft -= max(len(saved), len(f.json))
	if errors.Is(err, yamljson.ErrAliases) {
		r.bytesLeft -= yamljson.AliasAllowance
	}
	return f
}

// checkWork refuses a document whose operations share so much that reading them takes far more than its size.
func (r *reader) checkWork() error {
	if r.work > workFactor*(MaxBytes-r.bytesLeft)+workAllowance {
		return errors.New("the document's paths repeat too much through their references; split the API")
	}
	return context.Cause(r.ctx)
}

// follow returns the object that a value is or refers to. Members beside a $ref win over those of its target.
func (r *reader) follow(value []byte) (object, error) {
	if err := r.checkWork(); err != nil {
		return nil, err
	}
	members, err := r.followWithin(value, maxHops)
	r.work += members.size()
	return members, err
}

func (r *reader) followWithin(value []byte, hops int) (object, error) {
	if rawjson.Kind(value) != '{' {
		return nil, errors.New("it is not an object")
	}
	own := objectOf(value)
	ref := own.text("$ref")
	if ref == "" {
		return own, nil
	}
	if hops == 0 {
		return nil, fmt.Errorf("the reference %.200q leads only to more references", ref)
	}
	target, isKnown := r.targets[ref]
	if !isKnown {
		target.members, target.err = r.open(ref, hops-1)
		r.targets[ref] = target
	}
	if target.err != nil || len(own) == 1 {
		return target.members, target.err
	}
	return slices.Concat(target.members, own), nil
}

func (r *reader) open(ref string, hops int) (object, error) {
	target, err := r.files.resolve(ref, r.load)
	if err != nil {
		return nil, err
	}
	r.work += len(target.Value)
	return r.followWithin(target.Value, hops)
}

// followed is follow for a value whose loss does no harm. It returns nil for any fault.
func (r *reader) followed(value []byte) object {
	if value == nil {
		return nil
	}
	members, _ := r.follow(value)
	return members
}
