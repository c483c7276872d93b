package hosts

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/jsonedit"
	"github.com/toolbus-mcp/toolbus/internal/lazy"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// A format is the syntax of a host's file. An entry's text is in that syntax.
type format interface {
	// plain returns the document as a plain JSON object.
	plain(doc []byte) ([]byte, error)
	// text spells an entry that is given as JSON.
	text(section, name string, entry []byte) []byte
	// set adds an entry, or replaces the one of that name.
	set(doc []byte, section, name string, text []byte) ([]byte, error)
	remove(doc []byte, section, name string) (edited, text []byte, err error)
	// update is like set for an entry that exists, but rewrites only the settings that differ, so that the comments
	// on the others stay. A setting that gets back the value it had in the text earlier gets back its comments too.
	update(doc []byte, section, name string, text, earlier []byte) ([]byte, error)
	// mayHaveComments reports whether set could lose something by replacing an entry's text.
	mayHaveComments(text []byte) bool
}

type jsonFormat struct{}

func (jsonFormat) plain(doc []byte) ([]byte, error) {
	plain, err := jsonedit.Standard(doc)
	if err == nil && rawjson.Kind(plain) != '{' {
		err = errors.New("line 1: the file must hold an object, in { }")
	}
	return plain, err
}

func (jsonFormat) text(_, _ string, entry []byte) []byte { return entry }

func (jsonFormat) set(doc []byte, section, name string, text []byte) ([]byte, error) {
	return jsonedit.Set(doc, []string{section, name}, text)
}

func (jsonFormat) remove(doc []byte, section, name string) (edited, text []byte, err error) {
	return jsonedit.Delete(doc, []string{section, name})
}

func (jsonFormat) update(doc []byte, section, name string, text, earlier []byte) ([]byte, error) {
	return jsonedit.Update(doc, []string{section, name}, text, earlier)
}

func (jsonFormat) mayHaveComments(text []byte) bool { return jsonedit.IsExtended(text) }

type tomlFormat struct{}

func (tomlFormat) mayHaveComments(text []byte) bool { return bytes.Contains(text, []byte("#")) }

func (tomlFormat) plain(doc []byte) ([]byte, error) {
	var tree map[string]any
	if err := toml.Unmarshal(doc, &tree); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := syntax.Position()
			// The library's own words may quote a value.
			return nil, fmt.Errorf("line %d, column %d: this is not valid TOML in UTF-8, or it repeats a key", line, column)
		}
		return nil, err
	}
	return rawjson.Marshal(tree)
}

func (tomlFormat) text(section, name string, entry []byte) []byte {
	text := fmt.Appendf(nil, "[%s.%s]\n", section, tomlKey(name))
	for key, value := range rawjson.Members(entry) {
		text = fmt.Appendf(text, "%s = %s\n", tomlKey(string(key)), tomlValue(value))
	}
	return text
}

var bareKey = lazy.Regexp(`^[\w-]+$`)

func tomlKey(key string) string {
	if bareKey().MatchString(key) {
		return key
	}
	return string(rawjson.Quote(key))
}

func tomlValue(value []byte) string {
	var parts []string
	switch rawjson.Kind(value) {
	case '[':
		for element := range rawjson.Elements(value) {
			parts = append(parts, tomlValue(element))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case '{':
		for key, member := range rawjson.Members(value) {
			parts = append(parts, tomlKey(string(key))+" = "+tomlValue(member))
		}
		return "{ " + strings.Join(parts, ", ") + " }"
	}
	return strings.ReplaceAll(string(value), "\x7f", `\u007f`) // JSON allows it bare, and TOML does not.
}

func (f tomlFormat) set(doc []byte, section, name string, text []byte) ([]byte, error) {
	doc, _, err := f.remove(doc, section, name)
	if err != nil {
		return nil, err
	}
	newline := []byte("\n")
	if bytes.Contains(doc, []byte("\r\n")) {
		newline = []byte("\r\n")
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, newline, []byte("\n")), []byte("\n"), newline)
	}
	for len(doc) > 0 && !bytes.HasSuffix(doc, bytes.Repeat(newline, 2)) {
		doc = slices.Concat(doc, newline)
	}
	doc = slices.Concat(doc, text)
	if _, err := f.plain(doc); err != nil {
		return nil, errInline(section)
	}
	return doc, nil
}

func errInline(section string) error {
	return fmt.Errorf("%s is written inline, and cannot be edited; give each server a table, [%[1]s.NAME]", section)
}

func (f tomlFormat) remove(doc []byte, section, name string) (edited, text []byte, err error) {
	plain, err := f.plain(doc)
	entry := rawjson.Get(plain, section, name)
	if entry == nil {
		return doc, nil, err
	}
	var comments []byte // They belong to the entry only if more of it follows.
	inside := false
	for _, s := range statements(doc) {
		if s.key == nil {
			comments = append(comments, s.text...)
			continue
		}
		ours := len(s.key) >= 2 && s.key[0] == section && s.key[1] == name
		if ours && inside {
			text = append(text, comments...)
		} else {
			edited = append(edited, comments...)
		}
		if ours {
			text = append(text, s.text...)
		} else {
			edited = append(edited, s.text...)
		}
		comments, inside = nil, ours
	}
	edited = append(edited, comments...)
	if text == nil {
		return nil, nil, errInline(section)
	}
	// Dotted keys mean the same only where they stood.
	if alone, _ := f.plain(text); !bytes.HasPrefix(bytes.TrimSpace(text), []byte("[")) || !sameJSON(rawjson.Get(alone, section, name), entry) {
		header, settings, _ := bytes.Cut(f.text(section, name, entry), []byte("\n"))
		text = slices.Concat(header, []byte("\n"), commentsIn(text), settings)
	}
	return edited, text, nil
}

// commentsIn returns the comments between a text's statements and at their ends, each on a line of its own.
func commentsIn(text []byte) (comments []byte) {
	for _, s := range statements(text) {
		if s.comment != "" {
			comments = append(comments, s.comment+"\n"...)
		}
	}
	return comments
}

// A statement is the lines of a table's header, of a key and its value, or of a comment, with the blank lines after them.
type statement struct {
	key   []string // from the root; nil for a comment
	table []string // the table that it opens or lies in
	text  []byte

	comment string // the one that ends its last line
}

// statements cuts a valid TOML document into pieces.
func statements(doc []byte) []statement {
	parser := unstable.Parser{KeepComments: true}
	parser.Reset(doc)
	list, start := []statement{{text: doc}}, 0
	var table []string
	for parser.NextExpression() {
		node := parser.Expression()
		at := node.Raw.Offset
		var key []string
		if node.Kind != unstable.Comment {
			for parts := node.Key(); parts.Next(); {
				key, at = append(key, string(parts.Node().Data)), parts.Node().Raw.Offset
			}
			if node.Kind == unstable.KeyValue {
				key = slices.Concat(table, key)
			} else {
				table = key
			}
		}
		line := bytes.LastIndexByte(doc[:at], '\n') + 1
		list[len(list)-1].text = doc[start:line]
		s := statement{key: key, table: table, text: doc[line:]}
		for ; node != nil; node = node.Next() {
			if node.Kind == unstable.Comment {
				s.comment = strings.TrimSpace(string(node.Data))
			}
		}
		list = append(list, s)
		start = line
	}
	return list
}

func sameJSON(a, b []byte) bool {
	return bytes.Equal(rawjson.Canonical(a), rawjson.Canonical(b))
}
