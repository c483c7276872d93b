package server

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/access"
	"github.com/toolbus-mcp/toolbus/internal/schema"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A ToolDef declares a tool. Its methods change it and return it.
type ToolDef struct {
	draft
	spec      mcp.Tool
	bind      func(*Server, *tool)       // compiles the function's types, as that server's options have them
	visible   func(context.Context) bool // nil if every caller sees the tool
	scopes    []string
	confirm   string // asked before run, if not empty
	task      TaskMode
	asksFirst bool
	aliases   []string
	pageDef   *PageDef

	noOutputSchema bool
	extraArguments bool
	forPagesOnly   bool
}

// Tool declares a function that a model can call. In is a struct with a field
// for each argument, or a map. What the client gets depends on Out:
//
//   - string: text
//   - [mcp.Content], []mcp.Content or *[mcp.ToolResult]: just that
//   - struct{}: no content
//   - any: whichever of these its value is, with no output schema; nil is no content
//   - [Result]: what its Value gives, with text, content or _meta added
//   - anything else: structured content and the same JSON as text, with an output schema
//
// Bad arguments and an error from fn become a result with isError and the
// error's text, which the model reads. An *[mcp.Error] that this process made
// fails the request instead.
func Tool[In, Out any](name string, fn func(context.Context, In) (Out, error)) *ToolDef {
	d := &ToolDef{draft: newDraft(fn), spec: mcp.Tool{Name: name}}
	d.bind = func(s *Server, t *tool) { bindTool(s, t, fn) }
	return d
}

func bindTool[In, Out any](s *Server, t *tool, fn func(context.Context, In) (Out, error)) {
	input := t.compileInput(s, reflect.TypeFor[In]())
	if input != nil && t.extraArguments {
		input = s.types.AllowingExtra(input)
	}
	encode, output := toolEncoder[Out](s, &t.draft)
	t.input = input
	t.output = output
	t.returnsNothing = reflect.TypeFor[Out]() == reflect.TypeFor[struct{}]()
	t.checkArguments = func(arguments json.RawMessage) error { return input.Decode(arguments, new(In)) }
	t.run = func(c *call) (*mcp.Result, error) {
		var in In
		if err := input.Decode(c.req.Arguments(), &in); err != nil {
			return nil, err
		}
		out, err := fn(c, in)
		if err != nil {
			return nil, err
		}
		return sendable(encode(c.loan, out))
	}
}

// RawTool declares a tool whose schemas are written by hand. The arguments that
// fn gets are a JSON object, but checking them against the schema is left to fn.
func RawTool(spec mcp.Tool, fn func(ctx context.Context, arguments json.RawMessage) (*mcp.ToolResult, error)) *ToolDef {
	d := &ToolDef{draft: newDraft(fn), spec: spec}
	if spec.InputSchema == nil {
		d.spec.InputSchema = json.RawMessage(`{"type":"object","properties":{}}`)
	}
	if _, err := d.spec.MarshalJSON(); err != nil {
		d.mistake("it is not valid JSON: %w", err)
	} else if rawjson.String(rawjson.Get(d.spec.InputSchema, "type")) != "object" {
		d.mistake(`its input schema needs "type": "object"`)
	}
	d.bind = func(_ *Server, t *tool) { bindRawTool(t, fn) }
	return d
}

func bindRawTool(t *tool, fn func(context.Context, json.RawMessage) (*mcp.ToolResult, error)) {
	if t.extraArguments {
		t.mistake(`AllowExtraArguments is for typed tools: set "additionalProperties" in its schema instead`)
	}
	t.checkArguments = checkObject
	t.run = func(c *call) (*mcp.Result, error) {
		arguments := c.req.Arguments()
		if err := checkObject(arguments); err != nil {
			return nil, err
		}
		out, err := fn(c, arguments)
		if err != nil {
			return nil, err
		}
		return sendable(toolResult(out))
	}
}

func checkObject(arguments json.RawMessage) error {
	if rawjson.Kind(arguments) != '{' {
		return errors.New("the arguments must be a JSON object")
	}
	return nil
}

// Describe tells a model what the tool does and when to use it, in place of its function's doc comment.
func (d *ToolDef) Describe(text string) *ToolDef {
	d.spec.Description = text
	return d
}

// Title sets the name that people see.
func (d *ToolDef) Title(text string) *ToolDef {
	d.spec.Title = text
	return d
}

// Icons sets the pictures that a host may show.
func (d *ToolDef) Icons(icons ...mcp.Icon) *ToolDef {
	d.spec.Icons = icons
	return d
}

// Meta sets a member of the tool's _meta to the JSON of value.
func (d *ToolDef) Meta(name string, value any) *ToolDef {
	d.setMeta(&d.spec.Meta, name, value)
	return d
}

// ReadOnly tells hosts that the tool changes nothing.
func (d *ToolDef) ReadOnly() *ToolDef {
	d.annotations().ReadOnly = new(true)
	return d
}

// Idempotent tells hosts that repeating a call has no further effect.
func (d *ToolDef) Idempotent() *ToolDef {
	d.annotations().Idempotent = new(true)
	return d
}

