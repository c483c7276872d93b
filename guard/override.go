package guard

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/jsonref"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// An Override changes how one tool is offered. A call that sets a fixed or hidden argument is refused.
type Override struct {
	Name        string                     // empty keeps the server's
	Description string                     // likewise
	Args        map[string]json.RawMessage // fixed arguments, which are added to every call
	Hide        []string                   // arguments that are never sent
}

// Overrides are a server's overrides, by its own names for the tools. No two may offer the same name.
type Overrides map[string]Override

// Offered returns the name under which one of the server's tools is offered.
func (all Overrides) Offered(own string) string { return cmp.Or(all[own].Name, own) }

// Own returns the server's own name for the tool that is offered under a name.
func (all Overrides) Own(offered string) string {
	for own, o := range all {
		if o.Name != "" && o.Name == offered {
			return own
		}
	}
	return offered
}

// Apply returns a request as the server is to get it: a tool call has the tool's own name, and its fixed arguments.
// It refuses nothing; a guarded server does that.
func (all Overrides) Apply(req *mcp.Request) *mcp.Request {
	if len(all) == 0 || req.Method != mcp.MethodCallTool {
		return req
	}
	applied := *req
	applied.Name = all.Own(req.Name)
	fixed := all[applied.Name].Args
	if len(fixed) == 0 || rawjson.Kind(req.Arguments()) != '{' {
		return &applied
	}
	arguments := mcp.Split(req.Arguments())
	for _, name := range slices.Sorted(maps.Keys(fixed)) {
		arguments = arguments.Without(name).With(name, fixed[name])
	}
	applied.Params = req.Params.Without("arguments").With("arguments", arguments.JSON())
	return &applied
}

// Check returns each way in which the overrides do not fit the tools that the server lists.
// A tool with no InputSchema counts only by its name.
func (all Overrides) Check(tools []mcp.Tool) (mistakes []error) {
	schemas := map[string][]byte{}
	for _, tool := range tools {
		schemas[tool.Name] = tool.InputSchema
	}
	for _, own := range slices.Sorted(maps.Keys(all)) {
		schema, exists := schemas[own]
		if !exists {
			mistakes = append(mistakes, fmt.Errorf("the override for %q does nothing, since the server lists no such tool; %s", own, suggest(own, schemas)))
		}
		offered := all.Offered(own)
		if _, taken := schemas[offered]; taken && all.Offered(offered) == offered && offered != own {
			mistakes = append(mistakes, fmt.Errorf("the override for %q takes the name of the server's tool %q, which is left out; choose another name, or rename that tool too", own, offered))
		}
		if schema == nil {
			continue
		}
		if err := all[own].fit(readParameters(schema)); err != nil {
			mistakes = append(mistakes, fmt.Errorf("calls to %q are refused, since its override %w", own, err))
		}
	}
	return mistakes
}

// suggest returns the cure for a name that is not among the known ones.
func suggest[V any](name string, known map[string]V) string {
	if closest, ok := names.Closest(name, slices.Sorted(maps.Keys(known))); ok {
		return fmt.Sprintf("did you mean %.100q?", closest)
	}
	return `correct or remove it in "overrides"`
}

// closed returns the arguments that a caller may not set.
func (o Override) closed() []string {
	return append(slices.Sorted(maps.Keys(o.Args)), o.Hide...)
}

// fit returns why o cannot hold for a tool. If the server has renamed an argument, the caller could set it by its new name.
func (o Override) fit(p parameters) error {
	for _, name := range o.closed() {
		_, isFixed := o.Args[name]
		whole, _, isMember := strings.Cut(name, ".")
		switch {
		case p.declared[name] == nil && isMember && p.declared[whole] != nil:
			return fmt.Errorf("names %q, a member of the argument %q; only whole arguments can be fixed or hidden, so remove it, or limit its values with a rule", name, whole)
		case p.declared[name] == nil && isFixed:
			return fmt.Errorf("fixes the argument %q, which the tool does not have; %s", name, suggest(name, p.declared))
		case p.declared[name] == nil:
			return fmt.Errorf("hides the argument %q, which the tool does not have; %s", name, suggest(name, p.declared))
		case !isFixed && slices.Contains(p.required, name):
			return fmt.Errorf(`hides the argument %q, which the tool requires; give it a value in "args" instead`, name)
		}
	}
	return nil
}

// admits returns why a caller may not send some arguments. Servers take other spellings of a name, and
// aliases that no schema shows. So an undeclared argument passes only where the schema invites one.
func (o Override) admits(arguments []byte, p parameters) error {
	if rawjson.Kind(arguments) != '{' {
		return errors.New("its arguments must be a JSON object")
	}
	closed := o.closed()
	for member := range rawjson.Members(arguments) {
		name := string(member)
		isDeclared := p.declared[name] != nil
		switch {
		case slices.Contains(closed, name), !isDeclared && slices.ContainsFunc(closed, func(other string) bool { return spelledAlike(name, other) }):
			return fmt.Errorf("the argument %.100q cannot be set; call again without it", name)
		case !isDeclared && !p.open:
			return fmt.Errorf("the tool has no argument %.100q; call again without it", name)
		}
	}
	return nil
}

var withoutSeparators = strings.NewReplacer("_", "", "-", "", " ", "")

func spelledAlike(a, b string) bool {
	return strings.EqualFold(withoutSeparators.Replace(a), withoutSeparators.Replace(b))
}

// present returns a tool's definition as it is offered.
func (o Override) present(definition []byte) []byte {
	tool := mcp.Split(definition)
	if o.Name != "" {
		tool = tool.With("name", rawjson.Quote(o.Name))
	}
	isWithheld := rawjson.Get(definition, "_meta", catalog.MetaPlaceholder) != nil // Its description says so.
	if o.Description != "" && !isWithheld {
		tool = tool.With("description", rawjson.Quote(o.Description))
	}
	if schema, closed := tool.Get("inputSchema"), o.closed(); schema != nil && len(closed) > 0 {
		tool = tool.With("inputSchema", withoutProperties(schema, closed))
	}
	return tool.JSON()
}

// parameters are what an input schema says of a tool's arguments.
type parameters struct {
	declared map[string][][]byte
	required []string // in every call
	open     bool     // it says that it takes arguments which it does not declare
}

func readParameters(schema []byte) parameters {
	document := jsonref.New(schema)
	p := parameters{declared: properties(document, schema)}
	hasChoice := false
	for _, branch := range document.Branches(schema) {
		if !hasChoice { // Later branches may be alternatives.
			for name := range rawjson.Elements(rawjson.Get(branch, "required")) {
				p.required = append(p.required, rawjson.String(name))
			}
		}
		if rawjson.Get(branch, "anyOf") != nil || rawjson.Get(branch, "oneOf") != nil {
			hasChoice = true
		}
		additional := rawjson.Kind(rawjson.Get(branch, "additionalProperties"))
		if additional == 't' || additional == '{' || rawjson.Get(branch, "patternProperties") != nil {
			p.open = true
		}
	}
	return p
}
