// Package compat judges whether a new version of a tool or prompt still serves callers who know only the old one.
//
// It ignores wording, and errs on the side of "breaking": a constraint that it cannot
// show to be wider counts as narrower. Definitions must be canonical JSON with no repeated keys.
package compat

import (
	"bytes"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A Change is one difference between two versions, other than their wording.
type Change struct {
	Path     []string // "input", "output" or "annotations", and then names of properties, which are the server's text
	Summary  string   // what has changed there; it may quote the server
	Breaking bool     // A call that fits the old version may now fail, or do something else.

	// Argument, if set, confines the change to the calls that pass this argument: one that
	// is new, or that the change breaks. Value, if set, confines it further to one value.
	Argument string
	Value    []byte

	added bool // Path names a new property.
}

// Breaks reports whether any of the changes is breaking.
func Breaks(changes []Change) bool {
	return slices.ContainsFunc(changes, func(c Change) bool { return c.Breaking })
}

// BreaksEveryCall reports whether no call that fits the old version is known to be safe from c.
func (c Change) BreaksEveryCall() bool { return c.Breaking && c.Argument == "" }

// Affects reports whether a call with these arguments is broken by c, or passes an argument that c adds.
func (c Change) Affects(arguments []byte) bool {
	if c.Argument == "" {
		return c.Breaking
	}
	for name, value := range rawjson.Members(arguments) {
		sameName := bytes.EqualFold(name, []byte(c.Argument)) // as some servers read it
		if sameName && (c.Value == nil || bytes.Equal(rawjson.Canonical(value), c.Value)) {
			return true
		}
	}
	return false
}

// Tool returns the changes between two versions of a tool.
func Tool(before, after []byte) []Change {
	return slices.Concat(
		under("input", inputChanges(rawjson.Get(before, "inputSchema"), rawjson.Get(after, "inputSchema"))),
		under("output", outputChanges(rawjson.Get(before, "outputSchema"), rawjson.Get(after, "outputSchema"))),
		under("annotations", hintChanges(rawjson.Get(before, "annotations"), rawjson.Get(after, "annotations"))),
	)
}

// Prompt returns the changes between two versions of a prompt.
func Prompt(before, after []byte) []Change {
	return under("input", inputChanges(promptSchema(before), promptSchema(after)))
}

func promptSchema(prompt []byte) []byte {
	var properties mcp.Object
	var required [][]byte
	for argument := range rawjson.Elements(rawjson.Get(prompt, "arguments")) {
		name := rawjson.String(rawjson.Get(argument, "name"))
		properties = append(properties, mcp.Member{Name: name, Value: []byte("{}")})
		if rawjson.Kind(rawjson.Get(argument, "required")) == 't' {
			required = append(required, rawjson.Quote(name))
		}
	}
	return mcp.Object{{Name: "properties", Value: properties.JSON()}, {Name: "required", Value: rawjson.Array(required)}}.JSON()
}

func inputChanges(before, after []byte) []Change {
	if isObject(before) && !isObject(after) {
		return breaking("the schema is gone")
	}
	changes := newComparison(before, after, false).schemas(before, after)
	required := setOf(rawjson.Get(before, "required"))
	for i, c := range changes {
		changes[i].Value = nil
		if len(c.Path) == 0 {
			continue
		}
		name := c.Path[0]
		old := rawjson.Get(before, "properties", name)
		isGone := rawjson.Get(after, "properties", name) == nil
		reliesOnDefault := isGone && !rawjson.IsNull(rawjson.Get(old, "default")) // Leaving it out meant something too.
		switch {
		case len(c.Path) == 1 && c.Value != nil:
			changes[i].Argument = name
			changes[i].Value = c.Value
		case len(c.Path) == 1 && c.added:
			changes[i].Argument = name
		case c.Breaking && old != nil && !required[string(rawjson.Quote(name))] && !reliesOnDefault:
			changes[i].Argument = name
		}
	}
	return changes
}

// outputChanges compares in the other direction: clients check the new version's results against the old schema.
func outputChanges(before, after []byte) []Change {
	switch {
	case !isObject(before) && !isObject(after):
		return nil
	case !isObject(before):
		return compatible("a schema is added")
	case !isObject(after):
		return breaking("the schema is gone")
	}
	changes := newComparison(after, before, true).schemas(after, before)
	for i := range changes {
		changes[i].Value = nil
	}
	return changes
}

// promises are the values of hints that let a host or a person take less care. An absent hint promises nothing.
var promises = []struct{ hint, value string }{
	{"readOnlyHint", "true"},
	{"destructiveHint", "false"},
	{"idempotentHint", "true"},
	{"openWorldHint", "false"},
}

func hintChanges(before, after []byte) (changes []Change) {
	isReadOnly := rawjson.Kind(rawjson.Get(after, "readOnlyHint")) == 't'
	for _, p := range promises {
		impliedByReadOnly := isReadOnly && p.hint != "openWorldHint"
		if string(rawjson.Get(before, p.hint)) == p.value && string(rawjson.Get(after, p.hint)) != p.value && !impliedByReadOnly {
			changes = append(changes, under(p.hint, breaking("is no longer "+p.value))...)
		}
	}
	if changes == nil && !bytes.Equal(mcp.Split(before).Without("title").JSON(), mcp.Split(after).Without("title").JSON()) {
		return compatible("they differ, and take back no promise")
	}
	return changes
}

// ChangedSwitches returns the old default of each argument that has another one now, and that is a
// boolean or has an enum. Such a default chooses what a call does, as that of "dryRun" would.
func ChangedSwitches(before, after []byte) (defaults mcp.Object) {
	for name, old := range rawjson.Members(rawjson.Get(before, "inputSchema", "properties")) {
		now := rawjson.Get(after, "inputSchema", "properties", string(name))
		value := rawjson.Get(old, "default")
		isBoolean := rawjson.Kind(value) == 't' || rawjson.Kind(value) == 'f'
		isSwitch := isBoolean || setOf(rawjson.Get(old, "enum"))[string(value)]
		if isSwitch && now != nil && !bytes.Equal(value, rawjson.Get(now, "default")) {
			defaults = append(defaults, mcp.Member{Name: string(name), Value: value})
		}
	}
	return defaults
}

func breaking(summary string) []Change   { return []Change{{Summary: summary, Breaking: true}} }
func compatible(summary string) []Change { return []Change{{Summary: summary}} }

// under returns a copy of some changes, with a name at the start of each path.
func under(name string, changes []Change) []Change {
	changes = slices.Clone(changes)
	for i, c := range changes {
		changes[i].Path = append([]string{name}, c.Path...)
	}
	return changes
}

func isObject(value []byte) bool { return len(value) > 0 && rawjson.Kind(value) == '{' }

func setOf(value []byte) map[string]bool {
	set := map[string]bool{}
	for element := range rawjson.Elements(value) {
		set[string(element)] = true
	}
	return set
}
