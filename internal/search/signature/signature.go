// Package signature tells a model in few tokens what a tool's input schema asks for, and what its output schema promises.
package signature

import (
	"slices"
	"strings"
	"unicode"

	"github.com/toolbus-mcp/toolbus/internal/jsonref"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	maxBytes   = 3000 // of a signature; past it, nested shapes go
	maxSteps   = 2000 // subschemas visited, since references can multiply
	maxHops    = 24   // subschemas inside one another
	maxChoices = 40
	maxLiteral = 200
)

// A detail is how much a signature says.
type detail struct {
	required, optional int // bytes of an argument's description
	depth              int // objects inside one another
	room               int // bytes that a signature of this detail may take
}

// Of returns a schema in a notation like TypeScript's: {id: string /* The ticket. */, state?: "open"|"closed" = "open"}.
// Past room bytes, descriptions shrink and then go. Names and types stay far longer, and … marks what is left out.
func Of(schema []byte, room int) string {
	var text string
	for _, d := range []detail{
		{120, 120, 5, room}, {60, 40, 5, 2 * room}, {60, 0, 5, maxBytes / 2}, {0, 0, 5, maxBytes}, {0, 0, 3, maxBytes}, {0, 0, 2, maxBytes}, {0, 0, 1, maxBytes},
	} {
		w := writer{walk: walk{document: jsonref.New(schema)}, detail: d}
		if text = w.shape(schema, 0, 0); len(text) <= d.room && w.steps <= maxSteps {
			break
		}
	}
	if text == "any" || text == "object" {
		return "{}"
	}
	if len(text) > 2*maxBytes {
		return Brief(text, 2*maxBytes)
	}
	return text
}

// Result returns an output schema in the notation of [Of], without descriptions and in at most room bytes.
// The deepest objects go first. It returns "" for a schema that tells nothing.
// Of a mere wrapper {result: T} it returns T, which is what the tool's text holds and a script gets.
func Result(schema []byte, room int) string {
	if rawjson.Kind(schema) != '{' {
		return ""
	}
	value := schema
	wrapped := wrappedSchema(schema)
	if wrapped != nil {
		value = wrapped
	}
	var text string
	for depth := 4; depth > 0; depth-- {
		w := writer{walk: walk{document: jsonref.New(schema)}, detail: detail{depth: depth}}
		if text = w.shape(value, 0, 0); len(text) <= room && w.steps <= maxSteps {
			break
		}
	}
	if text == "any" || text == "object" || wrapped != nil && text == "string" { // Such a string often holds JSON, which a script gets parsed.
		return ""
	}
	return Brief(text, room)
}

// wrappedSchema returns the T of a schema {result: T} that an SDK has marked as its wrapper, or nil.
// FastMCP has a keyword for that, and Python's SDK names the wrapper after the tool's function, as in list_itemsOutput.
func wrappedSchema(schema []byte) []byte {
	for name := range rawjson.Members(rawjson.Get(schema, "properties")) {
		if string(name) != "result" {
			return nil
		}
	}
	function, isOutput := strings.CutSuffix(rawjson.String(rawjson.Get(schema, "title")), "Output")
	isAfterFunction := isOutput && function != "" && !unicode.IsUpper(rune(function[0]))
	if !isAfterFunction && rawjson.Kind(rawjson.Get(schema, "x-fastmcp-wrap-result")) != 't' {
		return nil
	}
	return rawjson.Get(schema, "properties", "result")
}

// Brief returns text on one line of at most n bytes. One that had to be cut ends in ….
func Brief(text string, n int) string {
	var b strings.Builder
	for word := range strings.FieldsSeq(text) {
		if b.Len() > 0 {
			b.WriteByte(' ')
		}
		if b.WriteString(word[:min(len(word), n+1)]); b.Len() > n {
			text := b.String()
			end := len(safetext.Head(text, n-len("…")))
			if space := strings.LastIndexByte(text[:end+1], ' '); space > end*3/4 {
				end = space
			}
			return text[:end] + "…"
		}
	}
	return b.String()
}

// A walk is one bounded pass over a schema.
type walk struct {
	document *jsonref.Document
	steps    int
}

// open returns the keywords of a subschema, with those of what it refers to, unless the walk has gone too far.
func (w *walk) open(schema []byte, hops int) (keywords mcp.Object, ok bool) {
	for keywords = mcp.Split(schema); ; hops++ {
		w.steps++
		if w.steps > maxSteps || hops > maxHops {
			return nil, false
		}
		ref := keywords.Text("$ref")
		if ref == "" {
			return keywords, true
		}
		keywords = append(keywords.Without("$ref"), mcp.Split(w.document.Resolve(ref, nil).Value)...)
	}
}

type writer struct {
	walk
	detail
}

