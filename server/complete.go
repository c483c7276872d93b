package server

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/schema"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server/internal/uri"
)

// maxCompletions is the protocol's limit on the values of one answer.
const maxCompletions = 100

// A Completer suggests values for an argument, best first. It gets what the user
// has typed of it, and the other arguments so far; none of that has been checked.
// The client gets the first 100 values and the count of all.
type Completer func(ctx context.Context, typed string, others map[string]string) ([]string, error)

// Matching returns the values that start with typed, and then those that contain it, in any letter case.
func Matching(typed string, values []string) []string {
	typed = strings.ToLower(strings.TrimSpace(typed))
	var starting, containing []string
	for _, value := range values {
		switch at := strings.Index(strings.ToLower(value), typed); {
		case at == 0:
			starting = append(starting, value)
		case at > 0:
			containing = append(containing, value)
		}
	}
	return append(starting, containing...)
}

// Complete sets what suggests values for an argument. Enums and booleans need none.
func (d *PromptDef) Complete(argument string, fn Completer) *PromptDef {
	d.complete(&d.draft, argument, fn)
	return d
}

// Complete sets what suggests values for a variable of the template. Enums and booleans need none.
func (d *ResourceDef) Complete(variable string, fn Completer) *ResourceDef {
	d.complete(&d.draft, variable, fn)
	return d
}

// arguments are the input of a prompt or a resource, which a user types.
type arguments struct {
	inputType  reflect.Type
	input      *schema.Type // nil until a server takes the feature, and after a mistake
	completers []completer
}

type completer struct {
	name string
	fn   Completer
}

func (a *arguments) complete(d *draft, name string, fn Completer) {
	if fn == nil {
		d.mistake("the Completer of %q is nil", name)
	}
	a.completers = append([]completer{{name, fn}}, a.completers...) // The latest is found first.
}

// compileArguments sets input, and checks the completers against it.
func (a *arguments) compileArguments(s *Server, d *draft) {
	a.input = d.compileInput(s, a.inputType)
	if a.input == nil {
		return
	}
	for _, c := range a.completers {
		if _, ok := a.field(c.name); !ok {
			d.mistake("Complete names %q, which is no field of its input", c.name)
		}
	}
}

func (a *arguments) field(name string) (schema.Field, bool) {
	for _, f := range a.input.Fields(nil) {
		if f.Name == name {
			return f, true
		}
	}
	return schema.Field{}, false
}

func (a *arguments) suggest(c *call, argument mcp.CompletionArgument, others map[string]string) ([]string, error) {
	if i := slices.IndexFunc(a.completers, func(c completer) bool { return c.name == argument.Name }); i >= 0 {
		return a.completers[i].fn(c, argument.Value, others)
	}
	f, ok := a.field(argument.Name)
	if !ok && a.input.Fields(nil) != nil { // A map takes any name.
		return nil, mcp.Errorf(mcp.CodeInvalidParams, "%s has no argument %.200q", c.feature, argument.Name)
	}
	if f.Type == "boolean" && f.Enum == nil {
		f.Enum = []string{"true", "false"}
	}
	return Matching(argument.Value, f.Enum), nil
}

func (cat *catalog) complete(c *call) (*mcp.Result, error) {
	var asked mcp.CompletionRequest
	if err := c.req.Params.Decode(&asked); err != nil || asked.Argument.Name == "" {
		return nil, mcp.Errorf(mcp.CodeInvalidParams, `%s needs a "ref", and an "argument" whose name and value are strings, as are any context arguments`, mcp.MethodComplete)
	}
	arguments, err := cat.argumentsOf(c, asked.Ref)
	if err != nil {
		return nil, err
	}
	values, err := arguments.suggest(c, asked.Argument, asked.Context.Arguments)
	if err != nil {
		return promptFailure(c, err)
	}
	return mcp.NewResult(map[string]mcp.Completion{"completion": {
		Values:  append([]string{}, values[:min(len(values), maxCompletions)]...),
		Total:   len(values),
		HasMore: len(values) > maxCompletions,
	}})
}

func (cat *catalog) argumentsOf(c *call, ref mcp.CompletionRef) (*arguments, error) {
	switch ref.Type {
	case "ref/prompt":
		p, err := findNamed(c, "prompt", ref.Name, cat.promptsOf(c))
		if err != nil {
			return nil, err
		}
		return &p.arguments, nil
	case "ref/resource":
		var r *resource
		if i := slices.IndexFunc(cat.templates, func(r *resource) bool { return r.spec.URI == ref.URI }); i >= 0 {
			r = cat.templates[i]
		} else if len(ref.URI) <= maxURIBytes {
			r, _, _ = cat.route(uri.Normalize(ref.URI))
		}
		if r == nil || r.hiddenFrom(c) {
			return nil, mcp.Errorf(mcp.CodeInvalidParams, "unknown resource template %.200q", ref.URI)
		}
		c.feature = r.spec.URI
		return &r.arguments, nil
	}
	return nil, mcp.Errorf(mcp.CodeInvalidParams, `the type of "ref" is %.40q: use "ref/prompt" or "ref/resource"`, ref.Type)
}