// Destructive tells hosts whether the tool may delete or overwrite things. They assume that it may.
func (d *ToolDef) Destructive(may bool) *ToolDef {
	d.annotations().Destructive = &may
	return d
}

// OpenWorld tells hosts whether the tool reaches outside things, such as the web. They assume that it does.
func (d *ToolDef) OpenWorld(does bool) *ToolDef {
	d.annotations().OpenWorld = &does
	return d
}

// VisibleIf offers the tool only to the callers for whom visible is true: see
// [mcp.CallerFrom]. To all others it is in no list, and unknown when called.
func (d *ToolDef) VisibleIf(visible func(context.Context) bool) *ToolDef {
	d.visible = visible
	return d
}

// RequireScopes refuses a call, before anything runs or is asked, unless its caller
// has all the scopes. The tool stays listed, and over HTTP the client is challenged
// to log in for them. A request over HTTP with no caller is refused, and on stdio all may call: see [mcp.CheckScopes].
func (d *ToolDef) RequireScopes(scopes ...string) *ToolDef {
	if err := access.CheckScopes(scopes); err != nil {
		d.mistake("%w", err)
	}
	d.scopes = slices.Concat(d.scopes, scopes)
	return d
}

// annotations returns annotations that no earlier copy of the spec shares.
func (d *ToolDef) annotations() *mcp.ToolAnnotations {
	var own mcp.ToolAnnotations
	if d.spec.Annotations != nil {
		own = *d.spec.Annotations
	}
	d.spec.Annotations = &own
	return &own
}

func (d *ToolDef) declare(s *Server) declaration {
	t := &tool{ToolDef: *d}
	t.bind(s, t)
	name := t.spec.Name
	t.checkName(name)
	if t.spec.Description = s.docs.describe(t.spec.Description, t.fn); strings.TrimSpace(t.spec.Description) == "" {
		t.mistake("it has no description: call Describe, or give its function a doc comment and pass doccomment.From to server.New")
	}
	if t.input != nil {
		t.inputSchema = s.schema(schemaKey{of: t.input})
	}
	if t.input != nil && t.extraArguments {
		t.noteNearMisses()
	}
	if t.noOutputSchema || s.config.NoOutputSchema {
		t.spec.OutputSchema = nil
	} else if t.output != nil {
		t.outputSchema = s.schema(schemaKey{of: t.output, output: true})
	}
	if t.confirm != "" && len(t.mistakes) == 0 {
		t.checkConfirmation()
	}
	if t.asksFirst && !t.makesTasks() {
		t.mistake("AsksFirst is for a tool that becomes a task: call Task too")
	}
	t.shareHeadersWithAliases()
	t.declareUI(s)
	add := func(d *declared) { d.tools = append(d.tools, t) }
	return declaration{identity: identity{"tool", name}, name: name, aliases: t.aliases, page: t.page, mistakes: t.mistakes, add: add}
}

// A tool is a ToolDef that a server has taken.
type tool struct {
	ToolDef
	input, output             *schema.Type // nil where spec has the schema, or there is none
	inputSchema, outputSchema lazySchema
	run                       func(*call) (*mcp.Result, error)
	checkArguments            func(json.RawMessage) error // refuses what run would, and runs nothing
	returnsNothing            bool
	page                      *page // nil if it has none
}

func (t *tool) key() string { return t.spec.Name }

// inputSchemaJSON returns the input schema, whether it is generated or written by hand.
func (t *tool) inputSchemaJSON() json.RawMessage {
	if t.inputSchema != nil {
		return t.inputSchema()
	}
	return t.spec.InputSchema
}

// encode splices the generated schemas in, which spares the encoder from checking them again for each tool.
func (t *tool) encode() ([]byte, error) {
	data, err := t.spec.MarshalJSON()
	if err != nil || t.inputSchema == nil {
		return data, err
	}
	members := append(mcp.Split(data), mcp.Member{Name: "inputSchema", Value: t.inputSchema()})
	if t.outputSchema != nil {
		members = append(members, mcp.Member{Name: "outputSchema", Value: t.outputSchema()})
	}
	return members.JSON(), nil
}

func (t *tool) hiddenFrom(c *call) bool { return t.visible != nil && !t.visible(c) }

func (t *tool) makesTasks() bool { return t.task != 0 }

func (cat *catalog) callTool(c *call) (*mcp.Result, error) {
	t, ok := cat.toolByName[c.req.Name]
	if !ok || t.hiddenFrom(c) {
		others := index(cat.toolsOf(c).tools)
		maps.DeleteFunc(others, func(name string, t *tool) bool { return name == c.req.Name || t.hiddenFrom(c) })
		_, err := find(c, "tool", others)
		return nil, err
	}
	if t.forPagesOnly && !DrawsPages(c) {
		return nil, mcp.Errorf(mcp.CodeInvalidParams, "unknown tool %q: it is for pages only, and this client has not declared that it draws them", c.req.Name)
	}
	c.feature = t.spec.Name
	if len(t.scopes) > 0 {
		if err := mcp.CheckScopes(c, t.scopes...); err != nil {
			return nil, err
		}
	}
	if t.confirm != "" || t.makesTasks() {
		return t.runGated(c)
	}
	return t.run(c)
}
