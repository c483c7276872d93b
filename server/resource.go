package server

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/schema"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server/internal/uri"
)

// A ResourceDef declares a resource or a resource template. Its methods change it and return it.
type ResourceDef struct {
	draft
	arguments
	spec    mcp.Resource // whose URI may be a template
	cache   Cache
	list    func(context.Context) ([]mcp.Resource, error)
	visible func(context.Context) bool // nil if every caller sees the resource
	bind    func(*Server, *resource)   // compiles the function's output, as that server's options have it
}

// Resource declares something that a client can read, at a fixed URI or at
// every URI that fits an RFC 6570 template. In is a struct with a field for each
// variable, or struct{}. What the client gets depends on Out:
//
//   - string: text, by default text/plain
//   - []byte: a blob, by default application/octet-stream
//   - [mcp.ResourceContents], a slice of them or *[mcp.ResourceResult]: that, with the URI and MIME type filled in
//   - anything else: its JSON as text, by default application/json
//
// For a URI that names nothing, fn returns [ErrNotFound]. A nil pointer or no contents mean the same.
//
// Where there can be several callers, fn also runs for each subscriber, at the start and at each
// change, to see whether they may hear of it. A [Cache] that is Public spares those reads.
func Resource[In, Out any](uriOrTemplate string, fn func(context.Context, In) (Out, error)) *ResourceDef {
	d := &ResourceDef{draft: newDraft(fn), spec: mcp.Resource{URI: uriOrTemplate, Name: uriOrTemplate}}
	d.inputType = reflect.TypeFor[In]()
	d.bind = func(s *Server, r *resource) { bindResource(s, r, fn) }
	return d
}

func bindResource[In, Out any](s *Server, r *resource, fn func(context.Context, In) (Out, error)) {
	convert := resourceConverter[Out](s, r)
	r.run = func(c *call, variables map[string][]string) (*mcp.ResourceResult, error) {
		out, err := callWithStrings(c, r.input, variables, fn)
		if err != nil {
			return nil, err
		}
		if v := reflect.ValueOf(out); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
			return nil, ErrNotFound
		}
		return convert(out)
	}
}

// parse reads the URI or template, and pairs its variables with the fields of the input.
func (r *resource) parse() {
	var fields []schema.Field
	if r.input != nil {
		fields = r.input.Fields(nil)
	}
	kinds := map[string]uri.Kind{}
	for _, f := range fields {
		kinds[f.Name] = uri.Kind{List: f.Type == "array", Optional: !f.Required}
	}
	var err error
	if r.pattern, err = uri.Parse(r.spec.URI, kinds); err != nil {
		r.mistake("%w", err)
	}
	if err != nil || r.input == nil {
		return
	}
	for _, name := range r.pattern.Variables() {
		if _, ok := kinds[name]; !ok {
			r.mistake("the variable %q has no field in the function's input: add one tagged `json:%[1]q`", name)
		}
	}
	for _, f := range fields {
		if f.Required && !slices.Contains(r.pattern.Variables(), f.Name) {
			r.mistake("the input's required field %q is no variable of the URI", f.Name)
		}
	}
}

// resourceConverter returns what makes results of a resource's outputs, and sets its default MIME type.
func resourceConverter[Out any](s *Server, r *resource) func(Out) (*mcp.ResourceResult, error) {
	of := func(contents ...mcp.ResourceContents) (*mcp.ResourceResult, error) {
		return &mcp.ResourceResult{Contents: contents}, nil
	}
	var convert any
	switch any((*Out)(nil)).(type) {
	case *string:
		r.spec.MIMEType = cmp.Or(r.spec.MIMEType, "text/plain")
		convert = func(text string) (*mcp.ResourceResult, error) { return of(mcp.ResourceContents{Text: text}) }
	case *[]byte:
		r.spec.MIMEType = cmp.Or(r.spec.MIMEType, "application/octet-stream")
		convert = func(blob []byte) (*mcp.ResourceResult, error) {
			if blob == nil {
				blob = []byte{} // A nil Blob would mean text.
			}
			return of(mcp.ResourceContents{Blob: blob})
		}
	case *mcp.ResourceContents:
		convert = func(c mcp.ResourceContents) (*mcp.ResourceResult, error) { return of(c) }
	case **mcp.ResourceContents:
		convert = func(c *mcp.ResourceContents) (*mcp.ResourceResult, error) { return of(*c) }
	case *[]mcp.ResourceContents:
		convert = func(c []mcp.ResourceContents) (*mcp.ResourceResult, error) { return of(c...) }
	case **mcp.ResourceResult:
		convert = func(r *mcp.ResourceResult) (*mcp.ResourceResult, error) { return new(*r), nil }
	default:
		r.spec.MIMEType = cmp.Or(r.spec.MIMEType, "application/json")
		output := r.compile(s, reflect.TypeFor[Out]())
		return func(out Out) (*mcp.ResourceResult, error) {
			data, err := output.Encode(out)
			if err != nil {
				return nil, err
			}
			return of(mcp.ResourceContents{Text: string(data)})
		}
	}
	return convert.(func(Out) (*mcp.ResourceResult, error))
}

