package hosts

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/fileedit"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// An entry's value is JSON, and its text is in the syntax of the host's file.

// entries returns those of the file as it is edited so far.
func (e *Edit) entries() ([]entry, error) {
	return e.host.entries(e.env, &fileedit.File{Path: e.Path, Content: e.content}, e.project)
}

// value returns nil if there is no such entry.
func (e *Edit) value(name string) []byte { return e.valueIn(e.content, name) }

func (e *Edit) valueIn(doc []byte, name string) []byte {
	plain, _ := e.host.format.plain(doc)
	return withoutRepeats(rawjson.Get(plain, e.host.section, name))
}

// withoutRepeats keeps the last value of a key that an object has twice, as hosts do.
func withoutRepeats(value []byte) []byte {
	switch rawjson.Kind(value) {
	case '{':
		var object mcp.Object
		for _, m := range mcp.Split(value) {
			object = object.With(m.Name, withoutRepeats(m.Value))
		}
		return object.JSON()
	case '[':
		list := elements(value)
		for i := range list {
			list[i] = withoutRepeats(list[i])
		}
		return rawjson.Array(list)
	}
	return value
}

func (e *Edit) isUnchanged(name string) bool {
	return sameJSON(e.value(name), e.valueIn(e.file.Content, name))
}

func (e *Edit) text(name string) ([]byte, error) {
	_, text, err := e.host.format.remove(e.content, e.host.section, name)
	return text, err
}

// parse returns the value of an entry's text.
func (e *Edit) parse(name string, text []byte) ([]byte, error) {
	doc, err := e.host.format.set(nil, e.host.section, name, text)
	if err != nil {
		return nil, fmt.Errorf("the entry %s in %s is damaged: %w", name, e.record.path, err)
	}
	plain, err := e.host.format.plain(doc)
	return withoutRepeats(rawjson.Get(plain, e.host.section, name)), err
}

// spell returns the text of an entry's value.
func (e *Edit) spell(name string, value []byte) []byte {
	format, section := e.host.format, e.host.section
	if _, isTOML := format.(tomlFormat); !isTOML {
		var line bytes.Buffer // A value on one line is indented like its neighbours.
		json.Compact(&line, value)
		return format.text(section, name, line.Bytes())
	}
	// Each tool keeps a table of its own, since an inline table could not be extended by another.
	tools := mcp.Split(rawjson.Get(value, "tools"))
	if len(tools) == 0 || slices.ContainsFunc(tools, func(m mcp.Member) bool { return rawjson.Kind(m.Value) != '{' }) {
		return format.text(section, name, value)
	}
	text := format.text(section, name, mcp.Split(value).Without("tools").JSON())
	for _, tool := range tools {
		text = slices.Concat(text, []byte("\n"), format.text(section+"."+tomlKey(name)+".tools", tool.Name, tool.Value))
	}
	return text
}

// remove takes out an entry, and returns its text.
func (e *Edit) remove(name string) ([]byte, error) {
	edited, text, err := e.host.format.remove(e.content, e.host.section, name)
	if err == nil {
		e.content = edited
	}
	return text, err
}

// set adds an entry, or replaces one where it stands.
func (e *Edit) set(name string, text []byte) error {
	edited, err := e.host.format.set(e.content, e.host.section, name, text)
	if err != nil {
		return err
	}
	if _, isTOML := e.host.format.(tomlFormat); isTOML {
		// An entry that is written with dotted keys has no table to replace, and moves to the end.
		if inPlace := replaceTable(e.content, e.host.section, name, text); e.host.meanTheSame(inPlace, edited) {
			edited = inPlace
		}
	}
	e.content = edited
	return nil
}

// update is like set, but keeps the comments inside the entry, and brings back those of an earlier text, which may be nil.
func (e *Edit) update(name string, text, earlier []byte) error {
	format := e.host.format
	before := e.content
	old, err := e.text(name)
	if err != nil {
		return err
	}
	if err := e.set(name, text); err != nil {
		return err
	}
	if !format.mayHaveComments(old) && (bytes.Equal(text, earlier) || !format.mayHaveComments(earlier)) {
		return nil
	}
	commented, err := format.update(before, e.host.section, name, text, earlier)
	if err == nil && e.host.meanTheSame(commented, e.content) {
		e.content = commented
	}
	return err
}

// replaceTable puts text where an entry's first table stands in a TOML document, and drops the rest of the entry.
func replaceTable(doc []byte, section, name string, text []byte) (edited []byte) {
	text = bytes.TrimSpace(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")))
	if bytes.Contains(doc, []byte("\r\n")) {
		text = bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
	}
	var comments, gap []byte // Comments belong to the entry only if more of it follows.
	inside := false
	for _, s := range statements(doc) {
		switch ours := len(s.key) >= 2 && s.key[0] == section && s.key[1] == name; {
		case s.key == nil:
			comments = append(comments, s.text...)
			continue
		case ours && inside:
		case ours:
			edited = slices.Concat(edited, comments, text)
			text = nil
			inside = true
		default:
			edited = slices.Concat(edited, gap, comments, s.text)
			inside = false
		}
		comments = nil
		gap = nil
		if inside {
			gap = s.text[len(bytes.TrimRight(s.text, " \t\r\n")):]
		}
	}
	return slices.Concat(edited, gap, comments)
}
