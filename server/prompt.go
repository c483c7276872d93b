package server

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/schema"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A PromptDef declares a prompt. Its methods change it and return it.
type PromptDef struct {
	draft
	arguments
	spec    mcp.Prompt
	visible func(context.Context) bool // nil if every caller sees the prompt
	run     func(c *call, input *schema.Type, arguments map[string][]string) (*mcp.PromptResult, error)
}

// Prompt declares a message template that a user can run. In is a struct with a
// field for each argument; clients send strings, which are converted to the
// fields' types. Out is a string, which is one message from the user,
// []mcp.Message or *[mcp.PromptResult].
func Prompt[In, Out any](name string, fn func(context.Context, In) (Out, error)) *PromptDef {
	d := &PromptDef{draft: newDraft(fn), spec: mcp.Prompt{Name: name}}
	d.inputType = reflect.TypeFor[In]()
	if promptResult(*new(Out)) == nil {
		d.mistake("its output is %v: use string, []mcp.Message or *mcp.PromptResult", reflect.TypeFor[Out]())
	}
	d.run = func(c *call, input *schema.Type, arguments map[string][]string) (*mcp.PromptResult, error) {
		out, err := callWithStrings(c, input, arguments, fn)
		return promptResult(out), err
	}
	return d
}

// callWithStrings calls the function of a prompt or a resource.
func callWithStrings[In, Out any](c *call, input *schema.Type, values map[string][]string, fn func(context.Context, In) (Out, error)) (Out, error) {
	var in In
	if err := input.DecodeStrings(values, &in); err != nil {
		return *new(Out), mcp.Errorf(mcp.CodeInvalidParams, "%s: %v", c.feature, err)
	}
	return fn(c, in)
}

// promptResult returns a result of the caller's own, or nil if out is of no type that a prompt may return.
func promptResult(out any) *mcp.PromptResult {
	switch out := out.(type) {
	case string:
		return &mcp.PromptResult{Messages: []mcp.Message{{Role: mcp.User, Content: mcp.Text(out)}}}
	case []mcp.Message:
		return &mcp.PromptResult{Messages: out}
	case *mcp.PromptResult:
		return new(*cmp.Or(out, &mcp.PromptResult{}))
	}
	return nil
}

// Describe tells a user what the prompt is for, in place of its function's doc comment.
func (d *PromptDef) Describe(text string) *PromptDef {
	d.spec.Description = text
	return d
}

// Title sets the name that people see.
func (d *PromptDef) Title(text string) *PromptDef {
	d.spec.Title = text
	return d
}

// Icons sets the pictures that a host may show.
func (d *PromptDef) Icons(icons ...mcp.Icon) *PromptDef {
	d.spec.Icons = icons
	return d
}

// Meta sets a member of the prompt's _meta to the JSON of value.
func (d *PromptDef) Meta(name string, value any) *PromptDef {
	d.setMeta(&d.spec.Meta, name, value)
	return d
}

// VisibleIf is like [ToolDef.VisibleIf]. [Server.PromptsChanged] announces another answer.
func (d *PromptDef) VisibleIf(visible func(context.Context) bool) *PromptDef {
	d.visible = visible
	return d
}

func (d *PromptDef) declare(s *Server) declaration {
	p := &prompt{*d}
	p.compileArguments(s, &p.draft)
	name := p.spec.Name
	p.checkName(name)
	p.spec.Description = s.docs.describe(p.spec.Description, p.fn)
	if p.input != nil {
		for _, f := range p.input.Fields(s.docs.fields()) {
			p.spec.Arguments = append(p.spec.Arguments, mcp.PromptArgument{Name: f.Name, Title: f.Title, Description: f.Description, Required: f.Required})
		}
	}
	add := func(d *declared) { d.prompts = append(d.prompts, p) }
	return declaration{identity: identity{"prompt", name}, name: name, mistakes: p.mistakes, add: add}
}

// A prompt is a PromptDef that a server has taken.
type prompt struct{ PromptDef }

func (p *prompt) key() string { return p.spec.Name }

// encode puts each default in its argument's description, as the protocol has no member for one.
func (p *prompt) encode() ([]byte, error) {
	spec := p.spec
	spec.Arguments = slices.Clone(spec.Arguments)
	properties := mcp.Split(rawjson.Get(p.input.InputSchema(nil), "properties"))
	for i := range spec.Arguments {
		a := &spec.Arguments[i]
		text := argumentText(rawjson.Get(properties.Get(a.Name), "default"))
		if text != "" {
			a.Description = strings.TrimSpace(a.Description + " (default: " + text + ")")
		}
	}
	return spec.MarshalJSON()
}

func (cat *catalog) getPrompt(c *call) (*mcp.Result, error) {
	p, err := find(c, "prompt", cat.promptsOf(c))
	if err != nil {
		return nil, err
	}
	arguments, err := promptArguments(c.req.Arguments())
	if err != nil {
		return nil, err
	}
	result, err := p.run(c, p.input, arguments)
	if err != nil {
		return nil, err
	}
	for _, m := range result.Messages {
		if m.Role != mcp.User && m.Role != mcp.Assistant {
			return nil, fmt.Errorf("a message has the role %q: use mcp.User or mcp.Assistant", m.Role)
		}
		if err := checkContent(m.Content); err != nil {
			return nil, err
		}
	}
	result.Description = cmp.Or(result.Description, p.spec.Description)
	return mcp.NewResult(result)
}

// promptArguments reads arguments as text, also where a client sent a number or the like.
func promptArguments(object []byte) (map[string][]string, error) {
	if rawjson.Kind(object) != '{' {
		return nil, mcp.Errorf(mcp.CodeInvalidParams, "a prompt's arguments must be an object of strings")
	}
	values := map[string][]string{}
	for name, value := range rawjson.Members(object) {
		if !rawjson.IsNull(value) {
			values[string(name)] = []string{argumentText(value)}
		}
	}
	return values, nil
}

// argumentText returns a JSON value as a user would type it.
func argumentText(value []byte) string {
	if rawjson.Kind(value) == '"' {
		return rawjson.String(value)
	}
	return string(value)
}