// Describe says what the resource holds, in place of its function's doc comment.
func (d *ResourceDef) Describe(text string) *ResourceDef {
	d.spec.Description = text
	return d
}

// Name sets the name that programs see. By default it is the URI or template.
func (d *ResourceDef) Name(name string) *ResourceDef {
	d.spec.Name = name
	return d
}

// Title sets the name that people see.
func (d *ResourceDef) Title(text string) *ResourceDef {
	d.spec.Title = text
	return d
}

// MIMEType sets the type of contents that do not state their own.
func (d *ResourceDef) MIMEType(mimeType string) *ResourceDef {
	d.spec.MIMEType = mimeType
	return d
}

// Annotate tells hosts who the resource is for, and how much it matters.
func (d *ResourceDef) Annotate(annotations mcp.Annotations) *ResourceDef {
	if p := annotations.Priority; p != nil && !(0 <= *p && *p <= 1) {
		d.mistake("its priority is %v, and must be from 0 to 1", *p)
	}
	d.spec.Annotations = &annotations
	return d
}

// Icons sets the pictures that a host may show.
func (d *ResourceDef) Icons(icons ...mcp.Icon) *ResourceDef {
	d.spec.Icons = icons
	return d
}

// Meta sets a member of the resource's _meta to the JSON of value.
func (d *ResourceDef) Meta(name string, value any) *ResourceDef {
	d.setMeta(&d.spec.Meta, name, value)
	return d
}

// List sets the function that names a template's instances, which is called for
// each page of resources/list. An instance needs only its URI.
func (d *ResourceDef) List(instances func(context.Context) ([]mcp.Resource, error)) *ResourceDef {
	d.list = instances
	return d
}

func (d *ResourceDef) declare(s *Server) declaration {
	r := &resource{ResourceDef: *d}
	r.compileArguments(s, &r.draft)
	r.parse()
	r.bind(s, r)
	if r.list != nil && r.pattern != nil && r.pattern.Fixed() {
		r.mistake("List is for templates, and this URI has no variables")
	}
	r.spec.Description = s.docs.describe(r.spec.Description, r.fn)
	r.spec.Name = cmp.Or(r.spec.Name, r.spec.URI)
	return declaration{identity: identity{"resource", r.key()}, name: r.spec.URI, mistakes: r.mistakes, add: func(d *declared) {
		if r.pattern.Fixed() {
			d.resources = append(d.resources, r)
		} else {
			d.templates = append(d.templates, r)
		}
	}}
}

// A resource is a ResourceDef that a server has taken.
type resource struct {
	ResourceDef
	pattern *uri.Pattern
	run     func(c *call, variables map[string][]string) (*mcp.ResourceResult, error)
}

func (r *resource) key() string {
	if r.pattern == nil {
		return r.spec.URI
	}
	return r.pattern.Shape()
}

func (r *resource) encode() ([]byte, error) {
	s := r.spec
	if r.pattern.Fixed() {
		return s.MarshalJSON()
	}
	return mcp.ResourceTemplate{
		URITemplate: s.URI, Name: s.Name, Title: s.Title, Description: s.Description,
		MIMEType: s.MIMEType, Annotations: s.Annotations, Icons: s.Icons, Meta: s.Meta,
	}.MarshalJSON()
}
