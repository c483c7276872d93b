// Package jsonedit edits JSON with comments and trailing commas, and keeps every byte that it need not change.
package jsonedit

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"github.com/toolbus-mcp/toolbus/internal/lazy"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// Set gives the member at path a value, and makes the objects that lead to it.
// A new member comes last. A value on one line is indented like its neighbours;
// one on several lines, as [Delete] returns them, is kept as it is.
func Set(doc []byte, path []string, value []byte) ([]byte, error) {
	parsed, err := parse(value)
	if err != nil {
		return nil, fmt.Errorf("the new value: %w", err)
	}
	value = value[parsed.StartOffset:parsed.EndOffset]
	doc = orEmptyObject(doc)
	object, depth, index, err := find(doc, path)
	if err != nil {
		return nil, err
	}
	style := style{newline(doc), indentStep(doc)}
	if index < 0 {
		return style.insert(doc, object, path[depth:], value), nil
	}
	m := members(object)[index]
	text := style.value(path[depth+1:], value, indentAt(doc, m.Name.StartOffset))
	return splice(doc, m.Value.StartOffset, m.Value.EndOffset, text), nil
}

// Delete takes out the member at path, and returns its value as it was written, or nil if there is none.
// Comments around it stay. It undoes a [Set] that added one member to an object.
func Delete(doc []byte, path []string) (edited, removed []byte, err error) {
	object, depth, index, err := find(orEmptyObject(doc), path)
	if err != nil {
		return nil, nil, err
	}
	if index < 0 || depth < len(path)-1 {
		return doc, nil, nil
	}
	list := members(object)
	m := list[index]
	removed = bytes.Clone(doc[m.Value.StartOffset:m.Value.EndOffset])
	start, end, comma := m.Name.StartOffset, m.Value.EndOffset, commaAfter(doc, m)
	edited = doc
	if comma >= 0 {
		edited = splice(edited, comma, comma+1, "")
	}
	before := bytes.TrimRight(edited[:start], " \t")
	ownLines := bytes.HasSuffix(before, []byte("\n")) && blankToLineEnd().Match(edited[end:])
	if ownLines {
		start = len(before) - 1
		if newline(doc) == "\r\n" && doc[start-1] == '\r' {
			start--
		}
	} else if !bytes.HasSuffix(before, []byte("\n")) {
		start = len(before)
	}
	edited = splice(edited, start, end, "")
	if comma < 0 && index > 0 {
		at := commaAfter(doc, list[index-1])
		edited = splice(edited, at, at+1, "")
	}
	if len(list) == 1 && ownLines {
		edited = closeUp(edited, object.StartOffset+1, object.EndOffset-1-len(doc)+len(edited), newline(doc))
	}
	return edited, removed, nil
}

var blankToLineEnd = lazy.Regexp(`^[ \t\r]*\n`)

// closeUp takes from the inside of an emptied object the line that insert adds to an empty one.
func closeUp(doc []byte, start, end int, newline string) []byte {
	inside := string(doc[start:end])
	switch {
	case strings.Trim(inside, space) != "":
		return doc
	case strings.Count(inside, "\n") == 1:
		return splice(doc, start, end, "")
	}
	return splice(doc, start, end, strings.Replace(inside, newline, "", 1))
}

// A style is how a document lays out its lines.
type style struct{ newline, step string }

// insert adds a member after an object's last member or comment.
func (s style) insert(doc []byte, object *hujson.Value, path []string, value []byte) []byte {
	list, closing := members(object), object.EndOffset-1
	at := len(bytes.TrimRight(doc[:closing], space))
	outer := indentAt(doc, object.StartOffset)
	indent, trailingComma := outer+s.step, false
	if len(list) > 0 {
		last := list[len(list)-1]
		trailingComma = commaAfter(doc, last) >= 0
		if bytes.Contains(last.Name.BeforeExtra, []byte("\n")) {
			indent = indentAt(doc, last.Name.StartOffset)
		}
	}
	member := string(rawjson.Quote(path[0])) + ": " + s.value(path[1:], value, indent)
	if trailingComma {
		member += ","
	}
	switch lineEnd := bytes.IndexByte(doc[at:closing], '\n'); {
	case closing == object.StartOffset+1:
		member = s.newline + indent + member + s.newline + outer
	case lineEnd >= 0:
		if at == object.StartOffset+1 {
			member += s.newline // By this Delete tells an object that was open from one that was {}.
		}
		member = s.newline + indent + member
		if at += lineEnd; doc[at-1] == '\r' {
			at--
		}
	default:
		member = " " + member
	}
	doc = splice(doc, at, at, member)
	if len(list) > 0 && !trailingComma {
		end := list[len(list)-1].Value.EndOffset
		doc = splice(doc, end, end, ",")
	}
	return doc
}

// value lays out a value inside the objects that path names.
func (s style) value(path []string, value []byte, indent string) string {
	if len(path) > 0 {
		inner := indent + s.step
		return "{" + s.newline + inner + string(rawjson.Quote(path[0])) + ": " + s.value(path[1:], value, inner) + s.newline + indent + "}"
	}
	text := jsontext.Value(bytes.Clone(value))
	if bytes.Contains(value, []byte("\n")) || text.Indent(jsontext.WithIndentPrefix(indent), jsontext.WithIndent(s.step)) != nil {
		return string(value) // It has its own layout, or comments.
	}
	return strings.ReplaceAll(string(text), "\n", s.newline)
}

func splice(doc []byte, start, end int, text string) []byte {
	return slices.Concat(doc[:start], []byte(text), doc[end:])
}
