package hosts

import (
	"bytes"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// update needs the entry to have a table of its own. For any other, the caller must check the result.
func (f tomlFormat) update(doc []byte, section, name string, text, earlier []byte) ([]byte, error) {
	u := tomlUpdate{list: statements(doc), earlier: statements(earlier), newline: "\n"}
	if bytes.Contains(doc, []byte("\r\n")) {
		u.newline = "\r\n"
	}
	var err error
	if u.wanted, err = f.plain(text); err != nil {
		return nil, err
	}
	if u.was, err = f.plain(earlier); err != nil {
		return nil, err
	}
	now, err := f.plain(doc)
	if err != nil {
		return nil, err
	}
	entry := []string{section, name}
	u.changeExisting(entry, now)
	u.addMissing(entry)
	return joinStatements(u.list), nil
}

// A tomlUpdate changes an entry one statement at a time.
type tomlUpdate struct {
	list, earlier []statement // of the document, and of the entry's earlier text
	wanted, was   []byte      // as JSON from the root: the entry's new value, and its earlier one
	newline       string
}

func (s statement) isHeader() bool { return s.key != nil && len(s.key) == len(s.table) }

func (s statement) isUnder(key []string) bool { return hasPrefix(s.key, key) }

func hasPrefix(key, prefix []string) bool {
	return len(key) >= len(prefix) && slices.Equal(key[:len(prefix)], prefix)
}

// cut returns a statement's own lines, and the line ends and blank lines that follow them.
func (s statement) cut() (lines, gap string) {
	lines = strings.TrimRight(string(s.text), " \t\r\n")
	return lines, string(s.text[len(lines):])
}

func (s statement) indent() string {
	return string(s.text[:len(s.text)-len(bytes.TrimLeft(s.text, " \t"))])
}

func joinStatements(list []statement) (text []byte) {
	for _, s := range list {
		text = append(text, s.text...)
	}
	return text
}

// changeExisting rewrites or drops the statements of an entry whose values are no longer wanted.
func (u *tomlUpdate) changeExisting(entry []string, now []byte) {
	var list []statement
	for _, s := range u.list {
		wanted := rawjson.Get(u.wanted, s.key...)
		_, gap := s.cut()
		switch {
		case !s.isUnder(entry):
		case wanted == nil: // The blank lines after it stay.
			last := &list[len(list)-1]
			lines, _ := last.cut()
			last.text = []byte(lines + gap)
			continue
		case !s.isHeader() && !sameJSON(wanted, rawjson.Get(now, s.key...)):
			lines := s.indent() + u.spell(s.table, s.key)
			if !strings.HasSuffix(lines, s.comment) {
				lines += " " + s.comment
			}
			s.text = []byte(lines + gap)
		}
		list = append(list, s)
	}
	u.list = list
}

// addMissing adds whatever is wanted at or below a key and has no statement yet.
func (u *tomlUpdate) addMissing(key []string) {
	at := slices.IndexFunc(u.list, func(s statement) bool { return s.isUnder(key) })
	switch {
	case at < 0:
		u.add(key)
	case u.list[at].isHeader() || len(u.list[at].key) > len(key):
		for name := range rawjson.Members(rawjson.Get(u.wanted, key...)) {
			u.addMissing(append(slices.Clip(key), string(name)))
		}
	}
}

// add writes a key after the last one of the nearest table that can hold it.
func (u *tomlUpdate) add(key []string) {
	at := 0
	for i, s := range u.list {
		if s.key != nil && hasPrefix(key, s.table) && len(s.table) >= len(u.list[at].table) {
			at = i
		}
	}
	table := u.list[at].table
	if own := u.earlierTable(key); len(own) > 0 {
		for i, s := range u.list { // A table ends the one before it, so it comes after the whole entry.
			if s.isUnder(table) {
				at = i
			}
		}
		u.insert(at, statement{key: key, table: key}, u.newline+strings.TrimSpace(string(joinStatements(own))))
		return
	}
	u.insert(at, statement{key: key, table: table}, u.list[at].indent()+u.spell(table, key))
}

// insert puts a statement with these lines after the one at an index, and before the blank lines that follow that.
func (u *tomlUpdate) insert(at int, s statement, lines string) {
	before, gap := u.list[at].cut()
	u.list[at].text = []byte(before + u.newline)
	s.text = []byte(lines + gap)
	u.list = slices.Insert(u.list, at+1, s)
}

func (u *tomlUpdate) returnsToEarlier(key []string) bool {
	return sameJSON(rawjson.Get(u.was, key...), rawjson.Get(u.wanted, key...))
}

// earlierTable returns the statements of the table that a key had, if it returns to that value.
func (u *tomlUpdate) earlierTable(key []string) []statement {
	if !u.returnsToEarlier(key) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(u.earlier), func(s statement) bool { return !hasPrefix(s.table, key) })
}

// spell returns the lines that give a key its wanted value in a table.
func (u *tomlUpdate) spell(table, key []string) string {
	for _, s := range u.earlier {
		if slices.Equal(s.key, key) && slices.Equal(s.table, table) && u.returnsToEarlier(key) {
			return string(bytes.TrimSpace(s.text))
		}
	}
	var parts []string
	for _, part := range key[len(table):] {
		parts = append(parts, tomlKey(part))
	}
	return strings.Join(parts, ".") + " = " + tomlValue(rawjson.Get(u.wanted, key...))
}