func (w *writer) shape(schema []byte, depth, hops int) string {
	keywords, ok := w.open(schema, hops)
	if !ok {
		return "…"
	}
	if value := keywords.Get("const"); value != nil {
		return literal(value)
	}
	var choices, parts []string
	for value := range rawjson.Elements(keywords.Get("enum")) {
		if len(choices) == maxChoices {
			choices = append(choices, "…")
			break
		}
		choices = append(choices, literal(value))
	}
	if choices != nil {
		return strings.Join(choices, "|")
	}
	for _, name := range typesOf(keywords) {
		choices = append(choices, w.typed(name, keywords, depth, hops))
	}
	parts = append(parts, strings.Join(choices, "|"))
	for _, keyword := range []string{"anyOf", "oneOf"} {
		choices = nil
		for branch := range rawjson.Elements(keywords.Get(keyword)) {
			if shape := w.shape(branch, depth, hops+1); !slices.Contains(choices, shape) {
				choices = append(choices, shape)
			}
		}
		parts = append(parts, strings.Join(choices, "|"))
	}
	for branch := range rawjson.Elements(keywords.Get("allOf")) {
		parts = append(parts, w.shape(branch, depth, hops+1))
	}
	if parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" || part == "any" }); len(parts) == 0 {
		return "any"
	}
	return strings.Join(parts, " & ")
}

// typesOf returns the types that a schema names, or else implies.
func typesOf(keywords mcp.Object) []string {
	switch types := stringsIn(keywords.Get("type")); {
	case types != nil:
		return types
	case keywords.Text("type") != "":
		return []string{keywords.Text("type")}
	case keywords.Get("properties") != nil || rawjson.Kind(keywords.Get("required")) == '[':
		return []string{"object"}
	case keywords.Get("items") != nil:
		return []string{"array"}
	}
	return nil
}

func stringsIn(array []byte) (texts []string) {
	for element := range rawjson.Elements(array) {
		texts = append(texts, rawjson.String(element))
	}
	return texts
}

func (w *writer) typed(name string, keywords mcp.Object, depth, hops int) string {
	switch name {
	case "object":
		return w.object(keywords, depth, hops)
	case "array":
		var tuple []string
		for _, keyword := range []string{"prefixItems", "items"} {
			for item := range rawjson.Elements(keywords.Get(keyword)) {
				tuple = append(tuple, w.shape(item, depth, hops+1))
			}
		}
		if tuple != nil {
			return "[" + strings.Join(tuple, ", ") + "]"
		}
		item := w.shape(keywords.Get("items"), depth, hops+1)
		if strings.Contains(item, "|") && (item[0] != '{' || !strings.HasSuffix(item, "}") || strings.Contains(item, "}|")) {
			item = "(" + item + ")"
		}
		return item + "[]"
	case "string":
		if format := keywords.Text("format"); format != "" {
			return "string(" + Brief(format, maxLiteral) + ")"
		}
	case "integer", "number":
		if low, high := keywords.Get("minimum"), keywords.Get("maximum"); (low != nil || high != nil) && len(low)+len(high) < 16 {
			return name + "(" + string(low) + ".." + string(high) + ")"
		}
	}
	return Brief(name, maxLiteral)
}

func (w *writer) object(keywords mcp.Object, depth, hops int) string {
	properties, required := mcp.Split(keywords.Get("properties")), stringsIn(keywords.Get("required"))
	if depth >= w.depth && len(properties) > 0 {
		return "{…}"
	}
	needed := map[string]bool{}
	for _, name := range required {
		needed[name] = true
	}
	var first, rest []string // What is required comes first, so that no cut takes it.
	for _, p := range properties {
		if needed[p.Name] {
			first = append(first, w.field(p.Name+": ", p.Value, w.required, depth, hops))
		} else {
			rest = append(rest, w.field(p.Name+"?: ", p.Value, w.optional, depth, hops))
		}
		delete(needed, p.Name)
	}
	for _, name := range required {
		if needed[name] {
			first = append(first, name)
		}
	}
	if values := keywords.Get("additionalProperties"); len(mcp.Split(values)) > 0 {
		rest = append(rest, "[key]: "+w.shape(values, depth+1, hops+1))
	}
	if first == nil && rest == nil {
		return "object"
	}
	return "{" + strings.Join(append(first, rest...), ", ") + "}"
}

func (w *writer) field(label string, schema []byte, room, depth, hops int) string {
	text := label + w.shape(schema, depth+1, hops+1)
	if value := rawjson.Get(schema, "default"); !rawjson.IsNull(value) {
		text += " = " + literal(value)
	}
	if room > 0 {
		if about := Brief(rawjson.String(rawjson.Get(schema, "description")), room); about != "" {
			text += " /* " + strings.ReplaceAll(about, "*/", "* /") + " */"
		}
	}
	return text
}

func literal(value []byte) string {
	if len(value) > maxLiteral {
		return "…"
	}
	return string(rawjson.Canonical(value))
}
