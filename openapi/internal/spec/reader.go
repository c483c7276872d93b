package spec

import (
	"context"
	"errors"
	"fmt"

	"github.com/toolbus-mcp/toolbus/internal/jsonref"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// maxHops is how many references in a row may lead to a parameter, a body or a path.
const maxHops = 32

// A reader holds what is needed only while a document is parsed.
type reader struct {
	ctx       context.Context
	source    Source
	root      *file
	files     *fileSet
	bytesLeft int
	isSwagger bool

	targets map[string]object // what references to anything but schemas have led to
}

func newReader(ctx context.Context, root *file, source Source) *reader {
	return &reader{
		ctx:       ctx,
		source:    source,
		root:      root,
		files:     &fileSet{root: root, others: map[string]*file{}},
		bytesLeft: MaxBytes - len(root.json),
		targets:   map[string]object{},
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
	f, err := newFile(saved, r.bytesLeft)
	if err != nil {
		r.bytesLeft -= len(saved)
		return &file{err: err}
	}
	data := rebase(f.json, name)
	r.bytesLeft -= len(data)
	return &file{json: data, index: jsonref.New(data)}
}

// follow returns the object that a value is or refers to. Members beside a $ref win over those of its target.
func (r *reader) follow(value []byte) (object, error) {
	return r.followWithin(value, maxHops)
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
	members, isKnown := r.targets[ref]
	if !isKnown {
		if hops == 0 {
			return nil, fmt.Errorf("the reference %.200q leads only to more references", ref)
		}
		target, err := r.files.resolve(ref, r.load)
		if err != nil {
			return nil, err
		}
		if members, err = r.followWithin(target.Value, hops-1); err != nil {
			return nil, err
		}
		r.targets[ref] = members
	}
	if len(own) == 1 {
		return members, nil
	}
	return append(members[:len(members):len(members)], own...), nil
}

// followed is follow for a value whose loss does no harm. It returns nil for any fault.
func (r *reader) followed(value []byte) object {
	if value == nil {
		return nil
	}
	members, _ := r.follow(value)
	return members
}
