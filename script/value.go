package script

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/lifetime"
	"github.com/toolbus-mcp/toolbus/internal/mask"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A toolResult is a tool's result, taken apart for a script.
type toolResult struct {
	structured json.RawMessage
	texts      []string // the server's
	notices    []string // the blocks that Toolbus added, such as on a redaction or a restart
	others     []mcp.Object
}

func readResult(fields mcp.Object) toolResult {
	var r toolResult
	if structured := fields.Get("structuredContent"); !rawjson.IsNull(structured) {
		r.structured = structured
	}
	for raw := range rawjson.Elements(fields.Get("content")) {
		block := mcp.Split(raw)
		if mcp.ContentType(block.Text("type")) != mcp.ContentText {
			r.others = append(r.others, block)
			continue
		}
		// A notice follows what it is about. A first block that reads like one is a file that happens to.
		text := block.Text("text")
		if isFirst := r.texts == nil && r.structured == nil && r.others == nil; !isFirst && isNotice(text) {
			r.notices = append(r.notices, text)
		} else {
			r.texts = append(r.texts, text)
		}
	}
	return r
}

// isNotice goes by the whole text, so a server that imitates a notice can put no words of its own in it.
func isNotice(text string) bool {
	return mask.IsNote(text) || lifetime.IsNotice(text)
}

// failure returns the words of a tool that has failed.
func (r toolResult) failure() string {
	return cmp.Or(strings.Join(r.texts, "\n"), string(r.structured), "the tool failed, and gave no reason")
}

// value returns what call gives, and the texts that are no part of it.
func (r toolResult) value() (value json.RawMessage, rest []string) {
	members := mcp.Split(r.structured)
	isPlaceholder := members != nil && len(members) == 0 && len(r.texts) > 0 // Some servers send {} beside their answer.
	if r.structured == nil || isPlaceholder {
		return r.textValue()
	}
	value = r.structured
	copies := 1 // the texts that say the same
	if r.isWrapped(members) {
		value = members[0].Value
		switch rawjson.Kind(value) {
		case '"':
			// It is declared a string, so "1.10" stays one. But many tools return a document of JSON so.
			if document, ok := asDocument(rawjson.String(value)); ok {
				value = document
			}
		case '[':
			if len(r.texts) > 1 && !bytes.Equal(rawjson.Canonical(value), rawjson.Canonical([]byte(r.texts[0]))) {
				copies = len(slices.Collect(rawjson.Elements(value))) // Python's SDK sends a block for each element.
			}
		}
	}
	return value, r.texts[min(copies, len(r.texts)):]
}

// isWrapped reports whether the structured content is {"result": value} only because older revisions need an object.
// Then the text is that of the value. If the text has the same member, the object is the tool's own.
func (r toolResult) isWrapped(members mcp.Object) bool {
	if len(members) != 1 || members[0].Name != "result" {
		return false
	}
	if len(r.texts) == 0 {
		return rawjson.Kind(members[0].Value) != '{'
	}
	text := []byte(strings.TrimSpace(r.texts[0]))
	return rawjson.Get(text, "result") == nil || !bytes.Equal(rawjson.Canonical(text), rawjson.Canonical(r.structured))
}

// textValue is value for a result with no structured content.
func (r toolResult) textValue() (value json.RawMessage, rest []string) {
	var values []json.RawMessage
	for _, text := range r.texts {
		parsed, ok := asJSON(text)
		if !ok {
			break
		}
		values = append(values, parsed)
	}
	switch {
	case len(r.texts) == 0:
		return json.RawMessage("null"), nil
	case len(values) == 0:
		return rawjson.Quote(strings.Join(r.texts, "\n")), nil
	case len(values) == 1:
		return values[0], r.texts[1:]
	}
	return rawjson.Array(values), r.texts[len(values):]
}

// omissions describes the blocks that are not text.
func (r toolResult) omissions() []string {
	if len(r.others) == 0 {
		return nil
	}
	var kinds []string
	for _, block := range r.others {
		if kind := fmt.Sprintf("%.40s", block.Text("type")); !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return []string{fmt.Sprintf("The result also had %s of type %s, which call(name, args, {whole: true}) gives.", plural(len(r.others), "block"), strings.Join(kinds, ", "))}
}

// parseText returns text as a value: itself if it is JSON, and else a string.
func parseText(text string) json.RawMessage {
	if value, ok := asJSON(text); ok {
		return value
	}
	return rawjson.Quote(text)
}

// asDocument is asJSON for an object or a list only.
func asDocument(text string) (json.RawMessage, bool) {
	value, ok := asJSON(text)
	return value, ok && (value[0] == '{' || value[0] == '[')
}

func asJSON(text string) (json.RawMessage, bool) {
	scanner := rawjson.Scan([]byte(strings.TrimPrefix(text, "\uFEFF")), mcp.Limits{}.OrDefaults().Depth)
	value := scanner.Value()
	return value, scanner.End() <= rawjson.RepeatedName
}
