package config

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/internal/lazy"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

var (
	overrideKeys = keySet{own: []string{"name", "description", "args", "hide"}, closed: true}

	// toolName is what the specification recommends for a tool's name.
	toolName = lazy.Regexp(`^[A-Za-z0-9_.-]{1,128}$`)
)

func (e *entry) readOverrides(root member) {
	owners := map[string]string{} // by the name that is offered
	for _, m := range e.object(root) {
		if m.key == "" || strings.Contains(m.key, "*") {
			e.fail(m, `a key in "overrides" is the whole name of one tool, and takes no pattern`)
		}
		if prefix := e.server.Name + names.Separator; strings.HasPrefix(m.key, prefix) {
			e.warn(m, "overrides go by the server's own names; leave %q out", prefix)
		}
		if e.server.Overrides == nil {
			e.server.Overrides = guard.Overrides{}
		}
		e.server.Overrides[m.key] = e.readOverride(m)
		offered := e.server.Overrides.Offered(m.key)
		if other, taken := owners[offered]; taken {
			e.fail(m, "the tools %q and %q would both be named %q; give one another name", other, m.key, offered)
		}
		owners[offered] = m.key
	}
}

func (e *entry) readOverride(root member) (o guard.Override) {
	for _, m := range e.known(e.object(root), overrideKeys) {
		if m.kind() == 'n' {
			continue
		}
		switch m.key {
		case "name":
			o.Name = e.text(m)
			if m.kind() == '"' && !toolName().MatchString(o.Name) {
				e.fail(m, "a tool's name has 1 to 128 letters, digits, dots, dashes and underscores; change %q", o.Name)
			}
		case "description":
			o.Description = e.filled(m)
		case "args":
			o.Args = map[string]json.RawMessage{}
			for _, arg := range e.object(m) {
				o.Args[arg.key] = e.fixedValue(arg)
			}
		case "hide":
			for _, element := range e.list(m) {
				o.Hide = append(o.Hide, e.filled(element))
			}
		}
	}
	for _, name := range o.Hide {
		if _, fixed := o.Args[name]; fixed {
			e.fail(root, `the argument %q is in both "args" and "hide"; a fixed argument is hidden already, so take it out of "hide"`, name)
		}
	}
	return o
}

// fixedValue returns an argument as plain JSON with its variables filled in, and notes any credentials in it.
func (e *entry) fixedValue(arg member) json.RawMessage {
	value := plainJSON(arg, func(text string) string { return e.expand(arg, text) })
	switch rawjson.Kind(value) {
	case '"':
		e.noteCredentials(arg.key, rawjson.String(value))
	case '{', '[':
		if rawjson.Check(value) != nil {
			e.fail(arg, "the value of %q has a key twice; remove one", arg.key)
		}
		e.noteCredentials(arg.key, string(value))
	}
	return value
}

// plainJSON returns m's value without comments, and with each string as expand gives it. Numbers stay as they are written.
func plainJSON(m member, expand func(string) string) json.RawMessage {
	value := hujson.Value{Value: m.value}.Clone()
	for part := range value.All() {
		if part.Value.Kind() == '"' {
			part.Value = hujson.String(expand(part.Value.(hujson.Literal).String()))
		}
	}
	value.Minimize()
	return value.Pack()
}

// finishOverrides has the tool filter, which sees the server's own names, treat a renamed tool as it would its new name too.
func (e *entry) finishOverrides() {
	filter := &e.server.Tools
	written := ToolFilter{Allow: slices.Clone(filter.Allow), Deny: filter.Deny}
	for _, own := range slices.Sorted(maps.Keys(e.server.Overrides)) {
		offered := e.server.Overrides.Offered(own)
		if offered == own {
			continue
		}
		matches := func(pattern string) bool { return names.Match(pattern, offered) }
		if slices.ContainsFunc(written.Deny, matches) {
			filter.Deny = append(filter.Deny, own)
		}
		for i, patterns := range written.Allow {
			if slices.ContainsFunc(patterns, matches) {
				filter.Allow[i] = append(filter.Allow[i], own)
			}
		}
	}
}
