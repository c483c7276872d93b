// Package advice tells a server's author what hosts and model APIs will trip on.
//
// Each kind of advice comes at most once for a server, however many tools it concerns.
package advice

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/definition"
	"github.com/toolbus-mcp/toolbus/internal/lazy"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// The tightest limits among the hosts and model APIs.
const (
	maxPrefixedName = 64      // in OpenAI's API, under the longest of the hosts' prefixes, Claude Code's
	maxDescription  = 2 << 10 // bytes that Claude Code keeps
	maxTools        = 128     // in one request of VS Code, or to OpenAI's API

	// assumedServerName is how long a server's name is taken to be, where no config gives one.
	assumedServerName = 16

	costliestShown = 3
)

// A Kind is what a [Note] is about.
type Kind string

// The kinds.
const (
	Schemas              Kind = "schemas"
	LongNames            Kind = "long-names"
	NameCharacters       Kind = "name-characters"
	ToolCount            Kind = "tool-count"
	NoDescription        Kind = "no-description"
	LongDescription      Kind = "long-description"
	UndescribedArguments Kind = "undescribed-arguments"
	NoHints              Kind = "no-hints"
	Cost                 Kind = "cost" // It is no fault: every server with tools has this note.
)

// A Note is one piece of advice. Text and Tools quote the server.
type Note struct {
	Kind  Kind     `json:"kind"`
	Text  string   `json:"text"`  // It names the first few tools.
	Tools []string `json:"tools"` // all that it concerns
}

// For returns the advice on a server's tools, as the server lists them.
// Name is the server's in the config, or "" if it is in none.
func For(name string, tools []mcp.Object) []Note {
	tools = firstOfEachName(tools)
	room := roomForName(name)
	checks := []struct {
		kind    Kind
		applies func(tool mcp.Object) bool
		text    string
	}{
		{LongNames, func(tool mcp.Object) bool { return len(tool.Text("name")) > room },
			fmt.Sprintf("hosts add a prefix, and may then cut or refuse a name of over %d characters", room)},
		{NameCharacters, func(tool mcp.Object) bool { return !plainName().MatchString(tool.Text("name")) },
			"model APIs take only letters, digits, _ and - in a name"},
		{NoDescription, lacksDescription,
			"without a description, a model has to guess when to call a tool"},
		{LongDescription, func(tool mcp.Object) bool { return len(tool.Text("description")) > maxDescription },
			"Claude Code cuts a description at 2 KB"},
		{UndescribedArguments, describesNoArgument,
			"no argument has a description"},
		{NoHints, lacksHints,
			"without readOnlyHint or destructiveHint, hosts must assume that a tool is destructive"},
	}
	notes := refusedSchemas(tools)
	for _, check := range checks {
		var names []string
		for _, tool := range tools {
			if check.applies(tool) {
				names = append(names, tool.Text("name"))
			}
		}
		if names != nil {
			notes = append(notes, Note{Kind: check.kind, Text: check.text + ": " + examples(names), Tools: names})
		}
	}
	if len(tools) > maxTools {
		text := fmt.Sprintf("there are %d tools, and VS Code and OpenAI's API take %d in a request, from all servers together", len(tools), maxTools)
		notes = append(notes, Note{Kind: ToolCount, Text: text})
	}
	if len(tools) > 0 {
		notes = append(notes, cost(tools))
	}
	return notes
}

var plainName = lazy.Regexp(`^[a-zA-Z0-9_-]+$`)

func firstOfEachName(tools []mcp.Object) (first []mcp.Object) {
	seen := map[string]bool{}
	for _, tool := range tools {
		if name := tool.Text("name"); !seen[name] {
			seen[name] = true
			first = append(first, tool)
		}
	}
	return first
}

// roomForName returns how long a tool's name may be after the prefix mcp__SERVER__.
func roomForName(server string) int {
	prefix := len("mcp__") + cmp.Or(len(server), assumedServerName) + len("__")
	return max(maxPrefixedName-prefix, 0)
}

func lacksDescription(tool mcp.Object) bool { return strings.TrimSpace(tool.Text("description")) == "" }

// describesNoArgument lets a lone argument pass, and a tool whose own description names them all.
func describesNoArgument(tool mcp.Object) bool {
	description := tool.Text("description")
	arguments := mcp.Split(rawjson.Get(tool.Get("inputSchema"), "properties"))
	allNamed := len(description) <= maxDescription
	for _, argument := range arguments {
		if rawjson.Get(argument.Value, "description") != nil || rawjson.Get(argument.Value, "$ref") != nil {
			return false
		}
		allNamed = allNamed && strings.Contains(description, argument.Name)
	}
	return len(arguments) > 1 && !allNamed
}

func lacksHints(tool mcp.Object) bool {
	hints := tool.Get("annotations")
	return rawjson.IsNull(rawjson.Get(hints, "readOnlyHint")) && rawjson.IsNull(rawjson.Get(hints, "destructiveHint"))
}

// refusedSchemas has a line for each of the first few faults. A generator tends to make the same in every tool.
func refusedSchemas(tools []mcp.Object) []Note {
	var names, faults []string
	byFault := map[string][]string{}
	for _, tool := range tools {
		repairs := definition.Repair(mcp.MethodListTools, tool.JSON()).Changes
		if len(repairs) == 0 {
			continue
		}
		fault := repairs[0]
		if byFault[fault] == nil {
			faults = append(faults, fault)
		}
		byFault[fault] = append(byFault[fault], tool.Text("name"))
		names = append(names, tool.Text("name"))
	}
	if names == nil {
		return nil
	}
	text := "a host or a model API may refuse every tool because of these; each line has the gateway's first repair:"
	for _, fault := range faults[:min(len(faults), terminal.MaxExamples)] {
		text += "\n" + examples(byFault[fault]) + ": " + terminal.OneLine(fault)
	}
	if more := len(faults) - terminal.MaxExamples; more > 0 {
		text += fmt.Sprintf("\nand %d more", more)
	}
	return []Note{{Kind: Schemas, Text: text, Tools: names}}
}

func cost(tools []mcp.Object) Note {
	type price struct {
		name   string
		tokens int
	}
	prices := make([]price, len(tools))
	for i, tool := range tools {
		prices[i] = price{tool.Text("name"), catalog.Tokens(tool)}
	}
	slices.SortStableFunc(prices, func(a, b price) int { return cmp.Compare(b.tokens, a.tokens) })
	var names, shown []string
	for _, p := range prices[:min(len(prices), costliestShown)] {
		names = append(names, p.name)
		shown = append(shown, fmt.Sprintf("%s ~%d", quote(p.name), p.tokens))
	}
	text := fmt.Sprintf("an estimated %d tokens in all; the costliest: %s", catalog.Tokens(tools...), strings.Join(shown, ", "))
	return Note{Kind: Cost, Text: text, Tools: names}
}

func examples(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = quote(name)
	}
	return terminal.Examples(quoted)
}

func quote(name string) string { return fmt.Sprintf("%.200q", name) }
